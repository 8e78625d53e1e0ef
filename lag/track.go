package lag

import "time"

// track is what is remembered of one reader in one partition. There is one for
// each position, so its size is most of the exporter's memory.
type track struct {
	Partition, owner int32
	Offset           int64
	extra            int64 // the Position's Planned or Backlog, for the kinds that have one

	movedAt      Millis // when Offset was first seen
	waitingSince Millis // since when records have been seen to wait on it
	oldest       int64  // the first offset that may hold a record for this reader
	motion       *motion
	arrival      bracket

	resting   bool // unmoved since the collection before, or new
	confirmed bool // a record is known to wait
	overtaken bool // the log start has passed an offset that may have held a record
	status    Status
}

// motion is what only a position that has moved needs.
type motion struct {
	before  Commit
	waits   [2]uint32 // seconds that records waited before the last two moves
	trend   trend
	setback *setback
}

// setback is a position that went back, or lies beyond the log.
type setback struct {
	from       int64  // where it was before it went back
	at         Millis // 0 if it has not
	aheadSince Millis
}

// offsetIn returns the position as an offset of l, or Unknown.
func (t *track) offsetIn(l *partitionLog) int64 {
	if t.Offset != LogStart {
		return t.Offset
	}
	if l == nil {
		return Unknown
	}
	return l.Start
}

// lagIn returns the offsets left to read in l, or Unknown.
func (t *track) lagIn(l *partitionLog, kind Kind) int64 {
	switch {
	case t.Offset == Unknown:
		return Unknown
	case kind == Share:
		return t.extra
	case l == nil:
		return Unknown
	}
	return max(l.End-max(t.Offset, l.Start), 0)
}

// move takes in a newly read position, and returns how far it has advanced. l
// is nil if the log is not known.
func (t *track) move(p Position, l *partitionLog, g *groupState, now Millis) int64 {
	was, seen := Commit{Offset: t.Offset, At: t.movedAt}, t.movedAt != 0
	t.resting = !seen || t.Offset == p.Offset
	if !t.resting && l != nil {
		was.Lag = max(t.lagIn(l, g.kind)-l.growth, 0)
	}
	if t.Partition, t.Offset, t.extra = p.Partition, p.Offset, p.Planned; g.kind == Share {
		t.extra = p.Backlog
	}
	if !seen {
		t.movedAt = now
	}
	if t.resting {
		return 0
	}
	waited := t.waited(now)
	if p.Offset != Unknown {
		g.moved(waited, t.motion == nil, now)
	}
	t.movedAt, t.waitingSince, t.oldest, t.confirmed = now, 0, 0, false
	if was.Offset < 0 || p.Offset < 0 {
		t.motion = nil
		return 0
	}
	m, window := t.moving(), g.settings.Window
	m.before, m.waits = was, [2]uint32{uint32(waited / time.Second), m.waits[0]}
	if p.Offset < was.Offset {
		m.trend = trend{}
		if s := t.setback(); s.at == 0 || now.Sub(s.at) >= window {
			s.from, s.at = was.Offset, now
		}
	} else if s := m.setback; s != nil && p.Offset >= s.from {
		s.at = 0
	}
	if lag := t.lagIn(l, g.kind); l != nil && l.fresh && lag != Unknown {
		m.trend.moved(uint32(int64(now)/max(window.Milliseconds()/3, 1)), lag, l.End, l.growth)
	}
	return max(p.Offset-was.Offset, 0)
}

func (t *track) moving() *motion {
	if t.motion == nil {
		t.motion = &motion{}
	}
	return t.motion
}

func (t *track) setback() *setback {
	m := t.moving()
	if m.setback == nil {
		m.setback = &setback{}
	}
	return m.setback
}

// waited returns for how long records have been seen to wait on this position.
func (t *track) waited(now Millis) time.Duration {
	if t.waitingSince == 0 {
		return 0
	}
	return now.Sub(t.waitingSince)
}

// usualWait is what this position has done twice running, which one outage is not.
func (t *track) usualWait() time.Duration {
	if t.motion == nil {
		return 0
	}
	return time.Duration(min(t.motion.waits[0], t.motion.waits[1])) * time.Second
}

// expiredIn returns the offsets of l that were deleted unread.
func (t *track) expiredIn(l *partitionLog, g *groupState) int64 {
	// A live reader such as Kafka Streams may have committed, and deleted what it
	// had read, after its position was taken. The next collection tells.
	if !t.overtaken || g.members > 0 && t.Offset >= l.Start-l.trimmed {
		return 0
	}
	return max(l.Start-t.offsetIn(l), 0)
}

// date brings the bracket of the oldest waiting record up to date, from what
// has been observed and what is left of an earlier search.
func (t *track) date(l *partitionLog, now Millis) {
	if t.arrival.after.offset > l.End || t.arrival.searched && l.stamps == stampsDisagree {
		t.arrival = bracket{}
	}
	if t.oldest >= l.End {
		return
	}
	old := t.arrival
	if old.holds(t.oldest) && (old.searched || old.settled(now)) {
		t.arrival = old
		return
	}
	t.arrival = l.observed.around(t.oldest)
	if old.searched && !t.arrival.settled(now) {
		for _, p := range []point{old.before, old.after} {
			if p.at != 0 {
				t.arrival.narrow(t.oldest, p)
			}
		}
	}
}
