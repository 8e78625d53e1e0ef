// Package view holds what the web page and describe say in the same way: which
// group comes first, what its verdict is, and how numbers and names are written.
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

// VerdictOf returns how to show v.
func VerdictOf(v lag.Verdict) Verdict {
	switch {
	case v.Status >= lag.Error:
		return Error
	case v.Status == lag.Warn:
		return Warn
	case v.Status == lag.OK:
		return OK
	case v.Doubt > lag.NoDoubt && v.Doubt != lag.TooEarly:
		return Unreadable
	}
	return Unjudged
}

// Row is one group, with what is worked out once to show and sort it.
type Row struct {
	*lag.Group
	Cluster  string
	At       lag.Millis
	Verdict  Verdict
	Findings []diagnosis.Finding
	Lag      int64
	TimeLag  time.Duration

	Incomplete bool // its positions, or one of its log ends, could not be read
	Undated    bool // some record that waits has no time yet, so TimeLag is a lower bound
}

// NewRow returns the row of g, a group of s.
func NewRow(s *lag.Snapshot, g *lag.Group) *Row {
	r := &Row{Group: g, Cluster: s.Cluster, At: s.At, Verdict: VerdictOf(g.Verdict), Findings: diagnosis.Of(g, s.At), Lag: g.Lag(), TimeLag: g.TimeLag()}
	r.Incomplete = g.Err != nil
	for i := range g.Topics {
		t := &g.Topics[i]
		r.Incomplete = r.Incomplete || t.Conditions.Has(lag.UnknownEnd|lag.MissingTopic|lag.StaleEnd)
		r.Undated = r.Undated || t.Conditions.Has(lag.TimeUnknown|lag.UnknownEnd|lag.MissingTopic)
	}
	return r
}

// Rows returns the groups of all snapshots, the worst first.
func Rows(snapshots []*lag.Snapshot) []*Row {
	var rows []*Row
	for _, s := range snapshots {
		for i := range s.Groups {
			rows = append(rows, NewRow(s, &s.Groups[i]))
		}
	}
	slices.SortFunc(rows, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(b.rank(), a.rank()), moreBehind(a.TimeLag, b.TimeLag, a.Lag, b.Lag),
			strings.Compare(a.Name, b.Name), strings.Compare(a.Cluster, b.Cluster))
	})
	return rows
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

// moreBehind orders by time lag as it is shown, in seconds, and then by lag.
func moreBehind(timeA, timeB time.Duration, lagA, lagB int64) int {
	return cmp.Or(cmp.Compare(timeB/time.Second, timeA/time.Second), cmp.Compare(lagB, lagA))
}

// Worse orders topics or partitions, the worst first.
func Worse(statusA, statusB lag.Status, timeA, timeB time.Duration, lagA, lagB int64) int {
	return cmp.Or(cmp.Compare(max(statusB, lag.OK), max(statusA, lag.OK)), moreBehind(timeA, timeB, lagA, lagB))
}

// Causes sums up the findings in a line, or is empty.
func (r *Row) Causes() string {
	var summaries []string
	for _, f := range r.Findings {
		if len(summaries) < 2 && !slices.Contains(summaries, f.Summary) {
			summaries = append(summaries, f.Summary)
		}
	}
	return strings.Join(summaries, "; ")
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
