package collector

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"lag_exporter/lag"
)

const clusterLabel = "cluster_name"

// Family defines a gauge, and knows nothing of how it is encoded. It has either
// Group, which adds the series of one group, or Cluster.
type Family struct {
	Name, Help string
	Group      func(*Series, *View, *lag.Group)
	Cluster    func(*Series, *View)

	OwnClusterLabel bool // it names the cluster itself, so cluster_name is not added
}

// Label is a label of a series.
type Label struct{ Name, Value string }

// Series takes the series of a family, and passes them to an output. Shared labels
// and partition numbers are encoded once, and their bytes are used again.
type Series struct {
	to seriesWriter

	labels          []byte   // encoded: the cluster's, then those that are shared, then those of one series
	cluster, shared int      // where the first two parts end
	partitions      [][]byte // the encoded label of each partition number

	lastLong, lastShort string // the last value that was shortened
}

// seriesWriter takes the series of one family after another.
type seriesWriter interface {
	begin(*Family)
	// appendLabel encodes a label. The labels of a series are such encodings, joined.
	appendLabel(labels []byte, l Label) []byte
	// add must not keep labels.
	add(value float64, labels []byte)
}

// collect writes the series of a family for each cluster.
func (s *Series) collect(f *Family, views []View) {
	s.to.begin(f)
	for i := range views {
		v := &views[i]
		if s.labels = s.labels[:0]; v.Cluster != "" && !f.OwnClusterLabel {
			s.labels = s.to.appendLabel(s.labels, Label{clusterLabel, v.Cluster})
		}
		if s.cluster, s.shared = len(s.labels), len(s.labels); f.Cluster != nil {
			f.Cluster(s, v)
			continue
		}
		for j := range v.Groups {
			s.shared = s.cluster
			f.Group(s, v, &v.Groups[j])
		}
	}
}

// Share gives the group's next series these labels before their own.
func (s *Series) Share(labels ...Label) {
	s.labels = s.labels[:s.cluster]
	s.encode(labels)
	s.shared = len(s.labels)
}

// Add adds a series, unless its value is negative, which means unknown. Its
// labels must be valid UTF-8, and set it apart from all others.
func (s *Series) Add(value float64, labels ...Label) {
	if value >= 0 {
		s.labels = s.labels[:s.shared]
		s.encode(labels)
		s.to.add(value, s.labels)
	}
}

// AddPartition is [Series.Add] for a series whose first own label is its partition.
func (s *Series) AddPartition(value float64, partition int32, labels ...Label) {
	if value >= 0 {
		s.labels = s.labels[:s.shared]
		s.labels = append(s.labels, s.partitionLabel(partition)...)
		s.encode(labels)
		s.to.add(value, s.labels)
	}
}

func (s *Series) encode(labels []Label) {
	for _, l := range labels {
		if len(l.Value) > longestValue {
			l.Value = s.shorten(l.Value)
		}
		s.labels = s.to.appendLabel(s.labels, l)
	}
}

// partitionsKept bounds the table of encoded partition labels.
const partitionsKept = 1 << 16

func (s *Series) partitionLabel(id int32) []byte {
	encode := func(id int) []byte { return s.to.appendLabel(nil, Label{"partition", strconv.Itoa(id)}) }
	if id < 0 || id >= partitionsKept {
		return encode(int(id))
	}
	for len(s.partitions) <= int(id) {
		s.partitions = append(s.partitions, encode(len(s.partitions)))
	}
	return s.partitions[id]
}

// longestValue is the most bytes in a label's value. A client may choose ids of
// 32 KiB, and each would be repeated in thousands of series.
const longestValue = 2048

// shorten cuts a value, and ends it with a hash that keeps it apart from others.
func (s *Series) shorten(value string) string {
	if value != s.lastLong {
		sum := sha256.Sum256([]byte(value))
		end := fmt.Sprintf("...%x", sum[:16])
		s.lastLong, s.lastShort = value, strings.ToValidUTF8(value[:longestValue-len(end)], "")+end
	}
	return s.lastShort
}

// View is a snapshot as it is exposed.
type View struct {
	*lag.Snapshot
	age       time.Duration // of the snapshot, when the scrape got it
	overLimit map[*lag.Group]bool
}

// newView finds the groups whose per-partition series would pass the limit.
func newView(s *lag.Snapshot, maxPositions int) View {
	v, room := View{Snapshot: s, overLimit: map[*lag.Group]bool{}}, maxPositions
	for i := range s.Groups {
		g := &s.Groups[i]
		if maxPositions == 0 || g.Settings.TotalsOnly {
			continue
		}
		if n := positions(g); n > room {
			v.overLimit[g] = true
		} else {
			room -= n
		}
	}
	return v
}

func positions(g *lag.Group) int {
	n := 0
	for i := range g.Topics {
		n += len(g.Topics[i].Partitions)
	}
	return n
}

// Detailed reports whether the group gets per-partition series.
func (v *View) Detailed(g *lag.Group) bool { return !g.Settings.TotalsOnly && !v.overLimit[g] }
