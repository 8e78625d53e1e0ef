package collector

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/prometheus/common/expfmt"

	"lag_exporter/lag"
)

// largeCollection has 100,000 dated positions.
func largeCollection() *result {
	rng, tracker := rand.New(rand.NewPCG(1, 1)), lag.NewTracker(lag.Policy{})
	readers := make([]lag.Reader, 2500)
	for i := range readers {
		readers[i] = lag.Reader{ID: fmt.Sprintf("consumer-group-%05d", i), Kind: lag.Consumer, Described: true}
		for j := range 2 {
			topic := lag.Positions{Topic: fmt.Sprintf("some-topic-%05d", (2*i+j)%1000)}
			for p := range int32(20) {
				topic.Partitions = append(topic.Partitions, lag.Position{Partition: p, Offset: rng.Int64N(1000)})
			}
			readers[i].Topics = append(readers[i].Topics, topic)
		}
	}
	for step := range int64(11) {
		now := lag.Millis(1e12 + step*60_000)
		var logs []lag.Log
		for _, topic := range tracker.Wanted(readers) {
			logs = append(logs, lag.Log{Topic: topic, Partitions: slices.Repeat([]lag.OffsetRange{{End: step * 100, At: now}}, 20)})
		}
		tracker.Observe(now, readers, logs)
	}
	return &result{snapshots: []*lag.Snapshot{tracker.Advance()}}
}

func BenchmarkExpose(b *testing.B) {
	run := largeCollection()
	for name, kind := range map[string]expfmt.FormatType{"text": expfmt.TypeTextPlain, "openmetrics": expfmt.TypeOpenMetrics, "protobuf": expfmt.TypeProtoDelim} {
		encode := func(w io.Writer) error { return run.expose(w, expfmt.NewFormat(kind)) }
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_ = encode(io.Discard)
			}
		})
		b.Run(name+"+gzip", func(b *testing.B) {
			var c compressor
			for b.Loop() {
				body, _ := c.compress(encode)
				b.ReportMetric(float64(len(body)), "bytes")
			}
		})
	}
}

func TestPrometheusGetsTextAndOthersWhatTheyAskFor(t *testing.T) {
	for accept, want := range map[string]expfmt.FormatType{
		"":    expfmt.TypeTextPlain,
		"*/*": expfmt.TypeTextPlain,
		"application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.2,*/*;q=0.1":                   expfmt.TypeTextPlain,
		"application/openmetrics-text;version=1.0.0":                                                                  expfmt.TypeOpenMetrics,
		"application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited,text/plain;q=0.3": expfmt.TypeTextPlain,
		"application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited":                  expfmt.TypeProtoDelim,
	} {
		if got := negotiate(http.Header{"Accept": {accept}}); got.FormatType() != want {
			t.Errorf("Accept: %s gives %s", accept, got)
		}
	}
}
