package main

// incidents lists the faults that must page, within two hours unless they say otherwise.
var incidents = []kind{
	{"dead", dead},
	{"dead-flink", func(d dice) *scenario { return fault(d, flink(d), func(float64) {}, "no_consumers") }},
	{"stuck-partition", func(d dice) *scenario { return stuckPartition(d, steady(d)) }},
	{"crash-loop", crashLoop},
	{"poison-pill", poisonPill},
	{"slow-5%", slightlySlow},
	{"slow-20%", func(d dice) *scenario { return slow(d, 0.8) }},
	{"slow-50%", func(d dice) *scenario { return slow(d, 0.5) }},
	{"hot-partition", hotPartition},
	{"reset-earliest", resetToEarliest},
	{"reset-latest", undecidable(resetToLatest)},
	{"second-outage", func(d dice) *scenario { return secondOutage(d, steady(d)) }},
	{"second-outage-flink", func(d dice) *scenario { return secondOutage(d, flink(d)) }},
	{"dead-before-start", undecidable(deadBeforeStart)},
	{"restart-in-dead", func(d dice) *scenario { return restarted(d, dead(d)) }},
	{"restart-in-stuck", func(d dice) *scenario { return restarted(d, stuckPartition(d, steady(d))) }},
	{"restart-stuck-flink", func(d dice) *scenario { return restarted(d, stuckPartition(d, flink(d))) }},
	{"spark-dead", func(d dice) *scenario { return sparkDead(d, anySpark(d)) }},
	{"spark-batch-stuck", sparkStuck},
	{"spark-after-outage", sparkAfterOutage},
	{"cron-missed-run", missedRun},
	{"hours-behind", undecidable(hoursBehind)},
	{"producer-stopped", undecidable(producerStopped)},
}

// undecidable lets a kind pass with a ticket.
func undecidable(draw func(dice) *scenario) func(dice) *scenario {
	return func(d dice) *scenario {
		s := draw(d)
		s.undecidable = true
		return s
	}
}

// fault replaces a scenario's step once the exporter has had time to learn it.
// Any of causes is a right diagnosis.
func fault(d dice, s *scenario, broken func(now float64), causes ...string) *scenario {
	s.schedule(d)
	sound := s.step
	s.onset, s.causes = s.settled+d.between(0, hour), causes
	s.end = s.onset + 2*hour
	s.step = func(now float64) {
		if now < s.onset {
			sound(now)
		} else {
			broken(now)
		}
	}
	return s
}

// event is a fault after which the reader carries on as before.
func event(d dice, s *scenario, happen func(now float64), causes ...string) *scenario {
	sound, happened := s.step, false
	return fault(d, s, func(now float64) {
		if !happened {
			happen(now)
		}
		happened = true
		sound(now)
	}, causes...)
}

const sessionTimeout = 45

func dead(d dice) *scenario {
	s := steady(d)
	return fault(d, s, func(now float64) { s.present(now < s.onset+sessionTimeout) }, "no_consumers")
}

func stuckPartition(d dice, s *scenario) *scenario {
	return event(d, s, func(float64) { s.cursors[d.IntN(len(s.cursors))].stuck = true }, "stuck_member")
}

// crashLoop comes up every 1 to 10 minutes, and reads for 5 to 15 s.
func crashLoop(d dice) *scenario {
	s, gap, crashAt, upAt := steady(d), d.between(1, 10)*minute, 0.0, 0.0
	return fault(d, s, func(now float64) {
		if now >= upAt {
			s.limit(1)
			crashAt, upAt = now+d.between(5, 15), now+gap*d.between(0.8, 1.2)
			s.generation++
		}
		if s.present(now < crashAt+sessionTimeout); now < crashAt {
			s.consume(now)
		}
	}, "rebalancing", "no_consumers")
}

// poisonPill kills whichever member is given one partition.
func poisonPill(d dice) *scenario {
	s, crash, resumeAt := steady(d), d.every(d.between(1, 5)*minute), 0.0
	poisoned := s.cursors[d.IntN(len(s.cursors))]
	return fault(d, s, func(now float64) {
		if poisoned.stuck = true; crash(now) {
			resumeAt = now + d.between(5, sessionTimeout)
			s.generation++
		}
		if s.rebalancing = now < resumeAt; !s.rebalancing {
			s.consume(now)
		}
	}, "stuck_member", "rebalancing")
}

