package verdict_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/lagtest"
	"lag_exporter/lag/verdict"
)

// simulation runs one reader second by second, and collects as scrapers would.
type simulation struct {
	*lagtest.World
	rng      *rand.Rand
	second   int
	read     int64 // how far the reader has got
	readUpTo int64 // what it has committed
}

// step produces and reads for one second, and commits every so many.
func (s *simulation) step(produced int, speed int64, commitEvery int) {
	s.Produce(produced)
	s.read = min(s.read+speed, s.End())
	if s.second%commitEvery == 0 {
		s.readUpTo = s.read
	}
}

// jitter returns about n.
func (s *simulation) jitter(n int) int { return n/2 + s.rng.IntN(n+1) }

const (
	minute = 60
	fault  = 20 * minute // when things go wrong, in the scenarios where they do
	ample  = 1 << 30
)

// verdicts says what a scenario must show: nothing but OK before the fault, and
// then want, from by seconds after it at the latest until until seconds after it.
type verdicts struct {
	want          lag.Status
	after, by     int // it must not show before the one, and must by the other
	until, okFrom int // 0 if it lasts; else OK again from okFrom
}

type scenario struct {
	settings lag.Settings
	second   func(*simulation)
	verdicts
}

func healthyThen(then func(*simulation)) func(*simulation) {
	return func(s *simulation) {
		if s.second < fault {
			s.step(s.jitter(10), ample, 5)
		} else {
			then(s)
		}
	}
}

var scenarios = map[string]scenario{
	"steady":              {second: func(s *simulation) { s.step(s.jitter(10), ample, 5) }},
	"commits every 10 ms": {second: func(s *simulation) { s.step(s.jitter(10), ample, 1); s.Produce(1) }},
	"commits every 53 s":  {second: func(s *simulation) { s.step(10, ample, 53) }},
	"commits every 10 minutes": {
		second: func(s *simulation) { s.step(s.jitter(10), ample, 10*minute) },
	},
	"steady with constant lag": {second: func(s *simulation) {
		if s.second == 0 {
			s.Produce(5000)
		}
		n := s.jitter(10)
		s.step(n, int64(n), 53)
	}},
	"bursty": {second: func(s *simulation) {
		n := s.rng.IntN(2)
		if s.second%(7*minute) == 100 {
			n = 1000 + s.rng.IntN(4000)
		}
		s.step(n, 25, 5)
	}},
	"a quiet topic that wakes": {second: func(s *simulation) {
		n := 0
		if s.second%(25*minute) == 3 {
			n = 3
		}
		s.step(n, ample, 30)
	}},
	"draining a backlog": {second: func(s *simulation) {
		if s.second == 0 {
			s.Produce(20_000)
		}
		s.step(s.jitter(10), 14, 5)
	}},
	"trailing marker": {second: healthyThen(func(s *simulation) {
		if s.second == fault {
			s.step(0, ample, 1)
			s.Mark()
		}
	})},
	"commits the last offset rather than the next, with an allowed lag": {
		settings: lag.Settings{AllowedLag: 1},
		second:   healthyThen(func(s *simulation) { s.readUpTo = s.End() - 1 }),
	},
	"a dip that recovers": {second: healthyThen(func(s *simulation) {
		if s.step(10, ample, 1); s.second < fault+20 {
			s.readUpTo = 100
		}
	})},
	"a dropped subscription that the user ignores": {
		settings: lag.Settings{IgnoreUnowned: true},
		second:   healthyThen(func(s *simulation) { s.Reader("g").Members = []lag.Member{{ID: "m"}}; s.Produce(10) }),
	},
	"assigns partitions by hand": {second: func(s *simulation) { s.Reader("g").Members = nil; s.step(10, ample, 60) }},
	"an hourly Spark trigger": {second: func(s *simulation) {
		*s.Reader("g") = lag.Reader{ID: "g", Kind: lag.Spark, Query: &lag.Query{Rhythm: time.Hour}}
		s.step(2, ample, 60*minute)
	}},
	"an hourly batch group with its own patience": {
		settings: lag.Settings{Patience: 2 * time.Hour},
		second:   func(s *simulation) { s.Reader("g").Members = nil; s.step(2, ample, 60*minute) },
	},
	"an exporter restart": {second: func(s *simulation) {
		if s.second%(17*minute) == 0 {
			s.Tracker, s.Judge = lag.NewTracker(lag.Policy{}), verdict.Judge{}
		}
		s.step(s.jitter(10), ample, 8*minute)
	}},

	"half speed": {
		second:   healthyThen(func(s *simulation) { s.step(10, 5, 5) }),
		verdicts: verdicts{want: lag.Warn, by: 6 * minute},
	},
	"rising sawtooth": {
		second:   healthyThen(func(s *simulation) { s.step(10, int64(s.second/20%2*12), 5) }),
		verdicts: verdicts{want: lag.Warn, by: 6 * minute},
	},
	"dead": {
		second:   healthyThen(func(s *simulation) { s.Reader("g").Members = nil; s.Produce(10) }),
		verdicts: verdicts{want: lag.Stop, after: 5*minute - 65, by: 6 * minute},
	},
	"stuck but alive": {
		second:   healthyThen(func(s *simulation) { s.Produce(10) }),
		verdicts: verdicts{want: lag.Stall, after: 5*minute - 65, by: 6 * minute},
	},
	"a Spark batch that does not finish": {
		second: func(s *simulation) {
			*s.Reader("g") = lag.Reader{ID: "g", Kind: lag.Spark, Query: &lag.Query{Rhythm: 10 * time.Second, Planned: 1}}
			healthyThen(func(s *simulation) { s.Produce(10) })(s)
		},
		verdicts: verdicts{want: lag.Stall, after: 5*minute - 65, by: 6 * minute},
	},
	"behind an open transaction": {
		second: healthyThen(func(s *simulation) {
			if s.second == fault {
				s.step(0, ample, 1)
				s.Open = s.End()
			}
			s.Produce(10)
		}),
		verdicts: verdicts{want: lag.Warn, after: 5*minute - 65, by: 6 * minute},
	},
	"rewound": {
		second: healthyThen(func(s *simulation) {
			if s.second == fault {
				s.read = 0
			}
			s.step(10, 15, 1)
		}),
		verdicts: verdicts{want: lag.Rewind, after: minute, by: 2 * minute, until: 5 * minute, okFrom: 6 * minute},
	},
	"beyond the log end": {
		second:   healthyThen(func(s *simulation) { s.readUpTo = ample }),
		verdicts: verdicts{want: lag.Rewind, after: minute, by: 2 * minute},
	},
	"dead, with every record expired": {
		second: healthyThen(func(s *simulation) {
			if s.Reader("g").Members = nil; s.second == fault {
				s.Produce(10)
				s.Start = s.End()
			}
		}),
		verdicts: verdicts{want: lag.Stop, after: 5*minute - 65, by: 6 * minute},
	},
}

