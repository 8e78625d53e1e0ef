package lag

import (
	"math"
	"sync/atomic"
	"time"

	"lag_exporter/lag/timelag"
)

// topicState is what is remembered of one topic. A recreated topic gets a new
// one, which is how its readers notice.
type topicState struct {
	name       string
	id         [16]byte
	missing    bool
	unplaced   Condition // only in unplacedLogs
	partitions []partitionState
	seenAt     Millis // the last collection that saw it

	retention      Retention
	retentionDue   Millis
	lagging        bool   // some reader lags, so its retention matters
	readDeniedTill Millis // no tail is fetched before this
}

// partitionState is what is remembered of one partition.
type partitionState struct {
	OffsetRange       // as last read
	fresh       bool  // read in this collection
	usable      bool  // fresh, or recent enough to stand in
	growth      int64 // of End, since the collection before
	pausedAt    int64 // the last End that two collections in a row have seen

	timeline timelag.Timeline
	lowest   sharedMinimum // the lowest offset that a reader needs dated

	stableOffset    int64 // the last stable offset, as last read
	transactionOpen bool  // that was short of the end

	firstTrim, lastTrim trim  // the first and the last time that the log start was seen to move
	trimmed             int64 // how far it moved between its last two readings

	pending []*positionState // the positions that need a follow-up
}

// trim is where the log start had moved to, and when that was seen.
type trim struct {
	offset int64
	at     Millis
}

// sharedMinimum is the least of the offsets that it is given. Groups are observed on several goroutines.
type sharedMinimum int64

func (m *sharedMinimum) lower(offset int64) {
	for {
		was := atomic.LoadInt64((*int64)(m))
		if was <= offset || atomic.CompareAndSwapInt64((*int64)(m), was, offset) {
			return
		}
	}
}

// recreated reports whether log is another topic under the same name.
func (t *topicState) recreated(log *Log) bool {
	if log.Missing {
		return !t.missing
	}
	if log.Partitions == nil {
		return false
	}
	if t.sameID(log) {
		return false
	}
	if none := [16]byte{}; t.id != none && log.ID != none {
		return true
	}
	for i := range t.partitions {
		if i >= len(log.Partitions) || log.Partitions[i].At != 0 && log.Partitions[i].End < t.partitions[i].End {
			return true
		}
	}
	return false
}

func (t *topicState) sameID(log *Log) bool { return t.id == log.ID && t.id != [16]byte{} }

func (t *topicState) observe(log *Log, now Millis, window time.Duration) {
	if log.Missing || log.Partitions != nil {
		t.missing, t.id = log.Missing, log.ID
	}
	t.seenAt, t.lagging = now, false
	if n := len(log.Partitions) - len(t.partitions); n > 0 {
		t.partitions = append(t.partitions, make([]partitionState, n)...)
	}
	for i := range t.partitions {
		var extent OffsetRange
		if i < len(log.Partitions) {
			extent = log.Partitions[i]
		}
		t.partitions[i].observe(extent, now, window)
	}
}

func (l *partitionState) observe(e OffsetRange, now Millis, window time.Duration) {
	recent := l.At != 0 && now.Sub(l.At) <= window
	// A broker that has just woken up may not know that it is no longer the leader.
	deposed := recent && e.End < l.End && e.Epoch < l.Epoch
	l.fresh = e.At != 0 && !deposed
	l.usable = l.fresh || recent
	l.growth, l.pending = 0, nil
	l.timeline.DropBelow(int64(l.lowest))
	l.lowest = math.MaxInt64
	if !l.fresh {
		return
	}
	switch {
	case l.At == 0:
	case e.End < l.End: // truncated: its offsets will be given out again
		*l = partitionState{fresh: true, usable: true, lowest: l.lowest}
	default:
		l.growth, l.trimmed = e.End-l.End, max(e.Start-l.Start, 0)
		if l.growth == 0 {
			l.pausedAt = e.End
		}
		if l.trimmed > 0 {
			l.lastTrim = trim{e.Start, e.At}
			if l.firstTrim.at == 0 {
				l.firstTrim = l.lastTrim
			}
		}
	}
	l.OffsetRange = e
	l.timeline.Add(e.End, e.At)
}

// headroom returns the time until retention deletes the record at offset,
// which is age old, or Unknown.
func (l *partitionState) headroom(r Retention, offset int64, age time.Duration, now Millis) time.Duration {
	room := time.Duration(math.MaxInt64)
	// Kafka expires by timestamp, so arrival says nothing where the two disagree.
	if r.Age > 0 && age != Unknown && !l.timeline.TimestampsWrong() {
		room = r.Age - age
	}
	// The log start moves a segment at a time, so its speed is measured from one move to another.
	if trimmed := l.lastTrim.offset - l.firstTrim.offset; r.BySize && trimmed > 0 {
		perOffset := float64(l.lastTrim.at.Sub(l.firstTrim.at)) / float64(trimmed)
		// If the log start has rested for long, that speed no longer holds.
		if idle := now.Sub(l.lastTrim.at); idle <= 2*l.lastTrim.at.Sub(l.firstTrim.at) {
			room = min(room, duration(perOffset*float64(offset-l.Start))-idle)
		}
	}
	if room == math.MaxInt64 {
		return Unknown
	}
	return max(room, 0)
}

// duration converts nanoseconds, saturating at a century.
func duration(nanoseconds float64) time.Duration {
	return time.Duration(min(nanoseconds, float64(100*365*24*time.Hour)))
}
