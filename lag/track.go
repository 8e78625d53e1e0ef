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
	status    Status
}

// motion is what only a position that has moved needs.
type motion struct {
	before  Commit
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
	if p.Offset != Unknown {
		g.moved(t.waited(now), now)
	}
	t.movedAt, t.waitingSince, t.oldest, t.confirmed = now, 0, 0, false
	if was.Offset < 0 || p.Offset < 0 {
		t.motion = nil
		return 0
	}
	m, window := t.moving(), g.settings.Window
	m.before = was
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

// date brings the bracket of the oldest waiting record up to date, from what
// has been observed and what is left of an earlier search.
func (t *track) date(l *partitionLog, now Millis) {
	if t.oldest >= l.End {
		return
	}
	old := t.arrival
	if old.after.offset > l.End || old.searched && l.stamps == stampsDisagree {
		old = bracket{}
	}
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
