package lag

import (
	"math"
	"time"
)

// How narrow a bracket must be: the larger of a span and a share of its age.
const (
	observedSpan, observedShare = 2 * time.Minute, 0.10 // observed and good enough
	searchedSpan, searchedShare = 2 * time.Second, 0.02 // the search ends
	publishedShare              = 0.25                  // an estimate is published
)

// bracket bounds when one record arrived: between two points of its timeline.
type bracket struct {
	before, after point // before.at is 0 while there is no lower bound
	searched      bool  // it rests on record timestamps
	steps         uint8 // look-ups aimed at it
	overshot      bool  // the last answer moved the upper bound
}

func (b *bracket) holds(offset int64) bool {
	return b.before.offset <= offset && offset < b.after.offset
}

func (b *bracket) within(span time.Duration, share float64, now Millis) bool {
	width := b.after.at.Sub(b.before.at)
	return b.before.at != 0 && (width <= span || float64(width) <= share*float64(now.Sub(b.after.at)))
}

// settled reports whether a search could add nothing that matters.
func (b *bracket) settled(now Millis) bool {
	if b.searched {
		return b.within(searchedSpan, searchedShare, now)
	}
	return b.within(observedSpan, observedShare, now)
}

// estimate assumes that the records in the bracket arrived evenly.
func (b *bracket) estimate(offset int64) Millis {
	share := (float64(offset-b.before.offset) + 0.5) / float64(b.after.offset-b.before.offset)
	return b.before.at + Millis(share*float64(b.after.at-b.before.at))
}

// age returns how long the record at offset has waited. If that is not yet
// known, it returns a proven lower bound and false.
func (b *bracket) age(offset int64, now Millis) (time.Duration, bool) {
	if b.settled(now) || b.within(0, publishedShare, now) {
		return max(now.Sub(b.estimate(offset)), time.Millisecond), true
	}
	return now.Sub(b.after.at), false
}

// narrow takes in a point that a search found, if it falls inside the bracket.
// A point outside it yields to what is known, so observation outranks search.
func (b *bracket) narrow(offset int64, p point) {
	switch {
	case p.offset <= offset && p.at >= b.before.at && (p.offset >= b.before.offset || p.at > b.before.at):
		b.before = point{max(p.offset, b.before.offset), min(p.at, b.after.at)}
		b.searched, b.overshot = true, false
	case p.offset > offset && p.at <= b.after.at:
		b.after = point{min(p.offset, b.after.offset), max(p.at, b.before.at)}
		b.searched, b.overshot = true, true
	}
}

// dawn is the time to ask for to get the oldest record.
const dawn Millis = 1

// aim returns the time to look up next. Interpolation ends in a step or two on
// steady traffic; after that every other step bisects, which ends on any.
func (b *bracket) aim(offset int64, now Millis) Millis {
	if b.before.at == 0 {
		return dawn
	}
	// The tolerance is about searchedShare of (age + knee), so bisection is geometric in that.
	knee := float64(searchedSpan.Milliseconds()) / searchedShare
	guess := b.estimate(offset)
	if b.steps >= 3 && b.steps%2 == 1 {
		guess = now - Millis(math.Sqrt((float64(now-b.before.at)+knee)*(float64(now-b.after.at)+knee))-knee)
	} else {
		// Land just on the side that has not moved, so that both ends close in.
		nudge := Millis(0.4 * searchedShare * max(float64(now-guess), knee))
		if b.overshot {
			nudge = -nudge
		}
		guess += nudge
	}
	// A step from either end of just under the tolerance may finish the search.
	margin := min(Millis(0.9*searchedShare*max(float64(now-b.after.at), knee)), (b.after.at-b.before.at)/2)
	return min(max(guess, b.before.at+margin), b.after.at-margin)
}
