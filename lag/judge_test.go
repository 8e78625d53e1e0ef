package lag

import (
	"errors"
	"testing"
	"time"
)

func TestNumbersInEveryStateOfAPartition(t *testing.T) {
	type want struct {
		lag, expired int64
		waits        bool // time lag is above 0
		conditions   Condition
	}
	tests := map[string]struct {
		arrange func(*world)
		want    want
	}{
		"caught up":           {func(w *world) { w.commit("g", 600) }, want{}},
		"behind":              {func(w *world) { w.commit("g", 100) }, want{lag: 500, waits: true}},
		"below the log start": {func(w *world) { w.start = 500; w.commit("g", 100) }, want{lag: 100, expired: 400, waits: true}},
		"all deleted":         {func(w *world) { w.start = 600; w.commit("g", 100) }, want{expired: 500}},
		"beyond the end":      {func(w *world) { w.commit("g", 700) }, want{conditions: AheadOfLog}},
		"one record left":     {func(w *world) { w.commit("g", 599) }, want{lag: 1, waits: true}},
		"only markers left":   {func(w *world) { w.mark(); w.mark(); w.commit("g", 600) }, want{lag: 2, conditions: OnlyMarkers}},
		"a record before the marker": {
			func(w *world) { w.mark(); w.commit("g", 599) }, want{lag: 2, waits: true},
		},
		"lag of 1 without Read, live group": {
			func(w *world) { w.mark(); w.readDenied = true; w.commit("g", 600); w.join("g") }, want{lag: 1, conditions: MaybeMarker},
		},
		"lag of 1 without Read, dead group": {
			func(w *world) { w.readDenied = true; w.commit("g", 599) }, want{lag: 1, waits: true},
		},
		"at an open transaction": {
			func(w *world) { w.open = 550; w.commit("g", 550) }, want{lag: 50, waits: true, conditions: OpenTransaction},
		},
		"at a marker before an open transaction": {
			func(w *world) { w.mark(); w.open = 601; w.produce(5); w.commit("g", 600) }, want{lag: 6, waits: true, conditions: OpenTransaction},
		},
		"far below an open transaction": {func(w *world) { w.open = 550; w.commit("g", 100) }, want{lag: 500, waits: true}},
		"a commit that no member owns": {
			func(w *world) { w.commit("g", 100); w.reader("g").Members = []Member{{ID: "m"}} }, want{lag: 500, waits: true, conditions: Unowned},
		},
		"a Spark partition that the planned batch adds": {
			func(w *world) { w.start = 200; w.commit("g", LogStart); w.reader("g").Kind = Spark }, want{lag: 400, waits: true},
		},
		"a share group": {
			func(w *world) {
				*w.reader("g") = Reader{ID: "g", Kind: Share, Topics: []Positions{{"t", []Position{{Offset: 100, Backlog: 42}}}}}
			},
			want{lag: 42, waits: true},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(Settings{})
			w.produce(600)
			test.arrange(w)
			for range 2 {
				w.pass(time.Minute)
				topic := w.topic()
				p := topic.Partitions[0]
				if got := (want{p.Lag, topic.Expired, p.TimeLag > 0, p.Conditions}); got != test.want || p.TimeLag < 0 {
					t.Errorf("got %+v (time lag %v), want %+v", got, p.TimeLag, test.want)
				}
				if topic.Lag != p.Lag || topic.MaxLag != p.Lag || topic.MaxTimeLag != p.TimeLag {
					t.Errorf("totals %+v differ from their one part", topic)
				}
			}
			if w.fetches > 1 {
				t.Errorf("the tail was fetched %d times", w.fetches)
			}
		})
	}
}

func observeOnce(reader Reader, logs ...Log) *Group {
	tracker := NewTracker(Policy{})
	tracker.Observe(epoch, []Reader{reader}, logs)
	return &tracker.Snapshot().Groups[0]
}

