package lag

import (
	"math"
	"sync/atomic"
	"time"
)

// Log is what the cluster says about one topic.
type Log struct {
	Topic      string
	ID         [16]byte      // zero if the cluster has no topic ids
	Missing    bool          // the cluster has no such topic
	Partitions []OffsetRange // by partition number; nil if not known
}

// Ends returns the end of each partition, or Unknown where it could not be read.
func (l *Log) Ends() []int64 {
	ends := make([]int64, len(l.Partitions))
	for i, e := range l.Partitions {
		if ends[i] = e.End; e.At == 0 {
			ends[i] = Unknown
		}
	}
	return ends
}

// OffsetRange is the range of offsets that one partition holds.
type OffsetRange struct {
	Start, End    int64
	At            Millis // when End was read; 0 if the range could not be read
	Leader, Epoch int32
}

// Retention says when a topic deletes records.
type Retention struct {
	Age    time.Duration // 0 if records never get too old
	BySize bool
}

// topicLog is what is remembered of one topic. A recreated topic gets a new
// one, which is how its readers notice.
type topicLog struct {
	name       string
	id         [16]byte
	missing    bool
	partitions []partitionLog
	seenAt     Millis // the last collection that saw it

	retention      Retention
	retentionDue   Millis
	waitedOn       bool   // some reader lags, so its retention matters
	readDeniedTill Millis // no tail is fetched before this
}

// partitionLog is what is remembered of one partition.
type partitionLog struct {
	OffsetRange       // as last read
	fresh       bool  // read in this collection
	usable      bool  // fresh, or recent enough to stand in
	growth      int64 // of End, since the collection before

	observed timeline
	lowest   lowWater // the lowest offset that a reader may need dated
	stamps   stampCheck

	stable  int64 // the last stable offset, as last read
	blocked bool  // it was short of the end: a transaction was open

	firstTrim, lastTrim point // where and when the log start was seen to move
	trimmed             int64 // how far it moved between its last two readings

	asking []*track // positions with an open question; see inquiry.go
}

// lowWater is the least of the offsets that groups give it, from several goroutines.
type lowWater int64

func (w *lowWater) lower(offset int64) {
	for {
		was := atomic.LoadInt64((*int64)(w))
		if was <= offset || atomic.CompareAndSwapInt64((*int64)(w), was, offset) {
			return
		}
	}
}

// recreated reports whether log is another topic under the same name.
func (t *topicLog) recreated(log *Log) bool {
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

func (t *topicLog) sameID(log *Log) bool { return t.id == log.ID && t.id != [16]byte{} }

func (t *topicLog) observe(log *Log, now Millis, window time.Duration) {
	if log.Missing || log.Partitions != nil {
		t.missing, t.id = log.Missing, log.ID
	}
	t.seenAt, t.waitedOn = now, false
	if n := len(log.Partitions) - len(t.partitions); n > 0 {
		t.partitions = append(t.partitions, make([]partitionLog, n)...)
	}
	for i := range t.partitions {
		var extent OffsetRange
		if i < len(log.Partitions) {
			extent = log.Partitions[i]
		}
		t.partitions[i].observe(extent, now, window)
	}
}

func (l *partitionLog) observe(e OffsetRange, now Millis, window time.Duration) {
	recent := l.At != 0 && now.Sub(l.At) <= window
	// A broker that has just woken may still take itself for the leader.
	deposed := recent && e.End < l.End && e.Epoch < l.Epoch
	l.fresh = e.At != 0 && !deposed
	l.usable = l.fresh || recent
	l.growth, l.asking = 0, nil
	l.observed.dropBelow(int64(l.lowest))
	l.lowest = math.MaxInt64
	if !l.fresh {
		return
	}
	switch {
	case l.At == 0:
	case e.End < l.End: // truncated: its offsets will be given out again
		*l = partitionLog{fresh: true, usable: true, lowest: l.lowest}
	default:
		l.growth, l.trimmed = e.End-l.End, max(e.Start-l.Start, 0)
		if l.trimmed > 0 {
			l.lastTrim = point{e.Start, e.At}
			if l.firstTrim.at == 0 {
				l.firstTrim = l.lastTrim
			}
		}
	}
	l.OffsetRange = e
	l.observed.add(point{e.End, e.At})
}

// headroom returns the time until retention deletes the record at offset,
// which is age old, or Unknown.
func (l *partitionLog) headroom(r Retention, offset int64, age time.Duration, now Millis) time.Duration {
	room := time.Duration(math.MaxInt64)
	// Kafka expires by timestamp, so arrival says nothing where the two disagree.
	if r.Age > 0 && age != Unknown && l.stamps != stampsDisagree {
		room = r.Age - age
	}
	// The start moves a segment at a time, so its pace is taken from move to move.
	if trimmed := l.lastTrim.offset - l.firstTrim.offset; r.BySize && trimmed > 0 {
		perOffset := float64(l.lastTrim.at.Sub(l.firstTrim.at)) / float64(trimmed)
		// A start that has stopped moving says that the pace no longer holds.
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
