package lag

import "time"

// track is what is remembered of one reader in one partition.
type track struct {
	Position
	owner int32

	movedAt      Millis // when Offset was first seen
	lagAtMove    int64
	before       Commit
	resting      bool   // unmoved since the collection before, or new
	waitingSince Millis // since when records have been seen to wait on this Offset

	oldest    int64 // the first offset that may hold a record for this reader
	confirmed bool  // a record is known to wait
	arrival   bracket

	status  Status
	trend   *trend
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
		return t.Backlog
	case l == nil:
		return Unknown
	}
	return max(l.End-max(t.Offset, l.Start), 0)
}

// move takes in a newly read position. l is nil if the log is not known.
func (t *track) move(p Position, l *partitionLog, g *groupState, now Millis) {
	was := Commit{t.Offset, t.lagAtMove, t.movedAt}
	t.Position = p
	t.resting = was.At == 0 || was.Offset == p.Offset
	if was.At != 0 && was.Offset == p.Offset {
		return
	}
	t.movedAt, t.lagAtMove = now, t.lagIn(l, g.kind)
	t.oldest, t.confirmed = 0, false
	if was.At == 0 {
		return
	}
	if p.Offset != Unknown {
		g.moved(t.waited(now), now)
	}
	t.waitingSince = 0
	if was.Offset < 0 || p.Offset < 0 {
		t.before, t.trend, t.setback = Commit{}, nil, nil
		return
	}
	t.before = was
	window := g.settings.Window
	if p.Offset < was.Offset {
		t.trend = nil
		if s := t.setbackState(); s.at == 0 || now.Sub(s.at) >= window {
			s.from, s.at = was.Offset, now
		}
	} else if s := t.setback; s != nil && p.Offset >= s.from {
		s.at = 0
	}
	if l != nil && l.fresh && t.lagAtMove != Unknown {
		if t.trend == nil {
			t.trend = &trend{}
		}
		t.trend.moved(int64(now)/max(window.Milliseconds()/3, 1), t.lagAtMove, l.End, l.growth)
	}
}

func (t *track) setbackState() *setback {
	if t.setback == nil {
		t.setback = &setback{}
	}
	return t.setback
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
