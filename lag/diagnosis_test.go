package lag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// shop is a topic of four partitions that two members read, ten seconds at a step.
type shop struct {
	tracker          *Tracker
	now              Millis
	reader           Reader
	ends, offsets    [4]int64
	produce, consume [4]int64 // a step
	open             bool     // a transaction is open at partition 0's position
	retention        Retention
}

func all4(n int64) [4]int64 { return [4]int64{n, n, n, n} }

func newShop() *shop {
	member := func(i int, partitions ...int32) Member {
		return Member{ID: fmt.Sprint(i), ClientID: "app", Host: fmt.Sprint("/10.0.0.", i), Assigned: []Assignment{{"t", partitions}}}
	}
	return &shop{
		tracker: NewTracker(Policy{}), now: epoch, produce: all4(100), consume: all4(120),
		reader: Reader{ID: "g", Kind: Consumer, Described: true, Members: []Member{member(1, 0, 1), member(2, 2, 3)}},
	}
}

func (s *shop) step() []Finding {
	s.now = s.now.Add(10 * time.Second)
	positions, log := Positions{Topic: "t"}, Log{Topic: "t"}
	for p := range s.ends {
		s.offsets[p] = min(s.offsets[p]+s.consume[p], s.ends[p]+s.produce[p]*9/10)
		s.ends[p] += s.produce[p]
		positions.Partitions = append(positions.Partitions, Position{Partition: int32(p), Offset: s.offsets[p]})
		log.Partitions = append(log.Partitions, OffsetRange{End: s.ends[p], At: s.now})
	}
	s.reader.Topics = []Positions{positions}
	s.tracker.Observe(s.now, []Reader{s.reader}, []Log{log})
	s.tracker.ApplyRetentions(map[string]Retention{"t": s.retention})
	stables := s.tracker.PendingStableOffsets(0)
	for i := range stables {
		if q := &stables[i]; s.open && q.Partition == 0 {
			q.Offset = s.offsets[0]
		}
	}
	s.tracker.ApplyStableOffsets(stables)
	snapshot := s.tracker.Snapshot()
	return snapshot.Groups[0].Diagnose(snapshot.At)
}

func (s *shop) spark(planned int64) {
	s.reader = Reader{ID: "g", Kind: Spark, Query: &Query{
		Planned: planned, Committed: 7, PlannedAt: s.now.Time(), CommittedAt: s.now.Time(), Rhythm: 10 * time.Second,
	}}
	s.consume = all4(0)
}

