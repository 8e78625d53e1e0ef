package lag_test

import (
	"errors"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/lagtest"
)

func TestNumbersInEveryStateOfAPartition(t *testing.T) {
	type want struct {
		lag, expired int64
		waits        bool // time lag is above 0
		conditions   lag.Condition
	}
	tests := map[string]struct {
		arrange func(*lagtest.World)
		want    want
	}{
		"caught up":                            {func(w *lagtest.World) { w.Commit("g", 600) }, want{}},
		"behind":                               {func(w *lagtest.World) { w.Commit("g", 100) }, want{lag: 500, waits: true}},
		"below the log start":                  {func(w *lagtest.World) { w.Start = 500; w.Commit("g", 100) }, want{lag: 100, expired: 400, waits: true}},
		"all deleted":                          {func(w *lagtest.World) { w.Start = 600; w.Commit("g", 100) }, want{expired: 500}},
		"emptied but for what may be a marker": {func(w *lagtest.World) { w.Start = 600; w.Commit("g", 599) }, want{conditions: lag.MaybeExpired}},
		"one offset below the log start":       {func(w *lagtest.World) { w.Start = 500; w.Commit("g", 499) }, want{lag: 100, waits: true, conditions: lag.MaybeExpired}},
		"emptied of two offsets":               {func(w *lagtest.World) { w.Start = 600; w.Commit("g", 598) }, want{expired: 2}},
		"before many aborted records": {func(w *lagtest.World) {
			for range 1500 {
				w.Mark()
			}
			w.Commit("g", 600)
		}, want{lag: 1500, conditions: lag.OnlyMarkers}},
		"beyond the end":    {func(w *lagtest.World) { w.Commit("g", 700) }, want{conditions: lag.AheadOfLog}},
		"one record left":   {func(w *lagtest.World) { w.Commit("g", 599) }, want{lag: 1, waits: true}},
		"only markers left": {func(w *lagtest.World) { w.Mark(); w.Mark(); w.Commit("g", 600) }, want{lag: 2, conditions: lag.OnlyMarkers}},
		"a record before the marker": {
			func(w *lagtest.World) { w.Mark(); w.Commit("g", 599) }, want{lag: 2, waits: true},
		},
		"lag of 1 without Read, live group": {
			func(w *lagtest.World) { w.Mark(); w.ReadDenied = true; w.Commit("g", 600); w.Join("g") }, want{lag: 1, conditions: lag.MaybeMarker | lag.TimeUnknown},
		},
		"lag of 1 without Read, no members": {
			func(w *lagtest.World) { w.Mark(); w.ReadDenied = true; w.Commit("g", 600) }, want{lag: 1, conditions: lag.MaybeMarker | lag.TimeUnknown},
		},
		"lag of 1 without Read, no members, and seen at the end before": {
			func(w *lagtest.World) { w.ReadDenied = true; w.Commit("g", 600); w.Collect(); w.Produce(1) }, want{lag: 1, waits: true},
		},
		"at an open transaction": {
			func(w *lagtest.World) { w.Open = 550; w.Commit("g", 550) }, want{lag: 50, waits: true, conditions: lag.OpenTransaction},
		},
		"at a marker before an open transaction": {
			func(w *lagtest.World) { w.Mark(); w.Open = 601; w.Produce(5); w.Commit("g", 600) }, want{lag: 6, waits: true, conditions: lag.OpenTransaction},
		},
		"far below an open transaction": {func(w *lagtest.World) { w.Open = 550; w.Commit("g", 100) }, want{lag: 500, waits: true}},
		"a commit that no member owns": {
			func(w *lagtest.World) { w.Commit("g", 100); w.Reader("g").Members = []lag.Member{{ID: "m"}} }, want{lag: 500, waits: true, conditions: lag.Unowned},
		},
		"a Spark partition that the planned batch adds": {
			func(w *lagtest.World) { w.Start = 200; w.Commit("g", lag.LogStart); w.Reader("g").Kind = lag.Spark }, want{lag: 400, waits: true},
		},
		"a share group": {
			func(w *lagtest.World) {
				*w.Reader("g") = lag.Reader{ID: "g", Kind: lag.Share, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 100, Backlog: 42}}}}}
			},
			want{lag: 42, waits: true},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := lagtest.NewWorld(lag.Settings{})
			w.Produce(600)
			test.arrange(w)
			for range 2 {
				w.Pass(time.Minute)
				topic := w.Topic()
				p := topic.Partitions[0]
				if got := (want{p.Lag, topic.Expired, p.TimeLag > 0, p.Conditions &^ lag.TimeUnchecked}); got != test.want || p.TimeLag < 0 != p.Conditions.Has(lag.TimeUnknown) {
					t.Errorf("got %+v (time lag %v), want %+v", got, p.TimeLag, test.want)
				}
				if topic.Lag != p.Lag || topic.MaxLag != p.Lag || topic.MaxTimeLag != p.TimeLag {
					t.Errorf("totals %+v differ from their one part", topic)
				}
			}
			if w.Fetches > 1 {
				t.Errorf("the tail was fetched %d times", w.Fetches)
			}
		})
	}
}

