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
)

// Source gives a snapshot of each cluster.
type Source func(context.Context) ([]*lag.Snapshot, error)

// Verdict is a group's status, with the two reasons for having none told apart.
// A worse one is larger.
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

// Row is one group, with what is worked out once to show and sort it.
type Row struct {
	*lag.Group
	Cluster  string
	At       lag.Millis
	Verdict  Verdict
	Findings []lag.Finding
	Lag      int64
	TimeLag  time.Duration

	Incomplete bool // its positions, or one of its log ends, could not be read
	Undated    bool // some record that waits has no time yet, so TimeLag is a lower bound

	early bool // it is behind, and has not been watched for a window
}

// NewRow returns the row of g, a group of s.
func NewRow(s *lag.Snapshot, g *lag.Group) *Row {
	r := &Row{Group: g, Cluster: s.Cluster, At: s.At, Findings: g.Diagnose(s.At), Lag: g.Lag(), TimeLag: g.TimeLag()}
	r.Incomplete = g.Err != nil
	span, behind := r.Span(), len(r.Findings) > 0
	for i := range g.Topics {
		t := &g.Topics[i]
		r.Incomplete = r.Incomplete || t.Conditions.Has(lag.UnknownEnd|lag.MissingTopic|lag.StaleEnd)
		r.Undated = r.Undated || t.Conditions.Has(lag.TimeUnknown|lag.UnknownEnd|lag.MissingTopic)
		behind = behind || t.MaxTimeLag > span && t.MaxLag > g.Settings.AllowedLag
	}
	// One move earns an OK, but falling behind takes a window to show.
	r.early = behind && span < g.Settings.Window
	switch {
	case g.Status == lag.Error:
		r.Verdict = Error
	case r.Incomplete:
		r.Verdict = Unreadable
	case g.Status == lag.Warn:
		r.Verdict = Warn
	case !g.Judged || r.early:
		r.Verdict = Unjudged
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
	if slices.ContainsFunc(r.Findings, func(f lag.Finding) bool { return f.Cause == lag.DataExpiring }) {
		return 2*rank + 1
	}
	return 2 * rank
}

// moreBehind orders by time lag as it is shown, in seconds, and then by lag.
func moreBehind(timeA, timeB time.Duration, lagA, lagB int64) int {
	return cmp.Or(cmp.Compare(timeB/time.Second, timeA/time.Second), cmp.Compare(lagB, lagA))
}

// StatusOf returns the status to show for one of the group's topics or
// partitions, given its own status and time lag.
func (r *Row) StatusOf(s lag.Status, timeLag time.Duration) lag.Status {
	if r.early && s == lag.OK && timeLag != 0 {
		return lag.Unjudged
	}
	return s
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
