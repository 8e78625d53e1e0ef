package lag

import (
	"math"
	"slices"
	"sort"
	"time"
)

// point says that the log ended at offset at that time: the records below it
// had arrived, and the others had not.
type point struct {
	offset int64
	at     Millis
}

// timeline is the log ends seen on one partition, oldest first.
type timeline []point

const (
	timelinePoints = 40
	// Points closer than this say nothing that is worth a place.
	timelineStep = time.Second
	// A full timeline spaces its points in proportion to their age plus this,
	// which keeps some hours within the 10 % that needs no search.
	timelineBias = 10 * time.Minute
)

func (t *timeline) add(p point) {
	points, n := *t, len(*t)
	if n > 0 {
		p.at = max(p.at, points[n-1].at) // the clock may be set back
	}
	switch {
	case n >= 2 && (points[n-2].offset == p.offset || p.at.Sub(points[n-2].at) < timelineStep):
		points[n-1] = p
		return
	case n == timelinePoints:
		i := points.leastTelling(p.at)
		points = slices.Delete(points, i, i+1)
	case n == cap(points):
		points = append(make(timeline, 0, min(max(2*n, 3), timelinePoints)), points...)
	}
	*t = append(points, p)
}

// leastTelling returns the inner point whose loss leaves the narrowest gap for its age.
func (t timeline) leastTelling(now Millis) int {
	best, bestCost := 1, math.Inf(1)
	for i := 1; i < len(t)-1; i++ {
		cost := float64(t[i+1].at-t[i-1].at) / float64(now.Add(timelineBias)-t[i+1].at)
		if cost < bestCost {
			best, bestCost = i, cost
		}
	}
	return best
}

// above returns the index of the first point past offset.
func (t timeline) above(offset int64) int {
	return sort.Search(len(t), func(i int) bool { return t[i].offset > offset })
}

// dropBelow forgets what only offsets below this one would need.
func (t *timeline) dropBelow(offset int64) {
	if len(*t) > 2 && (*t)[1].offset <= offset {
		*t = slices.Delete(*t, 0, min(t.above(offset)-1, len(*t)-2))
	}
}

// around brackets the arrival of the record at offset, which is below the end.
func (t timeline) around(offset int64) bracket {
	i := t.above(offset)
	if i == 0 {
		return bracket{after: t[0]}
	}
	return bracket{before: t[i-1], after: t[i]}
}
