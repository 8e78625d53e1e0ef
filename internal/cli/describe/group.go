package describe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"lag_exporter/internal/output/report"
	"lag_exporter/internal/output/view"
	"lag_exporter/lag/words"
)

// group prints all that is known of g at the time now.
func (p *printer) group(g *report.Group, now time.Time) {
	p.gap()
	about := view.About(g.Kind, g.Error == "", g.State, report.Number(g.Members))
	fmt.Fprintf(p, "%s  %s\n", p.paint(bold, report.Qualified(g.Name, g.Cluster)), p.paint(faint, about))
	p.standing(g)
	if q := g.Spark; q != nil {
		p.fact("Checkpoint", cell{text: q.Location})
		p.fact("Planned", batch(q.Planned, q.PlannedAt, now))
		p.fact("Committed", batch(q.Committed, q.CommittedAt, now))
	}
	for _, f := range g.Findings {
		p.gap()
		p.fact("Cause", cell{f.Summary, bold})
		if len(g.Topics) > 1 {
			p.fact("Topic", cell{text: f.Topic})
		}
		p.fact("Evidence", cell{text: f.Evidence})
		p.fact("Next step", cell{text: f.Next})
	}
	if incidents := incidentCells(g, now); len(incidents) > 0 {
		p.gap()
		p.table(incidentColumns, incidents)
	}
	if partitions := partitionCells(g); len(partitions) > 0 {
		p.gap()
		p.table(partitionColumns, partitions)
	}
}

func (p *printer) fact(name string, value cell) {
	fmt.Fprintf(p, "  %s %s\n", p.paint(faint, fmt.Sprintf("%-11s", name)), p.paint(value.style, value.text))
}

func (p *printer) standing(g *report.Group) {
	p.fact("Status", status(g.Status))
	p.fact("Urgency", urgency(g.Judgement))
	p.fact("Lag", cell{text: g.Behind().LagText()})
	if g.Expired > 0 {
		p.fact("Expired", cell{view.Count(g.Expired) + " offsets, deleted before they were read", red})
	}
	p.fact("Time lag", cell{text: g.Behind().TimeLagText()})
	ifKnown := func(name, text string) {
		if text != view.None {
			p.fact(name, cell{text: text})
		}
	}
	ifKnown("Limit", view.Duration(g.Limit.Duration()))
	ifKnown("Usual wait", view.Duration(g.Usual.Duration()))
	ifKnown("Produced", view.Rate(report.Number(g.Produced)))
	ifKnown("Consumed", view.Rate(report.Number(g.Consumed)))
	if g.CatchUp != nil {
		p.fact("Catches up", cell{text: "in " + view.Duration(g.CatchUp.Duration())})
	}
	for _, name := range slices.Sorted(maps.Keys(g.Labels)) {
		p.fact("Label", cell{text: name + "=" + g.Labels[name]})
	}
}

func batch(id *int64, at, now time.Time) cell {
	if id == nil {
		return cell{text: "no batch yet"}
	}
	return cell{text: fmt.Sprintf("batch %s at %s, %s ago", view.Count(*id), clock(at), words.Brief(now.Sub(at)))}
}

var incidentColumns = []column{{name: "INCIDENT-BEGAN"}, {name: "LASTED"}, {name: "URGENCY"}, {name: "TOPIC"}, {name: "CAUSE"}}

func incidentCells(g *report.Group, now time.Time) (cells [][]cell) {
	for _, t := range g.Topics {
		for _, i := range slices.Backward(t.Incidents) {
			lasted := words.Brief(i.End.Sub(i.Start))
			if i.End.IsZero() {
				lasted = words.Brief(now.Sub(i.Start)) + " so far"
			}
			cells = append(cells, []cell{
				{text: clock(i.Start)}, {text: lasted}, urgency(report.Judgement{Urgency: &i.Urgency}), {text: t.Name}, {text: string(i.Cause)},
			})
		}
	}
	return cells
}

// Kafka's own names, and up to LAG its order too, so that scripts carry over.
var partitionColumns = []column{
	{name: "GROUP", spare: true}, {name: "TOPIC"}, {name: "PARTITION", number: true}, {name: "CURRENT-OFFSET", number: true},
	{name: "LOG-END-OFFSET", number: true}, {name: "LAG", number: true}, {name: "TIME-LAG", number: true}, {name: "STATUS"},
	{name: "HOST", optional: true}, {name: "CLIENT-ID", optional: true}, {name: "CONSUMER-ID", optional: true, spare: true},
	{name: "CONDITIONS", optional: true},
}

func partitionCells(g *report.Group) (cells [][]cell) {
	for _, t := range g.Topics {
		for _, p := range t.Partitions {
			owner, end, conditions := cmp.Or(p.Owner, &report.Owner{}), number(p.End), p.Conditions
			if p.LagAtLeast {
				end.text = view.AtLeast + end.text
			}
			if p.Expired {
				conditions = append([]string{"expired"}, conditions...)
			}
			cells = append(cells, []cell{
				{text: g.Name}, {text: t.Name}, {text: strconv.Itoa(int(p.ID))}, number(p.Offset), end, word(p.Behind().LagText()),
				word(p.Behind().TimeLagText()), status(p.Status),
				{text: cmp.Or(owner.Host, view.None)}, {text: cmp.Or(owner.ClientID, view.None)}, {cmp.Or(owner.ID, view.None), faint},
				{text: cmp.Or(strings.Join(conditions, ","), view.None)},
			})
		}
	}
	return cells
}
