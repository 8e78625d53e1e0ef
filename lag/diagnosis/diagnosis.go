// Package diagnosis names the likely cause of a reader's trouble. It reads only a
// judged snapshot, and remembers nothing.
package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/words"

	"github.com/dustin/go-humanize"
)

// Cause is why a group is behind, as a word for scripts.
type Cause string

// The causes; docs/diagnosis.md says when each is named.
const (
	Unreadable       Cause = "unreadable"
	DataExpiring     Cause = "data_expiring"
	Rewound          Cause = "rewound"
	TransactionOpen  Cause = "open_transaction"
	BatchStuck       Cause = "batch_stuck"
	QueryNotRunning  Cause = "query_not_running"
	Rebalancing      Cause = "rebalancing"
	NoConsumers      Cause = "no_consumers"
	DroppedTopic     Cause = "dropped_topic"
	NeverCommits     Cause = "never_commits"
	StuckMember      Cause = "stuck_member"
	CatchingUp       Cause = "catching_up"
	HotPartition     Cause = "hot_partition"
	SlowMember       Cause = "slow_member"
	ProductionRose   Cause = "production_rose"
	ConsumptionFell  Cause = "consumption_fell"
	TooFewConsumers  Cause = "too_few_consumers"
	SteadyBacklog    Cause = "steady_backlog"
	NotEnoughHistory Cause = "not_enough_history"
)

// Finding is the likely cause of a group's trouble in one topic. Its texts are
// plain, and may hold names that users chose.
type Finding struct {
	Cause    Cause
	Topic    string // empty if it concerns the whole group
	Summary  string // a few words
	Evidence string
	Next     string // what to do
}

// Of returns the likely cause for each topic in which the group is not OK
// or is behind, the worst topic first. A cause may be followed by the warning
// that data is about to expire. now is the time of the group's snapshot.
func Of(g *lag.Group, now lag.Millis) []Finding {
	if g.Err != nil {
		return []Finding{{Unreadable, "", "Positions cannot be read", g.Err.Error(), "Fix that first: its lag is not known until then."}}
	}
	var cases []subject
	for i := range g.Topics {
		if e := (subject{g, &g.Topics[i], now}); e.troubled() {
			cases = append(cases, e)
		}
	}
	slices.SortStableFunc(cases, func(a, b subject) int {
		return cmp.Or(cmp.Compare(b.t.Status, a.t.Status), cmp.Compare(b.t.MaxTimeLag, a.t.MaxTimeLag))
	})
	var findings []Finding
	for _, e := range cases {
		for _, f := range []*Finding{e.cause(), e.expiry()} {
			if f != nil {
				f.Topic = e.t.Name
				findings = append(findings, *f)
			}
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

func finding(cause Cause, summary, next, evidence string, values ...any) *Finding {
	return &Finding{Cause: cause, Summary: summary, Evidence: fmt.Sprintf(evidence, values...), Next: next}
}

func (e subject) troubled() bool {
	t, window := e.t, e.g.Settings.Window
	switch {
	case t.Status > lag.OK || t.Conditions.Has(lag.UnknownEnd|lag.MissingTopic|lag.AheadOfLog):
		return true
	case t.MaxLag <= e.g.Settings.AllowedLag || t.MaxTimeLag == 0:
		return false
	case e.g.Settings.IgnoreUnowned && t.Count(lag.Unowned) == len(t.Partitions):
		return false
	case t.Status == lag.Unjudged && t.MaxTimeLag == lag.Unknown:
		return true
	case e.g.RhythmKnown && (e.g.Query != nil || e.g.Settings.Patience > 0): // known without having seen it move
		return t.MaxTimeLag > e.g.Patience
	case e.g.RhythmKnown:
		window = e.g.Patience
	}
	// Before there is a window to judge by, a lag that is older than the history and grows is worth a look.
	span := t.History.Span()
	return t.MaxTimeLag > window || span >= shortestSample && span < window && t.MaxTimeLag > span && e.pace(span, 0).losing()
}

func (e subject) cause() *Finding {
	for _, test := range []func() *Finding{
		e.unknownLog, e.rewound, e.openTransaction, e.stoppedQuery, e.rebalancing,
		e.noConsumers, e.droppedTopic, e.neverCommits, e.stuckMember, e.byRates,
	} {
		if f := test(); f != nil {
			return f
		}
	}
	return finding(NotEnoughHistory, "Not enough history", "Look again in a few minutes.",
		"%s, but it has been watched for only %s.", e.backlog(), words.Brief(e.t.History.Span()))
}

// backlog describes what waits.
func (e subject) backlog() string {
	text := humanize.Comma(max(e.t.Lag, 0)) + " offsets wait"
	if e.t.MaxTimeLag > 0 {
		text += ", the oldest for " + words.Brief(e.t.MaxTimeLag)
	}
	return text
}

// where returns the partitions that match.
func (e subject) where(match func(*lag.Partition) bool) []*lag.Partition {
	var found []*lag.Partition
	for i := range e.t.Partitions {
		if p := &e.t.Partitions[i]; match(p) {
			found = append(found, p)
		}
	}
	return found
}

func (e subject) inCondition(c lag.Condition) []*lag.Partition {
	return e.where(func(p *lag.Partition) bool { return p.Conditions.Has(c) })
}

// longestWaiting returns the partition with the worst status, and then the oldest record.
func (e subject) longestWaiting() *lag.Partition {
	return slices.MaxFunc(e.where(func(*lag.Partition) bool { return true }), func(a, b *lag.Partition) int {
		return cmp.Or(cmp.Compare(max(a.Status, lag.OK), max(b.Status, lag.OK)), cmp.Compare(a.TimeLag, b.TimeLag), cmp.Compare(a.Lag, b.Lag))
	})
}

// unmoved reports whether no position has been seen to move within the patience.
func (e subject) unmoved() bool { return !e.movedWithin(e.g.Patience) }

func (e subject) movedWithin(d time.Duration) bool {
	return slices.ContainsFunc(e.t.Partitions, func(p lag.Partition) bool { return p.Before.At != 0 && e.now.Sub(p.MovedAt) < d })
}

func listed(ps []*lag.Partition) string {
	ids := make([]string, len(ps))
	for i, p := range ps {
		ids[i] = fmt.Sprint(p.ID)
	}
	if len(ids) == 1 {
		return "partition " + ids[0]
	}
	return "partitions " + words.Abridged(ids)
}
