package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"lag_exporter/internal/testcluster"
)

func TestAnIncidentOpensWithoutAScrapeAndClosesAfterAReload(t *testing.T) {
	const group = `bill"ing`
	f := testcluster.New(t, testcluster.Config{Brokers: 1})
	f.CreateTopic("orders", 1)
	f.Produce("orders", 0, 40)
	f.Commit(group, "orders", testcluster.Offsets{0: 40})

	type notification struct {
		Path, Event, ID, Group, Status string
		Lag                            int
	}
	notifications := make(chan notification, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n := notification{Path: r.URL.Path}
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
			t.Error(err)
		}
		notifications <- n
	}))
	defer receiver.Close()
	next := func() (n notification) {
		select {
		case n = <-notifications:
		case <-time.After(time.Minute):
			t.Fatal("no notification arrived")
		}
		return n
	}
	file := filepath.Join(t.TempDir(), "config.yml")
	sendTo := func(path string) {
		text := fmt.Sprintf("status_window: 1s\ncollect_interval: 100ms\ngroup_settings: [{match: ., patience: 1s}]\nnotifiers:\n- {url: %q, interval: 100ms, threshold: 3}\n", receiver.URL+path)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	sendTo("/old")
	p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0], "--config.file="+file)
	p.get("/metrics") // it is on time
	f.Produce("orders", 0, 60)
	open := next()
	if want := (notification{"/old", "open", open.ID, group, "ERR", 60}); open != want || open.ID == "" {
		t.Errorf("got %+v, want %+v", open, want)
	}

	loadedAt := func(body string) string {
		_, rest, _ := strings.Cut(body, "\nlag_exporter_config_last_reload_success_timestamp_seconds ")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	before := loadedAt(p.get("/metrics"))
	sendTo("/new")
	if err := p.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	p.metricsWith(func(body string) bool { return loadedAt(body) != before })
	f.Commit(group, "orders", testcluster.Offsets{0: 100})
	if got, want := next(), (notification{"/new", "close", open.ID, group, "OK", 0}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	counted := func(body string) bool {
		return strings.Contains(body, `lag_exporter_notifications_total{notifier="http",result="sent"} 2`)
	}
	if body := p.metricsWith(counted); !counted(body) {
		t.Errorf("the two notifications are not counted:\n%s", body)
	}
	p.terminate()
}
