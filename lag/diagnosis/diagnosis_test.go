package diagnosis_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
	"lag_exporter/lag/lagtest"
	"lag_exporter/lag/verdict"
)

func step(s *lagtest.Shop) []diagnosis.Finding {
	snapshot := s.Step()
	return diagnosis.Of(&snapshot.Groups[0], snapshot.At)
}

func TestEachCauseIsNamedAndNoWrongOne(t *testing.T) {
	tests := map[string]struct {
		healthy bool // for ten minutes before it strikes
		strike  func(*lagtest.Shop)
		each    func(*lagtest.Shop)
		want    []lag.Cause
		says    string
	}{
		"nothing wrong":     {healthy: true, strike: func(*lagtest.Shop) {}},
		"no live consumers": {true, func(s *lagtest.Shop) { s.Reader.Members, s.Consume = nil, lagtest.All4(0) }, nil, []lag.Cause{lag.NoConsumers}, "members have left"},
		"a stuck member":    {true, func(s *lagtest.Shop) { s.Consume[2], s.Consume[3] = 0, 0 }, nil, []lag.Cause{lag.StuckMember}, "partitions 2, 3, owned by app on 10.0.0.2"},
		"a slow member":     {true, func(s *lagtest.Shop) { s.Consume[2], s.Consume[3] = 30, 30 }, nil, []lag.Cause{lag.SlowMember}, "app on 10.0.0.2"},
		"production rose":   {true, func(s *lagtest.Shop) { s.Produce = lagtest.All4(200) }, nil, []lag.Cause{lag.ProductionRose}, "from 40/s to 80/s"},
		"consumption fell":  {true, func(s *lagtest.Shop) { s.Consume = lagtest.All4(50) }, nil, []lag.Cause{lag.ConsumptionFell}, "from 40/s to 20/s"},
		"too few consumers": {false, func(s *lagtest.Shop) { s.Consume = lagtest.All4(60) }, nil, []lag.Cause{lag.TooFewConsumers}, "Run 4 consumers in place of 2 to catch up. The topic's 4 partitions are enough"},
		"too few partitions": {
			false, func(s *lagtest.Shop) { s.Consume = lagtest.All4(30) }, nil, []lag.Cause{lag.TooFewConsumers}, "Run 7 consumers in place of 2 to catch up. The topic has only 4 partitions",
		},
		"one hot partition": {true, func(s *lagtest.Shop) { s.Produce[1] = 500 }, nil, []lag.Cause{lag.HotPartition}, "Partition 1 holds 99 %"},
		"repeated rebalancing": {true, func(s *lagtest.Shop) { s.Consume = lagtest.All4(40) }, func(s *lagtest.Shop) {
			s.Reader.Members = slices.Clone(s.Reader.Members)
			s.Reader.Members[0].ID = fmt.Sprint(s.Now / 30_000)
		}, []lag.Cause{lag.Rebalancing}, "Members joined"},
		"an open transaction": {true, func(s *lagtest.Shop) { s.Open, s.Consume[0] = true, 0 }, nil, []lag.Cause{lag.TransactionOpen}, "partition 0"},
		"a dropped topic":     {true, func(s *lagtest.Shop) { s.Reader.Members, s.Consume = []lag.Member{{ID: "1"}}, lagtest.All4(0) }, nil, []lag.Cause{lag.DroppedTopic}, "1 member"},
		"a stuck Spark batch": {true, func(s *lagtest.Shop) { s.Spark(8) }, nil, []lag.Cause{lag.BatchStuck}, "Batch 8"},
		"a stopped query":     {true, func(s *lagtest.Shop) { s.Spark(7) }, nil, []lag.Cause{lag.QueryNotRunning}, "Batch 7 finished 14m ago"},
		"data about to expire": {true, func(s *lagtest.Shop) {
			s.Reader.Members, s.Consume, s.Retention = nil, lagtest.All4(0), lag.Retention{Age: 20 * time.Minute}
		}, nil, []lag.Cause{lag.NoConsumers, lag.DataExpiring}, "deletes the oldest unread record in"},
		"stuck, and its members cannot be read": {true, func(s *lagtest.Shop) {
			s.Reader.Described, s.Reader.Members, s.Consume = false, nil, lagtest.All4(0)
		}, nil, []lag.Cause{lag.StuckMember}, "app on 10.0.0.1"},
		"one partition of a reader that assigns by hand": {true, func(s *lagtest.Shop) { s.Reader.Members, s.Consume[3] = nil, 0 }, nil, []lag.Cause{lag.StuckMember}, "in partition 3"},
		"one partition of a query that runs": {false, func(*lagtest.Shop) {}, func(s *lagtest.Shop) {
			s.Spark(8)
			if s.Consume = lagtest.All4(120); s.Now.Sub(lagtest.Epoch) > time.Minute {
				s.Consume[3] = 0
			}
		}, []lag.Cause{lag.StuckMember}, "in partition 3"},
		"unreadable": {true, func(s *lagtest.Shop) { s.Reader.Err = errors.New("access denied") }, nil, []lag.Cause{lag.CauseUnreadable}, "access denied"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := lagtest.NewShop()
			for i := 0; test.healthy && i < 60; i++ {
				if findings := step(s); i > 0 && len(findings) > 0 {
					t.Fatalf("while healthy: %+v", findings)
				}
			}
			test.strike(s)
			var findings []diagnosis.Finding
			var causes []lag.Cause
			for range 84 {
				if test.each != nil {
					test.each(s)
				}
				findings, causes = step(s), nil
				for _, f := range findings {
					if causes = append(causes, f.Cause); f.Cause != lag.NotEnoughHistory && !slices.Contains(test.want, f.Cause) {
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
		atFirst lag.Cause
		then    lag.Cause
	}{
		"a slow committer, perhaps": {true, 8 * time.Minute, 0, lag.NotEnoughHistory, lag.NotEnoughHistory},
		"stuck for an hour":         {true, time.Hour, 0, lag.NotEnoughHistory, lag.StuckMember},
		"dead for an hour":          {false, time.Hour, 0, lag.NoConsumers, lag.NoConsumers},
		"half speed":                {true, time.Minute, 5, "", lag.TooFewConsumers},
		"draining":                  {true, time.Hour, 50, lag.NotEnoughHistory, lag.CatchingUp},
		"keeping its distance":      {true, time.Hour, 10, lag.NotEnoughHistory, lag.SteadyBacklog},
		"healthy":                   {true, 3 * time.Second, 7, "", ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := lagtest.NewWorld(lag.Settings{})
			for age := test.age; age > 0; age -= time.Second {
				w.ProduceAt(w.Now.Add(-age), 1)
			}
			if w.Commit("g", 0); test.live {
				w.Join("g")
			}
			for _, want := range []lag.Cause{test.atFirst, test.then} {
				s := w.Collect()
				findings := append(diagnosis.Of(&s.Groups[0], s.At), diagnosis.Finding{})
				if findings[0].Cause != want {
					t.Errorf("got %+v, want %q", findings[0], want)
				}
				for range 10 {
					w.Pass(time.Second)
					w.Produce(1)
				}
				w.Commit("g", test.read)
			}
		})
	}
}

func TestPositionsThatAreOutOfPlaceAreNamed(t *testing.T) {
	for want, arrange := range map[lag.Cause]func(*lagtest.World){
		lag.Rewound:      func(w *lagtest.World) { w.Commit("g", 1000) },
		lag.NeverCommits: func(w *lagtest.World) { w.Join("g") },
	} {
		w := lagtest.NewWorld(lag.Settings{})
		arrange(w)
		var s *lag.Snapshot
		for range 20 {
			w.Pass(time.Minute)
			w.Produce(1)
			s = w.Collect()
		}
		if findings := diagnosis.Of(&s.Groups[0], s.At); len(findings) != 1 || findings[0].Cause != want {
			t.Errorf("got %+v, want %s", findings, want)
		}
	}
}

func TestTwoLooksTellAStuckMemberFromASlowOne(t *testing.T) {
	for consumed, want := range map[[2]int64]lag.Cause{{0, 0}: lag.StuckMember, {30, 30}: lag.SlowMember, {60, 0}: lag.SlowMember} {
		s := lagtest.NewShop()
		s.Consume[2], s.Consume[3] = consumed[0], consumed[1]
		step(s)
		step(s)
		snapshot := s.Last
		topic := &snapshot.Groups[0].Topics[0]
		// As a search finds it, after ten minutes of this.
		for i := 2; i < 4; i++ {
			topic.Partitions[i].Lag, topic.Partitions[i].TimeLag = 6000, 10*time.Minute
		}
		topic.Lag, topic.MaxLag, topic.MaxTimeLag = 12020, 6000, 10*time.Minute
		new(verdict.Judge).Judge(snapshot)
		if got := diagnosis.Of(&snapshot.Groups[0], snapshot.At); len(got) != 1 || got[0].Cause != want {
			t.Errorf("consuming %d: got %v, want %s", consumed, got, want)
		}
	}
}

func TestCauseFoundInASampleStaysWhileTheGroupIsWatched(t *testing.T) {
	s := lagtest.NewShop()
	s.Consume = lagtest.All4(60)
	step(s)
	for look := range 20 {
		step(s)
		snapshot := s.Last
		snapshot.Groups[0].Topics[0].MaxTimeLag = 4 * time.Minute // as a search finds it
		if got := diagnosis.Of(&snapshot.Groups[0], snapshot.At); len(got) != 1 || got[0].Cause != lag.TooFewConsumers {
			t.Fatalf("look %d: %v", look, got)
		}
	}
}

func TestShareLagThatIsNotReportedIsNotBlamedOnTheLog(t *testing.T) {
	reader := lag.Reader{Kind: lag.Share, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 5, Backlog: lag.Unknown}}}}}
	findings := diagnosis.Of(lagtest.ObserveOnce(reader, lag.Log{Topic: "t", Partitions: []lag.OffsetRange{{End: 10, At: lagtest.Epoch}}}), lagtest.Epoch)
	if len(findings) != 1 || !strings.Contains(findings[0].Next, "Kafka 4.2") {
		t.Errorf("got %+v", findings)
	}
}

func TestJobWithoutMembersHasNoConsumersBetweenItsRuns(t *testing.T) {
	s := lagtest.NewShop()
	s.Reader.Members = nil
	named := 0
	for s.Now.Sub(lagtest.Epoch) < 2*time.Hour {
		if s.Consume = lagtest.All4(0); s.Now.Sub(lagtest.Epoch)%time.Hour == 0 {
			s.Consume = lagtest.All4(1_000_000)
		}
		for _, f := range step(s) {
			if named++; f.Cause != lag.NoConsumers {
				t.Fatalf("after %v: %+v", s.Now.Sub(lagtest.Epoch), f)
			}
		}
	}
	if named == 0 {
		t.Error("no cause was named")
	}
}
