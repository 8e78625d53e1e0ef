package main

import "lag_exporter/lag"

// The alarms that are compared.
const (
	byPage = iota
	byTicket
	byBurrow
	by1k
	by10k
	alarms
)

// alert is an alerting rule with a `for` clause.
type alert struct {
	active bool
	since  float64
}

func (a *alert) firing(now float64, holds bool, wait float64) bool {
	if holds && !a.active {
		a.since = now
	}
	a.active = holds
	return holds && now-a.since >= wait
}

// alerts is what Prometheus remembers, which outlasts a restart of the exporter. As in
// the shipped rules, the last urgency stands while there is none. A page is scored at
// once and with no keep_firing_for, since that is how the notifiers send it.
type alerts struct {
	paging                          [2]bool // by topic
	ticket, burrow, over1k, over10k alert
	raised                          [alarms]bool
}

// eval takes in a scrape, which is nil if it failed.
func (a *alerts) eval(now float64, scraped *lag.Group, burrowFails bool) [alarms]bool {
	a.raised[byBurrow] = a.burrow.firing(now, burrowFails, minute)
	if scraped == nil || scraped.Err != nil {
		return a.raised
	}
	for i := range scraped.Topics {
		if t := &scraped.Topics[i]; !t.Unconfirmed {
			a.paging[i] = t.Urgency == lag.Page
		}
	}
	a.raised[byPage] = a.paging != [2]bool{}
	a.raised[byTicket] = a.ticket.firing(now, scraped.Urgency >= lag.Ticket, 10*minute)
	a.raised[by1k] = a.over1k.firing(now, scraped.Lag() > 1000, 10*minute)
	a.raised[by10k] = a.over10k.firing(now, scraped.Lag() > 10_000, 10*minute)
	return a.raised
}
