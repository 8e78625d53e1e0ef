package lagtest

import (
	"fmt"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

// Shop is a topic of four partitions that two members read, ten seconds at a step.
type Shop struct {
	Tracker          *lag.Tracker
	Judge            verdict.Judge
	Now              lag.Millis
	Reader           lag.Reader
	Ends, Offsets    [4]int64
	Produce, Consume [4]int64 // a step
	Open             bool     // a transaction is open at partition 0's position
	Retention        lag.Retention
	Last             *lag.Snapshot
}

// All4 is the same number for each partition.
func All4(n int64) [4]int64 { return [4]int64{n, n, n, n} }

// NewShop returns a shop whose members keep up.
func NewShop() *Shop {
	member := func(i int, partitions ...int32) lag.Member {
		return lag.Member{ID: fmt.Sprint(i), ClientID: "app", Host: fmt.Sprint("/10.0.0.", i), Assigned: []lag.Assignment{{Topic: "t", Partitions: partitions}}}
	}
	return &Shop{
		Tracker: lag.NewTracker(lag.Policy{}), Now: Epoch, Produce: All4(100), Consume: All4(120),
		Reader: lag.Reader{ID: "g", Kind: lag.Consumer, Described: true, Members: []lag.Member{member(1, 0, 1), member(2, 2, 3)}},
	}
}

// Step lets ten seconds pass, and collects.
func (s *Shop) Step() *lag.Snapshot {
	s.Now = s.Now.Add(10 * time.Second)
	positions, log := lag.Positions{Topic: "t"}, lag.Log{Topic: "t"}
	for p := range s.Ends {
		s.Offsets[p] = min(s.Offsets[p]+s.Consume[p], s.Ends[p]+s.Produce[p]*9/10)
		s.Ends[p] += s.Produce[p]
		positions.Partitions = append(positions.Partitions, lag.Position{Partition: int32(p), Offset: s.Offsets[p]})
		log.Partitions = append(log.Partitions, lag.OffsetRange{End: s.Ends[p], At: s.Now})
	}
	s.Reader.Topics = []lag.Positions{positions}
	s.Tracker.Observe(s.Now, []lag.Reader{s.Reader}, []lag.Log{log})
	s.Tracker.ApplyRetentions(map[string]lag.Retention{"t": s.Retention})
	stables := s.Tracker.PendingStableOffsets(0)
	for i := range stables {
		if q := &stables[i]; s.Open && q.Partition == 0 {
			q.Offset = s.Offsets[0]
		}
	}
	s.Tracker.ApplyStableOffsets(stables)
	s.Last = s.Tracker.Advance()
	s.Judge.Judge(s.Last)
	return s.Last
}

// Spark makes the reader a query that has committed batch 7 and stops there.
func (s *Shop) Spark(planned int64) {
	s.Reader = lag.Reader{ID: "g", Kind: lag.Spark, Query: &lag.Query{
		Planned: planned, Committed: 7, PlannedAt: s.Now.Time(), CommittedAt: s.Now.Time(),
	}}
	s.Consume = All4(0)
}
