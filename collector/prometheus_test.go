package collector

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"lag_exporter/internal/testcluster"
	"lag_exporter/lag"
)

// unchecked is a collector that describes nothing, as [Collector] does.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc) {}

func (u unchecked) Collect(metrics chan<- prometheus.Metric) { u(metrics) }

// sorted returns an exposition as lines, with each family's header in its place,
// and its series and their labels sorted. No label value may hold a comma.
func sorted(t *testing.T, body []byte, format expfmt.Format) []string {
	if format.FormatType() == expfmt.TypeProtoDelim {
		var text bytes.Buffer
		for decoder := expfmt.NewDecoder(bytes.NewReader(body), format); ; {
			var family dto.MetricFamily
			if err := decoder.Decode(&family); errors.Is(err, io.EOF) {
				break
			} else if _, written := expfmt.MetricFamilyToText(&text, &family); err != nil || written != nil {
				t.Fatal(err, written)
			}
		}
		body = text.Bytes()
	}
	var lines []string
	header := ""
	for line := range strings.Lines(string(body)) {
		if strings.HasPrefix(line, "# HELP") || strings.HasPrefix(line, "# EOF") {
			header = line
		}
		if from, to := strings.Index(line, "{"), strings.LastIndex(line, "}"); from >= 0 && line[0] != '#' {
			line = line[:from] + fmt.Sprint(slices.Sorted(strings.SplitSeq(line[from+1:to], ","))) + line[to:]
		}
		if at := strings.LastIndex(line, " "); line[0] != '#' { // a number may be written in several ways
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			if err != nil {
				t.Fatal(err)
			}
			line = fmt.Sprintln(line[:at], value)
		}
		lines = append(lines, header+line)
	}
	slices.Sort(lines)
	return lines
}

func TestFastEncoderEqualsAPedanticRegistry(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 20)
	f.Produce("t", 0, 9)
	for _, id := range []string{"", "\xff", "a\"b\\", "a\nb", "# x", "é}"} {
		f.Commit(id, "t", testcluster.Offsets{0: 1})
	}
	f.Join(testcluster.MemberConfig{Group: "live", Topics: []string{"t"}})
	var clusters []*Cluster
	for _, name := range []string{"one", "two"} {
		clusters = append(clusters, watch(t, f, withCheckpoint(t, "query", `{"t":{"0":3}}`), withCheckpoint(t, "broken", "{"), func(c *ClusterConfig, _ *Options) {
			c.Name, c.Sources = name, append(c.Sources, crowd{groups: 60}.config())
		}).Clusters()...)
	}
	run := &result{clusters: clusters, options: Options{Owners: true}, snapshots: Collect(t.Context(), clusters, longestTimeout)}
	run.snapshots[0].Group("live").Settings = &lag.Settings{Labels: map[string]string{"team": "a"}}
	for _, c := range clusters {
		c.Close() // so that no counter moves
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(unchecked(run.send))
	gathered, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}

	for _, kind := range []expfmt.FormatType{expfmt.TypeTextPlain, expfmt.TypeOpenMetrics, expfmt.TypeProtoDelim} {
		format := expfmt.NewFormat(kind)
		var fast, plain bytes.Buffer
		f.Must(run.expose(&fast, format))
		encoder := expfmt.NewEncoder(&plain, format)
		for _, family := range gathered {
			f.Must(encoder.Encode(family))
		}
		f.Must(encoder.(expfmt.Closer).Close())
		got, want := sorted(t, fast.Bytes(), format), sorted(t, plain.Bytes(), format)
		if len(got) != len(want) || len(want) < 5000 {
			t.Fatalf("%s: %d lines, want %d", format, len(got), len(want))
		}
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("%s:\ngot  %swant %s", format, got[i], want[i])
			}
		}
	}
}

func TestRegistryGetsAFreshCollectionEachTime(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(watch(t, f).Collector)
	for i := range 2 {
		gathered, err := registry.Gather()
		f.Must(err)
		want := samples{total(groups[0]): float64(18 + i), "lag_exporter_collections_total": float64(1 + i)}
		if d := flatten(t, gathered).differences(want); d != "" {
			t.Error(d)
		}
		f.Produce("orders", 0, 1)
	}
}

func TestErrorsOfExpositionAreCountedAndLogged(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	e := watch(t, f, func(_ *ClusterConfig, o *Options) {
		o.Gatherer = prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return nil, errors.New("no /proc") })
	})
	e.scrape()
	if e.expect(samples{"lag_exporter_errors_total unavailable metrics": 1}); !strings.Contains(e.log.String(), "no /proc") {
		t.Errorf("logged: %s", e.log)
	}

	nameless := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		return []*dto.MetricFamily{{Type: dto.MetricType_GAUGE.Enum(), Metric: []*dto.Metric{{Gauge: &dto.Gauge{}}}}}, nil
	})
	e = watch(t, f, func(_ *ClusterConfig, o *Options) { o.Gatherer = nameless })
	defer func() {
		if got := recover(); got != any(http.ErrAbortHandler) {
			t.Errorf("a body that lacks a part was not aborted: %v", got)
		}
		e.Replace(Options{}, e.Clusters())
		e.expect(samples{"lag_exporter_errors_total unavailable metrics": 1})
	}()
	e.get()
}
