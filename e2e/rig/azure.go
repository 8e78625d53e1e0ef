//go:build e2e

package rig

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// The one account of an [Azurite], and its key, which is base64 for azureSecret.
const (
	AzureAccount = "dummyaccount"
	AzureKey     = "ZHVtbXktYWNjb3VudC1rZXk="
	azureSecret  = "dummy-account-key"
)

// Azurite is Microsoft's emulator of Blob Storage, running. It has no hierarchical namespace.
type Azurite struct {
	*Process
	Endpoint string // with the account as its path
}

// StartAzurite starts an account with no containers.
func StartAzurite(t testing.TB) *Azurite {
	t.Helper()
	port := freePort(t)
	store := &Azurite{Endpoint: "http://127.0.0.1:" + port + "/" + AzureAccount}
	command := NPM(t, "azurite@3.37.0", "azurite-blob", "--blobHost=127.0.0.1", "--blobPort="+port, "--inMemoryPersistence", "--disableTelemetry", "--silent")
	command.Env = []string{"AZURITE_ACCOUNTS=" + AzureAccount + ":" + AzureKey}
	store.Process = command.Start(t)
	store.AwaitLog(t, "successfully listens")
	return store
}

// SASToken returns a token for the account, with permissions such as "rl".
func SASToken(permissions string, expiry time.Time) string {
	const version, service, resources = "2020-10-02", "b", "co"
	until := expiry.UTC().Format(time.RFC3339)
	mac := hmac.New(sha256.New, []byte(azureSecret))
	mac.Write([]byte(strings.Join([]string{AzureAccount, permissions, service, resources, "", until, "", "", version, ""}, "\n")))
	return url.Values{
		"sv": {version}, "ss": {service}, "srt": {resources}, "sp": {permissions}, "se": {until},
		"sig": {base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}.Encode()
}

// CreateContainer makes an empty container.
func (a *Azurite) CreateContainer(t testing.TB, container string) {
	t.Helper()
	send(t, http.MethodPut, a.url(container)+"&restype=container", nil, "")
}

// Put creates or replaces a blob.
func (a *Azurite) Put(t testing.TB, container, name, content string) {
	t.Helper()
	send(t, http.MethodPut, a.url(container+"/"+name), http.Header{"X-Ms-Blob-Type": {"BlockBlob"}}, content)
}

// PutFolder creates the empty blob with which Hadoop's connectors mark a folder.
func (a *Azurite) PutFolder(t testing.TB, container, name string) {
	t.Helper()
	send(t, http.MethodPut, a.url(container+"/"+name), http.Header{"X-Ms-Blob-Type": {"BlockBlob"}, "x-ms-meta-hdi_isfolder": {"true"}}, "")
}

func (a *Azurite) url(path string) string {
	return a.Endpoint + (&url.URL{Path: "/" + path}).EscapedPath() + "?" + SASToken("cw", time.Now().Add(time.Hour))
}
