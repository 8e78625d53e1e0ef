package collector

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
)

// exporter is a collector that watches a simulated cluster.
type exporter struct {
	*Collector
	t       *testing.T
	log     *logBuffer
	timeout string // the scrape's, in seconds
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func watch(t *testing.T, f *testcluster.Fixture, changes ...func(*ClusterConfig, *Options)) *exporter {
	dial := func(c *ClusterConfig, _ *Options) { c.Kafka.Options = append(c.Kafka.Options, kgo.Dialer(f.Dial)) }
	return watchServers(t, f.Addrs(), append(changes, dial)...)
}

func watchServers(t *testing.T, servers []string, changes ...func(*ClusterConfig, *Options)) *exporter {
	e := &exporter{t: t, log: new(logBuffer), timeout: "30"}
	config := ClusterConfig{Kafka: kafka.Config{Servers: servers}, MaxLookups: 20_000, Logger: slog.New(slog.NewTextHandler(e.log, nil))}
	options := Options{Interval: time.Minute}
	for _, change := range changes {
		change(&config, &options)
	}
	cluster, err := NewCluster(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	e.Collector = New(t.Context(), options, []*Cluster{cluster})
	return e
}

func (e *exporter) get(headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(e.t.Context(), http.MethodGet, "/metrics", nil)
	r.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", e.timeout)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	e.ServeHTTP(w, r)
	if w.Code != http.StatusOK {
		e.t.Errorf("status %d: %s", w.Code, w.Body)
	}
	return w
}

// samples maps "name value value…" to a number. The values are those of the
// labels, in the order of their names; MSK's family goes by its name label.
type samples map[string]float64

func (e *exporter) scrape() samples {
	e.t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	parsed, err := parser.TextToMetricFamilies(e.get().Body)
	if err != nil {
		e.t.Fatal(err)
	}
	return flatten(e.t, slices.Collect(maps.Values(parsed)))
}

// flatten also holds every scrape to the rules: no duplicate, no value that is not known.
func flatten(t *testing.T, families []*dto.MetricFamily) samples {
	t.Helper()
	all := samples{}
	for _, family := range families {
		for _, m := range family.Metric {
			key := []string{strings.TrimPrefix(family.GetName(), "kafka_consumer_group_")}
			slices.SortFunc(m.Label, func(a, b *dto.LabelPair) int { return strings.Compare(a.GetName(), b.GetName()) })
			for _, l := range m.Label {
				if l.GetName() == "name" {
					key[0] = l.GetValue()
				} else {
					key = append(key, l.GetValue())
				}
			}
			name, value := strings.Join(key, " "), m.GetGauge().GetValue()+m.GetCounter().GetValue()
			if _, twice := all[name]; twice || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
				t.Fatalf("%s = %v; a duplicate: %v", name, value, twice)
			}
			all[name] = value
		}
	}
	return all
}

// absent, as a wanted value, says that there must be no such series.
const absent = -1

func (s samples) differences(want samples) string {
	var lines []string
	for name, value := range want {
		if got, ok := s[name]; ok && got != value || !ok && value != absent {
			lines = append(lines, fmt.Sprintf("%s = %v (present: %v), want %v", name, got, ok, value))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// expect checks the very next scrape.
func (e *exporter) expect(want samples) samples {
	e.t.Helper()
	got := e.scrape()
	if d := got.differences(want); d != "" {
		e.t.Fatalf("%s\n%s", d, e.log)
	}
	return got
}

// await scrapes until what is wanted shows.
func (e *exporter) await(want samples) samples {
	e.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		got := e.scrape()
		d := got.differences(want)
		if d == "" {
			return got
		}
		if time.Now().After(deadline) {
			e.t.Fatalf("%s\n%s", d, e.log)
		}
	}
}

// warmUp scrapes until every position is dated and a scrape sends no follow-up request.
func (e *exporter) warmUp() {
	const requests = "lag_exporter_kafka_requests_total "
	last := e.scrape()
	for range 200 {
		got := e.scrape()
		busy := slices.ContainsFunc(slices.Collect(maps.Keys(got)), func(name string) bool {
			// What may be a marker is never dated.
			return strings.Contains(name, "time_unknown") && got[name] > got[strings.Replace(name, "time_unknown", "maybe_marker", 1)]
		})
		for _, counter := range []string{"lag_exporter_time_lookups_total", requests + "Fetch", requests + "DescribeConfigs"} {
			busy = busy || got[counter] != last[counter]
		}
		if last = got; !busy {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	e.t.Fatal("follow-up requests do not end")
}

// orders is a cluster of three brokers, each leading the partition of its
// number, and with the group "on-N" coordinated by broker N. Each partition
// holds 10 records, of which every group has read 4.
func orders(t *testing.T, config testcluster.Config) (f *testcluster.Fixture, groups [3]string) {
	config.Brokers = 3
	f = testcluster.New(t, config)
	f.CreateTopic("orders", 3)
	for p := range int32(3) {
		f.Must(f.Fake.MoveTopicPartition("orders", p, p))
		f.Produce("orders", p, 10)
		for i := 0; groups[p] == ""; i++ {
			if id := fmt.Sprintf("on-%d.%d", p, i); f.Fake.CoordinatorFor(id) == p {
				groups[p] = id
			}
		}
		f.Commit(groups[p], "orders", testcluster.Offsets{0: 4, 1: 4, 2: 4})
	}
	return f, groups
}