func TestTotalsNeverSilentlyLackAPart(t *testing.T) {
	known := OffsetRange{Start: 1_000_000, End: 1_000_010, At: epoch}
	one := []Positions{{"t", []Position{{Offset: 1_000_003}}}}
	two := []Positions{{"t", []Position{{Partition: 1, Offset: 5}, {Offset: 1_000_003}}}}
	owner := []Member{{Assigned: []Assignment{{"t", []int32{1, 0}}}}}
	tests := map[string]struct {
		reader    Reader
		log       Log
		lag       int64
		condition Condition
	}{
		"assigned and never committed":  {Reader{Topics: one, Members: owner}, Log{Partitions: []OffsetRange{known, known}}, 7, Uncommitted},
		"joined and never committed":    {Reader{Members: owner}, Log{Partitions: []OffsetRange{known, known}}, Unknown, Uncommitted},
		"absent from the newest batch":  {Reader{Kind: Spark, Topics: one}, Log{Partitions: []OffsetRange{known, known}}, 7, Uncommitted},
		"a partition without a leader":  {Reader{Topics: two}, Log{Partitions: []OffsetRange{known, {}}}, Unknown, UnknownEnd},
		"a partition that is not there": {Reader{Topics: two}, Log{Partitions: []OffsetRange{known}}, Unknown, UnknownEnd},
		"a topic that is not there":     {Reader{Topics: two}, Log{Missing: true}, Unknown, MissingTopic},
		"share lag that is not reported": {
			Reader{Kind: Share, Topics: []Positions{{"t", []Position{{Offset: 5, Backlog: Unknown}}}}}, Log{Partitions: []OffsetRange{known}}, Unknown, UnknownEnd,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			test.log.Topic = "t"
			g := observeOnce(test.reader, test.log)
			if topic := g.Topics[0]; topic.Lag != test.lag || topic.MaxLag != test.lag || g.Lag() != test.lag || !topic.Conditions.Has(test.condition) {
				t.Errorf("got lag %d in %q, want %d in %q", topic.Lag, topic.Conditions, test.lag, test.condition)
			}
		})
	}
}

func TestLastEndStandsInForOneWindow(t *testing.T) {
	w := newWorld(Settings{})
	w.produce(100)
	w.commit("g", 40)
	w.collect()
	w.unreadable = true
	w.pass(time.Minute)
	w.commit("g", 70)
	if p := w.partition(); p.Lag != 30 || !p.Conditions.Has(StaleEnd) {
		t.Errorf("got %+v, want a lag of 30 on a stale end", p)
	}
	w.commit("g", 120)
	if p := w.partition(); p.Lag != 0 || p.TimeLag != Unknown || p.Conditions != StaleEnd|TimeUnknown {
		t.Errorf("got %+v, want no claim about time past a stale end", p)
	}
	w.pass(DefaultWindow)
	if topic := w.topic(); topic.Lag != Unknown || topic.Conditions != UnknownEnd {
		t.Errorf("got %+v, want no lag after a window", topic)
	}
}

func TestEndFromADeposedLeaderIsNotBelieved(t *testing.T) {
	tracker := NewTracker(Policy{})
	readers := []Reader{{ID: "g", Topics: []Positions{{"t", []Position{{Offset: 90}}}}}}
	for i, extent := range []OffsetRange{{End: 100, Epoch: 2}, {End: 50, Epoch: 1}} {
		extent.At = epoch + Millis(i)
		tracker.Observe(extent.At, readers, []Log{{Topic: "t", ID: [16]byte{1}, Partitions: []OffsetRange{extent}}})
	}
	if p := tracker.Snapshot().Groups[0].Topics[0].Partitions[0]; p.Lag != 10 || !p.Conditions.Has(StaleEnd) {
		t.Errorf("got %+v, want the newer leader's end", p)
	}
}

func TestRecordAfterAnOldMarkerHasItsOwnAge(t *testing.T) {
	w := newWorld(Settings{})
	w.produce(5)
	w.mark()
	w.commit("g", 5)
	for range 100 {
		w.pass(time.Minute)
		w.collect()
	}
	w.pass(10 * time.Second)
	w.produce(1)
	assertAge(t, w.partition().TimeLag, 0, 10*time.Second, 0)
}