func TestTotalsNeverSilentlyLackAPart(t *testing.T) {
	known := lag.OffsetRange{Start: 1_000_000, End: 1_000_010, At: lagtest.Epoch}
	one := []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 1_000_003}}}}
	two := []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Partition: 1, Offset: 5}, {Offset: 1_000_003}}}}
	owner := []lag.Member{{Assigned: []lag.Assignment{{Topic: "t", Partitions: []int32{1, 0}}}}}
	tests := map[string]struct {
		reader    lag.Reader
		log       lag.Log
		lag       int64
		condition lag.Condition
	}{
		"assigned and never committed":  {lag.Reader{Topics: one, Members: owner}, lag.Log{Partitions: []lag.OffsetRange{known, known}}, 7, lag.Uncommitted},
		"joined and never committed":    {lag.Reader{Members: owner}, lag.Log{Partitions: []lag.OffsetRange{known, known}}, lag.Unknown, lag.Uncommitted},
		"absent from the newest batch":  {lag.Reader{Kind: lag.Spark, Topics: one}, lag.Log{Partitions: []lag.OffsetRange{known, known}}, 7, lag.Uncommitted},
		"a partition without a leader":  {lag.Reader{Topics: two}, lag.Log{Partitions: []lag.OffsetRange{known, {}}}, lag.Unknown, lag.UnknownEnd},
		"a partition that is not there": {lag.Reader{Topics: two}, lag.Log{Partitions: []lag.OffsetRange{known}}, lag.Unknown, lag.UnknownEnd},
		"a topic that is not there":     {lag.Reader{Topics: two}, lag.Log{Missing: true}, lag.Unknown, lag.MissingTopic},
		"share lag that is not reported": {
			lag.Reader{Kind: lag.Share, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 5, Backlog: lag.Unknown}}}}}, lag.Log{Partitions: []lag.OffsetRange{known}}, lag.Unknown, lag.UnknownEnd,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			test.log.Topic = "t"
			g := lagtest.ObserveOnce(test.reader, test.log)
			if topic := g.Topics[0]; topic.Lag != test.lag || topic.MaxLag != test.lag || g.Lag() != test.lag || !topic.Conditions.Has(test.condition) {
				t.Errorf("got lag %d in %q, want %d in %q", topic.Lag, topic.Conditions, test.lag, test.condition)
			}
		})
	}
}

func TestLastEndStandsInForOneWindow(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(100)
	w.Commit("g", 40)
	w.Collect()
	w.Unreadable = true
	w.Pass(time.Minute)
	w.Commit("g", 70)
	if p := w.Partition(); p.Lag != 30 || !p.Conditions.Has(lag.StaleEnd) {
		t.Errorf("got %+v, want a lag of 30 on a stale end", p)
	}
	w.Commit("g", 120)
	if p := w.Partition(); p.Lag != 0 || p.TimeLag != lag.Unknown || p.Conditions != lag.StaleEnd|lag.TimeUnknown {
		t.Errorf("got %+v, want no claim about time past a stale end", p)
	}
	w.Pass(lag.DefaultWindow)
	if topic := w.Topic(); topic.Lag != lag.Unknown || topic.Conditions != lag.UnknownEnd {
		t.Errorf("got %+v, want no lag after a window", topic)
	}
}

