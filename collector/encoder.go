package collector

import (
	"bytes"
	"cmp"
	"encoding/binary"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// windowSize is how many series are handed to the encoder at once.
const windowSize = 128

// partEncoder encodes the series of one part at a time, through a window of
// metrics that is used again and again, so that a series allocates nothing.
type partEncoder struct {
	format  expfmt.FormatType
	encoder expfmt.Encoder
	family  dto.MetricFamily
	series  Series
	window  [windowSize]slot

	header []byte       // the comment lines of a text format
	body   bytes.Buffer // all else
	err    error
}

type slot struct {
	metric dto.Metric
	gauge  dto.Gauge
	value  float64
	labels []*labelSlot
	pairs  []*dto.LabelPair
}

type labelSlot struct {
	Label
	pair dto.LabelPair
}

// spareEncoders outlasts garbage collections, of which a scrape causes several; a sync.Pool would not.
var spareEncoders = make(chan *partEncoder, mostEncoders+1)

func newPartEncoder(format expfmt.Format) *partEncoder {
	var s *partEncoder
	select {
	case s = <-spareEncoders:
	default:
		s = new(partEncoder)
		s.series.emit = s.add
	}
	s.format = format.FormatType()
	// Our names need no escaping, and checking that they do not is a pass over every label.
	s.encoder = expfmt.NewEncoder(&s.body, expfmt.NewFormat(s.format).WithEscapingScheme(model.NoEscaping))
	return s
}

func (s *partEncoder) free() {
	select {
	case spareEncoders <- s:
	default:
	}
}

func (s *partEncoder) encode(p *part) {
	s.body.Reset()
	s.header, s.err = s.header[:0], nil
	s.family.Name, s.family.Help, s.family.Type = &p.family.Name, &p.family.Help, dto.MetricType_GAUGE.Enum()
	s.series.collect(p.family, p.cluster, p.groups)
	s.flush()
}

func (s *partEncoder) add(value float64, labels []Label) {
	slot := &s.window[len(s.family.Metric)]
	for i, l := range labels {
		slot.set(i, l)
	}
	slot.value, slot.gauge.Value = value, &slot.value
	slot.metric.Gauge, slot.metric.Label = &slot.gauge, slot.pairs[:len(labels)]
	if s.family.Metric = append(s.family.Metric, &slot.metric); len(s.family.Metric) == windowSize {
		s.flush()
	}
}

func (s *slot) set(i int, l Label) {
	if i == len(s.labels) {
		label := new(labelSlot)
		label.pair.Name, label.pair.Value = &label.Name, &label.Value
		s.labels, s.pairs = append(s.labels, label), append(s.pairs, &label.pair)
	}
	s.labels[i].Label = l
}

// flush encodes the window, and cuts off the header that the encoder gives each.
func (s *partEncoder) flush() {
	if len(s.family.Metric) == 0 {
		return
	}
	from := s.body.Len()
	s.err = cmp.Or(s.err, s.encoder.Encode(&s.family))
	s.family.Metric = s.family.Metric[:0]

	encoded := s.body.Bytes()[from:]
	rest := encoded
	if s.format == expfmt.TypeProtoDelim {
		_, n := binary.Uvarint(encoded)
		rest = encoded[n:]
	} else {
		for bytes.HasPrefix(rest, []byte("#")) {
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		}
		if from == 0 {
			s.header = append(s.header, encoded[:len(encoded)-len(rest)]...)
		}
	}
	s.family.Help = nil
	s.body.Truncate(from + copy(encoded, rest))
}