func TestUnreadableGroupHasNoLagAndKeepsItsHistory(t *testing.T) {
	w := newWorld(Settings{Patience: 10 * time.Minute})
	w.noSearch = true
	w.commit("g", 0)
	w.collect()
	w.pass(time.Second)
	w.produce(10)
	w.collect()
	w.reader("g").Err = errors.New("coordinator down")
	for range 10 {
		w.pass(time.Minute)
		w.produce(10)
		if g := w.collect().Groups[0]; g.Err == nil || len(g.Topics) != 0 || g.Members != Unknown || g.Status != Unjudged {
			t.Fatalf("while unreadable: %+v", g)
		}
	}
	w.reader("g").Err = nil
	p := w.partition()
	if assertAge(t, p.TimeLag, 10*time.Minute, time.Second, 0); p.Status != Stop {
		t.Errorf("status = %v, want STOP at once", p.Status)
	}
}

func TestHistoryOfAnOldIncarnationIsDropped(t *testing.T) {
	for name, replace := range map[string]func(*world){
		"a new topic id":  func(w *world) { w.id = 2 },
		"a log shrinks":   func(w *world) { w.records = w.records[:60] },
		"a new Spark run": func(w *world) { w.reader("g").Query = &Query{ID: "second"} },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(Settings{})
			if name == "a log shrinks" {
				w.id = 0
			}
			w.produce(100)
			w.commit("g", 80)
			w.reader("g").Query = &Query{ID: "first"}
			w.collect()
			w.pass(time.Hour)
			if p := w.partition(); p.Status != Stop {
				t.Fatalf("status = %v before, want STOP", p.Status)
			}
			w.pass(time.Minute)
			replace(w)
			w.commit("g", 10)
			if topic := w.topic(); topic.Status != Unjudged || topic.Partitions[0].Before.At != 0 || topic.History.Span() != 0 {
				t.Errorf("history survived: %+v", topic)
			}
		})
	}
}

func TestWhatIsGoneIsForgotten(t *testing.T) {
	w := newWorld(Settings{})
	w.commit("g", 0)
	w.collect()
	w.readers = nil
	if s := w.collect(); len(s.Groups)+len(s.Logs)+len(w.tracker.groups)+len(w.tracker.topics) != 0 {
		t.Errorf("left over: %+v", s)
	}
}

func TestLastOwnersStandDuringARebalance(t *testing.T) {
	w := newWorld(Settings{})
	w.produce(10)
	w.commit("g", 5)
	w.join("g")
	w.collect()
	r := w.reader("g")
	r.Rebalancing, r.Members = true, []Member{{ID: "a"}, {ID: "b"}}
	g := &w.collect().Groups[0]
	if p := &g.Topics[0].Partitions[0]; g.Members != 2 || g.Rebalances != 1 || p.Lag != 5 || p.Conditions != 0 || g.Owner(p).Host != "/10.0.0.1" {
		t.Errorf("got %+v", g)
	}
}

func TestCatchUpIsGivenOnlyWhileLagShrinks(t *testing.T) {
	w := newWorld(Settings{})
	offset := int64(0)
	run := func(steps int, read int64) time.Duration {
		var catchUp time.Duration
		for range steps {
			w.pass(10 * time.Second)
			w.produce(10)
			offset = min(offset+read, w.end())
			w.commit("g", offset)
			catchUp = w.topic().CatchUp
		}
		return catchUp
	}
	if got := run(100, 0); got != Unknown {
		t.Errorf("while stopped: %v", got)
	}
	if got := run(40, 20); (got - 600*time.Second).Abs() > 30*time.Second { // 600 left, shrinking by 1 a second
		t.Errorf("while draining: %v, want 10m", got)
	}
	if got := run(15, 10); got != Unknown {
		t.Errorf("while level: %v", got)
	}
	if got := run(15, 5); got != Unknown {
		t.Errorf("while growing again: %v", got)
	}
}

