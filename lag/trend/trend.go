// Package trend remembers how a reader has stood in one topic over the last hours,
// for charts. No verdict depends on it.
//
// A [Trend] is a list of periods that follow each other. It takes at most a
// kilobyte: as it fills, neighbours are joined, the older ones the more. A period
// keeps its highest lag and time lag, so joining never hides a peak.
package trend

import (
	"math"
	"slices"
	"time"

	"lag_exporter/lag/instant"
)

// Reach is how far back a trend goes.
const Reach = 6 * time.Hour

// A full trend is thinned from the first number of periods to the second.
const mostPeriods, periodsKept = 64, 52

// Measurement is what one collection found.
type Measurement struct {
	At                 instant.Millis
	Lag                int64
	TimeLag            time.Duration // negative if it is not known
	AtLeast            bool          // TimeLag is a lower bound
	Consumed, Produced int64         // offsets, since the measurement before
}

// Trend is the past of one reader in one topic. Its zero value is empty. A copy
// stays as it is when more is added to the original.
type Trend struct {
	past   []period // oldest first; copies share it, so it is only appended to or replaced
	latest period
	end    instant.Millis // of latest
	missed bool           // a collection has measured nothing since then
}

type period struct {
	millis             uint32
	lag, timeLag       compact // the highest; time lag in seconds
	consumed, produced compact // offsets
	atLeast            bool    // timeLag is a lower bound
	gap                bool    // nothing was measured until its very end
}

// Miss records a collection that could not measure the reader.
func (t *Trend) Miss() { t.missed = true }

// Add records a measurement. Those that come within step share a period, and a
// pause of more than longestPause is a gap.
func (t *Trend) Add(m Measurement, step, longestPause time.Duration) {
	p := period{lag: compactOf(float32(m.Lag)), timeLag: compactOf(float32(max(m.TimeLag, 0).Seconds())), atLeast: m.AtLeast || m.TimeLag < 0}
	if t.end == 0 {
		p.gap = true
		*t = Trend{latest: p, end: m.At}
		return
	}
	elapsed := m.At.Sub(t.end)
	p.millis, p.gap = uint32(min(elapsed, Reach).Milliseconds()), t.missed || elapsed > longestPause
	if !p.gap {
		p.consumed, p.produced = compactOf(float32(m.Consumed)), compactOf(float32(m.Produced))
	}
	t.end, t.missed = m.At, false

	unchanged := t.latest.quiet() && p.quiet() && t.latest.lag == p.lag && t.latest.atLeast == p.atLeast
	if !t.latest.gap && !p.gap && (unchanged || t.latest.length() < step) {
		p = join(t.latest, p)
	} else if t.past = append(t.past, t.latest); len(t.past) == mostPeriods {
		t.past = thinned(t.past)
	}
	if t.latest = p; p.length() == Reach {
		t.past = nil
	}
}

func (p period) length() time.Duration { return time.Duration(p.millis) * time.Millisecond }

func (p period) quiet() bool { return p.consumed == 0 && p.produced == 0 }

// join returns one period for a and the one after it. If only one of them is a gap, the longer decides.
func join(a, b period) period {
	joined := period{
		millis: min(a.millis+b.millis, uint32(Reach.Milliseconds())),
		lag:    max(a.lag, b.lag), timeLag: max(a.timeLag, b.timeLag), atLeast: a.atLeast || b.atLeast,
		consumed: compactOf(a.consumed.value() + b.consumed.value()), produced: compactOf(a.produced.value() + b.produced.value()),
		gap: a.gap,
	}
	if b.millis > a.millis {
		joined.gap = b.gap
	}
	return joined
}

// thinned returns fewer periods for the same time, in new memory. It drops what is out
// of reach, and joins neighbours that are short for their age.
func thinned(past []period) []period {
	periods := append(make([]period, 0, mostPeriods), past...)
	slices.Reverse(periods)
	for fraction := float32(0.1); len(periods) > periodsKept; fraction *= 1.25 {
		kept, age := periods[:1], float32(0) // of the end of the last one kept
		for _, earlier := range periods[1:] {
			later := &kept[len(kept)-1]
			if age+float32(later.millis) >= float32(Reach.Milliseconds()) {
				break
			}
			if reluctance(earlier, *later)*float32(earlier.millis+later.millis) <= fraction*age {
				*later = join(earlier, *later)
			} else {
				age += float32(later.millis)
				kept = append(kept, earlier)
			}
		}
		periods = kept
	}
	slices.Reverse(periods)
	return periods
}

// reluctance keeps the moments that people look for: when a gap began or ended, and when reading did.
func reluctance(a, b period) float32 {
	switch {
	case a.gap != b.gap:
		return 64
	case (a.consumed == 0) != (b.consumed == 0):
		return 4
	}
	return 1
}

// compact is a number that is not negative, to within 0.2 %: a float32 without
// its sign and its last 15 bits. A larger number has a larger compact.
type compact uint16

func compactOf(v float32) compact { return compact((math.Float32bits(v) + 1<<14) >> 15) }

func (c compact) value() float32 { return math.Float32frombits(uint32(c) << 15) }