func TestEndFromADeposedLeaderIsNotBelieved(t *testing.T) {
	tracker := lag.NewTracker(lag.Policy{})
	readers := []lag.Reader{{ID: "g", Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 90}}}}}}
	for i, extent := range []lag.OffsetRange{{End: 100, Epoch: 2}, {End: 50, Epoch: 1}} {
		extent.At = lagtest.Epoch + lag.Millis(i)
		tracker.Observe(extent.At, readers, []lag.Log{{Topic: "t", ID: [16]byte{1}, Partitions: []lag.OffsetRange{extent}}})
	}
	if p := tracker.Advance().Groups[0].Topics[0].Partitions[0]; p.Lag != 10 || !p.Conditions.Has(lag.StaleEnd) {
		t.Errorf("got %+v, want the newer leader's end", p)
	}
}

func TestRecordAfterAnOldMarkerHasItsOwnAge(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(5)
	w.Mark()
	w.Commit("g", 5)
	for range 100 {
		w.Pass(time.Minute)
		w.Collect()
	}
	w.Pass(10 * time.Second)
	w.Produce(1)
	lagtest.AssertAge(t, w.Partition().TimeLag, 0, 10*time.Second, 0)
}

func TestProducerThatAbortsWithoutPauseMakesNoReaderLate(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Commit("g", 0)
	w.Join("g")
	for range 100 {
		if topic := w.Topic(); topic.Status != lag.OK {
			t.Fatalf("%v, with a time lag of %v", topic.Status, topic.MaxTimeLag)
		}
		w.Pass(30 * time.Second)
		w.Mark()
	}
}

func TestWithoutReadARecordAfterALikelyMarkerGivesABoundAndNoWarning(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.ReadDenied = true
	w.Produce(5)
	w.Mark()
	w.Commit("g", 5)
	w.Join("g")
	for range 100 {
		w.Pass(time.Minute)
		w.Collect()
	}
	w.Produce(1)
	for waited := time.Duration(0); waited < 5*time.Minute; waited += time.Minute {
		if topic := w.Topic(); topic.Status != lag.Unjudged || !topic.Conditions.Has(lag.TimeUnknown) || topic.MaxTimeLag > waited+time.Minute {
			t.Fatalf("after %v: %v, with a time lag of %v in %q", waited, topic.Status, topic.MaxTimeLag, topic.Conditions)
		}
		w.Pass(time.Minute)
	}
	if w.Pass(time.Minute); w.Topic().Status != lag.Warn {
		t.Error("the reader is not late once the record after the marker is")
	}
}

func TestUnreadableGroupHasNoLagAndKeepsItsHistory(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{Patience: 10 * time.Minute})
	w.NoSearch = true
	w.Commit("g", 0)
	w.Collect()
	w.Pass(time.Second)
	w.Produce(10)
	w.Collect()
	w.Reader("g").Err = errors.New("coordinator down")
	for range 10 {
		w.Pass(time.Minute)
		w.Produce(10)
		if g := w.Collect().Groups[0]; g.Err == nil || len(g.Topics) != 0 || g.Members != lag.Unknown || g.Status != lag.Unjudged {
			t.Fatalf("while unreadable: %+v", g)
		}
	}
	w.Reader("g").Err = nil
	lagtest.AssertAge(t, w.Partition().TimeLag, 10*time.Minute, time.Second, 0)
}

func TestGroupThatIsUnreadableSinceARestartShowsItsIncidents(t *testing.T) {
	before := lagtest.NewWorld(lag.Settings{Patience: time.Minute})
	before.Commit("g", 0)
	for range 10 {
		before.Collect()
		before.Produce(1)
		before.Pass(time.Minute)
	}
	w := lagtest.NewWorld(lag.Settings{Patience: time.Minute})
	w.Now, w.Reader("g").Err = before.Now, errors.New("no coordinator")
	w.Judge.Restore(before.Judge.Memory())
	if past := w.Collect().Groups[0].Past; len(past) != 1 || past[0].Limit != time.Minute || len(past[0].Incidents) != 1 {
		t.Errorf("got %+v", past)
	}
}

func TestHistoryOfAnOldIncarnationIsDropped(t *testing.T) {
	for name, replace := range map[string]func(*lagtest.World){
		"a new topic id":  func(w *lagtest.World) { w.ID = 2 },
		"a log shrinks":   func(w *lagtest.World) { w.Records = w.Records[:60] },
		"a new Spark run": func(w *lagtest.World) { w.Reader("g").Query = &lag.Query{ID: "second"} },
	} {
		t.Run(name, func(t *testing.T) {
			w := lagtest.NewWorld(lag.Settings{})
			if name == "a log shrinks" {
				w.ID = 0
			}
			w.Produce(100)
			w.Commit("g", 80)
			w.Reader("g").Query = &lag.Query{ID: "first"}
			w.Collect()
			w.Pass(time.Hour)
			if topic := w.Topic(); topic.History.Span() != time.Hour {
				t.Fatalf("no history before: %+v", topic)
			}
			w.Pass(time.Minute)
			replace(w)
			w.Commit("g", 10)
			if topic := w.Topic(); topic.Partitions[0].Before.At != 0 || topic.History.Span() != 0 {
				t.Errorf("history survived: %+v", topic)
			}
		})
	}
}