func TestHeadroomFollowsTheLimitThatApplies(t *testing.T) {
	tests := map[string]struct {
		retention Retention
		want      time.Duration
	}{
		"by time":           {Retention{Age: 3 * time.Hour}, 3*time.Hour - 80*time.Minute},
		"by size":           {Retention{Age: 7 * 24 * time.Hour, BySize: true}, 30 * time.Minute},
		"never, or unknown": {Retention{}, Unknown},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(Settings{})
			w.retention = test.retention
			w.produceAt(w.now.Add(-time.Hour), 1000)
			w.commit("g", 500)
			w.collect()
			var got time.Duration
			for range 2 { // the start moves by 100 every ten minutes
				w.pass(10 * time.Minute)
				w.start += 100
				got = w.topic().Headroom
			}
			if (got - test.want).Abs() > max(test.want/50, 0) {
				t.Errorf("headroom = %v, want %v", got, test.want)
			}
		})
	}
}

func TestOneCommitOfAReaderThatLosesGroundIsNoCatchingUp(t *testing.T) {
	for _, every := range []int{2, 4, 6, 18, 60} { // steps of ten seconds between commits
		for read, shrinks := range map[int64]bool{50: false, 95: false, 100: false, 120: true, 200: true} {
			s := newShop()
			s.ends = all4(1_000_000)
			given := false
			for step := 1; step < 300; step++ {
				if s.consume = all4(0); step%every == 0 {
					s.consume = all4(read * int64(every))
				}
				s.step()
				catchUp := s.tracker.Snapshot().Groups[0].Topics[0].CatchUp
				given = given || step > 10 && catchUp != Unknown
				if step > 130 && step%every == 0 && shrinks {
					want := time.Duration((s.ends[0]-s.offsets[0])/(read-100)) * 10 * time.Second
					if catchUp < want/2 || catchUp > 2*want {
						t.Fatalf("reading %d %% every %d steps: %v at step %d, want about %v", read, every, catchUp, step, want)
					}
				}
			}
			if given != shrinks {
				t.Errorf("reading %d %% of what is produced, every %d steps: a time to catch up was given: %v", read, every, given)
			}
		}
	}
}

// Kafka Streams deletes what it has just committed from its repartition topics.
func TestPurgeBetweenReadingThePositionAndTheLogIsNoLoss(t *testing.T) {
	w := newWorld(Settings{})
	w.join("g")
	for range 5 {
		w.pass(30 * time.Second)
		w.produce(100)
		w.commit("g", w.start)
		if w.start > 0 {
			w.start = w.end() - 10
		}
		if topic := w.topic(); topic.Expired != 0 || topic.Status > OK || topic.Headroom == 0 {
			t.Fatalf("got %+v", topic)
		}
		w.start = w.end() - 10
	}
	w.pass(30 * time.Second)
	if topic := w.topic(); topic.Expired != 100 || topic.Status != Warn {
		t.Errorf("a position that stays below the start: %+v", topic)
	}
}

func TestMarkerThatExpiresIsNoLoss(t *testing.T) {
	w := newWorld(Settings{})
	w.produce(5)
	w.mark()
	w.commit("g", 5)
	w.collect()
	w.pass(time.Hour)
	w.start = w.end()
	if topic := w.topic(); topic.Expired != 0 || topic.Status != OK {
		t.Errorf("got %+v", topic)
	}
	w.produce(1)
	w.start = w.end()
	if topic := w.topic(); topic.Expired != 2 || topic.Status != Stop {
		t.Errorf("once a record has gone too: %+v", topic)
	}
}

func TestOffsetsGivenOutAgainAfterTruncationHaveTheirNewAge(t *testing.T) {
	w := newWorld(Settings{})
	w.commit("g", 0)
	w.collect()
	w.pass(time.Minute)
	w.produce(100)
	w.commit("g", 90)
	w.collect()
	w.pass(time.Hour)
	w.records = w.records[:80]
	w.collect()
	w.pass(time.Minute)
	w.produce(50)
	assertAge(t, w.partition().TimeLag, 0, time.Minute, 0)
}

func TestProductionCountsWhileAGroupIsUnreadable(t *testing.T) {
	s := newShop()
	for step := range 31 {
		if s.reader.Err = nil; step%3 != 0 {
			s.reader.Err = errors.New("coordinator down")
		}
		s.step()
	}
	if consumed, produced, _ := s.tracker.Snapshot().Groups[0].Topics[0].History.Rates(DefaultWindow, 0); consumed != 40 || produced != 40 {
		t.Errorf("%v consumed and %v produced a second, want 40 of each", consumed, produced)
	}
}
