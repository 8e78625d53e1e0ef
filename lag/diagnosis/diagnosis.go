// Package diagnosis names the likely cause of a reader's trouble, and explains it.
// It reads only a snapshot in which statuses are set, and remembers nothing.
//
// [Cause] decides, cheaply enough to run at each collection (causes.go, pace.go).
// [Of] puts the decision in words for a person (explain.go).
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"lag_exporter/lag"
)

// Finding is the likely cause of a group's trouble in one topic. Its texts are
// plain, and may hold names that users chose.
type Finding struct {
	Cause    lag.Cause
	Topic    string // empty if it concerns the whole group
	Summary  string // a few words
	Evidence string
	Next     string // what to do
}

// Of returns a finding for each topic in which the group is in trouble, the worst
// first. One may be followed by the warning that data is about to expire. now is
// the time of the group's snapshot.
func Of(g *lag.Group, now lag.Millis) []Finding {
	if g.Err != nil {
		return []Finding{{lag.CauseUnreadable, "", "Positions cannot be read", g.Err.Error(), "Fix that first: its lag is not known until then."}}
	}
	var troubled []subject
	for i := range g.Topics {
		if s := (subject{g, &g.Topics[i], now}); s.t.Cause != "" || s.losesGroundInShortLook() {
			troubled = append(troubled, s)
		}
	}
	slices.SortStableFunc(troubled, func(a, b subject) int {
		return cmp.Or(cmp.Compare(b.t.Urgency, a.t.Urgency), cmp.Compare(b.t.Status, a.t.Status), cmp.Compare(b.t.MaxTimeLag, a.t.MaxTimeLag))
	})
	var findings []Finding
	for _, s := range troubled {
		cause := s.t.Cause
		if cause == "" {
			cause = s.byRates()
		}
		if findings = append(findings, s.explain(cause)); cause != lag.DataExpiring && s.dataExpires() {
			findings = append(findings, s.explain(lag.DataExpiring))
		}
	}
	return findings
}

// subject is one group in one topic, at the time of its snapshot.
type subject struct {
	g   *lag.Group
	t   *lag.Topic
	now lag.Millis
}

// limit returns the wait beyond which the reader is late.
func (s subject) limit() time.Duration {
	if s.t.Limit == lag.Unknown {
		return s.g.Settings.Window
	}
	return s.t.Limit
}

// losesGroundInShortLook reports whether a reader that is not late yet has a lag that is
// older than a short history, and grows. Someone who takes a sample wants to know that.
func (s subject) losesGroundInShortLook() bool {
	span := s.t.History.Span()
	rates := s.pace(span, 0)
	return s.t.Limit == lag.Unknown && span >= shortestSample && span < s.g.Settings.Window &&
		s.t.MaxTimeLag > span && s.t.MaxLag > s.g.Settings.AllowedLag && rates.consumed > 0 && rates.losing()
}

func (s subject) any(match func(*lag.Partition) bool) bool {
	for i := range s.t.Partitions {
		if match(&s.t.Partitions[i]) {
			return true
		}
	}
	return false
}

func (s subject) where(match func(*lag.Partition) bool) []*lag.Partition {
	var found []*lag.Partition
	for i := range s.t.Partitions {
		if p := &s.t.Partitions[i]; match(p) {
			found = append(found, p)
		}
	}
	return found
}

// worst returns the partition with the worst status, and among those the oldest record.
func (s subject) worst() *lag.Partition {
	worst := &s.t.Partitions[0]
	for i := range s.t.Partitions {
		p := &s.t.Partitions[i]
		if cmp.Or(cmp.Compare(max(p.Status, lag.OK), max(worst.Status, lag.OK)), cmp.Compare(p.MinTimeLag(), worst.MinTimeLag()), cmp.Compare(p.Lag, worst.Lag)) > 0 {
			worst = p
		}
	}
	return worst
}

func seenToMove(p *lag.Partition) bool { return p.Before.At != 0 }

func stopped(status lag.Status) bool { return status == lag.Stop || status == lag.Stall }
