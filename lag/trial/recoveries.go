package main

// These incidents end, and the exporter restarts while the reader catches up. Each must get
// one page, and leave nothing behind.
var recoveries = []kind{
	{"resumes", func(d dice) *scenario { return resumes(d, steady(d)) }},
	{"resumes-flink", func(d dice) *scenario { return resumes(d, flink(d)) }},
	{"resumes-sink", func(d dice) *scenario { return resumes(d, sink(d, true)) }},
	{"resumes-cron", func(d dice) *scenario { return resumes(d, cron(d, 15*minute, d.IntN(2) > 0)) }},
	{"resumes-spark-10s", func(d dice) *scenario { return resumes(d, spark(d, 10)) }},
	{"resumes-spark-10m", func(d dice) *scenario { return resumes(d, spark(d, 10*minute)) }},
	{"partition-freed", partitionFreed},
	{"speeds-up-again", speedsUpAgain},
}

// passing is a fault that lasts for four periods, and 20 minutes to 3 hours more. mend is called at its end.
func passing(d dice, s *scenario, broken func(now float64), mend func(), causes ...string) *scenario {
	sound, mended := s.step, false
	fault(d, s, func(now float64) {
		if now < s.over {
			broken(now)
			return
		}
		if !mended {
			mend()
		}
		mended = true
		sound(now)
	}, causes...)
	lasts := 4*s.period + d.spread(20*minute, 3*hour)
	s.over = s.onset + lasts
	s.restart, s.end = s.over+d.between(0, lasts), s.over+4*lasts+hour
	return s
}

// resumes stands still for a while. Its members may leave or stay.
func resumes(d dice, s *scenario) *scenario {
	listed, leaves := !s.absent, d.IntN(2) > 0
	return passing(d, s, func(float64) { s.present(!s.absent && !leaves) }, func() { s.present(listed) },
		"no_consumers", "stuck_member", "query_not_running", "batch_stuck")
}

// partitionFreed reads ten times as fast afterwards, so that its backlog goes in a leap.
func partitionFreed(d dice) *scenario {
	s := steady(d)
	stuck := s.cursors[d.IntN(len(s.cursors))]
	return passing(d, s, func(now float64) {
		stuck.stuck = true
		s.consume(now)
	}, func() {
		stuck.stuck = false
		for _, m := range s.members {
			m.speed *= 10
		}
	}, "stuck_member")
}

func speedsUpAgain(d dice) *scenario {
	s, headroom := steady(d), d.between(1.3, 4)
	return passing(d, s, func(now float64) {
		s.limit(0.3)
		s.consume(now)
	}, func() { s.limit(headroom) }, "consumption_fell", "too_few_consumers")
}
