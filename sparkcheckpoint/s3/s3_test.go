package s3

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"lag_exporter/internal/testauth"
	"lag_exporter/sparkcheckpoint/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T, onRequest func(string)) storetest.Fixture {
		backend := s3mem.New()
		must(t, backend.CreateBucket("bucket"))
		server := httptest.NewServer(gofakes3.New(backend).Server())
		t.Cleanup(server.Close)
		testauth.IsolateAWS(t, server.URL)
		return storetest.Fixture{Store: Settings{Endpoint: server.URL}.Opener(onRequest)("bucket"), Dir: "top/", Write: func(name, content string) {
			_, err := backend.PutObject("bucket", "top/"+name, map[string]string{}, strings.NewReader(content), int64(len(content)), nil)
			must(t, err)
		}}
	})
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
