//go:build e2e && slow

package monitoring

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/common/model"
	"google.golang.org/protobuf/encoding/protowire"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

const (
	manyReaders    = 5000
	scrapeInterval = 30 * time.Second
	timeRange      = 3 * time.Hour
)

// TestSlowOverviewOfManyReaders logs what each panel of the overview costs Prometheus.
func TestSlowOverviewOfManyReaders(t *testing.T) {
	// The second flag keeps compaction out of the measurement.
	s := &stack{prometheus: rig.StartPrometheus(t, "", "--web.enable-remote-write-receiver", "--storage.tsdb.min-block-duration=1d")}
	end := time.Now().Truncate(time.Hour)
	s.load(t, scrapeOfManyReaders(t), end)

	const rounds = 5
	d, total := loadDashboard(t, "overview.json"), 0.0
	for _, panel := range d.Panels {
		before, series := s.cpuSeconds(t), 0
		for range rounds {
			for _, q := range panel.Targets {
				expr := interpolator(d, nil).Replace(strings.ReplaceAll(q.Expr, "$__rate_interval", "2m"))
				call, values := "query", url.Values{"query": {expr}, "time": {unix(end)}}
				if !q.Instant {
					call = "query_range"
					values["start"], values["end"], values["step"] = []string{unix(end.Add(-timeRange))}, values["time"], []string{scrapeInterval.String()}
				}
				series = len(ask[struct{ Result []struct{} }](t, s, call, values).Result)
			}
		}
		cost := (s.cpuSeconds(t) - before) / rounds
		total += cost
		t.Logf("%5.2f CPU-seconds, %4d series: %s", cost, series, panel.Title)
		if want, ok := map[string]int{"Readers": manyReaders, "Time lag, worst 10": 10, "Offset lag, worst 10": 10}[panel.Title]; ok && series != want {
			t.Errorf("%s has %d series, want %d", panel.Title, series, want)
		}
	}
	t.Logf("%5.2f CPU-seconds in all", total)
}

func unix(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) }

func (s *stack) cpuSeconds(t *testing.T) float64 {
	own, err := rig.Get(t, s.prometheus.URL+"/metrics")
	rig.Check(t, err)
	seconds, err := strconv.ParseFloat(captures(t, `\nprocess_cpu_seconds_total (\S+)`, own)[0], 64)
	rig.Check(t, err)
	return seconds
}

// scrapeOfManyReaders scrapes one group that lags, and copies its series for many, each with a topic of its own.
func scrapeOfManyReaders(t *testing.T) (all model.Vector) {
	f := testcluster.New(t, testcluster.Config{Brokers: 1})
	f.CreateTopic("orders", 1)
	f.Produce("orders", 0, 3)
	f.Commit("billing", "orders", testcluster.Offsets{0: 1})
	config := rig.WriteFile(t, "config.yml", "group_settings: [{match: billing, patience: 1h, labels: {team: payments}}]")
	e := rig.StartExporter(t, "--kafka.server="+f.Addrs()[0], "--kafka.cluster-name=shop", "--config.file="+config)
	defer e.Kill()
	for _, series := range e.Await(t, func(s rig.Scrape) error { return s.Is(rig.Group("urgency", "billing"), 0) }).Series {
		series.Metric["job"], series.Metric["instance"] = "lag_exporter", "exporter:11001"
		if series.Metric["groupId"] == "" {
			all = append(all, series)
			continue
		}
		for i := range manyReaders {
			labels := series.Metric.Clone()
			if labels["groupId"] = model.LabelValue(fmt.Sprint("group-", i)); labels["topic"] != "" {
				labels["topic"] = model.LabelValue(fmt.Sprint("topic-", i))
			}
			all = append(all, &model.Sample{Metric: labels, Value: series.Value})
		}
	}
	return all
}

// load repeats a scrape throughout the time range, by remote write. Lag varies, and offsets rise.
func (s *stack) load(t *testing.T, scrape model.Vector, end time.Time) {
	field := func(b []byte, number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), value)
	}
	for batch := range slices.Chunk(scrape, 500) {
		var request []byte
		for _, series := range batch {
			var encoded []byte
			for _, name := range slices.Sorted(maps.Keys(series.Metric)) {
				encoded = field(encoded, 1, field(field(nil, 1, []byte(name)), 2, []byte(series.Metric[name])))
			}
			value := float64(series.Value)
			for at := end.Add(-timeRange); !at.After(end); at = at.Add(scrapeInterval) {
				switch series.Metric[model.MetricNameLabel] {
				case rig.MSKFamily:
					value = float64(rand.IntN(10_000))
				case "kafka_consumer_group_offsets":
					value += float64(rand.IntN(10_000))
				}
				sample := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(value))
				encoded = field(encoded, 2, protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(at.UnixMilli())))
			}
			request = field(request, 1, encoded)
		}
		response, err := http.Post(s.prometheus.URL+"/api/v1/write", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, request)))
		rig.Check(t, err)
		if rig.Check(t, response.Body.Close()); response.StatusCode != http.StatusNoContent {
			t.Fatalf("remote write: %s", response.Status)
		}
	}
}
