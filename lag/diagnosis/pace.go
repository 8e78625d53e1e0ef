package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// The causes that show in the rates of a group that moves.

// shortestSample is the least history from which rates are believed.
const shortestSample = 5 * time.Second

// pace is offsets per second over some time.
type pace struct{ consumed, produced float64 }

func (e subject) pace(from, to time.Duration) pace {
	consumed, produced, _ := e.t.History.Rates(from, to)
	return pace{consumed, produced}
}

func (p pace) losing() bool { return p.consumed < 0.9*p.produced }

func (p pace) String() string {
	return fmt.Sprintf("%s are produced and %s consumed", words.Rate(p.produced), words.Rate(p.consumed))
}

func (e subject) byRates() *Finding {
	span := e.t.History.Span()
	// A reader that commits seldom needs a longer look.
	recently := e.g.Settings.Window / 2
	if e.g.RhythmKnown {
		recently = max(recently, e.g.Patience/2)
	}
	now := e.pace(recently, 0)
	if span < shortestSample || now.consumed == 0 {
		return nil
	}
	if now.consumed > 1.1*now.produced {
		evidence := now.String()
		if e.t.CatchUp != lag.Unknown {
			evidence += "; the lag will be gone in about " + words.Brief(e.t.CatchUp)
		}
		return finding(CatchingUp, "Catching up", "Wait, or add consumers to be done sooner.", "%s.", evidence)
	}
	if f := e.onePartition(now); f != nil {
		return f
	}
	if !now.losing() {
		return finding(SteadyBacklog, "Keeps pace but does not catch up", e.scaleOut(now), "%s. %s.", now, e.backlog())
	}
	// The start of the history is the baseline, if the reader kept pace then.
	if then := e.pace(span, span-recently); span >= 2*recently && !then.losing() && then.produced > 0 {
		rise, fall := now.produced/then.produced, then.produced/now.consumed
		if rise >= fall && rise > 1.2 {
			return finding(ProductionRose, "Production rose", "If it will last: "+e.scaleOut(now),
				"Production went from %s to %s, and %s are consumed.", words.Rate(then.produced), words.Rate(now.produced), words.Rate(now.consumed))
		}
		if fall > 1.2 {
			return finding(ConsumptionFell, "Consumption fell", "Look for a recent deploy, lost instances, or a slow dependency of the consumers.",
				"Consumption went from %s to %s, and %s are produced.", words.Rate(then.consumed), words.Rate(now.consumed), words.Rate(now.produced))
		}
	}
	summary := "Too few consumers"
	if e.g.Kind == lag.Spark {
		summary = "The query is too slow"
	}
	return finding(TooFewConsumers, summary, e.scaleOut(now), "%s.", now)
}

// onePartition explains a lag that sits in one partition, or with one member.
func (e subject) onePartition(now pace) *Finding {
	all := e.where(func(p *lag.Partition) bool { return p.Lag != lag.Unknown })
	if len(all) < 2 {
		return nil
	}
	worst := slices.MaxFunc(all, func(a, b *lag.Partition) int { return cmp.Compare(a.Lag, b.Lag) })
	// What waits there arrived during its time lag, which gives the partition's own rate.
	if rate := float64(worst.Lag) / worst.TimeLag.Seconds(); worst.TimeLag > 0 && worst.Lag*5 >= e.t.Lag*4 {
		if others := max(now.produced-rate, 0) / float64(len(all)-1); rate > 2*others {
			return finding(HotPartition, "One partition is hot", "More consumers will not help: spread the hot key, or make its processing faster.",
				"Partition %d holds %d %% of the lag. It receives about %s, the others %s each.", worst.ID, worst.Lag*100/e.t.Lag, words.Rate(rate), words.Rate(others))
		}
	}
	its := e.where(func(p *lag.Partition) bool { return p.Lag != lag.Unknown && p.Owner == worst.Owner })
	var itsLag int64
	for _, p := range its {
		itsLag += p.Lag
	}
	if worst.Owner == lag.Unknown || len(its)*2 > len(all) || itsLag*10 < e.t.Lag*9 || itsLag == 0 {
		return nil
	}
	return finding(SlowMember, "One member is slow", "Compare that host with the others: CPU, garbage collection, network.",
		"%s holds %d %% of the lag, in %s.", e.owners(its)[0], itsLag*100/e.t.Lag, listed(its))
}

// scaleOut says how many consumers it takes to gain on production.
func (e subject) scaleOut(now pace) string {
	if e.g.Kind == lag.Spark {
		return "Give the query more executors, or raise maxOffsetsPerTrigger if that caps its batches."
	}
	active := len(e.owners(e.where(func(*lag.Partition) bool { return true })))
	if active == 0 {
		return "Add consumers, or make processing faster."
	}
	needed := max(int(math.Floor(1.02*now.produced/now.consumed*float64(active)))+1, active+1)
	text := fmt.Sprintf("Run %d consumers in place of %d to catch up.", needed, active)
	if needed > e.t.Width && e.g.Kind != lag.Share {
		return fmt.Sprintf("%s The topic has only %s, so add partitions first, or make processing faster.", text, words.Plural(e.t.Width, "partition"))
	}
	return fmt.Sprintf("%s The topic's %s are enough.", text, words.Plural(e.t.Width, "partition"))
}
