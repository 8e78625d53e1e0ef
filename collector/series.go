package collector

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strconv"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// windowSize is how many series are handed to the encoder at once.
const windowSize = 128

// Label is a label of a series.
type Label struct{ Name, Value string }

// Series takes the series of one family and encodes them, through a window of
// metrics that is used again and again, so that a series allocates nothing.
type Series struct {
	format  expfmt.FormatType
	encoder expfmt.Encoder
	family  dto.MetricFamily
	cluster string
	window  [windowSize]slot
	numbers []string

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

// spareSeries outlasts garbage collections, of which a scrape causes several; a sync.Pool would not.
var spareSeries = make(chan *Series, mostEncoders+1)

func newSeries(format expfmt.Format) *Series {
	var s *Series
	select {
	case s = <-spareSeries:
	default:
		s = new(Series)
	}
	s.format = format.FormatType()
	// Our names need no escaping, and checking that they do not is a pass over every label.
	s.encoder = expfmt.NewEncoder(&s.body, expfmt.NewFormat(s.format).WithEscapingScheme(model.NoEscaping))
	return s
}

func (s *Series) free() {
	select {
	case spareSeries <- s:
	default:
	}
}

func (s *Series) encode(p *part) {
	s.body.Reset()
	s.header, s.err, s.cluster = s.header[:0], nil, p.cluster.Cluster
	if p.family.OwnClusterLabel {
		s.cluster = ""
	}
	s.family.Name, s.family.Help, s.family.Type = &p.family.Name, &p.family.Help, dto.MetricType_GAUGE.Enum()
	if p.family.Cluster != nil {
		p.family.Cluster(s, p.cluster)
	}
	for i := range p.groups {
		p.family.Group(s, p.cluster, &p.groups[i])
	}
	s.flush()
}

// Add adds a series. Its labels must be valid UTF-8, and set it apart from all others.
func (s *Series) Add(value float64, labels ...Label) {
	slot := &s.window[len(s.family.Metric)]
	n := 0
	if s.cluster != "" {
		slot.set(0, Label{clusterLabel, s.cluster})
		n = 1
	}
	for _, l := range labels {
		slot.set(n, l)
		n++
	}
	slot.value, slot.gauge.Value = value, &slot.value
	slot.metric.Gauge, slot.metric.Label = &slot.gauge, slot.pairs[:n]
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

// numbersKept bounds the table of partition numbers.
const numbersKept = 1 << 16

// Partition returns the label of a partition.
func (s *Series) Partition(id int32) Label {
	if id < 0 || id >= numbersKept {
		return Label{"partition", strconv.Itoa(int(id))}
	}
	for len(s.numbers) <= int(id) {
		s.numbers = append(s.numbers, strconv.Itoa(len(s.numbers)))
	}
	return Label{"partition", s.numbers[id]}
}

// flush encodes the window, and cuts off the header that the encoder gives each.
func (s *Series) flush() {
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
