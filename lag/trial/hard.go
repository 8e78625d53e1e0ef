package main

import "math"

// These kinds look like an incident, or like health, for a long time.
var hardHealthy = []kind{
	{"weekday-batch", weekdayBatch},
	{"new-from-earliest", func(d dice) *scenario { s, _ := fromEarliest(d); return s }},
	{"backfill", func(d dice) *scenario { s, _, _ := backfill(d); return s }},
	{"spark-min-offsets", sparkMinOffsets},
	{"autoscaled-morning", autoscaled},
}

var hardIncidents = []kind{
	{"dies-in-backfill", diesInBackfill},
	{"dies-in-first-read", diesInFirstRead},
	{"dead-after-restart", deadAfterRestart},
	{"restart-in-slow", func(d dice) *scenario { return restarted(d, slow(d, 0.5)) }},
}

// weekdays returns a calendar that begins at a random time of the week.
func weekdays(d dice) func(now float64) (working bool, timeOfDay float64) {
	phase := d.between(0, 7*day)
	return func(now float64) (bool, float64) {
		return math.Mod(now+phase, 7*day) < 5*day, math.Mod(now+phase, day)
	}
}

// weekdayBatch runs daily, except on weekends, when the topic is still written.
func weekdayBatch(d dice) *scenario {
	s, calendar := cron(d, day, d.IntN(3) > 0), weekdays(d)
	step := s.step
	s.span, s.step = 14*day, func(now float64) {
		working, _ := calendar(now)
		s.skipRun = !working
		onset, end := s.onset, s.end
		step(now)
		s.onset, s.end = onset, end
	}
	return s
}

// fromEarliest is a new group that needs 2 to 10 hours to read the whole log.
func fromEarliest(d dice) (s *scenario, takes float64) {
	s, takes = steady(d), d.between(2, 10)*hour
	for _, c := range s.cursors {
		c.read = c.log.startAt(0)
	}
	first := s.cursors[0]
	s.limit(1 + float64(first.log.ends[0]-first.read)/first.log.rate/takes)
	s.span = 12 * hour
	return s, takes
}

// backfill writes once, in 10 to 60 minutes, what takes 1 to 4 hours more to read.
func backfill(d dice) (s *scenario, written, drain float64) {
	s = steady(d)
	from, load := d.between(1, 3)*hour, d.between(10, 60)*minute
	headroom := s.members[0].speed / s.members[0].inflow()
	drain = d.between(1, 4) * hour
	s.topics[0].shape = func(now float64) float64 {
		if now >= from && now < from+load {
			return headroom + (headroom-1)*drain/load
		}
		return 1
	}
	s.span = 8 * hour
	return s, from + load, drain
}

// sparkMinOffsets waits for what the peak writes in 1 to 5 minutes.
func sparkMinOffsets(d dice) *scenario {
	s, least := spark(d, 10), d.between(1, 5)*minute
	night, phase := d.spread(0.01, 0.3), d.between(0, day)
	s.topics[0].shape = func(now float64) float64 { return night + (1-night)*(1+math.Sin((now+phase)/day*2*math.Pi))/2 }
	s.period, s.span = least, 2*day
	var rate float64
	for _, c := range s.cursors {
		rate += c.log.rate
	}
	return withMinOffsets(s, least*rate)
}

// autoscaled gets 3 to 8 times the traffic each morning, and the capacity for it 8 to 15 minutes later.
func autoscaled(d dice) *scenario {
	s, calendar := steady(d), weekdays(d)
	night, headroom, late := 1/d.between(3, 8), d.between(1.2, 2), d.between(8, 15)*minute
	s.topics[0].shape = func(now float64) float64 {
		if _, at := calendar(now); at < 12*hour {
			return 1
		}
		return night
	}
	s.span, s.step = 2*day, func(now float64) {
		if _, at := calendar(now); at >= late && at < 13*hour {
			s.limit(headroom)
		} else {
			s.limit(headroom * night)
		}
		s.consume(now)
	}
	return s
}

// dies stops a reader for good, and allows that long for the page.
func dies(d dice, s *scenario, within float64) *scenario {
	fault(d, s, func(now float64) { s.present(now < s.onset+sessionTimeout) }, "no_consumers")
	s.end = s.onset + within
	return s
}

func diesInBackfill(d dice) *scenario {
	s, written, drain := backfill(d)
	dies(d, s, 0)
	s.onset = written + drain*d.between(0.2, 0.8)
	s.end = s.onset + 2*hour
	return s
}

func diesInFirstRead(d dice) *scenario {
	s, takes := fromEarliest(d)
	dies(d, s, 0)
	s.onset = takes * d.between(0.4, 0.9)
	s.end = s.onset + 2*hour
	return s
}

// deadAfterRestart dies within an hour after the exporter has restarted.
func deadAfterRestart(d dice) *scenario {
	s := dead(d)
	s.restart = s.onset
	s.onset += d.between(0, hour)
	s.end = s.onset + 2*hour
	return s
}
