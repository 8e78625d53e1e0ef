package timelag

import (
	"math"
	"time"

	"lag_exporter/lag/instant"
)

// A bracket is narrow enough if it is within a span of time, or within a fraction of its age.
const (
	observedSpan, observedFraction = 2 * time.Minute, 0.10 // an observed one needs no look-up
	searchedSpan, searchedFraction = 2 * time.Second, 0.02 // the look-ups end
	publishedFraction              = 0.25                  // an estimate is published
)

// Record is one offset of a partition, and what is known of when it arrived.
// After a change of Offset, [Timeline.Date] must be called.
type Record struct {
	Offset int64
	bracket
}

// bracket is the two points between which a record arrived.
type bracket struct {
	before, after point // before.at is 0 while there is no lower bound
	searched      bool  // it rests on record timestamps
	lookups       uint8 // how many were made for it
	exhausted     bool  // no look-up can give it a lower bound
	overshot      bool  // the last answer moved the upper bound
}

func (b *bracket) holds(offset int64) bool {
	return b.before.offset <= offset && offset < b.after.offset
}

func (b *bracket) within(span time.Duration, fraction float64, now instant.Millis) bool {
	width := b.after.at.Sub(b.before.at)
	return b.before.at != 0 && (width <= span || float64(width) <= fraction*float64(now.Sub(b.after.at)))
}

// settled reports whether a look-up could add nothing that matters.
func (b *bracket) settled(now instant.Millis) bool {
	if b.searched {
		return b.within(searchedSpan, searchedFraction, now)
	}
	return b.within(observedSpan, observedFraction, now)
}

// ByTimestamp reports whether the record's date rests on timestamps, and not on observation alone.
func (r *Record) ByTimestamp() bool { return r.searched }

// estimate assumes that the records in the bracket arrived evenly.
func (r *Record) estimate() instant.Millis {
	fraction := (float64(r.Offset-r.before.offset) + 0.5) / float64(r.after.offset-r.before.offset)
	return r.before.at + instant.Millis(fraction*float64(r.after.at-r.before.at))
}

// Age returns how long ago the record arrived. If that is not yet known, it
// returns a proven lower bound and false.
func (r *Record) Age(now instant.Millis) (time.Duration, bool) {
	if r.settled(now) || r.within(0, publishedFraction, now) {
		return max(now.Sub(r.estimate()), time.Millisecond), true
	}
	return now.Sub(r.after.at), false
}

// searchable reports whether a look-up could narrow the bracket enough to matter.
func (b *bracket) searchable(now instant.Millis) bool { return !b.exhausted && !b.settled(now) }

// narrow takes in a point that a look-up found. One outside the bracket is
// ignored, which is how observation outranks timestamps.
func (r *Record) narrow(p point) {
	switch {
	case p.offset <= r.Offset && p.at >= r.before.at && (p.offset >= r.before.offset || p.at > r.before.at):
		r.before = point{max(p.offset, r.before.offset), min(p.at, r.after.at)}
		r.searched, r.overshot = true, false
	case p.offset > r.Offset && p.at <= r.after.at:
		r.after = point{min(p.offset, r.after.offset), max(p.at, r.before.at)}
		r.searched, r.overshot = true, true
	}
}

// earliestTimestamp is the time to look up to get a partition's oldest record.
const earliestTimestamp instant.Millis = 1

// nextLookupTime interpolates, which ends in a step or two on steady traffic.
// From the fourth look-up on, every other one bisects, which ends on any traffic.
func (r *Record) nextLookupTime(now instant.Millis) instant.Millis {
	if r.before.at == 0 {
		return earliestTimestamp
	}
	// Below this age the tolerance is searchedSpan. Above it, it grows with the age.
	minAge := float64(searchedSpan.Milliseconds()) / searchedFraction
	guess := r.estimate()
	if r.lookups >= 3 && r.lookups%2 == 1 {
		// The geometric mean of the two ages leaves as many tolerances on either side.
		guess = now - instant.Millis(math.Sqrt((float64(now-r.before.at)+minAge)*(float64(now-r.after.at)+minAge))-minAge)
	} else {
		// Aim a little toward the bound that did not move last time, so that both close in.
		nudge := instant.Millis(0.4 * searchedFraction * max(float64(now-guess), minAge))
		if r.overshot {
			nudge = -nudge
		}
		guess += nudge
	}
	// Stay almost one tolerance away from both bounds: an answer there may end the search.
	margin := min(instant.Millis(0.9*searchedFraction*max(float64(now-r.after.at), minAge)), (r.after.at-r.before.at)/2)
	return min(max(guess, r.before.at+margin), r.after.at-margin)
}
