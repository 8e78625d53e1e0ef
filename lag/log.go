package lag

import "time"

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
