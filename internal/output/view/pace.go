package view

import (
	"time"

	"lag_exporter/lag"
)

// shortestSpan is the least history that gives a rate.
const shortestSpan = time.Second

// Span returns how long all of the group's topics have been watched, up to three windows.
func (r *Row) Span() time.Duration {
	if r.Lag == lag.Unknown {
		return 0
	}
	span := 3 * r.Settings.Window
	for i := range r.Topics {
		if t := &r.Topics[i]; t.Lag != lag.Unknown {
			span = min(span, t.History.Span())
		}
	}
	return span
}

// Ago returns the group's standing d before the snapshot, summed over its
// topics. d is at most [Row.Span].
func (r *Row) Ago(d time.Duration) lag.Sample {
	sum := lag.Sample{At: r.At.Add(-d)}
	for i := range r.Topics {
		if t := &r.Topics[i]; t.Lag != lag.Unknown {
			s := t.History.Ago(max(t.History.Now.At.Sub(sum.At), 0))
			sum.Lag, sum.Consumed, sum.Produced = sum.Lag+s.Lag, sum.Consumed+s.Consumed, sum.Produced+s.Produced
		}
	}
	return sum
}

// Pace is offsets per second. Both are lag.Unknown if they have not been measured.
type Pace struct{ Produced, Consumed float64 }

// Between returns the pace from one age to a smaller one.
func (r *Row) Between(from, to time.Duration) Pace {
	if from-to < shortestSpan || r.Incomplete {
		return Pace{lag.Unknown, lag.Unknown}
	}
	a, b, seconds := r.Ago(from), r.Ago(to), (from - to).Seconds()
	return Pace{float64(b.Produced-a.Produced) / seconds, float64(b.Consumed-a.Consumed) / seconds}
}

// Pace returns the pace in the last half window, or in as much of it as was seen.
func (r *Row) Pace() Pace { return r.Between(min(r.Span(), r.Settings.Window/2), 0) }

// CatchUp returns the time until no topic has lag. It is lag.Unknown unless the
// lag shrinks in all, and for a group that keeps pace, whose lag only jitters.
func (r *Row) CatchUp() time.Duration {
	longest := time.Duration(lag.Unknown)
	if r.Span() < shortestSpan || r.Verdict == OK && len(r.Findings) == 0 {
		return longest
	}
	for i := range r.Topics {
		t := &r.Topics[i]
		if t.Lag > 0 && t.MaxTimeLag != 0 && t.CatchUp == lag.Unknown {
			return lag.Unknown
		}
		longest = max(longest, t.CatchUp)
	}
	return longest
}
