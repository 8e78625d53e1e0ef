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
	emit    func(value float64, labels []Label) // must not keep labels
	common  []Label                             // the labels of every series, with room for more
	numbers []string                            // partition numbers as text

	lastLong, lastShort string // the last value that was shortened
}

// collect emits the series of a family for one cluster.
func (s *Series) collect(f *Family, v *View) {
	if s.common = s.common[:0]; v.Cluster != "" && !f.OwnClusterLabel {
		s.common = append(s.common, Label{clusterLabel, v.Cluster})
	}
	if f.Cluster != nil {
		f.Cluster(s, v)
		return
	}
	for i := range v.Groups {
		f.Group(s, v, &v.Groups[i])
	}
}

// Add adds a series, unless its value is negative, which means unknown. Its
// labels must be valid UTF-8, and set it apart from all others.
func (s *Series) Add(value float64, labels ...Label) {
	if value >= 0 {
		n := len(s.common)
		s.common = append(s.common, labels...)
		for i := range labels {
			if l := &s.common[n+i]; len(l.Value) > longestValue {
				l.Value = s.shorten(l.Value)
			}
		}
		s.emit(value, s.common)
		s.common = s.common[:n]
	}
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