func TestWhatIsGoneIsForgotten(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Commit("g", 0)
	w.Collect()
	w.Readers = nil
	if s := w.Collect(); len(s.Groups)+len(s.Logs) != 0 {
		t.Errorf("left over: %+v", s)
	}
}

func TestLastOwnersStandDuringARebalance(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(10)
	w.Commit("g", 5)
	w.Join("g")
	w.Collect()
	r := w.Reader("g")
	r.Rebalancing, r.Members = true, []lag.Member{{ID: "a"}, {ID: "b"}}
	g := &w.Collect().Groups[0]
	if p := &g.Topics[0].Partitions[0]; g.Members != 2 || len(g.Rebalances) != 1 || p.Lag != 5 || p.Conditions.Has(lag.Unowned) || g.Owner(p).Host != "/10.0.0.1" {
		t.Errorf("got %+v", g)
	}
}

func TestCatchUpIsGivenOnlyWhileLagShrinks(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	offset := int64(0)
	run := func(steps int, read int64) time.Duration {
		var catchUp time.Duration
		for range steps {
			w.Pass(10 * time.Second)
			w.Produce(10)
			offset = min(offset+read, w.End())
			w.Commit("g", offset)
			catchUp = w.Topic().CatchUp
		}
		return catchUp
	}
	if got := run(100, 0); got != lag.Unknown {
		t.Errorf("while stopped: %v", got)
	}
	if got := run(40, 20); (got - 600*time.Second).Abs() > 30*time.Second { // 600 left, shrinking by 1 a second
		t.Errorf("while draining: %v, want 10m", got)
	}
	if got := run(15, 10); got != lag.Unknown {
		t.Errorf("while level: %v", got)
	}
	if got := run(15, 5); got != lag.Unknown {
		t.Errorf("while growing again: %v", got)
	}
}

