package main

import "math"

// These kinds add unwell brokers, odd timestamps, and incidents of readers with a long or odd rhythm.
var furtherHealthy = []kind{
	{"kafka-outage", kafkaOutage},
	{"broker-unreachable", func(d dice) *scenario { return brokerUnreachable(d, steady(d)) }},
	{"event-time-stamps", func(d dice) *scenario { return eventTime(d, cron(d, 15*minute, true)) }},
	{"short-runs", shortRuns},
	{"one-off-reader", oneOffReader},
	{"office-hours-topic", officeHours},
	{"pauses", pauses},
	{"micro-bursts", microBursts},
	{"spark-available-now", sparkAvailableNow},
	{"spark-traffic-falls", sparkTrafficFalls},
	{"spark-async-idle", sparkAsyncIdle},
	{"spark-burst", sparkBurst},
}

var furtherIncidents = []kind{
	{"dead-sparse", func(d dice) *scenario {
		return dies(d, autoCommit(newGroup(d, newTopic(d, d.spread(0.005, 0.2), 1))), 2*hour)
	}},
	{"dead-sink", func(d dice) *scenario { return dies(d, sink(d, false), 2*hour) }},
	{"dead-delay-topic", deadDelayTopic},
	{"dead-slow-jobs", deadSlowJobs},
	{"dead-nightly-bulk", deadNightlyBulk},
	{"dead-lag-one", func(d dice) *scenario { return dies(d, lastProcessed(newGroup(d, busyTopic(d))), 2*hour) }},
	{"dead-event-time", func(d dice) *scenario { return restarted(d, eventTime(d, dead(d))) }},
	{"dead-broker-unreach", func(d dice) *scenario { return brokerUnreachable(d, dead(d)) }},
	{"dead-spark-async", deadSparkAsync},
	{"stuck-in-sink", stuckInSink},
	{"slow-member", slowMember},
	{"traffic-doubles", trafficDoubles},
	{"third-outage", thirdOutage},
}

// kafkaOutage stops the whole cluster for 2 minutes to 3 hours. Its readers are not at fault, and resume with it.
func kafkaOutage(d dice) *scenario {
	s, from := steady(d), d.between(1, 2)*hour
	to := from + d.spread(2*minute, 3*hour)
	resumed := to + d.between(0, minute)
	s.topics[0].shape = func(now float64) float64 {
		if now >= from && now < to {
			return 0
		}
		return 1
	}
	s.span, s.step = 5*hour, func(now float64) {
		s.unreadable = now >= from && now < to
		for _, p := range s.topics[0].partitions {
			p.unreachable = s.unreadable
		}
		if now < from || now >= resumed {
			s.consume(now)
		}
	}
	return s
}

// brokerUnreachable hides one partition's log from the exporter, for 20 minutes in every 50.
func brokerUnreachable(d dice, s *scenario) *scenario {
	step, phase, hidden := s.step, d.between(0, hour), s.cursors[d.IntN(len(s.cursors))].log
	s.step = func(now float64) {
		hidden.unreachable = math.Mod(now+phase, 50*minute) < 20*minute
		step(now)
	}
	return s
}

// eventTime stamps each record with a time that is hours or years before its arrival.
func eventTime(d dice, s *scenario) *scenario {
	shift := d.spread(2*hour, 1000*day)
	for _, c := range s.cursors {
		c.log.stampedBefore = shift
	}
	return s
}

// shortRuns consumes with auto-commit for 100 s in every 10 minutes.
func shortRuns(d dice) *scenario {
	s, phase := steady(d), d.between(0, 10*minute)
	s.limit(20)
	s.period, s.step = 10*minute, func(now float64) {
		if s.present(math.Mod(now+phase, 10*minute) < 100); !s.absent {
			s.consume(now)
		}
	}
	return s
}

// oneOffReader reads for up to four minutes under a new group id, and never comes back.
func oneOffReader(d dice) *scenario {
	s := autoCommit(newGroup(d, newTopic(d, d.spread(2/hour, 2000), 1)))
	reads := d.between(30, 4*minute)
	s.step = func(now float64) {
		if s.present(now < s.watched+reads); !s.absent {
			s.consume(now)
		}
	}
	return s
}

// officeHours is written for nine hours of each weekday.
func officeHours(d dice) *scenario {
	s, calendar := steady(d), weekdays(d)
	s.topics[0].shape = func(now float64) float64 {
		if working, at := calendar(now); working && at < 9*hour {
			return 1
		}
		return 0
	}
	s.period, s.span = day, day
	return s
}

// pauses stands still for up to three minutes, about twice an hour.
func pauses(d dice) *scenario {
	s, until := steady(d), 0.0
	s.step = func(now float64) {
		if now >= until && s.timeLag(0, now) < minute && d.Float64() < tick/(30*minute) {
			until = now + d.spread(10, 3*minute)
		}
		if now >= until {
			s.consume(now)
		}
	}
	return s
}

