package collector

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// protobufWriter writes gauges in Prometheus's delimited protobuf format. Encoded messages that
// are joined decode as one, so a series is its shared labels and the rest, and a family is its
// series and its name. A family is held until it is whole, since its length comes first.
type protobufWriter struct {
	out    io.Writer
	family *Family

	start  []byte // of each series: the shared labels
	shared int    // how many labels that is
	series []byte
	chunks [][]byte // of the family
	err    error

	// These are used again for each series.
	metric dto.Metric
	gauge  dto.Gauge
	pairs  []*dto.LabelPair
	value  float64
}

// metricField is the number of the field Metric in a MetricFamily.
const metricField = 4

func (w *protobufWriter) begin(f *Family) { w.family, w.chunks = f, nil }

func (w *protobufWriter) share(labels []Label) {
	w.start, w.shared = w.appendMetric(w.start[:0], labels, nil), len(labels)
}

func (w *protobufWriter) add(value float64, labels []Label) {
	w.value, w.gauge.Value = value, &w.value
	w.series = w.appendMetric(append(w.series[:0], w.start...), labels[w.shared:], &w.gauge)
	if n := len(w.chunks); n == 0 || len(w.chunks[n-1]) >= chunkSize {
		w.chunks = append(w.chunks, make([]byte, 0, chunkSize+chunkSize/8))
	}
	last := &w.chunks[len(w.chunks)-1]
	*last = protowire.AppendBytes(protowire.AppendTag(*last, metricField, protowire.BytesType), w.series)
}

func (w *protobufWriter) appendMetric(to []byte, labels []Label, gauge *dto.Gauge) []byte {
	for i := range labels {
		if i == len(w.pairs) {
			w.pairs = append(w.pairs, &dto.LabelPair{})
		}
		w.pairs[i].Name, w.pairs[i].Value = &labels[i].Name, &labels[i].Value
	}
	w.metric.Label, w.metric.Gauge = w.pairs[:len(labels)], gauge
	to, err := proto.MarshalOptions{}.MarshalAppend(to, &w.metric)
	w.err = cmp.Or(w.err, err)
	return to
}

func (w *protobufWriter) end() error {
	if len(w.chunks) == 0 {
		return nil
	}
	head, err := proto.Marshal(&dto.MetricFamily{Name: &w.family.Name, Help: &w.family.Help, Type: dto.MetricType_GAUGE.Enum()})
	if err = cmp.Or(w.err, err); err != nil {
		return fmt.Errorf("%w %s: %w", errEncoding, w.family.Name, err)
	}
	size := len(head)
	for _, chunk := range w.chunks {
		size += len(chunk)
	}
	for _, part := range slices.Insert(w.chunks, 0, protowire.AppendVarint(nil, uint64(size)), head) {
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	return nil
}
