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

// metricEncoder encodes the parts of a [dto.Metric]. Encoded messages that are joined decode as one.
type metricEncoder struct {
	err error // the first

	// These are used again for each part.
	metric dto.Metric
	pair   dto.LabelPair
	gauge  dto.Gauge
	label  Label
	value  float64
}

func (e *metricEncoder) appendLabel(labels []byte, l Label) []byte {
	e.label, e.pair.Name, e.pair.Value = l, &e.label.Name, &e.label.Value
	e.metric.Label, e.metric.Gauge = append(e.metric.Label[:0], &e.pair), nil
	return e.appendMetric(labels)
}

func (e *metricEncoder) appendValue(labels []byte, value float64) []byte {
	e.value, e.gauge.Value = value, &e.value
	e.metric.Label, e.metric.Gauge = e.metric.Label[:0], &e.gauge
	return e.appendMetric(labels)
}

func (e *metricEncoder) appendMetric(to []byte) []byte {
	to, err := proto.MarshalOptions{}.MarshalAppend(to, &e.metric)
	e.err = cmp.Or(e.err, err)
	return to
}

// protobufWriter writes gauges in Prometheus's delimited protobuf format. A family is its series
// joined with its name. It is held until it is whole, since its length comes first.
type protobufWriter struct {
	metricEncoder
	out    io.Writer
	family *Family
	series []byte   // the last one
	chunks [][]byte // of the family
}

// metricField is the number of the field Metric in a MetricFamily.
const metricField = 4

func (w *protobufWriter) begin(f *Family) { w.family, w.chunks = f, nil }

func (w *protobufWriter) add(value float64, labels []byte) {
	w.series = w.appendValue(append(w.series[:0], labels...), value)
	if n := len(w.chunks); n == 0 || len(w.chunks[n-1]) >= chunkSize {
		w.chunks = append(w.chunks, make([]byte, 0, chunkSize+chunkSize/8))
	}
	last := &w.chunks[len(w.chunks)-1]
	*last = protowire.AppendBytes(protowire.AppendTag(*last, metricField, protowire.BytesType), w.series)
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
