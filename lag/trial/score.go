package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"lag_exporter/lag"
)

// result is all runs of one kind.
type result struct {
	name string
	runs []outcome
}

// percent returns the percentage of runs that match.
func percent(runs []outcome, match func(outcome) bool) float64 {
	n := 0
	for _, o := range runs {
		if match(o) {
			n++
		}
	}
	return 100 * float64(n) / float64(max(len(runs), 1))
}

// perYear returns how often an alarm begins in a year of a settled, healthy reader.
func (r result) perYear(alarm int) float64 {
	var begun, time float64
	for _, o := range r.runs {
		begun, time = begun+float64(o.begun[alarm]), time+o.settledTime
	}
	return begun / time * 365 * day
}

// ticketed returns the percentage of the settled time during which a ticket stands.
func (r result) ticketed() float64 {
	var ticketed, time float64
	for _, o := range r.runs {
		ticketed, time = ticketed+o.ticketedTime, time+o.settledTime
	}
	return 100 * ticketed / time
}

// noticed returns the delay of an alarm. A ticket stands in for a page where the incident is undecidable.
func (o outcome) noticed(alarm int) float64 {
	switch {
	case alarm != byPage:
	case o.overdue:
		return never
	case o.undecidable:
		return min(o.delay[byPage], o.delay[byTicket])
	}
	return o.delay[alarm]
}

func (r result) missed(alarm int) float64 {
	return percent(r.runs, func(o outcome) bool { return o.noticed(alarm) == never })
}

// minutes returns a quantile of the delays of the pages that came.
func (r result) minutes(quantile float64) float64 {
	var delays []float64
	for _, o := range r.runs {
		if delay := o.noticed(byPage); delay != never {
			delays = append(delays, delay/minute)
		}
	}
	if slices.Sort(delays); len(delays) == 0 {
		return 0
	}
	return delays[int(quantile*float64(len(delays)-1))]
}

func lapsed(o outcome) bool         { return o.lapsed }
func lingered(o outcome) bool       { return o.lingered }
func rightCause(o outcome) bool     { return o.rightCause }
func pagedUnsettled(o outcome) bool { return o.pages[learning]+o.pages[afterRestart] > 0 }

// commonestWrongCause returns the wrong cause that was named most often, or nothing.
func (r result) commonestWrongCause() lag.Cause {
	named := map[lag.Cause]int{"": 0}
	for _, o := range r.runs {
		if !o.rightCause {
			named[o.cause]++
		}
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(named)), func(a, b lag.Cause) int { return named[a] - named[b] })
}

// score is the results of a suite. Its rates give each kind the same weight.
type score struct{ healthy, incidents []result }

func mean(results []result, figure func(result) float64) (sum float64) {
	for _, r := range results {
		sum += figure(r) / float64(len(results))
	}
	return sum
}

func (s score) falsePerYear(alarm int) float64 {
	return mean(s.healthy, func(r result) float64 { return r.perYear(alarm) })
}

func (s score) missed(alarm int) float64 {
	return mean(s.incidents, func(r result) float64 { return r.missed(alarm) })
}

func (s score) pagedUnsettled() float64 {
	return mean(s.healthy, func(r result) float64 { return percent(r.runs, pagedUnsettled) })
}

func (s score) rightCauses() float64 {
	return mean(s.incidents, func(r result) float64 { return percent(r.runs, rightCause) })
}

// String returns a table of each half, and a summary.
func (s score) String() string {
	const healthy, incident = "%-22s %5v %9v %9v %8v | %7v %7v %7v\n", "%-22s %5v %7v %7v %7v %7v %7v %6v | %6v %4v %4v  %v\n"
	round := func(figure float64) string { return fmt.Sprintf("%.1f", figure) }
	whole := func(figure float64) string { return fmt.Sprintf("%.0f", figure) }
	var text strings.Builder
	fmt.Fprintf(&text, healthy, "HEALTHY", "runs", "pages/y", "unsettl%", "ticket%", "Burrow", "1,000", "10,000")
	for _, r := range s.healthy {
		fmt.Fprintf(&text, healthy, r.name, len(r.runs), round(r.perYear(byPage)), round(percent(r.runs, pagedUnsettled)), round(r.ticketed()),
			whole(r.perYear(byBurrow)), whole(r.perYear(by1k)), whole(r.perYear(by10k)))
	}
	fmt.Fprintf(&text, incident, "INCIDENT", "runs", "missed%", "median", "longest", "lapsed%", "linger%", "cause%", "Burrow", "1k", "10k", "wrong cause")
	for _, r := range s.incidents {
		fmt.Fprintf(&text, incident, r.name, len(r.runs), round(r.missed(byPage)), round(r.minutes(0.5)), round(r.minutes(1)), round(percent(r.runs, lapsed)),
			round(percent(r.runs, lingered)), whole(percent(r.runs, rightCause)), whole(r.missed(byBurrow)), whole(r.missed(by1k)), whole(r.missed(by10k)), r.commonestWrongCause())
	}
	fmt.Fprintf(&text, "False pages a settled reader-year: %.1f (Burrow %.0f; lag over 1,000: %.0f; over 10,000: %.0f)\n",
		s.falsePerYear(byPage), s.falsePerYear(byBurrow), s.falsePerYear(by1k), s.falsePerYear(by10k))
	fmt.Fprintf(&text, "Incidents missed: %.2f %% (Burrow %.0f %%; lag over 1,000: %.0f %%; over 10,000: %.0f %%)\n",
		s.missed(byPage), s.missed(byBurrow), s.missed(by1k), s.missed(by10k))
	fmt.Fprintf(&text, "Healthy runs that page while learning or after a restart: %.2f %%. Right causes: %.1f %%\n", s.pagedUnsettled(), s.rightCauses())
	return text.String()
}