// microBursts is written once in 10 to 60 minutes, and read over up to half of that.
func microBursts(d dice) *scenario {
	s, period := steady(d), d.between(10, 60)*minute
	due := d.every(period)
	s.topics[0].shape = func(now float64) float64 {
		if due(now) {
			return period / tick * d.noise(0.2)
		}
		return 0
	}
	s.period = period
	return s
}

// sparkAvailableNow starts every 8 minutes, and works through what waits in many short batches.
func sparkAvailableNow(d dice) *scenario {
	s := cron(d, 8*minute, true)
	q, step := &query{}, s.step
	s.query, s.step = q, func(now float64) {
		before := s.cursors[0].committed
		if step(now); s.cursors[0].committed != before {
			q.planned, q.committed, q.plannedAt, q.committedAt = q.planned+1, q.planned+1, now, now
		}
		s.absent = true
	}
	return s
}

// sparkTrafficFalls waits for 200 records or 15 minutes. Its traffic suddenly falls from 30 a second to 0.1.
func sparkTrafficFalls(d dice) *scenario {
	s, falls := sparkOn(d, newTopic(d, 30, 0), tick), d.between(1, 2)*hour
	s.topics[0].shape = func(now float64) float64 {
		if now >= falls {
			return 0.1 / 30
		}
		return 1
	}
	return withMinOffsets(s, 200)
}

// sparkAsync records its progress once a minute, and only when it has run a batch.
func sparkAsync(d dice) *scenario {
	s := spark(d, tick)
	s.query.async, s.step = true, func(now float64) {
		q, written := s.query, s.cursors[0].log.endAt(now)-s.cursors[0].log.endAt(now-tick)
		if !q.dead && written > 0 && now-q.committedAt >= minute {
			s.seek(now, now)
			q.planned, q.committed, q.plannedAt, q.committedAt = q.planned+12, q.planned+12, now, now
		}
	}
	return s
}

// sparkAsyncIdle has a producer that stops for 30 to 90 minutes.
func sparkAsyncIdle(d dice) *scenario {
	s, from := sparkAsync(d), d.between(1, 2)*hour
	to := from + d.between(30, 90)*minute
	s.topics[0].shape = func(now float64) float64 {
		if now >= from && now < to {
			return 0
		}
		return 1
	}
	return s
}

// sparkBurst gets 10 to 30 minutes' worth of records in one moment, and reads them in one long batch.
func sparkBurst(d dice) *scenario {
	s, at, size := spark(d, 10), d.between(1, 2)*hour, d.between(10, 30)*minute
	s.topics[0].shape = func(now float64) float64 {
		if now >= at && now < at+tick {
			return size / tick
		}
		return 1
	}
	return s
}

// deadSlowJobs is watched for longer than others first, since its waits are erratic.
func deadSlowJobs(d dice) *scenario {
	s := slowJobs(d)
	s.period *= 5
	return dies(d, s, 4*hour)
}

func deadSparkAsync(d dice) *scenario { return sparkDead(d, sparkAsync(d)) }

func deadDelayTopic(d dice) *scenario {
	s := delayTopic(d)
	for _, c := range s.cursors {
		c.log.rate = max(c.log.rate, 0.01)
	}
	return dies(d, s, 2*hour)
}

// deadNightlyBulk dies after three nights have taught a usual wait of hours, and must page within 20 minutes.
func deadNightlyBulk(d dice) *scenario {
	s := nightlyBulk(d)
	s.period = 0.75 * day
	return dies(d, s, 20*minute)
}

func stuckInSink(d dice) *scenario {
	s := sink(d, false)
	sound, stuck := s.step, s.cursors[0]
	return fault(d, s, func(now float64) {
		committed := stuck.committed
		sound(now)
		stuck.committed = committed
	}, "stuck_member")
}

// slowMember lets one of several members read only half of what arrives for it.
func slowMember(d dice) *scenario {
	s := steady(d)
	s.staff(len(s.cursors), d.between(2, 5))
	return event(d, s, func(float64) {
		m := s.members[d.IntN(len(s.members))]
		m.speed = m.inflow() / 2
	}, "slow_member")
}

// trafficDoubles writes, for good, 1.5 to 3 times what the members can read.
func trafficDoubles(d dice) *scenario {
	s := steady(d)
	s.limit(d.between(1.2, 2))
	factor := s.members[0].speed / s.members[0].inflow() * d.between(1.5, 3)
	return event(d, s, func(float64) { s.topics[0].shape = func(float64) float64 { return factor } }, "production_rose", "too_few_consumers")
}

// thirdOutage follows one of 3 hours and one of 20 minutes, and must page within 15 minutes.
func thirdOutage(d dice) *scenario {
	s := dies(d, steady(d), 0)
	first, step := s.onset, s.step
	s.onset += 12 * hour
	s.end, s.step = s.onset+15*minute, func(now float64) {
		since := now - first
		if down := since >= 0 && since < 3*hour || since >= 9*hour && since < 9*hour+20*minute; down {
			s.present(false)
		} else {
			s.present(now < s.onset+sessionTimeout)
			step(now)
		}
	}
	return s
}