func TestEachCauseIsNamedAndNoWrongOne(t *testing.T) {
	tests := map[string]struct {
		healthy bool // for ten minutes before it strikes
		strike  func(*shop)
		each    func(*shop)
		want    []Cause
		says    string
	}{
		"nothing wrong":     {healthy: true, strike: func(*shop) {}},
		"no live consumers": {true, func(s *shop) { s.reader.Members, s.consume = nil, all4(0) }, nil, []Cause{NoConsumers}, "no members"},
		"a stuck member":    {true, func(s *shop) { s.consume[2], s.consume[3] = 0, 0 }, nil, []Cause{StuckMember}, "partitions 2, 3, owned by app on 10.0.0.2"},
		"a slow member":     {true, func(s *shop) { s.consume[2], s.consume[3] = 30, 30 }, nil, []Cause{SlowMember}, "app on 10.0.0.2"},
		"production rose":   {true, func(s *shop) { s.produce = all4(200) }, nil, []Cause{ProductionRose}, "from 40/s to 80/s"},
		"consumption fell":  {true, func(s *shop) { s.consume = all4(50) }, nil, []Cause{ConsumptionFell}, "from 40/s to 20/s"},
		"too few consumers": {false, func(s *shop) { s.consume = all4(60) }, nil, []Cause{TooFewConsumers}, "Run 4 consumers in place of 2 to catch up. The topic's 4 partitions are enough"},
		"too few partitions": {
			false, func(s *shop) { s.consume = all4(30) }, nil, []Cause{TooFewConsumers}, "Run 7 consumers in place of 2 to catch up. The topic has only 4 partitions",
		},
		"one hot partition": {true, func(s *shop) { s.produce[1] = 500 }, nil, []Cause{HotPartition}, "Partition 1 holds 99 %"},
		"repeated rebalancing": {true, func(s *shop) { s.consume = all4(40) }, func(s *shop) {
			s.reader.Members = slices.Clone(s.reader.Members)
			s.reader.Members[0].ID = fmt.Sprint(s.now / 30_000)
		}, []Cause{Rebalancing}, "rebalances were seen"},
		"an open transaction": {true, func(s *shop) { s.open, s.consume[0] = true, 0 }, nil, []Cause{TransactionOpen}, "partition 0"},
		"a dropped topic":     {true, func(s *shop) { s.reader.Members, s.consume = []Member{{ID: "1"}}, all4(0) }, nil, []Cause{DroppedTopic}, "1 member"},
		"a stuck Spark batch": {true, func(s *shop) { s.spark(8) }, nil, []Cause{BatchStuck}, "Batch 8"},
		"a stopped query":     {true, func(s *shop) { s.spark(7) }, nil, []Cause{QueryNotRunning}, "Batch 7 finished 8m ago"},
		"data about to expire": {true, func(s *shop) {
			s.reader.Members, s.consume, s.retention = nil, all4(0), Retention{Age: 10 * time.Minute}
		}, nil, []Cause{NoConsumers, DataExpiring}, "deletes the oldest unread record in"},
		"stuck, and its members cannot be read": {true, func(s *shop) {
			s.reader.Described, s.reader.Members, s.consume = false, nil, all4(0)
		}, nil, []Cause{StuckMember}, "app on 10.0.0.1"},
		"one partition of a reader that assigns by hand": {true, func(s *shop) { s.reader.Members, s.consume[3] = nil, 0 }, nil, []Cause{StuckMember}, "in partition 3"},
		"one partition of a query that runs": {false, func(*shop) {}, func(s *shop) {
			s.spark(8)
			if s.consume = all4(120); s.now.Sub(epoch) > time.Minute {
				s.consume[3] = 0
			}
		}, []Cause{StuckMember}, "in partition 3"},
		"unreadable": {true, func(s *shop) { s.reader.Err = errors.New("access denied") }, nil, []Cause{Unreadable}, "access denied"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newShop()
			for i := 0; test.healthy && i < 60; i++ {
				if findings := s.step(); i > 0 && len(findings) > 0 {
					t.Fatalf("while healthy: %+v", findings)
				}
			}
			test.strike(s)
			var findings []Finding
			var causes []Cause
			for range 48 {
				if test.each != nil {
					test.each(s)
				}
				findings, causes = s.step(), nil
				for _, f := range findings {
					if causes = append(causes, f.Cause); f.Cause != NotEnoughHistory && !slices.Contains(test.want, f.Cause) {
						t.Fatalf("wrongly named: %+v", f)
					}
				}
			}
			if !slices.Equal(causes, test.want) || !strings.Contains(fmt.Sprint(findings), test.says) {
				t.Errorf("got %+v, want %v saying %q", findings, test.want, test.says)
			}
		})
	}
}

