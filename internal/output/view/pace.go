package view

import (
	"time"

	"lag_exporter/lag"
)

// shortestSpan is the least history that gives a rate.
const shortestSpan = time.Second

// Pace is offsets per second, as a mean over some time. Both are lag.Unknown if they have not been measured.
type Pace struct {
	Produced, Consumed float64
	Over               time.Duration
}

// Pace returns the pace in the last half window, or in as much of it as all topics were watched.
func (r *Row) Pace() Pace {
	pace := Pace{Over: r.Settings.Window / 2}
	for i := range r.Topics {
		if t := &r.Topics[i]; t.Lag != lag.Unknown {
			pace.Over = min(pace.Over, t.History.Span())
		}
	}
	if r.Incomplete || r.Behind.Lag == lag.Unknown || pace.Over < shortestSpan {
		return Pace{Produced: lag.Unknown, Consumed: lag.Unknown}
	}
	for i := range r.Topics {
		if t := &r.Topics[i]; t.Lag != lag.Unknown {
			consumed, produced, _ := t.History.Rates(pace.Over, 0)
			pace.Consumed, pace.Produced = pace.Consumed+consumed, pace.Produced+produced
		}
	}
	return pace
}

// CatchUp returns the time until no topic has lag. It is lag.Unknown unless the
// lag shrinks in all, and for a group that keeps pace, whose lag only jitters.
func (r *Row) CatchUp() time.Duration {
	longest := time.Duration(lag.Unknown)
	if r.Fine() || r.Pace().Over == 0 {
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