func TestHeadroomFollowsTheLimitThatApplies(t *testing.T) {
	tests := map[string]struct {
		retention lag.Retention
		want      time.Duration
	}{
		"by time":           {lag.Retention{Age: 3 * time.Hour}, 3*time.Hour - 80*time.Minute},
		"by size":           {lag.Retention{Age: 7 * 24 * time.Hour, BySize: true}, 30 * time.Minute},
		"never, or unknown": {lag.Retention{}, lag.Unknown},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := lagtest.NewWorld(lag.Settings{})
			w.Retention = test.retention
			w.ProduceAt(w.Now.Add(-time.Hour), 1000)
			w.Commit("g", 500)
			w.Collect()
			var got time.Duration
			for range 2 { // the start moves by 100 every ten minutes
				w.Pass(10 * time.Minute)
				w.Start += 100
				got = w.Topic().Headroom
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
			s := lagtest.NewShop()
			s.Ends = lagtest.All4(1_000_000)
			given := false
			for step := 1; step < 300; step++ {
				if s.Consume = lagtest.All4(0); step%every == 0 {
					s.Consume = lagtest.All4(read * int64(every))
				}
				s.Step()
				catchUp := s.Last.Groups[0].Topics[0].CatchUp
				given = given || step > 10 && catchUp != lag.Unknown
				if step > 130 && step%every == 0 && shrinks {
					want := time.Duration((s.Ends[0]-s.Offsets[0])/(read-100)) * 10 * time.Second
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
	w := lagtest.NewWorld(lag.Settings{})
	w.Join("g")
	for range 5 {
		w.Pass(30 * time.Second)
		w.Produce(100)
		w.Commit("g", w.Start)
		if w.Start > 0 {
			w.Start = w.End() - 10
		}
		if topic := w.Topic(); topic.Expired != 0 || topic.Status > lag.OK || topic.Headroom == 0 {
			t.Fatalf("got %+v", topic)
		}
		w.Start = w.End() - 10
	}
	w.Pass(30 * time.Second)
	if topic := w.Topic(); topic.Expired != 100 || topic.Status != lag.Warn {
		t.Errorf("a position that stays below the start: %+v", topic)
	}
}

func TestMarkerThatExpiresIsNoLoss(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(5)
	w.Mark()
	w.Commit("g", 5)
	w.Collect()
	w.Pass(time.Hour)
	w.Start = w.End()
	if topic := w.Topic(); topic.Expired != 0 || topic.Status != lag.OK {
		t.Errorf("got %+v", topic)
	}
	w.Produce(1)
	w.Start = w.End()
	if topic := w.Topic(); topic.Expired != 2 || topic.Urgency != lag.Ticket {
		t.Errorf("once a record has gone too: %+v", topic)
	}
}

func TestOffsetsGivenOutAgainAfterTruncationHaveTheirNewAge(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Commit("g", 0)
	w.Collect()
	w.Pass(time.Minute)
	w.Produce(100)
	w.Commit("g", 90)
	w.Collect()
	w.Pass(time.Hour)
	w.Records = w.Records[:80]
	w.Collect()
	w.Pass(time.Minute)
	w.Produce(50)
	lagtest.AssertAge(t, w.Partition().TimeLag, 0, time.Minute, 0)
}

func TestProductionCountsWhileAGroupIsUnreadable(t *testing.T) {
	s := lagtest.NewShop()
	for step := range 31 {
		if s.Reader.Err = nil; step%3 != 0 {
			s.Reader.Err = errors.New("coordinator down")
		}
		s.Step()
	}
	if consumed, produced, _ := s.Last.Groups[0].Topics[0].History.Rates(lag.DefaultWindow, 0); consumed != 40 || produced != 40 {
		t.Errorf("%v consumed and %v produced a second, want 40 of each", consumed, produced)
	}
}

func TestOneRecordThatWasSeenAndThenExpiresIsALoss(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(6)
	w.Commit("g", 5)
	w.Collect()
	w.Start = 6
	if topic := w.Topic(); topic.Expired != 1 || topic.Status != lag.Warn {
		t.Errorf("got %+v", topic)
	}
}

func TestPartitionWithoutACommitIsOKOnlyIfNothingIsOwed(t *testing.T) {
	empty, filled := lag.OffsetRange{Start: 5, End: 5, At: lagtest.Epoch}, lag.OffsetRange{End: 5, At: lagtest.Epoch}
	owning := func(partitions ...int32) []lag.Member {
		return []lag.Member{{Assigned: []lag.Assignment{{Topic: "t", Partitions: partitions}}}}
	}
	for name, test := range map[string]struct {
		kind       lag.Kind
		members    []lag.Member
		second     lag.OffsetRange
		conditions lag.Condition
		status     lag.Status
	}{
		"owned and empty":                           {lag.Consumer, owning(0, 1), empty, lag.Uncommitted, lag.OK},
		"owned, with records":                       {lag.Consumer, owning(0, 1), filled, lag.Uncommitted | lag.UncountedRecords, lag.Unjudged},
		"owned, and its log is hidden":              {lag.Consumer, owning(0, 1), lag.OffsetRange{}, lag.Uncommitted | lag.UnknownEnd, lag.Unjudged},
		"assigned to nobody, and empty":             {lag.Consumer, owning(0), empty, lag.Uncommitted | lag.Unassigned, lag.OK},
		"assigned to nobody, with records":          {lag.Consumer, owning(0), filled, lag.Uncommitted | lag.Unassigned | lag.UncountedRecords, lag.Unjudged},
		"left out by a reader that assigns its own": {lag.Consumer, nil, filled, 0, lag.OK},
		"left out by a query":                       {lag.Spark, nil, filled, lag.Uncommitted, lag.OK},
	} {
		reader := lag.Reader{Kind: test.kind, Described: true, Members: test.members, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 5}}}}}
		g := lagtest.ObserveOnce(reader, lag.Log{Topic: "t", Partitions: []lag.OffsetRange{filled, test.second}})
		if topic := g.Topics[0]; topic.Conditions != test.conditions || g.Status != test.status || g.Urgency != lag.NoAction || g.Unconfirmed {
			t.Errorf("%s: %+v in %q, want %v in %q", name, g.Verdict, topic.Conditions, test.status, test.conditions)
		}
	}
}

