package main

// query is a Spark checkpoint. Its cursors have read up to the end of the newest plan.
type query struct {
	planned, committed     int64
	plannedAt, committedAt float64
	committedPlanAt        float64 // when the newest committed batch was planned
	async, dead, hung      bool
}

// spark triggers at an interval, plans all that waits, and skips a trigger without records.
func spark(d dice, trigger float64) *scenario { return sparkOn(d, busyTopic(d), trigger) }

func sparkOn(d dice, t *topic, trigger float64) *scenario {
	g := newGroup(d, t)
	q := &query{planned: -1, committed: -1}
	g.query, g.absent = q, true
	due, load, triggered, doneAt := d.every(trigger), d.between(0.1, 0.6), false, 0.0
	return &scenario{group: g, period: trigger, step: func(now float64) {
		if triggered = due(now) || triggered; q.dead {
			return
		}
		if q.planned > q.committed && now >= doneAt && !q.hung {
			q.committed, q.committedAt, q.committedPlanAt = q.committed+1, now, q.plannedAt
			g.commit(now)
		}
		if q.planned > q.committed || !triggered {
			return
		}
		var records, rate float64
		for _, c := range g.cursors {
			c.read = c.log.endAt(now)
			records, rate = records+float64(c.read-c.committed), rate+c.log.rate
		}
		if triggered = false; records > 0 {
			q.planned, q.plannedAt, doneAt = q.planned+1, now, now+load*records/rate*d.noise(0.25)
		}
	}}
}

// withMinOffsets makes a query wait for so many records, or for Spark's maxTriggerDelay of 15 minutes.
func withMinOffsets(s *scenario, least float64) *scenario {
	q, step := s.query, s.step
	s.step = func(now float64) {
		var waiting int64
		for _, c := range s.cursors {
			waiting += c.log.endAt(now) - c.committed
		}
		if q.planned > q.committed || float64(waiting) >= least || now-q.plannedAt >= 15*minute {
			step(now)
		}
	}
	return s
}
