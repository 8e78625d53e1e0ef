package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"lag_exporter/internal/output/report"
	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

func (o *Options) text(r *report.Report) []byte {
	p := &printer{colour: o.Colour}
	p.width, _ = o.screen()
	for _, problem := range r.Problems {
		p.line(red, problem)
	}
	filtered := len(o.Filter.Query()) > 0
	if len(r.Problems) == 0 && r.State == report.Incomplete && filtered { // the group may be left out
		p.line(red, r.Reason)
	}
	switch {
	case len(r.Groups) > 0 && len(o.Groups) > 0:
		for i := range r.Groups {
			p.group(&r.Groups[i], r.Time)
		}
	case len(r.Groups) > 0:
		p.overview(r.Groups)
	case len(r.Problems) > 0:
	case filtered:
		p.line(plain, "No group matches.")
	default:
		p.line(plain, "No groups or Spark queries are visible. lag_exporter check says whether a permission is missing.")
	}
	if !o.checking() {
		o.footnotes(p, r.Groups)
		return p.Bytes()
	}
	// To Nagios, whatever follows a bar on any line is performance data.
	noBars := strings.NewReplacer("|", `\x7c`).Replace
	state, reason := o.judge(r)
	return fmt.Appendf(nil, "LAG %s - %s | %s\n%s", state, noBars(view.Text(reason)), o.performance(r), noBars(p.String()))
}

var overviewColumns = []column{
	{name: "STATUS"}, {name: "URGENCY"}, {name: "CLUSTER", optional: true}, {name: "GROUP"}, {name: "STATE", spare: true},
	{name: "MEMBERS", number: true, spare: true}, {name: "LAG", number: true}, {name: "EXPIRED", number: true, optional: true},
	{name: "TIME-LAG", number: true}, {name: "LIMIT", number: true, optional: true}, {name: "USUAL", number: true, optional: true, spare: true},
	{name: "PRODUCED", number: true, optional: true, spare: true}, {name: "CONSUMED", number: true, optional: true, spare: true},
	{name: "CATCH-UP", number: true, optional: true, spare: true}, {name: "LIKELY-CAUSE", optional: true},
}

func (p *printer) overview(groups []report.Group) {
	cells := make([][]cell, len(groups))
	for i := range groups {
		g := &groups[i]
		state, expired := g.State, cell{text: view.None}
		if g.Kind != lag.Consumer {
			state = string(g.Kind) + ":" + state
		}
		if g.Expired > 0 {
			expired = cell{strconv.FormatInt(g.Expired, 10), red}
		}
		var summaries []string
		for _, f := range g.Findings {
			summaries = append(summaries, f.Summary)
		}
		cells[i] = []cell{
			status(g.Status), urgency(g.Judgement), {text: g.Cluster}, {text: g.Name}, {text: state},
			number(g.Members), word(g.Behind().LagText()), expired,
			word(g.Behind().TimeLagText()), duration(g.Limit), duration(g.Usual),
			rate(g.Produced), rate(g.Consumed), duration(g.CatchUp), {text: view.Causes(summaries)},
		}
	}
	p.gap()
	p.table(overviewColumns, cells)
}

func (o *Options) footnotes(p *printer, groups []report.Group) {
	var notes []string
	note := func(text string, applies func(g report.Group) bool) {
		if slices.ContainsFunc(groups, applies) {
			notes = append(notes, text)
		}
	}
	note(`A status of "-" is not judged yet.`, func(g report.Group) bool { return g.Status == nil })
	note(`An urgency of "-" or "≥ticket" is unconfirmed: the group cannot be read, or has not been seen on time.`,
		func(g report.Group) bool { return g.Unconfirmed })
	troubled := func(g report.Group) bool { return len(g.Findings) > 0 }
	if len(o.Groups) == 0 {
		note("--group=NAME gives the evidence and the next step.", troubled)
	}
	if !o.measuring() {
		note("--sample=10s measures rates, which name more causes.", troubled)
	}
	if !o.remote {
		note("--exporter=URL shows the verdicts of a running exporter, which knows each group's usual wait.", troubled)
	}
	if len(notes) > 0 {
		p.gap()
	}
	for _, text := range notes {
		p.line(faint, text)
	}
}

var styles = map[string]style{
	view.None: faint, "OK": green, "WARN": yellow, "UNKNOWN": violet, "ERR": red, "STOP": red, "STALL": red, "REWIND": red,
	"ticket": yellow, "page": red,
}

func status(s *string) cell {
	text := *cmp.Or(s, new(view.None))
	return cell{text, styles[text]}
}

func urgency(j report.Judgement) cell {
	if j.Urgency == nil {
		return cell{view.None, faint}
	}
	c := cell{j.Urgency.String(), styles[j.Urgency.String()]}
	if j.Unconfirmed {
		c.text = view.AtLeast + c.text
	}
	return c
}

// word makes a number or a duration one plain word, for awk and sort.
func word(text string) cell { return cell{text: separators.Replace(text)} }

var separators = strings.NewReplacer(" ", "", ",", "")

func number[T int | int64](n *T) cell { return word(view.Count(int64(report.Number(n)))) }

func duration(s *report.Seconds) cell { return word(view.Duration(s.Duration())) }

func rate(perSecond *float64) cell { return word(view.Rate(report.Number(perSecond))) }

// clock writes a moment in the zone of the terminal.
func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }
