package diagnosis

import (
	"time"

	"lag_exporter/lag"
)

// The causes that show in the rates of a reader that moves.

// shortestSample is the least history from which rates are believed.
const shortestSample = 5 * time.Second

// pace is offsets per second over some time.
type pace struct{ consumed, produced float64 }

func (s subject) pace(from, to time.Duration) pace {
	consumed, produced, _ := s.t.History.Rates(from, to)
	return pace{consumed, produced}
}

func (p pace) losing() bool { return p.consumed < 0.9*p.produced }

// recently returns how far back the present pace is measured. A reader that commits seldom needs a longer look.
func (s subject) recently() time.Duration { return max(s.g.Settings.Window/2, s.t.Usual) }

func (s subject) paceNow() pace { return s.pace(s.recently(), 0) }

// paceBefore returns the pace at the start of the history. ok is false unless the reader kept up then.
func (s subject) paceBefore() (before pace, ok bool) {
	span := s.t.History.Span()
	before = s.pace(span, span-s.recently())
	return before, span >= 2*s.recently() && !before.losing() && before.produced > 0
}

func (s subject) byRates() lag.Cause {
	now, all := s.paceNow(), s.pace(s.t.History.Span(), 0)
	switch {
	case s.t.History.Span() < shortestSample || all.consumed == 0:
		return lag.NotEnoughHistory
	case now.consumed == 0 && s.g.Query != nil: // it is not short of capacity
		return s.whyQueryRests()
	case now.consumed > 1.1*now.produced && (all.consumed > 1.1*all.produced || now.consumed > 1.3*now.produced):
		return lag.CatchingUp
	case s.hotPartition(now) != nil:
		return lag.HotPartition
	case s.slowMember() != nil:
		return lag.SlowMember
	// A reader whose rhythm is known was once on time, so any loss at all is telling.
	case s.t.Limit == lag.Unknown && !all.losing(), s.t.Limit != lag.Unknown && !now.losing() && all.consumed > 0.99*all.produced:
		return lag.SteadyBacklog
	}
	if before, ok := s.paceBefore(); ok {
		switch rise, fall := now.produced/before.produced, before.produced/now.consumed; {
		case rise > 1.4 && rise >= fall:
			return lag.ProductionRose
		case fall > 1.2:
			return lag.ConsumptionFell
		}
	}
	return lag.TooFewConsumers
}

func (s subject) furthestBehind() *lag.Partition {
	furthest := &s.t.Partitions[0]
	for i := range s.t.Partitions {
		if p := &s.t.Partitions[i]; p.Lag > furthest.Lag {
			furthest = p
		}
	}
	return furthest
}

// inflow returns the offsets a second that p receives, and that each of the other partitions
// does. What waits in p arrived during its time lag, which gives its rate.
func (s subject) inflow(p *lag.Partition, now pace) (own, others float64) {
	own = float64(p.Lag) / p.TimeLag.Seconds()
	return own, max(now.produced-own, 0) / float64(len(s.t.Partitions)-1)
}

// hotPartition returns a partition that holds most of the lag and gets most of the traffic, or nil.
func (s subject) hotPartition(now pace) *lag.Partition {
	p := s.furthestBehind()
	if len(s.t.Partitions) < 2 || s.t.Lag <= 0 || p.TimeLag <= 0 || p.Lag*5 < s.t.Lag*4 {
		return nil
	}
	if own, others := s.inflow(p, now); own <= 2*others {
		return nil
	}
	return p
}

// slowMember returns the partitions of a member that has nearly all the lag, and at most half of the partitions.
func (s subject) slowMember() []*lag.Partition {
	owner := s.furthestBehind().Owner
	if owner == lag.Unknown || s.t.Lag <= 0 {
		return nil
	}
	owned := s.where(func(p *lag.Partition) bool { return p.Owner == owner && p.Lag != lag.Unknown })
	if 2*len(owned) > len(s.t.Partitions) || 10*totalLag(owned) < 9*s.t.Lag {
		return nil
	}
	return owned
}

func totalLag(partitions []*lag.Partition) (sum int64) {
	for _, p := range partitions {
		sum += p.Lag
	}
	return sum
}
