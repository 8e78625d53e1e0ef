package verdict_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/lagtest"
	"lag_exporter/lag/verdict"
)

const (
	step  = 10 * time.Second
	m     = time.Minute
	h     = time.Hour
	day   = 24 * h
	ample = 1 << 40
)

// partition is a log and a reader's position in it. Rates are offsets a step.
type partition struct {
	start, end, offset int64
	written, read      int64
	unreachable        bool
	uncommitted        bool
	unowned            bool
	open               bool // a transaction is open at the position
}

// sim drives a tracker and a judge with one group in one topic, and writes down each change of its verdict.
type sim struct {
	t          *testing.T
	id         string
	settings   lag.Settings
	partitions []partition
	members    bool
	query      *lag.Query
	unreadable bool
	keepBack   int64         // the reader stays so many offsets before the end
	oldAge     time.Duration // what a search finds for a record from before the tracker's start; 0 if it finds nothing
	retention  time.Duration

	now, origin lag.Millis
	tracker     *lag.Tracker
	judge       *verdict.Judge
	group       *lag.Group
	changes     []string
	last        string
}

// newSim returns a group that reads 100 offsets a step in each of two partitions, as they arrive.
func newSim(t *testing.T) *sim {
	p := partition{end: 1e9, offset: 1e9, written: 100, read: ample}
	s := &sim{t: t, id: "g", partitions: []partition{p, p}, members: true, now: lagtest.Epoch, origin: lagtest.Epoch, last: "OK none"}
	s.restartWithoutState()
	return s
}

func (s *sim) restartWithoutState() {
	s.tracker, s.judge = lag.NewTracker(lag.Policy{Settings: func(string) lag.Settings { return s.settings }}), &verdict.Judge{}
}

func (s *sim) saved() (memory verdict.Memory) {
	text, err := json.Marshal(s.judge.Memory())
	if err = errors.Join(err, json.Unmarshal(text, &memory)); err != nil {
		s.t.Fatal(err)
	}
	return memory
}

func (s *sim) restart() {
	memory := s.saved()
	s.restartWithoutState()
	s.judge.Restore(memory)
}

// mark drops the changes so far, and counts time from now.
func (s *sim) mark() { s.changes, s.origin = nil, s.now }

// settle lets the reader show its rhythm.
func (s *sim) settle() {
	s.run(h)
	s.mark()
}

func (s *sim) writes(n int64) {
	for i := range s.partitions {
		s.partitions[i].written = n
	}
}

func (s *sim) reads(n int64) {
	for i := range s.partitions {
		s.partitions[i].read = n
	}
}

// behind moves the positions back by so many offsets, the oldest of which a search finds to be that old.
func (s *sim) behind(offsets int64, age time.Duration) {
	for i := range s.partitions {
		s.partitions[i].offset -= offsets
	}
	s.oldAge = age
}

// away stops the group, without members, for a while.
func (s *sim) away(d time.Duration) {
	s.members = false
	s.pause(d)
	s.members = true
}

// pause stops the group for a while.
func (s *sim) pause(d time.Duration) {
	s.reads(0)
	s.run(d)
	s.reads(ample)
}

// kafkaDown stops producers and readers, and hides the logs. Only a checkpoint can still be read.
func (s *sim) kafkaDown(d time.Duration) {
	was := slices.Clone(s.partitions)
	for i := range s.partitions {
		p := &s.partitions[i]
		p.written, p.read, p.unreachable = 0, 0, true
	}
	s.unreadable = s.query == nil
	s.run(d)
	s.partitions, s.unreadable = was, false
}

// slowQuery leaves a Spark query half an hour behind, and about to reach the log end.
func (s *sim) slowQuery() {
	s.query = &lag.Query{Planned: 7, Committed: 7}
	s.settle()
	s.reads(50)
	s.run(h)
	s.mark()
	s.reads(ample)
}

