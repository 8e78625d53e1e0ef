//go:build e2e

package views

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

const longName = "com.example.logistics.warehouse.inventory.reservations.projection.replenishment.consumer.production.blue"

// zone is the browser's. It has no summer time.
var zone = time.FixedZone("Asia/Tokyo", 9*3600)

// site is an exporter behind a proxy, with a simulated cluster that a test may break.
type site struct {
	*testcluster.Fixture
	exporter    *rig.Exporter
	home        string
	proxyFails  atomic.Bool
	checkpoint  string
	committedAt time.Time
}

func startSite(t *testing.T) *site {
	s := &site{Fixture: testcluster.New(t, testcluster.Config{Brokers: 1}), committedAt: time.Now().Add(-time.Minute)}
	s.addGroups()
	s.addQuery(t)
	config := rig.WriteFile(t, "config.yml", "group_settings: [{match: '.*warehouse.*', labels: {team: storage}}]")
	s.exporter = rig.StartExporter(t, "--kafka.server="+s.Addrs()[0], "--kafka.cluster-name=<i>&", "--collect.interval=1s",
		"--spark.checkpoint=query="+s.checkpoint, "--config.file="+config, "--state.dir="+t.TempDir())

	forward := http.StripPrefix("/lag", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.exporter.Addr}))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.proxyFails.Load() {
			forward.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "<main><h1>Bad gateway</h1></main>")
	}))
	t.Cleanup(proxy.Close)
	s.home = proxy.URL + "/lag/"
	return s
}

func (s *site) addGroups() {
	s.CreateTopic("backlog", 1)
	s.ProduceAt("backlog", 0, testcluster.Times(100, time.Now().Add(-2*time.Hour), time.Second)...)
	for id := range hostile {
		s.Commit(id, "backlog", testcluster.Offsets{0: 40})
	}
	s.Join(testcluster.MemberConfig{Group: "javascript:alert(1)", Topics: []string{"backlog"}, ClientID: "<img src=x onerror=alert(1)>"})

	// A reader of orders is late at its start, and on time from offset 90 on.
	s.CreateTopic("orders", 1)
	s.ProduceAt("orders", 0, testcluster.Times(90, time.Now().Add(-time.Hour), time.Second)...)
	s.Produce("orders", 0, 10)
	for i := range 30 {
		s.Commit(fmt.Sprint("idle-", i), "orders", testcluster.Offsets{0: 100})
	}
	s.Commit(longName+"-eu", "orders", testcluster.Offsets{0: 100})
	s.Commit(longName+"-us", "orders", testcluster.Offsets{0: 100})
	s.Join(testcluster.MemberConfig{Group: longName + "-eu", Topics: []string{"orders"}, ClientID: longName, Host: "10.0.0.7"})

	s.CreateTopic("wide", 131)
	all := testcluster.Offsets{}
	for p := range int32(131) {
		all[p] = 0
	}
	s.Commit("wide", "wide", all)
}

// addQuery writes the checkpoint of a query that has its second batch in flight.
func (s *site) addQuery(t *testing.T) {
	s.checkpoint = filepath.Join(t.TempDir(), "lakehouse")
	const planned = "v1\n{\"batchWatermarkMs\":0,\"batchTimestampMs\":%d}\n{\"orders\":{\"0\":%d}}"
	for name, text := range map[string]string{
		"metadata":  `{"id":"00000000-0000-4000-8000-000000000000"}`,
		"offsets/0": fmt.Sprintf(planned, s.committedAt.UnixMilli(), 90),
		"commits/0": "v1\n{\"nextBatchWatermarkMs\":0}",
		"offsets/1": fmt.Sprintf(planned, time.Now().UnixMilli(), 100),
	} {
		path := filepath.Join(s.checkpoint, name)
		rig.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		rig.Check(t, os.WriteFile(path, []byte(text), 0o600))
		rig.Check(t, os.Chtimes(path, s.committedAt, s.committedAt))
	}
}