func slow(d dice, share float64) *scenario {
	s := steady(d)
	return event(d, s, func(float64) { s.limit(share) }, "consumption_fell", "too_few_consumers")
}

// slightlySlow must page before it is 30 minutes behind, and within 12 hours.
func slightlySlow(d dice) *scenario {
	s := slow(d, 0.95)
	s.end, s.tooLate = s.onset+12*hour, 30*minute
	return s
}

// hotPartition gives one partition 1.3 to 3 times what a member can read.
func hotPartition(d dice) *scenario {
	s := steady(d)
	return event(d, s, func(float64) {
		s.cursors[d.IntN(len(s.cursors))].log.rate = s.members[0].speed * d.between(1.3, 3)
	}, "hot_partition")
}

func resetToEarliest(d dice) *scenario {
	s := steady(d)
	return event(d, s, func(now float64) {
		for _, c := range s.cursors {
			c.read = c.log.startAt(now)
		}
	}, "rewound")
}

// resetToLatest skips a backlog of 10 minutes to 3 hours, which it was keeping pace with.
func resetToLatest(d dice) *scenario {
	s := behind(d, d.spread(10*minute, 3*hour))
	return event(d, s, func(now float64) {
		s.seek(now, now)
		s.limit(3)
	}, "records_skipped")
}

func behind(d dice, by float64) *scenario {
	s := steady(d)
	s.seek(0, -by)
	s.limit(1)
	return s
}

func hoursBehind(d dice) *scenario {
	s := event(d, behind(d, d.between(2, 6)*hour), func(float64) {}, "steady_backlog")
	s.onset, s.end = s.watched, s.watched+2*hour
	return s
}

// outage stops the reader for 1 to 6 hours, lets it run for a while, and only then lets the fault begin.
func outage(d dice, s *scenario, runs float64) *scenario {
	from, step, listed := s.onset, s.step, !s.absent
	to := from + d.between(1, 6)*hour
	s.onset, s.end = to+runs, to+runs+2*hour
	s.step = func(now float64) {
		down := now >= from && now < to
		if s.present(listed && !down && now < s.onset); !down {
			step(now)
		}
	}
	return s
}

func secondOutage(d dice, s *scenario) *scenario {
	return outage(d, fault(d, s, func(float64) {}, "no_consumers"), s.period*d.between(1, 3)+d.spread(1, 30)*minute)
}

// deadBeforeStart died 10 minutes to 6 hours before the exporter and its rules were installed.
func deadBeforeStart(d dice) *scenario {
	s := dead(d)
	s.watched = s.onset + d.spread(10*minute, 6*hour)
	s.end = s.watched + 2*hour
	return s
}

func restarted(d dice, s *scenario) *scenario {
	s.restart = s.onset + d.between(35, 80)*minute
	return s
}

func anySpark(d dice) *scenario { return spark(d, []float64{10, minute, 10 * minute}[d.IntN(3)]) }

func sparkDead(d dice, s *scenario) *scenario {
	return event(d, s, func(float64) { s.query.dead = true }, "query_not_running")
}

func sparkStuck(d dice) *scenario {
	s := anySpark(d)
	return event(d, s, func(float64) { s.query.hung = true }, "batch_stuck")
}

// sparkAfterOutage dies 5 to 60 minutes after the one long batch that made up for an outage.
func sparkAfterOutage(d dice) *scenario {
	s := outage(d, sparkDead(d, anySpark(d)), day)
	step, resumed := s.step, s.onset-day
	s.causes = append(s.causes, "batch_stuck")
	s.step = func(now float64) {
		step(now)
		if s.query.committedPlanAt >= resumed {
			s.onset, resumed = now+d.between(5, 60)*minute, never
			s.end = s.onset + 2*hour
		}
	}
	return s
}

// missedRun must page before the run after it. The job commits once a run, so that no false page passes for a true one.
func missedRun(d dice) *scenario {
	s := cron(d, []float64{15 * minute, hour}[d.IntN(2)], false)
	return event(d, s, func(float64) { s.skipRun, s.onset = true, never }, "no_consumers")
}

func producerStopped(d dice) *scenario {
	s := steady(d)
	return event(d, s, func(float64) { s.topics[0].shape = func(float64) float64 { return 0 } }, "producer_silent")
}
