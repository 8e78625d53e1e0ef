package lag

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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

// Diagnose returns the likely cause for each topic in which the group is not OK
// or is behind, the worst topic first. A cause may be followed by the warning
// that data is about to expire. now is the time of the group's snapshot.
func (g *Group) Diagnose(now Millis) []Finding {
	if g.Err != nil {
		return []Finding{{Unreadable, "", "Positions cannot be read", g.Err.Error(), "Fix that first: its lag is not known until then."}}
	}
	var cases []examination
	for i := range g.Topics {
		if e := (examination{g, &g.Topics[i], now}); e.troubled() {
			cases = append(cases, e)
		}
	}
	slices.SortStableFunc(cases, func(a, b examination) int {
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

// examination is the diagnosis of one group in one topic.
type examination struct {
	g   *Group
	t   *Topic
	now Millis
}

func finding(cause Cause, summary, next, evidence string, values ...any) *Finding {
	return &Finding{Cause: cause, Summary: summary, Evidence: fmt.Sprintf(evidence, values...), Next: next}
}

func (e examination) troubled() bool {
	t, window := e.t, e.g.Settings.Window
	switch {
	case t.Status > OK || t.Conditions.Has(UnknownEnd|MissingTopic|AheadOfLog):
		return true
	case t.MaxLag <= e.g.Settings.AllowedLag || t.MaxTimeLag == 0:
		return false
	case e.g.Settings.IgnoreUnowned && t.Count(Unowned) == len(t.Partitions):
		return false
	case t.Status == Unjudged && t.MaxTimeLag == Unknown:
		return true
	case e.g.rhythmKnown && (e.g.Query != nil || e.g.Settings.Patience > 0): // known without having seen it move
		return t.MaxTimeLag > e.g.Patience
	case e.g.rhythmKnown:
		window = e.g.Patience
	}
	// Before there is a window to judge by, a lag that is older than the history and grows is worth a look.
	span := t.History.Span()
	return t.MaxTimeLag > window || span >= shortestSample && span < window && t.MaxTimeLag > span && e.pace(span, 0).losing()
}

func (e examination) cause() *Finding {
	for _, test := range []func() *Finding{
		e.unknownLog, e.rewound, e.openTransaction, e.stoppedQuery, e.rebalancing,
		e.noConsumers, e.droppedTopic, e.neverCommits, e.stuckMember, e.byRates,
	} {
		if f := test(); f != nil {
			return f
		}
	}
	return finding(NotEnoughHistory, "Not enough history", "Look again in a few minutes.",
		"%s, but it has been watched for only %s.", e.backlog(), Brief(e.t.History.Span()))
}

// backlog describes what waits.
func (e examination) backlog() string {
	text := humanize.Comma(max(e.t.Lag, 0)) + " offsets wait"
	if e.t.MaxTimeLag > 0 {
		text += ", the oldest for " + Brief(e.t.MaxTimeLag)
	}
	return text
}

// where returns the partitions that match.
func (e examination) where(match func(*Partition) bool) []*Partition {
	var found []*Partition
	for i := range e.t.Partitions {
		if p := &e.t.Partitions[i]; match(p) {
			found = append(found, p)
		}
	}
	return found
}

func (e examination) inCondition(c Condition) []*Partition {
	return e.where(func(p *Partition) bool { return p.Conditions.Has(c) })
}

// longestWaiting returns the partition with the worst status, and then the oldest record.
func (e examination) longestWaiting() *Partition {
	return slices.MaxFunc(e.where(func(*Partition) bool { return true }), func(a, b *Partition) int {
		return cmp.Or(cmp.Compare(max(a.Status, OK), max(b.Status, OK)), cmp.Compare(a.TimeLag, b.TimeLag), cmp.Compare(a.Lag, b.Lag))
	})
}

// unmoved reports whether no position has been seen to move within the patience.
func (e examination) unmoved() bool { return !e.movedWithin(e.g.Patience) }

func (e examination) movedWithin(d time.Duration) bool {
	return slices.ContainsFunc(e.t.Partitions, func(p Partition) bool { return p.Before.At != 0 && e.now.Sub(p.MovedAt) < d })
}