// cycles runs a job that pauses for all but one step of each period.
func (s *sim) cycles(n int, period time.Duration) {
	for range n {
		s.pause(period - step)
		s.run(step)
	}
}

func (s *sim) run(d time.Duration) {
	for range d / step {
		s.unwatched(step)
		s.collect()
	}
}

func (s *sim) unwatched(d time.Duration) {
	for range d / step {
		s.now = s.now.Add(step)
		for i := range s.partitions {
			p := &s.partitions[i]
			if p.end += p.written; p.read > 0 {
				p.offset = min(p.offset+p.read, p.end-s.keepBack)
			}
		}
	}
}

func (s *sim) collect() {
	r := lag.Reader{ID: s.id, Kind: lag.Consumer, Described: true, Topics: []lag.Positions{{Topic: "t"}}}
	log, owned := lag.Log{Topic: "t", ID: [16]byte{1}}, lag.Assignment{Topic: "t"}
	for i, p := range s.partitions {
		if log.Partitions = append(log.Partitions, lag.OffsetRange{}); !p.unreachable {
			log.Partitions[i] = lag.OffsetRange{Start: p.start, End: p.end, At: s.now}
		}
		if !p.uncommitted {
			r.Topics[0].Partitions = append(r.Topics[0].Partitions, lag.Position{Partition: int32(i), Offset: p.offset})
		}
		if !p.unowned {
			owned.Partitions = append(owned.Partitions, int32(i))
		}
	}
	if s.query != nil {
		query := *s.query
		r.Kind, r.Described, r.Query = lag.Spark, false, &query
	} else if s.members {
		r.Members = []lag.Member{{ID: "m", Assigned: []lag.Assignment{owned}}}
	}
	if s.unreadable {
		r.Err = errors.New("no coordinator")
	}
	s.tracker.Observe(s.now, []lag.Reader{r}, []lag.Log{log})
	s.followUp()
	snapshot := s.tracker.Advance()
	s.judge.Judge(snapshot)
	s.group = &snapshot.Groups[0]
	s.note()
}

func (s *sim) followUp() {
	s.tracker.ApplyRetentions(map[string]lag.Retention{"t": {Age: s.retention}})
	stable := s.tracker.PendingStableOffsets(0)
	for i := range stable {
		if p := s.partitions[stable[i].Partition]; p.open {
			stable[i].Offset = p.offset
		}
	}
	s.tracker.ApplyStableOffsets(stable)
	// The records from before the tracker's start all have one timestamp, and the later ones a right one.
	for lookups := s.tracker.PendingLookups(0, 10); len(lookups) > 0 && s.oldAge > 0; lookups = s.tracker.PendingLookups(0, 10) {
		for i := range lookups {
			q, p, stamp := &lookups[i], s.partitions[lookups[i].Partition], lagtest.Epoch.Add(-s.oldAge)
			switch q.Answered, q.Offset = true, lag.Unknown; {
			case q.At <= stamp:
				q.Offset, q.Timestamp = p.start, stamp
			case q.At <= s.now && p.written > 0:
				q.Offset, q.Timestamp = p.end-1-p.written*int64(s.now.Sub(max(q.At, lagtest.Epoch))/step), max(q.At, lagtest.Epoch)
			}
		}
		s.tracker.ApplyLookups(lookups, s.now)
	}
}

// note writes down the topic's status and urgency, with a question mark if that is unconfirmed.
func (s *sim) note() {
	v := s.group.Verdict
	if s.group.Err == nil {
		v = s.topic().Verdict
	}
	now := fmt.Sprint(v.Status, " ", v.Urgency)
	if v.Unconfirmed {
		now += "?"
	}
	if now != s.last {
		s.changes, s.last = append(s.changes, fmt.Sprint(s.now.Sub(s.origin), " ", now)), now
	}
}

func (s *sim) topic() *lag.Topic { return &s.group.Topics[0] }

func (s *sim) history() string { return strings.Join(s.changes, ", ") }