func TestEveryReaderGetsTheRightVerdictThroughout(t *testing.T) {
	for name, sc := range scenarios {
		t.Run(name, func(t *testing.T) {
			for seed, every := range []int{5, 15, 15, 30, 60, 60} {
				sc.run(t, uint64(seed), every, seed%2 == 1)
			}
		})
	}
}

func (sc scenario) run(t *testing.T, seed uint64, every int, twoScrapers bool) {
	s := &simulation{World: lagtest.NewWorld(sc.settings), rng: rand.New(rand.NewPCG(seed, 3))}
	s.NoSearch = true // searched times never decide status
	s.Now += lag.Millis(s.rng.IntN(100_000))
	s.Join("g")
	phase, length, judged := s.rng.IntN(every), 150*minute, false
	if sc.want != lag.Unjudged {
		length = fault + 20*minute
	}
	for ; s.second < length; s.second++ {
		s.Pass(time.Second)
		sc.second(s)
		if s.second%every != phase {
			continue
		}
		s.Commit("g", s.readUpTo)
		got := s.Topic().Status
		if twoScrapers {
			s.Pass(100 * time.Millisecond)
			got = s.Topic().Status
			s.Pass(-100 * time.Millisecond)
		}
		judged = judged || got != lag.Unjudged
		if allowed := sc.allowed(s.second-fault, every); !slices.Contains(allowed, got) {
			t.Fatalf("seed %d, scraped every %d s: %v at %d s from the fault, want one of %v", seed, every, got, s.second-fault, allowed)
		}
	}
	if !judged {
		t.Errorf("seed %d: never judged", seed)
	}
}

func (v verdicts) allowed(since, scrape int) []lag.Status {
	switch {
	case v.want == lag.Unjudged || since < v.after:
		return []lag.Status{lag.OK, lag.Unjudged}
	case v.until != 0 && since >= v.okFrom:
		return []lag.Status{lag.OK}
	case since < v.by+scrape || v.until != 0 && since >= v.until:
		return []lag.Status{lag.OK, v.want}
	}
	return []lag.Status{v.want}
}

func TestReaderNotSeenToMoveHasNoStatusUntilItsPatienceEnds(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(10)
	w.Commit("g", 1)
	for range 15 {
		if g := w.Collect().Groups[0]; g.Topics[0].Status != lag.Unjudged || g.Verdict != (lag.Verdict{Doubt: lag.TooEarly}) {
			t.Fatalf("too soon: %+v", g)
		}
		w.Pass(time.Minute)
	}
	if g := w.Collect().Groups[0]; g.Topics[0].Status != lag.Stop || g.Status != lag.Error || g.Doubt != lag.NoDoubt {
		t.Errorf("after three windows: %+v", g)
	}
}