func TestShortLookNamesOnlyWhatItCanSee(t *testing.T) {
	tests := map[string]struct {
		live    bool
		age     time.Duration // of the oldest waiting record
		read    int64         // between two looks ten seconds apart, while 10 are produced
		atFirst Cause
		then    Cause
	}{
		"a slow committer, perhaps": {true, 8 * time.Minute, 0, NotEnoughHistory, NotEnoughHistory},
		"stuck for an hour":         {true, time.Hour, 0, NotEnoughHistory, StuckMember},
		"dead for an hour":          {false, time.Hour, 0, NoConsumers, NoConsumers},
		"half speed":                {true, time.Minute, 5, "", TooFewConsumers},
		"draining":                  {true, time.Hour, 50, NotEnoughHistory, CatchingUp},
		"keeping its distance":      {true, time.Hour, 10, NotEnoughHistory, SteadyBacklog},
		"healthy":                   {true, 3 * time.Second, 7, "", ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(Settings{})
			for age := test.age; age > 0; age -= time.Second {
				w.produceAt(w.now.Add(-age), 1)
			}
			if w.commit("g", 0); test.live {
				w.join("g")
			}
			for _, want := range []Cause{test.atFirst, test.then} {
				s := w.collect()
				findings := append(s.Groups[0].Diagnose(s.At), Finding{})
				if findings[0].Cause != want {
					t.Errorf("got %+v, want %q", findings[0], want)
				}
				for range 10 {
					w.pass(time.Second)
					w.produce(1)
				}
				w.commit("g", test.read)
			}
		})
	}
}

func TestPositionsThatAreOutOfPlaceAreNamed(t *testing.T) {
	for want, arrange := range map[Cause]func(*world){
		Rewound:      func(w *world) { w.commit("g", 1000) },
		NeverCommits: func(w *world) { w.join("g") },
	} {
		w := newWorld(Settings{})
		arrange(w)
		var s *Snapshot
		for range 20 {
			w.pass(time.Minute)
			w.produce(1)
			s = w.collect()
		}
		if findings := s.Groups[0].Diagnose(s.At); len(findings) != 1 || findings[0].Cause != want {
			t.Errorf("got %+v, want %s", findings, want)
		}
	}
}

func TestBriefUsesAtMostTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", time.Millisecond: "1s", 90 * time.Second: "1m 30s", time.Hour + 59*time.Second: "1h", 50 * time.Hour: "2d 2h",
	} {
		if got := Brief(d); got != want {
			t.Errorf("Brief(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestTwoLooksTellAStuckMemberFromASlowOne(t *testing.T) {
	for consumed, want := range map[[2]int64]Cause{{0, 0}: StuckMember, {30, 30}: SlowMember, {60, 0}: SlowMember} {
		s := newShop()
		s.consume[2], s.consume[3] = consumed[0], consumed[1]
		s.step()
		s.step()
		snapshot := s.tracker.Snapshot()
		topic := &snapshot.Groups[0].Topics[0]
		// As a search finds it, after ten minutes of this.
		for i := 2; i < 4; i++ {
			topic.Partitions[i].Lag, topic.Partitions[i].TimeLag = 6000, 10*time.Minute
		}
		topic.Lag, topic.MaxLag, topic.MaxTimeLag = 12020, 6000, 10*time.Minute
		if got := snapshot.Groups[0].Diagnose(snapshot.At); len(got) != 1 || got[0].Cause != want {
			t.Errorf("consuming %d: got %v, want %s", consumed, got, want)
		}
	}
}

func TestCauseFoundInASampleStaysWhileTheGroupIsWatched(t *testing.T) {
	s := newShop()
	s.consume = all4(60)
	s.step()
	for look := range 20 {
		s.step()
		snapshot := s.tracker.Snapshot()
		snapshot.Groups[0].Topics[0].MaxTimeLag = 4 * time.Minute // as a search finds it
		if got := snapshot.Groups[0].Diagnose(snapshot.At); len(got) != 1 || got[0].Cause != TooFewConsumers {
			t.Fatalf("look %d: %v", look, got)
		}
	}
}

func TestShareLagThatIsNotReportedIsNotBlamedOnTheLog(t *testing.T) {
	reader := Reader{Kind: Share, Topics: []Positions{{"t", []Position{{Offset: 5, Backlog: Unknown}}}}}
	findings := observeOnce(reader, Log{Topic: "t", Partitions: []OffsetRange{{End: 10, At: epoch}}}).Diagnose(epoch)
	if len(findings) != 1 || !strings.Contains(findings[0].Next, "Kafka 4.2") {
		t.Errorf("got %+v", findings)
	}
}
