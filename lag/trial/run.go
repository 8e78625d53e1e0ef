package main

import (
	"slices"

	"lag_exporter/lag"
)

// kind is a family of workloads, of which draw makes one.
type kind struct {
	name string
	draw func(dice) *scenario
}

// scenario is one reader, what it does in each tick, and the times that divide its run.
type scenario struct {
	*group
	step    func(now float64)
	period  float64 // of the reader's commits, where that is long
	span    float64 // how long to watch it once settled, where that is over three hours
	skipRun bool    // a cron job leaves out its next run

	watched float64 // the exporter and its rules are installed
	settled float64 // they have had half an hour, and four periods, to learn
	restart float64 // of the exporter
	onset   float64 // of the incident
	over    float64 // when it ends by itself
	end     float64
	causes  []string // the right ones

	tooLate     float64 // the time lag by which the page is due, if not 0
	undecidable bool    // Kafka's data cannot tell this from a healthy reader, so a ticket will do
}

func (s *scenario) schedule(d dice) {
	s.watched = 10*minute + s.period*d.between(1, 2)
	if s.query != nil {
		s.watched += 3 * s.period
	}
	s.settled = s.watched + max(30*minute, 4*s.period)
	s.restart, s.onset, s.over = never, never, never
}

// scheduleHealthy watches the settled reader, restarts the exporter, and watches on.
func (s *scenario) scheduleHealthy(d dice) {
	s.schedule(d)
	s.restart = s.settled + max(3*hour, s.period, s.span)*d.between(1, 1.5)
	s.end = s.restart + max(hour, 2*s.period)
}

// restart is what happens to the exporter at a scenario's restart.
type restart string

const (
	stateKept restart = "kept" // it is away for 5 to 90 s
	stateLost restart = "lost" // the same, and it starts with nothing
	longAway  restart = "away" // it is away for 1 to 6 hours, and keeps its state
	noRestart restart = "none" // it misses the same scrapes as with stateKept, and runs on
)

// The phases of a healthy run.
const learning, settled, afterRestart = 0, 1, 2

// outcome is what one run showed.
type outcome struct {
	pages        [3]int          // begun in each phase
	begun        [alarms]int     // while settled
	settledTime  float64         // the length of that phase
	ticketedTime float64         // for how much of it a ticket stood
	delay        [alarms]float64 // from the incident, or from the installation if that is later
	overdue      bool            // the time lag passed tooLate before the page
	lapsed       bool            // the page ended while the incident lasted
	lingered     bool            // after the incident, the page came again or never ended, or records were called skipped
	cause        lag.Cause       // at the first page; else at the first ticket
	limit        float64         // of the first topic, at the end
	scrapes      int

	undecidable, rightCause bool
}

// run plays a scenario. Scrapes are up to 2 s late, and 1 in 100 fails. Alerts are evaluated after each.
func run(d dice, s *scenario, how restart) (o outcome, err error) {
	o.delay = [alarms]float64{never, never, never, never, never}
	interval, downtime := []float64{15, 30, 60}[d.IntN(3)], d.spread(5, 90)
	if away := d.between(1, 6) * hour; how == longAway && s.restart != never {
		downtime, s.end = away, s.end+away
	}
	e, restarted, clock := newExporter(), false, -tick
	var rules alerts
	var before [alarms]bool
	for due := s.watched; due < s.end; due += interval {
		now := due + d.between(0, 2)
		for clock+tick <= now {
			clock += tick
			for _, t := range s.topics {
				t.produce(d, clock)
			}
			s.step(clock)
		}
		if now >= s.restart && !restarted {
			if restarted = true; how == stateLost {
				e = newExporter()
			} else if how != noRestart {
				if e, err = e.successor(); err != nil {
					return o, err
				}
			}
		}
		var scraped *lag.Group
		if o.scrapes++; d.IntN(100) > 0 && (!restarted || now >= s.restart+downtime) {
			scraped = e.collect(s.group, now)
		}
		raised := rules.eval(due, scraped, burrowFails(s.group, now))
		switch {
		case now < s.onset:
			o.calm(s, now, interval, raised, before)
		case now < s.over:
			o.incident(s, now, raised, scraped)
		default:
			skipped := scraped != nil && slices.ContainsFunc(scraped.Topics, func(t lag.Topic) bool { return t.Cause == lag.RecordsSkipped })
			o.lingered = o.lingered || skipped || raised[byPage] && (!before[byPage] || due+interval >= s.end)
		}
		if before = raised; scraped != nil && scraped.Err == nil {
			o.limit = scraped.Topics[0].Limit.Seconds()
		}
	}
	o.undecidable, o.rightCause = s.undecidable, slices.Contains(s.causes, string(o.cause))
	return o, nil
}

func (o *outcome) calm(s *scenario, now, interval float64, raised, before [alarms]bool) {
	phase := learning
	if now >= s.restart {
		phase = afterRestart
	} else if now >= s.settled {
		phase, o.settledTime = settled, o.settledTime+interval
		for i := range raised {
			if raised[i] && !before[i] {
				o.begun[i]++
			}
		}
		if raised[byTicket] {
			o.ticketedTime += interval
		}
	}
	if raised[byPage] && !before[byPage] {
		o.pages[phase]++
	}
}

func (o *outcome) incident(s *scenario, now float64, raised [alarms]bool, scraped *lag.Group) {
	for i := range raised {
		if !raised[i] || o.delay[i] != never {
			continue
		}
		o.delay[i] = now - max(s.onset, s.watched)
		if first := i == byPage || i == byTicket && o.cause == ""; first && scraped != nil && scraped.Err == nil {
			o.cause = slices.MaxFunc(scraped.Topics, func(a, b lag.Topic) int { return int(a.Urgency) - int(b.Urgency) }).Cause
		}
	}
	paged := o.delay[byPage] != never
	o.lapsed = o.lapsed || paged && !raised[byPage]
	o.overdue = o.overdue || s.tooLate > 0 && !paged && s.timeLag(0, now) > s.tooLate
}
