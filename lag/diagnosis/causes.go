package diagnosis

import (
	"slices"
	"time"

	"lag_exporter/lag"
)

// Cause returns the likely cause of the group's trouble in one of its topics, whose
// statuses and limit are set. The first cause that applies is named.
func Cause(g *lag.Group, t *lag.Topic, now lag.Millis) lag.Cause {
	s := subject{g, t, now}
	worst := s.worst()
	switch {
	case t.Conditions.Has(lag.OtherCluster):
		return lag.WrongCluster
	case t.Conditions.Has(lag.AmbiguousCluster):
		return lag.ClusterUnknown
	case t.Conditions.Has(lag.MissingTopic|lag.UnknownEnd) && worst.Status <= lag.OK:
		return lag.CauseUnreadable
	case s.rewound():
		return lag.Rewound
	case worst.Conditions.Has(lag.OpenTransaction):
		return lag.TransactionOpen
	case worst.Conditions.Has(lag.Unassigned):
		return lag.NotAssigned
	case worst.Conditions.Has(lag.Uncommitted) && g.Members == 0:
		return lag.NoConsumers
	case worst.Conditions.Has(lag.Uncommitted):
		return lag.NeverCommits
	case s.queryStopped():
		return s.whyQueryRests()
	case s.keepsRebalancing():
		return lag.Rebalancing
	case s.nobodyReads(worst):
		return lag.NoConsumers
	case t.Count(lag.Unowned) == len(t.Partitions):
		return lag.DroppedTopic
	case t.Lag == 0 && t.Expired > 0:
		return lag.DataExpiring
	case s.any(s.stuck()):
		return lag.StuckMember
	}
	return s.byRates()
}

// rewound leaves out a position that went back long ago and has stopped since.
func (s subject) rewound() bool {
	return s.t.Status == lag.Rewind || len(s.t.Misplaced) > 0 && !stopped(s.t.Status)
}

// queryStopped goes by the checkpoint's own times, which tell even at first sight.
func (s subject) queryStopped() bool {
	if s.g.Query == nil {
		return false
	}
	still := s.now.Time().Sub(s.g.Query.CommittedAt)
	return still > s.limit() || stopped(s.t.Status) && still > s.limit()/2
}

func (s subject) whyQueryRests() lag.Cause {
	if s.g.Query.InFlight() {
		return lag.BatchStuck
	}
	return lag.QueryNotRunning
}

// rebalances returns how many times members joined while the oldest record waited, up to some windows back.
func (s subject) rebalances() (count int, within time.Duration) {
	within = min(s.t.MaxTimeLag, 6*s.g.Settings.Window)
	first, _ := slices.BinarySearch(s.g.Rebalances, s.now.Add(-within))
	return len(s.g.Rebalances) - first, within
}

// keepsRebalancing allows for a deploy, which takes a few. Members that have joined
// twice, and are gone again or read next to nothing, are in a crash loop.
func (s subject) keepsRebalancing() bool {
	count, within := s.rebalances()
	rates := s.pace(within, 0)
	return count >= 4 || count >= 2 && (s.g.Members == 0 || rates.consumed < rates.produced/3)
}

func (s subject) nobodyReads(worst *lag.Partition) bool {
	g := s.g
	if g.Members > 0 || len(g.Owners) > 0 || g.Kind == lag.Spark {
		return false
	}
	// A reader that assigns its own partitions has no members, and is known only by its
	// commits. Those of a dying one may be seen a collection apart.
	since := worst.MovedAt.Add(g.Settings.Window / 5)
	othersMove := s.any(func(p *lag.Partition) bool { return seenToMove(p) && (p.MovedAt > since || !seenToMove(worst)) })
	if g.Members == 0 && g.HadMembers {
		return !othersMove || !s.any(func(p *lag.Partition) bool { return seenToMove(p) && s.now.Sub(p.MovedAt) < g.Settings.Window/5 })
	}
	return !othersMove && (worst.Status == lag.Stop || !seenToMove(worst) || s.now.Sub(worst.MovedAt) > s.recently())
}

// stuck returns a test for a partition that does not move although the reader is alive.
func (s subject) stuck() func(*lag.Partition) bool {
	window := s.g.Settings.Window
	moves := func(p *lag.Partition) bool { return seenToMove(p) && s.now.Sub(p.MovedAt) <= window/2 }
	fresh := func(p *lag.Partition) bool { return p.TimeLag != lag.Unknown && p.TimeLag <= window/5 }
	// A consumer with a backlog works through one partition's fetch at a time, so
	// its other partitions rest without being stuck.
	busy := map[int32]bool{}
	for _, p := range s.where(func(p *lag.Partition) bool { return moves(p) && !fresh(p) }) {
		busy[p.Owner] = true
	}
	// Before there is a status to go by, time lag tells: other partitions are read,
	// or this one has waited longer than a consumer leaves between its commits.
	othersRead, sampled := s.any(moves) || s.any(fresh), s.t.History.Span() >= shortestSample
	return func(p *lag.Partition) bool {
		evident := othersRead || sampled && p.MinTimeLag() > 3*window
		return stopped(p.Status) || p.Status == lag.Warn && p.Lag > 0 && !moves(p) && !busy[p.Owner] && evident
	}
}

// dataExpires warns once half the retention is used up, unless the reader will be in time.
func (s subject) dataExpires() bool { return s.t.Expired > 0 || s.t.ExpiresWithin(24*time.Hour) }
