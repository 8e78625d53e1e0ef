package trend

import (
	"slices"
	"time"

	"lag_exporter/lag/instant"
)

// Point is how the reader stood during one of several equal stretches of time.
// Unless it is Measured, it has no numbers.
type Point struct {
	Begun    bool // the trend had begun by its end
	Measured bool // most of it was

	Lag, TimeLag       float64 // the highest; time lag in seconds
	AtLeast            bool    // TimeLag is a lower bound
	Consumed, Produced float64 // the mean, in offsets a second
}

// Start returns when the trend begins, or 0 if it is empty.
func (t *Trend) Start() instant.Millis {
	start := t.end - instant.Millis(t.latest.millis)
	for _, p := range t.past {
		start -= instant.Millis(p.millis)
	}
	return start
}

// Points divides the time between from and to, which must be later, into n stretches.
func (t *Trend) Points(from, to instant.Millis, n int) []Point {
	points, seconds := make([]Point, n), make([]float64, n) // that were measured
	width := to.Sub(from).Seconds() / float64(n)
	begins := t.Start().Sub(from).Seconds() // all times here are seconds after from

	periods := slices.Concat(t.past, []period{t.latest})
	before, start := periods[0], begins
	for _, p := range periods {
		end := start + p.length().Seconds()
		for i := int(max(start/width, 0)); !p.gap && i < n && float64(i)*width < end; i++ {
			a, b := max(start, float64(i)*width), min(end, float64(i+1)*width)
			lag, timeLag := p.at(before, time.Duration((end-b)*float64(time.Second)))
			point, share := &points[i], (b-a)/(end-start)
			point.Lag, point.TimeLag, point.AtLeast = max(point.Lag, lag), max(point.TimeLag, timeLag), point.AtLeast || p.atLeast
			point.Consumed += share * float64(p.consumed.value())
			point.Produced += share * float64(p.produced.value())
			seconds[i] += b - a
		}
		before, start = p, end
	}

	for i := range points {
		since := min(float64(i+1)*width-begins, width) // how much of it the trend covers
		p := &points[i]
		if begun := t.end != 0 && since > 0; !begun || seconds[i] < since/2 {
			*p = Point{Begun: begun}
			continue
		}
		p.Begun, p.Measured, p.Consumed, p.Produced = true, true, p.Consumed/seconds[i], p.Produced/seconds[i]
	}
	return points
}

// at estimates lag and time lag when so much of the period is left. If the reader lost ground
// over the whole period, they rise evenly from those of the period before, though time lag rises
// no faster than the clock. Otherwise nothing says when the peak was, and it stands throughout.
func (p period) at(before period, left time.Duration) (lag, timeLag float64) {
	lag, timeLag = float64(p.lag.value()), float64(p.timeLag.value())
	byClock := max(timeLag-left.Seconds(), 0)
	switch rise, lost := p.lag.value()-before.lag.value(), p.produced.value()-p.consumed.value(); {
	case p.quiet():
		return lag, byClock
	case rise <= 0 || lost < rise/2:
		return lag, timeLag
	}
	fraction := float64(left) / float64(p.length())
	evenly := func(from compact, to float64) float64 { return to - fraction*max(to-float64(from.value()), 0) }
	return evenly(before.lag, lag), max(evenly(before.timeLag, timeLag), byClock)
}
