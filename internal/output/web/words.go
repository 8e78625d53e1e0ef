package web

import (
	"cmp"
	"html/template"
	"strings"
	"time"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// The page writes every status, state, cause and condition in plain words, and never as an identifier.

var functions = template.FuncMap{
	"style":      func() template.CSS { return template.CSS(style) },
	"script":     func() template.JS { return template.JS(script) },
	"text":       view.Text,
	"name":       shortened,
	"count":      view.Count,
	"duration":   view.Duration,
	"rate":       view.Rate,
	"plural":     words.Plural,
	"verdict":    verdictBadge,
	"status":     statusBadge,
	"urgency":    urgencyBadge,
	"conditions": conditionsOf,
	"spark":      sparkline,
	"clock":      func(t time.Time) moment { return moment{t.UTC(), "clock"} },
	"date":       func(t time.Time) moment { return moment{t.UTC(), "date"} },
	"host":       func(host string) string { return view.Text(strings.TrimPrefix(host, "/")) },
}

// moment is a time in UTC, which the script writes anew in the browser's zone.
type moment struct {
	time.Time
	Style string // as refresh.js names them
}

func (m moment) String() string {
	return m.Format(map[string]string{"minute": "15:04", "clock": time.TimeOnly, "date": time.DateTime}[m.Style])
}

// badge is how a verdict, a status or an urgency is shown.
type badge struct{ Class, Label string }

var labels = map[string]string{
	"error": "Error", "unreadable": "Unreadable", "warn": "Warning", "unjudged": "Not judged", "ok": "OK",
	"page": "Page", "ticket": "Ticket", "unconfirmed": "Unconfirmed", "none": "No action",
}

func badgeOf(word string) badge { return badge{word, labels[word]} }

func verdictBadge(v view.Verdict) badge { return badgeOf(v.Word()) }

var statusLabels = map[lag.Status]string{lag.Error: "Late", lag.Stop: "Stopped", lag.Stall: "Stalled", lag.Rewind: "Rewound"}

// statusBadge is for a topic or a partition.
func statusBadge(s lag.Status) badge {
	b := verdictBadge(view.VerdictOf(lag.Verdict{Status: s}))
	return badge{b.Class, cmp.Or(statusLabels[s], b.Label)}
}

func urgencyBadge(u lag.Urgency, unconfirmed bool) badge {
	b := badgeOf(u.String())
	switch {
	case unconfirmed && u == lag.NoAction:
		return badgeOf("unconfirmed")
	case unconfirmed:
		b.Label = view.AtLeast + " " + b.Label
	}
	return b
}

// conditionWords has those conditions whose names would not be understood.
var conditionWords = map[lag.Condition]string{
	lag.AheadOfLog: "position beyond the log end", lag.Uncommitted: "nothing committed", lag.StaleEnd: "log end out of date",
	lag.UnknownEnd: "log end not known", lag.OnlyMarkers: "only transaction markers left", lag.MaybeMarker: "perhaps only a marker left",
	lag.Unowned: "no owner", lag.TimeUnknown: "not dated", lag.TimeUnchecked: "may be dated too early",
	lag.OtherCluster: "it reads another cluster", lag.AmbiguousCluster: "its cluster is not known",
	lag.Unassigned: "not assigned", lag.UncountedRecords: "its records are not counted",
}

func conditionsOf(p *lag.Partition) string {
	var all []string
	if p.Expired {
		all = append(all, "records expired unread")
	}
	for condition, name := range p.Conditions.All() {
		all = append(all, cmp.Or(conditionWords[condition], view.Words(name)))
	}
	return sentence(strings.Join(all, ", "))
}

// sentence begins text, which is ASCII, with a capital.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// shortened leaves out the middle of a very long name, since names tend to differ at their ends.
func shortened(name string) string {
	const kept = 100
	runes := []rune(view.Text(name))
	if len(runes) <= 2*kept {
		return string(runes)
	}
	return string(runes[:kept]) + "…" + string(runes[len(runes)-kept:])
}
