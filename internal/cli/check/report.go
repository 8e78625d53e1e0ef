// Package check tries what a configuration names, and says what works and what
// to fix. It asks what a collection asks, so it needs no further permission.
package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag/words"
)

// Verdict is the first word of a line.
type Verdict string

// The verdicts. Only Fail makes the check fail.
const (
	OK   Verdict = "ok"
	Note Verdict = "note" // something optional is missing
	Warn Verdict = "warn" // it works, but may not be what the user wants
	Fail Verdict = "FAIL"
)

// Line is one finding.
type Line struct {
	Verdict Verdict
	Subject string
	Text    string
	Fix     string // may be empty
}

// Report is findings in the order that they are printed.
type Report []Line

// Failed reports whether any line is a failure.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r, func(l Line) bool { return l.Verdict == Fail })
}

func (r Report) String() string {
	var b strings.Builder
	for _, l := range r {
		fmt.Fprintf(&b, "%-4s  %s\n", l.Verdict, view.Text(l.Subject+": "+l.Text))
		if l.Fix != "" {
			fmt.Fprintf(&b, "      fix: %s\n", view.Text(l.Fix))
		}
	}
	return b.String()
}

// quoted names the first few of many, in order.
func quoted(names []string) string {
	all := slices.Sorted(slices.Values(names))
	for i := range all {
		all[i] = strconv.Quote(all[i])
	}
	return words.Abridged(all)
}
