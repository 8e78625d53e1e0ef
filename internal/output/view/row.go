// Package view holds what the web page and describe say in the same way: which groups
// are shown and in what order, which numbers are exact, and how they are written.
package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
)

// Source gives a snapshot of each cluster.
type Source func(context.Context) ([]*lag.Snapshot, error)

// Verdict is a [lag.Verdict] as people are shown it. A worse one is larger.
type Verdict int

// The verdicts.
const (
	OK Verdict = iota
	Unjudged
	Warn
	Unreadable
	Error
)

func (v Verdict) String() string { return [...]string{"OK", None, "WARN", "UNKNOWN", "ERR"}[v] }

// Word returns the one of [Statuses] that stands for v.
func (v Verdict) Word() string { return Statuses[Error-v] }

// VerdictOf returns how to show v.
func VerdictOf(v lag.Verdict) Verdict {
	switch {
	case v.Status >= lag.Error:
		return Error
	case v.Status == lag.Warn:
		return Warn
	case v.Status == lag.OK:
		return OK
	case partlyUnread(v):
		return Unreadable
	}
	return Unjudged
}

func partlyUnread(v lag.Verdict) bool { return v.Doubt == lag.TopicGone || v.Doubt >= lag.Stale }

// Unconfirmed reports whether v, of a group with these settings, may call for more than its urgency
// says. While a log end cannot be read, the judge only holds the last urgency, which must not
// reassure anybody. That goes even for a group that may raise nothing, since its lag is not known.
func Unconfirmed(v lag.Verdict, s *lag.Settings) bool {
	highest := lag.Page
	if s.MaxUrgency != nil {
		highest = max(*s.MaxUrgency, lag.Ticket)
	}
	return v.Unconfirmed || partlyUnread(v) && v.Urgency < highest
}

// Row is one group, with what is worked out once to show and sort it.
type Row struct {
	*lag.Group
	Cluster  string
	At       lag.Millis
	Verdict  Verdict
	Findings []diagnosis.Finding
	Behind   Behind

	// Limit and Usual are those of the topic with the largest time lag, or lag.Unknown.
	Limit, Usual time.Duration
	Expired      int64 // offsets deleted unread
	Incomplete   bool  // its positions, or one of its log ends, could not be read
	Unconfirmed  bool  // see [Unconfirmed]
}

// NewRow returns the row of g, a group of s.
func NewRow(s *lag.Snapshot, g *lag.Group) *Row {
	r := &Row{
		Group: g, Cluster: s.Cluster, At: s.At, Verdict: VerdictOf(g.Verdict), Findings: diagnosis.Of(g, s.At),
		Limit: lag.Unknown, Usual: lag.Unknown, Incomplete: g.Err != nil, Unconfirmed: Unconfirmed(g.Verdict, g.Settings),
	}
	all := Behind{Lag: g.Lag(), TimeLag: lag.Unknown}
	for i := range g.Topics {
		t := &g.Topics[i]
		b := inTopic(t)
		if b.TimeLag > all.TimeLag || i == 0 {
			all.TimeLag, r.Limit, r.Usual = b.TimeLag, t.Limit, t.Usual
		}
		all.LagAtLeast, all.TimeLagAtLeast = all.LagAtLeast || b.LagAtLeast, all.TimeLagAtLeast || b.TimeLagAtLeast
		r.Expired += t.Expired
		r.Incomplete = r.Incomplete || t.Conditions.Has(lag.UnknownEnd|lag.MissingTopic|lag.StaleEnd)
	}
	r.Behind = all.plain()
	return r
}

// Pasts returns what is remembered of each topic, whether or not the group can be read now.
func (r *Row) Pasts() []lag.Past {
	pasts := slices.Clone(r.Past)
	for i := range r.Topics {
		t := &r.Topics[i]
		pasts = append(pasts, lag.Past{Topic: t.Name, Trend: t.Trend, Limit: t.Limit, Incidents: t.Incidents})
	}
	return pasts
}

// Fine reports whether there is nothing to say about the group.
func (r *Row) Fine() bool { return r.Verdict == OK && len(r.Findings) == 0 }

// Rows returns the groups of all snapshots, the worst first.
func Rows(snapshots []*lag.Snapshot) []*Row {
	var rows []*Row
	for _, s := range snapshots {
		for i := range s.Groups {
			rows = append(rows, NewRow(s, &s.Groups[i]))
		}
	}
	slices.SortFunc(rows, func(a, b *Row) int {
		if order := cmp.Or(cmp.Compare(b.attention(), a.attention()), cmp.Compare(b.rank(), a.rank()), moreBehind(a.Behind, b.Behind)); order != 0 {
			return order
		}
		return ByName(a, b)
	})
	return rows
}

// ByName orders rows by name, and then by cluster.
func ByName(a, b *Row) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Cluster, b.Cluster))
}

// attention sorts a group that cannot be read among the tickets.
func (r *Row) attention() lag.Urgency {
	if r.Verdict == Unreadable {
		return max(r.Urgency, lag.Ticket)
	}
	return r.Urgency
}

// rank puts a group with a finding before one that merely has no status yet,
// and among equals one that loses data first.
func (r *Row) rank() int {
	rank := min(len(r.Findings), 1)
	if r.Verdict >= Warn {
		rank = int(r.Verdict)
	}
	if slices.ContainsFunc(r.Findings, func(f diagnosis.Finding) bool { return f.Cause == lag.DataExpiring }) {
		return 2*rank + 1
	}
	return 2 * rank
}

// Causes sums up the findings in a line, or is empty.
func (r *Row) Causes() string {
	summaries := make([]string, len(r.Findings))
	for i, f := range r.Findings {
		summaries[i] = f.Summary
	}
	return Causes(summaries)
}

// Hides reports whether the group is a location of checkpoints that could not be
// searched, below which the query of that id may lie.
func Hides(g *lag.Group, id string) bool {
	return g.Kind == lag.Spark && g.Err != nil && strings.HasPrefix(id, g.ID+"/")
}

// Oldest returns the time of the oldest snapshot.
func Oldest(snapshots []*lag.Snapshot) time.Time {
	if len(snapshots) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(snapshots, func(a, b *lag.Snapshot) int { return cmp.Compare(a.At, b.At) }).At.Time().UTC()
}

// InCluster returns the snapshot of the named cluster, or all if name is empty.
func InCluster(snapshots []*lag.Snapshot, name string) []*lag.Snapshot {
	return slices.DeleteFunc(slices.Clone(snapshots), func(s *lag.Snapshot) bool { return name != "" && s.Cluster != name })
}

// Problems says which clusters and brokers did not answer. Their groups may be
// missing from the snapshots.
func Problems(snapshots []*lag.Snapshot) []string {
	var problems []string
	for _, s := range snapshots {
		name := "the cluster"
		if s.Cluster != "" {
			name = "cluster " + s.Cluster
		}
		if s.Err != nil {
			problems = append(problems, fmt.Sprintf("Cannot read %s: %v", name, s.Err))
			continue
		}
		for _, b := range s.Brokers {
			if b.Err != nil {
				problems = append(problems, fmt.Sprintf("Cannot read broker %d of %s, so groups may be missing: %v", b.ID, name, b.Err))
			}
		}
	}
	return problems
}
