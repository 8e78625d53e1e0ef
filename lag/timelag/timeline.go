// Package timelag works out when a record arrived in its partition.
//
// A [Timeline] remembers where a partition's log ended at earlier collections.
// That brackets the arrival of any [Record] that was written since. For an older
// record, or a bracket that is too wide, the timeline proposes a [Lookup] by
// timestamp. What was observed always outranks what a timestamp says.
package timelag

import (
	"math"
	"slices"
	"sort"
	"time"

	"lag_exporter/lag/instant"
)

// point says that the log ended at offset at that time: the records below it
// had arrived, and the others had not.
type point struct {
	offset int64
	at     instant.Millis
}

// Timeline is the log ends that were seen on one partition. Its zero value has seen none.
type Timeline struct {
	points []point // oldest first
	trust  timestampTrust
}

const (
	maxPoints = 40
	// Points that are closer together than this are merged.
	minPointGap = time.Second
	// A full timeline spaces its points in proportion to their age plus this.
	// Some hours then stay within the 10 % that needs no look-up.
	spacingBias = 10 * time.Minute
)

// Add records that the log ended at this offset at this time. Ends must not fall.
func (t *Timeline) Add(end int64, at instant.Millis) {
	points, n := t.points, len(t.points)
	if n > 0 {
		at = max(at, points[n-1].at) // the clock may be set back
	}
	switch {
	case n >= 2 && (points[n-2].offset == end || at.Sub(points[n-2].at) < minPointGap):
		points = points[:n-1]
	case n == maxPoints:
		i := t.leastUseful(at)
		points = slices.Delete(points, i, i+1)
	case n == cap(points):
		points = append(make([]point, 0, min(max(2*n, 3), maxPoints)), points...)
	}
	t.points = append(points, point{end, at})
}

// leastUseful returns the inner point whose loss leaves the narrowest gap for its age.
func (t *Timeline) leastUseful(now instant.Millis) int {
	best, bestCost := 1, math.Inf(1)
	for i := 1; i < len(t.points)-1; i++ {
		before, after := t.points[i-1].at, t.points[i+1].at
		if cost := float64(after-before) / float64(now.Add(spacingBias)-after); cost < bestCost {
			best, bestCost = i, cost
		}
	}
	return best
}

// DropBelow forgets the points that only records below this offset would need.
func (t *Timeline) DropBelow(offset int64) {
	if len(t.points) > 2 && t.points[1].offset <= offset {
		t.points = slices.Delete(t.points, 0, min(t.firstAbove(offset)-1, len(t.points)-2))
	}
}

func (t *Timeline) end() int64 { return t.points[len(t.points)-1].offset }

// firstAbove returns the index of the first point past offset.
func (t *Timeline) firstAbove(offset int64) int {
	return sort.Search(len(t.points), func(i int) bool { return t.points[i].offset > offset })
}

// around brackets the arrival of the record at offset, which is below the end.
func (t *Timeline) around(offset int64) bracket {
	i := t.firstAbove(offset)
	if i == 0 {
		return bracket{after: t.points[0]}
	}
	return bracket{before: t.points[i-1], after: t.points[i]}
}

// Date brings the record's arrival up to date, after its offset or the timeline
// has changed. It keeps what an earlier look-up found, as far as that still applies.
func (t *Timeline) Date(r *Record, now instant.Millis) {
	if r.after.offset > t.end() || r.searched && t.trust == timestampsWrong {
		r.bracket = bracket{}
	}
	old := r.bracket
	if r.Offset >= t.end() || old.holds(r.Offset) && (old.searched || old.settled(now)) {
		return
	}
	r.bracket = t.around(r.Offset)
	if old.searched && !r.settled(now) {
		for _, p := range []point{old.before, old.after} {
			if p.at != 0 {
				r.narrow(p)
			}
		}
	}
}
