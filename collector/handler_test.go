package collector

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
	"weak"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"lag_exporter/internal/testcluster"
	"lag_exporter/lag"
)

// crowd is a source of many readers.
type crowd struct {
	groups int
	gate   chan struct{} // if not nil, Read waits for it to close
}

func (c crowd) Read(ctx context.Context) []lag.Reader {
	if c.gate != nil {
		select {
		case <-c.gate:
		case <-ctx.Done():
		}
	}
	readers := make([]lag.Reader, c.groups)
	for i := range readers {
		positions := lag.Positions{Topic: "t"}
		for p := range int32(20) {
			positions.Partitions = append(positions.Partitions, lag.Position{Partition: p})
		}
		readers[i] = lag.Reader{ID: fmt.Sprint("g", i), Kind: lag.ZooKeeper, Topics: []lag.Positions{positions}}
	}
	return readers
}

func (crowd) Close() {}

func (c crowd) config() SourceConfig {
	return SourceConfig{Name: "crowd", Open: func(func(string)) (Source, error) { return c, nil }}
}

// watchOffline has no broker to connect to, so it can run on the fake clock of synctest.
func watchOffline(t *testing.T, c crowd) *exporter {
	return watchServers(t, nil, func(config *ClusterConfig, _ *Options) { config.Sources = []SourceConfig{c.config()} })
}

func watchCrowd(t *testing.T, c crowd, interval time.Duration) *exporter {
	return watch(t, oneTopic(t, testcluster.Config{}, 20), func(config *ClusterConfig, o *Options) {
		config.Name, config.Sources, o.Interval = "main", []SourceConfig{c.config()}, interval
	})
}

func TestEveryFormatHoldsEachFamilyOnceWithTheSameSeries(t *testing.T) {
	e := watchCrowd(t, crowd{groups: 300}, time.Minute)
	isOwn := func(name string, _ float64) bool { return strings.HasPrefix(name, "lag_exporter_") }
	want := e.expect(samples{"OffsetLag main g299 19 t": 0, "lag_exporter_groups main": 300})
	maps.DeleteFunc(want, isOwn)
	for _, format := range []expfmt.Format{expfmt.NewFormat(expfmt.TypeProtoDelim), expfmt.NewFormat(expfmt.TypeTextPlain)} {
		w := e.get("Accept", string(format), "Accept-Encoding", "zstd, gzip")
		body, err := gzip.NewReader(w.Body)
		if err != nil {
			t.Fatal(err)
		}
		decoder, byName := expfmt.NewDecoder(body, expfmt.ResponseFormat(w.Header())), map[string]*dto.MetricFamily{}
		for {
			family := &dto.MetricFamily{}
			if err := decoder.Decode(family); errors.Is(err, io.EOF) {
				break
			} else if err != nil || byName[family.GetName()] != nil || family.GetHelp() == "" {
				t.Fatalf("%s: family %s: %v", format, family.GetName(), err)
			}
			byName[family.GetName()] = family
		}
		got := flatten(t, slices.Collect(maps.Values(byName)))
		if maps.DeleteFunc(got, isOwn); !maps.Equal(got, want) {
			t.Errorf("%s: %s", format, got.differences(want))
		}
	}

	text := e.get("Accept", "application/openmetrics-text;version=1.0.0").Body.String()
	if strings.Count(text, "# TYPE kafka_consumer_group_ConsumerLagMetrics_Value") != 1 || strings.Count(text, `name="OffsetLag"`) != 6000 || !strings.HasSuffix(text, "# EOF\n") {
		t.Errorf("OpenMetrics: %.500s", text)
	}
}

