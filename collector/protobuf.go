package collector

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"

	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"
)

// protobufWriter writes gauges in Prometheus's delimited protobuf format. Encoded messages
// that are joined decode as one, so each series is encoded as a family of its own. The
// result is held until it is whole, since its length comes first.
type protobufWriter struct {
	out    io.Writer
	family *Family
	one    dto.MetricFamily // used again for each series
	labels []*dto.LabelPair
	held   bytes.Buffer
	err    error
}

func newProtobufWriter(out io.Writer) *protobufWriter {
	w := &protobufWriter{out: out}
	w.one.Metric = []*dto.Metric{{Gauge: &dto.Gauge{Value: new(float64)}}}
	return w
}

func (w *protobufWriter) begin(f *Family) {
	w.family = f
	w.held.Reset()
}

func (*protobufWriter) share([]Label) {}

func (w *protobufWriter) add(value float64, labels []Label) {
	for i := range labels {
		if i == len(w.labels) {
			w.labels = append(w.labels, &dto.LabelPair{})
		}
		w.labels[i].Name, w.labels[i].Value = &labels[i].Name, &labels[i].Value
	}
	metric := w.one.Metric[0]
	metric.Label, *metric.Gauge.Value = w.labels[:len(labels)], value
	w.hold(&w.one)
}

func (w *protobufWriter) hold(part *dto.MetricFamily) {
	encoded, err := proto.MarshalOptions{}.MarshalAppend(w.held.AvailableBuffer(), part)
	w.held.Write(encoded)
	w.err = cmp.Or(w.err, err)
}

func (w *protobufWriter) end() error {
	if w.held.Len() == 0 {
		return nil
	}
	if w.hold(&dto.MetricFamily{Name: &w.family.Name, Help: &w.family.Help, Type: dto.MetricType_GAUGE.Enum()}); w.err != nil {
		return fmt.Errorf("%w %s: %w", errEncoding, w.family.Name, w.err)
	}
	length := bytes.NewReader(binary.AppendUvarint(nil, uint64(w.held.Len())))
	_, err := io.Copy(w.out, io.MultiReader(length, &w.held))
	return err
}
