package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

func (o *Options) text(r *report) []byte {
	p := &printer{colour: o.Colour}
	p.width, _ = o.screen()
	for _, problem := range r.problems {
		p.line(red, problem)
	}
	switch {
	case len(o.Groups) > 0:
		for _, row := range r.rows {
			o.group(p, row)
		}
	case len(r.rows) > 0:
		o.overview(p, r.rows)
	case len(r.problems) == 0:
		p.line(plain, "No groups or Spark queries are visible. lag_exporter check says whether a permission is missing.")
	}
	o.footnotes(p, r.rows)
	if !o.checking() {
		return p.Bytes()
	}
	// To Nagios, whatever follows a bar on any line is performance data.
	noBars := strings.NewReplacer("|", `\x7c`).Replace
	return fmt.Appendf(nil, "LAG %s - %s | %s\n%s", r.state, noBars(view.Text(r.reason)), o.performance(r), noBars(p.String()))
}

// measuring reports whether the looks are far enough apart for rates.
func (o *Options) measuring() bool { return o.Sample > 0 || o.Watch }

func (o *Options) overview(p *printer, rows []*view.Row) {
	columns := []column{
		{name: "STATUS"}, {name: "CLUSTER", optional: true}, {name: "GROUP"}, {name: "STATE", spare: true},
		{name: "MEMBERS", number: true, spare: true}, {name: "LAG", number: true}, {name: "TIME-LAG", number: true},
		{name: "PRODUCED", number: true, optional: true}, {name: "CONSUMED", number: true, optional: true},
		{name: "CATCH-UP", number: true, optional: true}, {name: "LIKELY-CAUSE", optional: true},
	}
	cells := make([][]cell, len(rows))
	for i, r := range rows {
		pace, catchUp := o.pace(r)
		state := r.State
		if r.Kind != lag.Consumer {
			state = string(r.Kind) + ":" + state
		}
		cells[i] = []cell{
			{r.Verdict.String(), verdictStyles[r.Verdict]}, {text: r.Cluster}, {text: r.Name}, {text: state},
			number(int64(r.Members)), number(r.Lag), duration(r.TimeLag, r.Undated),
			rate(pace.Produced), rate(pace.Consumed), duration(catchUp, false), {text: r.Causes()},
		}
	}
	p.gap()
	p.table(columns, cells)
}

func (o *Options) pace(r *view.Row) (view.Pace, time.Duration) {
	if !o.measuring() {
		return view.Pace{Produced: lag.Unknown, Consumed: lag.Unknown}, lag.Unknown
	}
	return r.Pace(), r.CatchUp()
}

func (o *Options) group(p *printer, r *view.Row) {
	p.gap()
	fmt.Fprintf(p, "%s  %s\n", p.paint(bold, qualified(r)), p.paint(faint, r.About()))
	fact := func(name string, s style, text string) {
		fmt.Fprintf(p, "  %s %s\n", p.paint(faint, fmt.Sprintf("%-11s", name)), p.paint(s, text))
	}
	if r.Verdict == view.Unjudged {
		fact("Status", plain, "not judged yet")
	} else {
		fact("Status", verdictStyles[r.Verdict], r.Verdict.String())
	}
	fact("Lag", plain, view.Count(r.Lag))
	fact("Time lag", plain, view.Duration(r.TimeLag, r.Undated))
	if pace, catchUp := o.pace(r); pace.Produced != lag.Unknown {
		fact("Produced", plain, view.Rate(pace.Produced))
		fact("Consumed", plain, view.Rate(pace.Consumed))
		if catchUp != lag.Unknown {
			fact("Catches up", plain, "in "+words.Brief(catchUp))
		}
	}
	if q := r.Query; q != nil {
		fact("Checkpoint", plain, q.Location)
		fact("Planned", plain, r.Batch(q.Planned, q.PlannedAt))
		fact("Committed", plain, r.Batch(q.Committed, q.CommittedAt))
	}
	for _, f := range r.Findings {
		p.gap()
		fact("Cause", bold, f.Summary)
		if len(r.Topics) > 1 {
			fact("Topic", plain, f.Topic)
		}
		fact("Evidence", plain, f.Evidence)
		fact("Next step", plain, f.Next)
	}
	if len(r.Topics) > 0 {
		p.gap()
		p.table(partitionColumns, partitionCells(r))
	}
}

// Kafka's own names, and up to LAG its order too, so that scripts carry over.
var partitionColumns = []column{
	{name: "GROUP", spare: true}, {name: "TOPIC"}, {name: "PARTITION", number: true}, {name: "CURRENT-OFFSET", number: true},
	{name: "LOG-END-OFFSET", number: true}, {name: "LAG", number: true}, {name: "TIME-LAG", number: true}, {name: "STATUS"},
	{name: "HOST", optional: true}, {name: "CLIENT-ID", optional: true}, {name: "CONSUMER-ID", optional: true, spare: true},
	{name: "CONDITIONS", optional: true},
}

func partitionCells(r *view.Row) [][]cell {
	var cells [][]cell
	for i := range r.Topics {
		t := &r.Topics[i]
		for j := range t.Partitions {
			p := &t.Partitions[j]
			status, owner := p.Status, cmp.Or(r.Owner(p), &lag.Member{})
			cells = append(cells, []cell{
				{text: r.Name}, {text: t.Name}, number(int64(p.ID)), number(p.Offset), number(p.End), number(p.Lag),
				duration(p.TimeLag, false), {view.Status(status), verdictStyles[view.VerdictOf(lag.Verdict{Status: status})]},
				{text: cmp.Or(owner.Host, view.None)}, {text: cmp.Or(owner.ClientID, view.None)}, {cmp.Or(owner.ID, view.None), faint},
				{text: cmp.Or(p.Conditions.String(), view.None)},
			})
		}
	}
	return cells
}

func (o *Options) footnotes(p *printer, rows []*view.Row) {
	var notes []string
	if slices.ContainsFunc(rows, func(r *view.Row) bool { return r.Verdict == view.Unjudged }) {
		note := `A status of "-" is not judged yet: that takes some minutes`
		if !o.Watch {
			note += " of --watch"
		}
		notes = append(notes, note+".")
	}
	if slices.ContainsFunc(rows, func(r *view.Row) bool { return len(r.Findings) > 0 }) {
		if len(o.Groups) == 0 {
			notes = append(notes, "--group=NAME gives the evidence and the next step.")
		}
		if !o.measuring() {
			notes = append(notes, "--sample=10s measures rates, which name more causes.")
		}
	}
	if len(notes) > 0 && !o.checking() {
		p.gap()
		for _, note := range notes {
			p.line(faint, note)
		}
	}
}

// A number or a duration in a table is one plain word, for awk and sort.

func number(n int64) cell {
	if n < 0 {
		return cell{text: view.None}
	}
	return cell{text: strconv.FormatInt(n, 10)}
}

func duration(d time.Duration, atLeast bool) cell {
	return cell{text: strings.ReplaceAll(view.Duration(d, atLeast), " ", "")}
}

func rate(perSecond float64) cell {
	return cell{text: strings.ReplaceAll(view.Rate(perSecond), ",", "")}
}