func TestEncodingAllocatesNothingPerSeries(t *testing.T) {
	run := largeCollection()
	allocations := testing.AllocsPerRun(1, func() {
		if err := run.expose(io.Discard, expfmt.NewFormat(expfmt.TypeTextPlain)); err != nil {
			t.Fatal(err)
		}
	})
	// There are over 200,000 series.
	if allocations > 200 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestOverlappingScrapesShareACollectionThatOutlivesItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		e := watchOffline(t, crowd{groups: 5, gate: gate})
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		e.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(gone, http.MethodGet, "/metrics", nil))

		var scrapes sync.WaitGroup
		bodies := make([]string, 8)
		for i := range bodies {
			scrapes.Go(func() { bodies[i] = e.get("Accept-Encoding", "gzip").Body.String() })
		}
		synctest.Wait()
		close(gate)
		scrapes.Wait()
		if len(slices.Compact(bodies)) != 1 {
			t.Error("the bodies differ")
		}
		e.expect(samples{"lag_exporter_collections_total": 2, "up g4": 1})
	})
}

func TestOtherReadersShareARecentSnapshot(t *testing.T) {
	e := watchCrowd(t, crowd{groups: 1}, time.Minute)
	for range 100 {
		if snapshots, err := e.Snapshots(t.Context()); err != nil || snapshots[0].Group("g0") == nil {
			t.Fatal(snapshots, err)
		}
	}
	e.expect(samples{"lag_exporter_collections_total main": 2})
}

func TestScrapeHeaders(t *testing.T) {
	for value, want := range map[string]time.Duration{"": 0, "2.5": 2500 * time.Millisecond, "-1": 0, "NaN": 0, "9999": longestTimeout} {
		if got := announcedTimeout(http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {value}}); got != want {
			t.Errorf("timeout %q = %v, want %v", value, got, want)
		}
	}
	for value, want := range map[string]bool{"": false, "gzip": true, "br, GZIP;q=0.5": true, "gzip;q=0": false, "identity": false} {
		if got := acceptsGzip(value); got != want {
			t.Errorf("acceptsGzip(%q) = %v", value, got)
		}
	}
}

// stalled is a client that takes the first bytes of an answer, and no more until it is let go.
type stalled struct {
	*httptest.ResponseRecorder
	reading chan<- struct{}
	letGo   <-chan struct{}
}

func (s stalled) Write(p []byte) (int, error) {
	if s.Body.Len() == 0 {
		s.reading <- struct{}{}
		<-s.letGo
	}
	return s.ResponseRecorder.Write(p)
}

func TestClientsThatStopReadingHoldFewSnapshots(t *testing.T) {
	e := watchCrowd(t, crowd{groups: 50}, time.Minute)
	reading, letGo := make(chan struct{}), make(chan struct{})
	var clients sync.WaitGroup
	var snapshots []weak.Pointer[lag.Snapshot]
	for range 10 {
		clients.Go(func() {
			w := stalled{httptest.NewRecorder(), reading, letGo}
			e.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
			if n := strings.Count(w.Body.String(), `name="OffsetLag"`); n != 50*20 {
				t.Errorf("a client that was slow got %d series", n)
			}
		})
		<-reading
		snapshots = append(snapshots, weak.Make(e.Clusters()[0].lastPublished().Snapshot))
	}
	runtime.GC()
	held := slices.DeleteFunc(snapshots, func(p weak.Pointer[lag.Snapshot]) bool { return p.Value() == nil })
	if len(held) > mostStreaming+1 { // and the last one
		t.Errorf("%d snapshots are held", len(held))
	}
	close(letGo)
	clients.Wait()
}

func TestHugeIDsAreCutAndStayApart(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	for _, end := range []string{"a", "b"} {
		f.Commit("x"+strings.Repeat("é", 16_000)+end, "t", testcluster.Offsets{0: 0})
	}
	groups := 0
	for name := range watch(t, f).scrape() {
		if id, ok := strings.CutPrefix(name, "up "); ok {
			if groups++; len(id) > longestValue || !utf8.ValidString(id) || !strings.HasPrefix(id, "xéé") {
				t.Errorf("an id of %d bytes: %.20s", len(id), id)
			}
		}
	}
	if groups != 2 {
		t.Errorf("%d groups, want 2", groups)
	}
}
