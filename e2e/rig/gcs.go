//go:build e2e

package rig

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
)

// GCS is a running fake-gcs-server. It asks for no credentials.
type GCS struct {
	*Process
	Endpoint string
}

// StartGCS starts a store with no buckets.
func StartGCS(t testing.TB) *GCS {
	t.Helper()
	port := freePort(t)
	store := &GCS{Endpoint: "http://127.0.0.1:" + port}
	store.Process = Command{
		Path: GoProgram(t, "github.com/fsouza/fake-gcs-server@v1.56.1"),
		Args: []string{"-host=127.0.0.1", "-port=" + port, "-scheme=http", "-backend=memory", "-log-level=warn"},
	}.Start(t)
	store.Until(t, func() error { return answers(t, store.Endpoint+"/storage/v1/b") })
	return store
}

// CreateBucket makes an empty bucket.
func (g *GCS) CreateBucket(t testing.TB, bucket string) {
	t.Helper()
	send(t, http.MethodPost, g.Endpoint+"/storage/v1/b", nil, fmt.Sprintf(`{"name":%q}`, bucket))
}

// Put creates or replaces an object.
func (g *GCS) Put(t testing.TB, bucket, name, content string) {
	t.Helper()
	send(t, http.MethodPost, g.Endpoint+"/upload/storage/v1/b/"+bucket+"/o?uploadType=media&name="+url.QueryEscape(name), nil, content)
}
