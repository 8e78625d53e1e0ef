package main

import (
	"math"
	"regexp"
	"testing"
)

// These runs are short, so they hold looser bounds than the manual reports for `make trial`.

func mustScore(t *testing.T, of suite, trial trial) score {
	t.Helper()
	trial.seed = 7
	s, err := trial.score(of)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates months of readers")
	}
}

func paged(o outcome) bool { return o.pages != [3]int{} }

func TestHealthyReadersAreNotPagedAndIncidentsAre(t *testing.T) {
	skipIfShort(t)
	for _, suite := range []suite{ordinary, hard, further, recovery} {
		s := mustScore(t, suite, trial{scale: 0.1, restart: stateKept})
		for _, r := range s.healthy {
			// A job that rests at weekends is paged for until two have passed.
			if percent(r.runs, paged) > 0 && r.name != "weekday-batch" {
				t.Errorf("%s is paged for", r.name)
			}
		}
		within := map[string]float64{"dead": 7, "slow-50%": 12, "hot-partition": 30}
		for _, r := range s.incidents {
			if r.missed(byPage) > 0 || percent(r.runs, lapsed) > 0 || within[r.name] > 0 && r.minutes(0.5) > within[r.name] {
				t.Errorf("%s is missed, lapses or is paged for too late", r.name)
			}
			if percent(r.runs, lingered) > 0 {
				t.Errorf("%s leaves an alarm behind", r.name)
			}
		}
		if s.rightCauses() < 90 {
			t.Error("too many causes are wrong")
		}
		if t.Failed() {
			t.Fatalf("\n%s", s)
		}
	}
}

var restarting = regexp.MustCompile(`^(steady|flink-1-15m|cron-hourly|sink-timed|delay-topic|slow-jobs|lag-one-sparse|spark-10m|restart-.*|dead-after-restart)$`)

func TestRestartWithStateChangesNoVerdict(t *testing.T) {
	skipIfShort(t)
	for _, suite := range []suite{ordinary, hard} {
		with, without := mustScore(t, suite, trial{scale: 0.1, chosen: restarting, restart: stateKept}), mustScore(t, suite, trial{scale: 0.1, chosen: restarting, restart: noRestart})
		results := append(without.healthy, without.incidents...)
		for i, r := range append(with.healthy, with.incidents...) {
			for j, got := range r.runs {
				// The time lag comes from a search after a restart, and may differ by a little.
				want := results[i].runs[j]
				if got.pages != want.pages || got.lapsed != want.lapsed || math.Abs(got.delay[byPage]-want.delay[byPage]) > 2*minute || math.Abs(got.limit/want.limit-1) > 0.1 {
					t.Errorf("%s, run %d:\n with a restart %+v\n without        %+v", r.name, j, got, want)
				}
			}
		}
	}
}

func TestHoursAwayOrALostStateCauseNoFalsePage(t *testing.T) {
	skipIfShort(t)
	for _, how := range []restart{longAway, stateLost} {
		s := mustScore(t, ordinary, trial{scale: 0.1, chosen: restarting, restart: how})
		for _, r := range s.healthy {
			learnedTheGap := func(o outcome) bool { return r.name == "steady" && o.limit != 5*minute }
			if percent(r.runs, paged) > 0 || percent(r.runs, learnedTheGap) > 0 {
				t.Errorf("state %s: %s is paged for, or has learned the gap", how, r.name)
			}
		}
		for _, r := range s.incidents {
			if percent(r.runs, lapsed) > 0 {
				t.Errorf("state %s: the page for %s lapses", how, r.name)
			}
		}
	}
}

func TestMostConsumersThatDieSoonAfterALostStateArePagedFor(t *testing.T) {
	s := mustScore(t, hard, trial{scale: 4, chosen: regexp.MustCompile("dead-after-restart"), restart: stateLost})
	r := s.incidents[0]
	if ticketMissed := percent(r.runs, func(o outcome) bool { return o.delay[byTicket] == never }); r.missed(byPage) > 15 || ticketMissed > 0 {
		t.Errorf("%.0f %% get no page, and %.0f %% not even a ticket", r.missed(byPage), ticketMissed)
	}
}
