package notify

import (
	"cmp"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Exit(m.Run())
}

// nowhere is for settings that are never dialled.
var nowhere = secret("http://127.0.0.1:1/")

func secret(text string) setting.Secret { return setting.Secret{Text: text} }

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func mustNotifier(t *testing.T, c config.Notifier) *notifier {
	t.Helper()
	n, err := newNotifier(c, slog.New(slog.DiscardHandler))
	check(t, err)
	return n
}

// group reads one partition, 40 records behind. Its status is the partition's.
func group(id string, status lag.Status) lag.Group {
	verdict := lag.Verdict{Status: min(status, lag.Error), Unconfirmed: status == lag.Unjudged}
	if status > lag.OK {
		verdict.Urgency = lag.Urgency(verdict.Status - lag.OK)
	}
	return lag.Group{
		ID: id, Name: lag.Printable(id), Kind: lag.Consumer, Verdict: verdict,
		Owners: []lag.Member{{ClientID: "client", Host: "/127.0.0.1"}},
		Topics: []lag.Topic{{Name: "orders", Width: 1, Verdict: lag.Verdict{Status: status}, Lag: 40, Partitions: []lag.Partition{
			{Offset: 60, End: 100, Lag: 40, MovedAt: 1_800_000_000_000, Status: status},
		}}},
	}
}

func snapshot(groups ...lag.Group) *lag.Snapshot {
	slices.SortFunc(groups, func(a, b lag.Group) int { return strings.Compare(a.Name, b.Name) })
	return &lag.Snapshot{Cluster: "prod", Groups: groups}
}

func about(event string, g lag.Group) message {
	i := newIncident(Incident{
		Cluster: output.Cluster{Name: "prod"}, Group: g.Name, Kind: g.Kind, ID: "id-1", Start: lag.MillisOf(time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)),
	})
	return i.message(event, snapshot(g), &g)
}

// request is what a receiver got.
type request struct {
	*http.Request
	body string
}

// receive starts an HTTP server that answers with these codes, and then with 200.
func receive(t *testing.T, codes ...int) (string, <-chan request) {
	requests, answers := make(chan request, 100), make(chan int, len(codes))
	for _, code := range codes {
		answers <- code
	}
	close(answers)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- request{r, string(body)}
		w.Header().Set("Location", "/elsewhere")
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(cmp.Or(<-answers, http.StatusOK))
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func next[T any](t *testing.T, from <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
	}
	return got
}
