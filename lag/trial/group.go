package main

// cursor is where a group stands in one partition.
type cursor struct {
	log             *partition
	topic, id       int
	read, committed int64
	stuck           bool
	commits         commitWindow
}

func (c *cursor) commit(now float64, offset int64) {
	c.committed = offset
	c.commits.add(now, offset, c.log)
}

// member reads like the Java client: one partition's fetch at a time, in turn.
type member struct {
	cursors       []*cursor
	speed, credit float64 // records a second; records that it may still do in this tick
	turn          int
	fetchEnd      int64
}

// inflow returns the mean records a second in the member's partitions.
func (m *member) inflow() (rate float64) {
	for _, c := range m.cursors {
		rate += c.log.rate
	}
	return rate
}

// group is a consumer group or a Spark query, with the topics that it reads.
type group struct {
	topics  []*topic
	cursors []*cursor
	members []*member
	fetch   int64 // records in a full fetch
	query   *query

	absent      bool // Kafka lists no members
	rebalancing bool
	unreadable  bool // the exporter cannot read its positions
	generation  int  // changes with the members' ids
}

// newGroup starts caught up, with equal members that can read 2 to 5 times what arrives.
func newGroup(d dice, topics ...*topic) *group {
	g := &group{topics: topics, fetch: int64(d.spread(100, 5000))}
	for i, t := range topics {
		for id, p := range t.partitions {
			g.cursors = append(g.cursors, &cursor{log: p, topic: i, id: id, read: p.ends[0], committed: p.ends[0]})
		}
	}
	g.staff(1+d.IntN(len(topics[0].partitions)), d.between(2, 5))
	return g
}

// staff shares the partitions among n members, the busiest of which has that much headroom.
func (g *group) staff(n int, headroom float64) {
	g.members = make([]*member, n)
	for i := range g.members {
		g.members[i] = &member{}
	}
	for i, c := range g.cursors {
		g.members[i%n].cursors = append(g.members[i%n].cursors, c)
	}
	for _, m := range g.members {
		m.speed = max(headroom*g.members[0].inflow(), 10)
	}
}

// limit lets each member read only a share of what arrives for it.
func (g *group) limit(share float64) {
	for _, m := range g.members {
		m.speed = share * m.inflow()
	}
}

// work reads for one tick, among the records written by upTo, and reports whether all are read.
func (g *group) work(upTo float64) (done bool) {
	done = true
	for _, m := range g.members {
		idle := 0
		for m.credit += m.speed * tick; m.credit >= 1 && idle < len(m.cursors); {
			c := m.cursors[m.turn]
			if c.stuck || m.fetchEnd <= c.read || m.fetchEnd > c.read+g.fetch {
				m.turn = (m.turn + 1) % len(m.cursors)
				c = m.cursors[m.turn]
				m.fetchEnd = min(c.log.endAt(upTo), c.read+g.fetch)
			}
			if idle++; !c.stuck && m.fetchEnd > c.read {
				n := min(int64(m.credit), m.fetchEnd-c.read)
				c.read, m.credit, idle = c.read+n, m.credit-float64(n), 0
			}
		}
		if m.credit >= 1 {
			m.credit = 0
		} else {
			done = false
		}
	}
	return done
}

func (g *group) commit(now float64) {
	for _, c := range g.cursors {
		c.commit(now, c.read)
	}
}

// consume is one tick of a consumer with auto-commit.
func (g *group) consume(now float64) {
	g.work(now)
	g.commit(now)
}

// seek moves every position that is not stuck to where its log ended at a time.
func (g *group) seek(now, to float64) {
	for _, c := range g.cursors {
		if !c.stuck {
			c.read = c.log.endAt(to)
		}
	}
	g.commit(now)
}

// present makes the members join or leave.
func (g *group) present(yes bool) {
	if g.absent == yes {
		g.absent, g.generation = !yes, g.generation+1
	}
}

// timeLag returns the true age of the oldest record after a topic's committed positions.
func (g *group) timeLag(topic int, now float64) (age float64) {
	for _, c := range g.cursors {
		if first := max(c.committed, c.log.startAt(now)); c.topic == topic && first < c.log.endAt(now) {
			age = max(age, now-c.log.arrival(first))
		}
	}
	return age
}
