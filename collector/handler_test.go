package collector

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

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

func watchCrowd(t *testing.T, c crowd, interval time.Duration) *exporter {
	return watch(t, oneTopic(t, testcluster.Config{}, 20), func(config *ClusterConfig, o *Options) {
		config.Name, config.Sources, o.Interval = "main", []Source{c}, interval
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
	e := watchCrowd(t, crowd{groups: 1000}, time.Minute)
	run, leave := e.Collector.scrape(t.Context(), time.Minute)
	defer leave()
	allocations := testing.AllocsPerRun(3, func() {
		if err := run.expose(io.Discard, expfmt.NewFormat(expfmt.TypeTextPlain)); err != nil {
			t.Fatal(err)
		}
	})
	// The race detector makes pools drop a quarter of what they are given.
	if series := 48_000.0; allocations > series/5 {
		t.Errorf("%v allocations for %v series", allocations, series)
	}
}

func (e *exporter) waitFor(condition func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		e.mu.Lock()
		met := condition()
		e.mu.Unlock()
		if met {
			return
		}
		if time.Now().After(deadline) {
			e.t.Fatal("timed out")
		}
	}
}

func TestOverlappingScrapesShareACollectionThatOutlivesItsCaller(t *testing.T) {
	gate := make(chan struct{})
	e := watchCrowd(t, crowd{groups: 5, gate: gate}, time.Minute)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	e.Collector.scrape(gone, time.Minute)

	var scrapes sync.WaitGroup
	bodies := make([]string, 8)
	for i := range bodies {
		scrapes.Go(func() { bodies[i] = e.get("Accept-Encoding", "gzip").Body.String() })
	}
	e.waitFor(func() bool { return e.running.scrapes == len(bodies) })
	close(gate)
	scrapes.Wait()
	if len(slices.Compact(bodies)) != 1 {
		t.Error("the bodies differ")
	}
	e.expect(samples{"lag_exporter_collections_total main": 2, "up main g4": 1})
}

func TestScrapeKeepsItsOwnDeadlineBehindASlowerOne(t *testing.T) {
	gate := make(chan struct{}, 1)
	defer close(gate)
	e := watchCrowd(t, crowd{groups: 1, gate: gate}, time.Minute)
	gate <- struct{}{}
	e.scrape()
	go e.Collector.scrape(t.Context(), time.Minute)
	e.waitFor(func() bool { return e.running != nil })
	e.timeout = "0.2"
	e.expect(samples{"lag_exporter_collections_total main": 1, "SumOffsetLag main g0 t": 0})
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

func TestTimerCollectsOnlyWhileSomethingDependsOnIt(t *testing.T) {
	e := watchCrowd(t, crowd{}, 5*time.Millisecond)
	go e.Run()
	e.scrape()
	time.Sleep(100 * time.Millisecond)
	e.expect(samples{"lag_exporter_collections_total main": 2})
	first, err := e.Snapshots(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	e.waitFor(func() bool { return e.recent != nil && e.recent[0].At > first[0].At })
}

func TestScrapeHeaders(t *testing.T) {
	for value, want := range map[string]time.Duration{"": DefaultTimeout, "2.5": 2500 * time.Millisecond, "-1": DefaultTimeout, "NaN": DefaultTimeout, "9999": longestTimeout} {
		if got := scrapeTimeout(http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {value}}); got != want {
			t.Errorf("timeout %q = %v, want %v", value, got, want)
		}
	}
	for value, want := range map[string]bool{"": false, "gzip": true, "br, GZIP;q=0.5": true, "gzip;q=0": false, "identity": false} {
		if got := acceptsGzip(value); got != want {
			t.Errorf("acceptsGzip(%q) = %v", value, got)
		}
	}
}

func TestScrapeAfterAReloadDoesNotTakeASlowClusterForDead(t *testing.T) {
	gate := make(chan struct{}, 1)
	e := watchCrowd(t, crowd{groups: 1, gate: gate}, time.Minute)
	gate <- struct{}{}
	e.scrape()
	go e.Collector.scrape(t.Context(), time.Minute)
	cluster := e.Clusters()[0]
	e.waitFor(func() bool { return len(cluster.turn) == 1 })
	e.Replace(Options{Interval: time.Minute}, e.Clusters())
	healthy := samples{"lag_exporter_cluster_up main": 1, "SumOffsetLag main g0 t": 0}
	e.timeout = "0.3"
	e.expect(healthy)
	close(gate)
	e.timeout = "30"
	if e.expect(healthy); e.log.String() != "" {
		t.Errorf("logged: %s", &e.log)
	}
}
