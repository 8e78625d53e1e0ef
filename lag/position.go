package lag

import "lag_exporter/lag/timelag"

// positionState is what is remembered of one reader in one partition. There is
// one for each position, so its size is most of the exporter's memory. It holds no
// pointer, so that the garbage collector need not read it.
type positionState struct {
	partition, owner int32
	offset           int64
	extra            int64 // the Position's Planned for Spark, and its Backlog for a share group

	movedAt Millis // when offset was first seen
	before  Commit // At is 0 until it has moved

	// oldest is the first offset that may hold a record for this reader. It is at
	// least offset and the log start, and past any markers that a tail has shown.
	oldest timelag.Record

	resting          bool // it has not moved since the collection before, or is new
	restingLong      bool // it has not moved for half a window, and so is about to be late
	restedAtEnd      bool // the log has been seen to end at offset, so what came next is hardly a marker
	waiting          evidence
	passedByLogStart bool // an offset that may have held a record was deleted
	lostRecord       bool // it is known to have held one
	watchingEnd      bool // nothing is committed, and oldest is set by watchEnd
}

// evidence is what is known of whether the offsets from a position's oldest on hold a record.
type evidence uint8

const (
	notLookedAt    evidence = iota
	likelyMarker            // the log has rested one offset later, and the topic may not be read
	recordFollows           // a tail has shown a record at this offset or a later one
	recordAtOldest          // it has shown one at this very offset
)

func (p *positionState) recordConfirmed() bool { return p.waiting >= recordFollows }

// offsetIn returns the position as an offset of l, or Unknown.
func (p *positionState) offsetIn(l *partitionState) int64 {
	if p.offset != LogStart {
		return p.offset
	}
	if l == nil {
		return Unknown
	}
	return l.Start
}

// lagIn returns the offsets left to read in l, or Unknown.
func (p *positionState) lagIn(l *partitionState, kind Kind) int64 {
	switch {
	case p.offset == Unknown:
		return Unknown
	case kind == Share:
		return p.extra
	case l == nil:
		return Unknown
	}
	return max(l.End-max(p.offset, l.Start), 0)
}

// expiredIn returns how many offsets of l were deleted unread.
func (p *positionState) expiredIn(l *partitionState, g *groupState) int64 {
	// A live reader such as Kafka Streams may have committed, and deleted what it
	// had read, after its position was taken. The next collection tells.
	if !p.passedByLogStart || p.lostOnlyOne(l) || g.members > 0 && p.offset >= l.Start-l.trimmed {
		return 0
	}
	return max(l.Start-p.offsetIn(l), 0)
}

// lostOnlyOne reports whether just the offset at the position was deleted, and that is not known
// to have been a record. A reader of transactions rests before the last one's marker.
func (p *positionState) lostOnlyOne(l *partitionState) bool {
	return p.passedByLogStart && l.Start == p.offset+1 && !p.lostRecord
}

// move takes in a newly read position, and returns how far it has advanced. l
// is nil if the log is not known.
func (p *positionState) move(to Position, l *partitionState, g *groupState, now Millis) int64 {
	was, seen := Commit{Offset: p.offset, At: p.movedAt}, p.movedAt != 0
	p.resting = !seen || p.offset == to.Offset
	if !p.resting && l != nil {
		was.Lag = max(p.lagIn(l, g.kind)-l.growth, 0)
	}
	if p.partition, p.offset, p.extra = to.Partition, to.Offset, to.Planned; g.kind == Share {
		p.extra = to.Backlog
	}
	if !seen {
		p.movedAt = now
	}
	if p.restingLong = p.resting && now.Sub(p.movedAt) >= g.settings.Window/2; p.resting {
		return 0
	}
	if to.Offset != Unknown {
		g.movedAt = now
	}
	p.movedAt, p.oldest.Offset, p.waiting, p.restedAtEnd = now, 0, notLookedAt, false
	if was.Offset < 0 || to.Offset < 0 {
		p.before, p.watchingEnd = Commit{}, false
		return 0
	}
	p.before = was
	return max(to.Offset-was.Offset, 0)
}

// findOldest moves oldest up to the position or the log start, and dates it.
func (p *positionState) findOldest(l *partitionState, now Millis) {
	if p.oldest.Offset > l.End { // what a tail showed is void once the log is truncated
		p.oldest.Offset, p.waiting = 0, notLookedAt
	}
	p.restedAtEnd = p.restedAtEnd || p.offset == l.End
	if first := max(p.offset, l.Start); first > p.oldest.Offset {
		p.passedByLogStart, p.lostRecord = first > p.offset, p.recordConfirmed()
		p.oldest.Offset, p.waiting = first, notLookedAt
	}
	l.timeline.Date(&p.oldest, now)
}

// watchEnd dates the first record that is known to wait where nothing is committed. An owner
// may have begun at the log end, so that is the first to arrive. If the partition is unassigned, it is any.
func (p *positionState) watchEnd(l *partitionState, unassigned bool, now Millis) {
	if !p.watchingEnd || p.oldest.Offset > l.End {
		p.oldest.Offset, p.watchingEnd = l.End, true
	}
	if unassigned {
		p.oldest.Offset = min(p.oldest.Offset, l.Start)
	}
	p.oldest.Offset = max(p.oldest.Offset, l.Start)
	l.timeline.Date(&p.oldest, now)
}