func TestPartitionIsStillOwedWhenNoMemberCanBeSeen(t *testing.T) {
	logs := []lag.Log{{Topic: "t", Partitions: []lag.OffsetRange{{End: 5, At: lagtest.Epoch}, {End: 5, At: lagtest.Epoch}}}}
	stopped := lag.Reader{Kind: lag.Consumer, Described: true, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 5}}}}}
	live, undescribed, withheld := stopped, stopped, stopped
	withheld.Described, withheld.TopicsHidden = false, true
	live.Members, undescribed.Described = []lag.Member{{Assigned: []lag.Assignment{{Topic: "t", Partitions: []int32{0, 1}}}}}, false
	stoppedBefore := stopped
	stoppedBefore.EverJoined = true
	movedAlone := stoppedBefore
	movedAlone.Topics = []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 4}}}}
	for name, test := range map[string]struct {
		readers  []lag.Reader // one for each collection
		settings lag.Settings
		want     lag.Condition
	}{
		"its members have left":          {[]lag.Reader{live, stopped}, lag.Settings{}, lag.Uncommitted | lag.UncountedRecords},
		"its members cannot be read":     {[]lag.Reader{undescribed}, lag.Settings{}, lag.Uncommitted | lag.UncountedRecords},
		"its withheld members have left": {[]lag.Reader{withheld, stopped}, lag.Settings{}, lag.Uncommitted | lag.UncountedRecords},
		"they left before the start":     {[]lag.Reader{stoppedBefore}, lag.Settings{}, lag.Uncommitted | lag.UncountedRecords},
		"it now assigns its own":         {[]lag.Reader{movedAlone, stoppedBefore, stoppedBefore}, lag.Settings{}, 0},
		"the user ignores it":            {[]lag.Reader{live, stopped}, lag.Settings{IgnoreUnowned: true}, lag.Uncommitted},
	} {
		tracker := lag.NewTracker(lag.Policy{Settings: func(string) lag.Settings { return test.settings }})
		for _, reader := range test.readers {
			tracker.Observe(lagtest.Epoch, []lag.Reader{reader}, logs)
		}
		if got := tracker.Advance().Groups[0].Topics[0].Conditions; got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestSubscribedTopicThatNobodyOwnsIsOwedIfItExists(t *testing.T) {
	reader := lag.Reader{Kind: lag.Consumer, Described: true, Members: []lag.Member{{}}, Unassigned: []string{"later", "t"}}
	g := lagtest.ObserveOnce(reader, lag.Log{Topic: "later", Missing: true}, lag.Log{Topic: "t", Partitions: []lag.OffsetRange{{End: 5, At: lagtest.Epoch}}})
	if want := lag.Uncommitted | lag.Unassigned | lag.UncountedRecords; len(g.Topics) != 1 || g.Topics[0].Conditions != want || g.Status == lag.OK {
		t.Errorf("got %v in %+v, want only t, in %q", g.Status, g.Topics, want)
	}
}

func TestEmptyPartitionWithoutACommitIsNotOKOnAStaleEnd(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Join("g")
	w.Collect()
	w.Unreadable = true
	if p := w.Partition(); p.Conditions != lag.Uncommitted|lag.StaleEnd || p.Status != lag.Unjudged {
		t.Errorf("got %+v", p)
	}
}

func TestGroupWithHiddenTopicsHasNoTotalAndIsNotOK(t *testing.T) {
	reader := lag.Reader{Kind: lag.Consumer, TopicsHidden: true, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 5}}}}}
	g := lagtest.ObserveOnce(reader, lag.Log{Topic: "t", Partitions: []lag.OffsetRange{{End: 5, At: lagtest.Epoch}}})
	if g.Status != lag.Unjudged || g.Lag() != lag.Unknown || g.Topics[0].Name != lag.HiddenTopic || !g.Topics[0].Conditions.Has(lag.UnknownEnd) || g.Topics[1].Status != lag.OK {
		t.Errorf("got %+v", g)
	}
}

func TestQueryWithNoKnownPositionHasNoStatus(t *testing.T) {
	reader := lag.Reader{Kind: lag.Spark, Query: &lag.Query{Committed: lag.Unknown}, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: lag.Unknown}}}}}
	if g := lagtest.ObserveOnce(reader, lag.Log{Topic: "t", Partitions: []lag.OffsetRange{{End: 5, At: lagtest.Epoch}}}); g.Status != lag.Unjudged || g.Topics[0].Status != lag.Unjudged {
		t.Errorf("got %+v", g)
	}
}