func TestOwnerThatNeverCommitsIsWarnedOfOnceItsPartitionGrows(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{Patience: time.Minute})
	w.Produce(10)
	w.Join("g")
	for i, want := range []lag.Status{lag.OK, lag.OK, lag.OK, lag.Warn} {
		if i == 2 {
			w.Produce(1)
		}
		if got := w.Topic().Status; got != want {
			t.Errorf("collection %d: %v, want %v", i, got, want)
		}
		w.Pass(time.Hour)
	}
}

// A sink connector commits each partition when its own file is full or old enough.
func TestPartitionsThatCommitAtTheirOwnTimesRaiseNoAlarm(t *testing.T) {
	tests := map[string]struct {
		every, first [4]int // in steps of ten seconds
		okFrom       int
	}{
		"every ten minutes, out of step": {every: [4]int{60, 60, 60, 60}, first: [4]int{2, 4, 6, 55}},
		"one far slower than the others": {every: [4]int{1, 1, 1, 60}, okFrom: 121},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := lagtest.NewShop()
			status := func() lag.Status { return s.Last.Groups[0].Topics[0].Status }
			for step := range 600 {
				for p := range s.Consume {
					if s.Consume[p] = 0; step%test.every[p] == test.first[p] {
						s.Consume[p] = ample
					}
				}
				if s.Step(); step >= test.okFrom && status() > lag.OK {
					t.Fatalf("%v at step %d", status(), step)
				}
			}
			s.Consume = [4]int64{ample, ample, ample, 0}
			for range 120 {
				s.Step()
			}
			if status() != lag.Stall {
				t.Errorf("%v after twice its usual wait, want STALL", status())
			}
		})
	}
}

func TestOneOutageDoesNotMakeAPartitionPatient(t *testing.T) {
	s := lagtest.NewShop()
	for _, spell := range []struct{ steps, consume int64 }{{10, ample}, {360, 0}, {1, ample}, {32, 0}} {
		s.Consume[3] = spell.consume
		for range spell.steps {
			s.Step()
		}
	}
	if got := s.Last.Groups[0].Topics[0].Status; got != lag.Stall {
		t.Errorf("status = %v, want STALL after one window", got)
	}
}

func TestIgnoredTopicStaysQuietWhileOwnersAreInDoubt(t *testing.T) {
	for name, change := range map[string]func(*lag.Reader){
		"a rebalance":         func(r *lag.Reader) { r.Rebalancing = true },
		"a failed describe":   func(r *lag.Reader) { r.Described, r.Members = false, nil },
		"a restart of it all": func(r *lag.Reader) { r.Members = nil },
	} {
		w := lagtest.NewWorld(lag.Settings{IgnoreUnowned: true})
		w.Produce(10)
		w.Commit("g", 1)
		w.Reader("g").Members = []lag.Member{{ID: "idle"}, {ID: "busy", Assigned: []lag.Assignment{{Topic: "u", Partitions: []int32{0}}}}}
		w.Collect()
		w.Pass(time.Hour)
		w.Collect()
		change(w.Reader("g"))
		if topic := w.Topic(); topic.Status > lag.OK || topic.Conditions.Has(lag.Unowned) == (name == "a restart of it all") {
			t.Errorf("%s: %v in %q", name, topic.Status, topic.Conditions)
		}
	}
}

func TestClockThatIsSetBackFreezesNothing(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{Patience: time.Minute})
	w.Commit("g", 0)
	w.Collect()
	w.Pass(-time.Hour)
	w.Collect()
	for range 10 {
		w.Pass(time.Minute)
		w.Produce(1)
		w.Collect()
	}
	p := w.Partition()
	if lagtest.AssertAge(t, p.TimeLag, 9*time.Minute, time.Minute, 0); p.Status != lag.Stop {
		t.Errorf("status = %v, want STOP", p.Status)
	}
}

func TestEachGroupIsJudgedByItsOwnSettings(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	settings := map[string]lag.Settings{"hourly": {Patience: 2 * time.Hour}, "off by one": {AllowedLag: 1}, "real time": {}}
	w.Tracker.SetPolicy(lag.Policy{Settings: func(id string) lag.Settings { return settings[id] }})
	w.Produce(1)
	for id := range settings {
		w.Commit(id, 0)
	}
	w.Collect()
	w.Pass(time.Hour)
	for _, g := range w.Collect().Groups {
		if (g.Status == lag.Error) != (g.ID == "real time") {
			t.Errorf("%s is %v", g.ID, g.Status)
		}
	}
}

func TestLongDeadGroupNeverPassesForHealthyAfterARestart(t *testing.T) {
	for _, start := range []int64{5, 10} { // some of its records are left, or none
		w := lagtest.NewWorld(lag.Settings{})
		w.Produce(10)
		w.Start = start
		w.Commit("g", 1)
		for _, want := range []lag.Status{lag.Unjudged, lag.Unjudged, lag.Stop} {
			if got := w.Topic().Status; got != want {
				t.Errorf("log start %d: %v, want %v", start, got, want)
			}
			w.Pass(8 * time.Minute)
		}
	}
}
