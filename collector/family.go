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

// Series takes the series of a family, and passes them to an output.
type Series struct {
	to      seriesWriter
	labels  []Label  // the cluster's, then those that are shared, with room for those of one series
	cluster int      // how many of them are the cluster's
	numbers []string // partition numbers as text

	lastLong, lastShort string // the last value that was shortened
}

// seriesWriter takes the series of one family after another. It must not keep labels.
type seriesWriter interface {
	begin(*Family)
	// share announces the labels with which those of the next series begin.
	share(labels []Label)
	add(value float64, labels []Label)
}

// collect writes the series of a family for each cluster.
func (s *Series) collect(f *Family, views []View) {
	s.to.begin(f)
	for i := range views {
		v := &views[i]
		if s.labels = s.labels[:0]; v.Cluster != "" && !f.OwnClusterLabel {
			s.labels = append(s.labels, Label{clusterLabel, v.Cluster})
		}
		s.cluster = len(s.labels)
		if s.Share(); f.Cluster != nil {
			f.Cluster(s, v)
			continue
		}
		for j := range v.Groups {
			if f.Group(s, v, &v.Groups[j]); len(s.labels) > s.cluster {
				s.Share()
			}
		}
	}
}

// Share gives the group's next series these labels before their own, so that they are encoded only once.
func (s *Series) Share(labels ...Label) {
	s.labels = s.appendShort(s.labels[:s.cluster], labels)
	s.to.share(s.labels)
}

// Add adds a series, unless its value is negative, which means unknown. Its
// labels must be valid UTF-8, and set it apart from all others.
func (s *Series) Add(value float64, labels ...Label) {
	if value >= 0 {
		all := s.appendShort(s.labels, labels)
		s.labels = all[:len(s.labels)]
		s.to.add(value, all)
	}
}

func (s *Series) appendShort(to, labels []Label) []Label {
	for _, l := range labels {
		if len(l.Value) > longestValue {
			l.Value = s.shorten(l.Value)
		}
		to = append(to, l)
	}
	return to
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
