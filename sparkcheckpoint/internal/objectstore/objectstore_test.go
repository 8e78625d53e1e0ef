package objectstore

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

const secret = "hunter2"

// lineService's listings are the next page's token, and then a name on each line.
type lineService struct{ url string }

func (lineService) String() string                 { return "test://bucket" }
func (lineService) Prices() sparkcheckpoint.Prices { return sparkcheckpoint.Prices{} }
func (s lineService) ListURL(q Query) string       { return s.url + "/" + q.Token }
func (s lineService) FileURL(name string) string   { return s.url + "/" + name }

func (lineService) Authorize(r *http.Request, credential string) { r.URL.RawQuery = credential }

func (lineService) Explain(_ string, answer *http.Response, _ []byte) (lag.Reason, string) {
	return ReasonOfStatus(answer.StatusCode), answer.Status
}

func (lineService) ParsePage(body []byte) (Page, error) {
	lines := strings.Split(string(body), "\n")
	page := Page{Next: lines[0]}
	for _, name := range lines[1:] {
		page.Entries = append(page.Entries, sparkcheckpoint.Entry{Name: name})
	}
	return page, nil
}

func serve(t *testing.T, server *httptest.Server) (*Store, *atomic.Int64) {
	t.Cleanup(server.Close)
	requests := new(atomic.Int64)
	client := NewClient(func(context.Context) (string, time.Time, error) { return secret, time.Time{}, nil })
	return &Store{Service: lineService{server.URL}, Client: client, OnRequest: func(string) { requests.Add(1) }}, requests
}

func servePages(t *testing.T, pages map[string]string) (*Store, *atomic.Int64) {
	return serve(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(pages[r.URL.Path[1:]]))
	})))
}

func render(entries []sparkcheckpoint.Entry, more bool, err error) string {
	var names []string
	for _, e := range entries {
		names = append(names, e.Name+map[bool]string{true: "/"}[e.IsDir])
	}
	return fmt.Sprint(names, more, err)
}

func TestListGoesPastEmptyPagesAndNamesAFolderOnce(t *testing.T) {
	store, _ := servePages(t, map[string]string{"": "2\nd/\nd/a/", "2": "3", "3": "\nd/a/\nd/b\nd//"})
	if got, want := render(store.List(t.Context(), "d/", 1000)), "[a/ b] false <nil>"; got != want {
		t.Errorf("listed %s, want %s", got, want)
	}
}

func TestEndlessEmptyPagesEnd(t *testing.T) {
	store, requests := servePages(t, map[string]string{"": "again", "again": "again"})
	if got, want := render(store.List(t.Context(), "", 1000)), "[] true <nil>"; got != want || requests.Load() != 11 {
		t.Errorf("listed %s in %d requests, want %s in 11", got, requests.Load(), want)
	}
}

func TestScanDropsPlaceholdersAndEarlierNames(t *testing.T) {
	for page, want := range map[string]string{
		"\nd/\nd/.crc\nd/commit\nd/commits/\nd/commits/0": "[commits/0] false <nil>",
		"\nd/x\nd/y\nd/z": "[x y] true <nil>",
		"next\nd/.crc":    "[] true <nil>",
	} {
		store, _ := servePages(t, map[string]string{"": page})
		scanned, err := store.Scan(t.Context(), "d/", "commit", 2, 0)
		if got := render(scanned.Files, scanned.More, err); got != want {
			t.Errorf("scanned %s of %q, want %s", got, page, want)
		}
	}
}

func TestAFaultHasItsReasonAndNoSecret(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		}
	}
	for name, test := range map[string]struct {
		handler  http.HandlerFunc
		tls      bool
		reason   lag.Reason
		requests int64
	}{
		"denied":      {handler: status(403), reason: lag.Denied, requests: 1},
		"redirected":  {handler: status(307), reason: lag.Unsupported, requests: 1},
		"throttled":   {handler: status(429), reason: lag.Throttled, requests: 3},
		"broken":      {handler: status(503), reason: lag.Unavailable, requests: 3},
		"not trusted": {handler: status(200), tls: true, reason: lag.Unauthenticated, requests: 1},
		"hung up":     {handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, reason: lag.Unreachable, requests: 3},
		"cut short":   {handler: func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, reason: lag.Unreachable, requests: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start := httptest.NewServer
			if test.tls {
				start = httptest.NewTLSServer
			}
			store, requests := serve(t, start(test.handler))
			_, err := store.Get(t.Context(), "d/7")
			if err == nil || lag.ReasonOf(err) != test.reason || requests.Load() != test.requests ||
				!strings.HasPrefix(err.Error(), "get test://bucket/d/: ") || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v (%s) after %d requests", err, lag.ReasonOf(err), requests.Load())
			}
		})
	}
}

func TestAnUnknownHostIsNamed(t *testing.T) {
	store, _ := servePages(t, nil)
	store.Client.Transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.DNSError{Name: "typo.example.test", IsNotFound: true}
	}
	if _, err := store.Get(t.Context(), "0"); lag.ReasonOf(err) != lag.Unreachable || !strings.Contains(err.Error(), "typo.example.test: check that name") {
		t.Errorf("got %v", err)
	}
}

func TestAPassingFaultIsRetried(t *testing.T) {
	var failed atomic.Bool
	store, _ := serve(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !failed.Swap(true) {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = w.Write([]byte("content"))
	})))
	if data, err := store.Get(t.Context(), "0"); string(data) != "content" || err != nil {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestAHangingRequestEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	store, _ := serve(t, httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})))
	if _, err := store.Get(ctx, "0"); lag.ReasonOf(err) != lag.Timeout {
		t.Errorf("got %v, want a time-out", err)
	}
}
