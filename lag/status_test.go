package lag

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// simulation runs one reader second by second, and collects as scrapers would.
type simulation struct {
	*world
	rng      *rand.Rand
	second   int
	read     int64 // how far the reader has got
	readUpTo int64 // what it has committed
}

// step produces and reads for one second, and commits every so many.
func (s *simulation) step(produced int, speed int64, commitEvery int) {
	s.produce(produced)
	s.read = min(s.read+speed, s.end())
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
	want          Status
	after, by     int // it must not show before the one, and must by the other
	until, okFrom int // 0 if it lasts; else OK again from okFrom
}

type scenario struct {
	settings Settings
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
	"commits every 10 ms": {second: func(s *simulation) { s.step(s.jitter(10), ample, 1); s.produce(1) }},
	"commits every 53 s":  {second: func(s *simulation) { s.step(10, ample, 53) }},
	"commits every 10 minutes": {
		second: func(s *simulation) { s.step(s.jitter(10), ample, 10*minute) },
	},
	"steady with constant lag": {second: func(s *simulation) {
		if s.second == 0 {
			s.produce(5000)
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
			s.produce(20_000)
		}
		s.step(s.jitter(10), 14, 5)
	}},
	"trailing marker": {second: healthyThen(func(s *simulation) {
		if s.second == fault {
			s.step(0, ample, 1)
			s.mark()
		}
	})},
	"commits the last offset rather than the next, with an allowed lag": {
		settings: Settings{AllowedLag: 1},
		second:   healthyThen(func(s *simulation) { s.readUpTo = s.end() - 1 }),
	},
	"a dip that recovers": {second: healthyThen(func(s *simulation) {
		if s.step(10, ample, 1); s.second < fault+20 {
			s.readUpTo = 100
		}
	})},
	"a dropped subscription that the user ignores": {
		settings: Settings{IgnoreUnowned: true},
		second:   healthyThen(func(s *simulation) { s.reader("g").Members = []Member{{ID: "m"}}; s.produce(10) }),
	},
	"assigns partitions by hand": {second: func(s *simulation) { s.reader("g").Members = nil; s.step(10, ample, 60) }},
	"an hourly Spark trigger": {second: func(s *simulation) {
		*s.reader("g") = Reader{ID: "g", Kind: Spark, Query: &Query{Rhythm: time.Hour}}
		s.step(2, ample, 60*minute)
	}},
	"an hourly batch group with its own patience": {
		settings: Settings{Patience: 2 * time.Hour},
		second:   func(s *simulation) { s.reader("g").Members = nil; s.step(2, ample, 60*minute) },
	},
	"an exporter restart": {second: func(s *simulation) {
		if s.second%(17*minute) == 0 {
			s.tracker = NewTracker(Policy{})
		}
		s.step(s.jitter(10), ample, 8*minute)
	}},

	"half speed": {
		second:   healthyThen(func(s *simulation) { s.step(10, 5, 5) }),
		verdicts: verdicts{want: Warn, by: 6 * minute},
	},
	"rising sawtooth": {
		second:   healthyThen(func(s *simulation) { s.step(10, int64(s.second/20%2*12), 5) }),
		verdicts: verdicts{want: Warn, by: 6 * minute},
	},
	"dead": {
		second:   healthyThen(func(s *simulation) { s.reader("g").Members = nil; s.produce(10) }),
		verdicts: verdicts{want: Stop, after: 5*minute - 65, by: 6 * minute},
	},
	"stuck but alive": {
		second:   healthyThen(func(s *simulation) { s.produce(10) }),
		verdicts: verdicts{want: Stall, after: 5*minute - 65, by: 6 * minute},
	},
	"a Spark batch that does not finish": {
		second: func(s *simulation) {
			*s.reader("g") = Reader{ID: "g", Kind: Spark, Query: &Query{Rhythm: 10 * time.Second, Planned: 1}}
			healthyThen(func(s *simulation) { s.produce(10) })(s)
		},
		verdicts: verdicts{want: Stall, after: 5*minute - 65, by: 6 * minute},
	},
	"behind an open transaction": {
		second: healthyThen(func(s *simulation) {
			if s.second == fault {
				s.step(0, ample, 1)
				s.open = s.end()
			}
			s.produce(10)
		}),
		verdicts: verdicts{want: Warn, after: 5*minute - 65, by: 6 * minute},
	},
	"rewound": {
		second: healthyThen(func(s *simulation) {
			if s.second == fault {
				s.read = 0
			}
			s.step(10, 15, 1)
		}),
		verdicts: verdicts{want: Rewind, after: minute, by: 2 * minute, until: 5 * minute, okFrom: 6 * minute},
	},
	"beyond the log end": {
		second:   healthyThen(func(s *simulation) { s.readUpTo = ample }),
		verdicts: verdicts{want: Rewind, after: minute, by: 2 * minute},
	},
	"dead, with every record expired": {
		second: healthyThen(func(s *simulation) {
			if s.reader("g").Members = nil; s.second == fault {
				s.produce(10)
				s.start = s.end()
			}
		}),
		verdicts: verdicts{want: Stop, after: 5*minute - 65, by: 6 * minute},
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
	s := &simulation{world: newWorld(sc.settings), rng: rand.New(rand.NewPCG(seed, 3))}
	s.noSearch = true // searched times never decide status
	s.now += Millis(s.rng.IntN(100_000))
	s.join("g")
	phase, length, judged := s.rng.IntN(every), 150*minute, false
	if sc.want != Unjudged {
		length = fault + 20*minute
	}
	for ; s.second < length; s.second++ {
		s.pass(time.Second)
		sc.second(s)
		if s.second%every != phase {
			continue
		}
		s.commit("g", s.readUpTo)
		got := s.topic().Status
		if twoScrapers {
			s.pass(100 * time.Millisecond)
			got = s.topic().Status
			s.pass(-100 * time.Millisecond)
		}
		judged = judged || got != Unjudged
		if allowed := sc.allowed(s.second-fault, every); !slices.Contains(allowed, got) {
			t.Fatalf("seed %d, scraped every %d s: %v at %d s from the fault, want one of %v", seed, every, got, s.second-fault, allowed)
		}
	}
	if !judged {
		t.Errorf("seed %d: never judged", seed)
	}
}

func (v verdicts) allowed(since, scrape int) []Status {
	switch {
	case v.want == Unjudged || since < v.after:
		return []Status{OK, Unjudged}
	case v.until != 0 && since >= v.okFrom:
		return []Status{OK}
	case since < v.by+scrape || v.until != 0 && since >= v.until:
		return []Status{OK, v.want}
	}
	return []Status{v.want}
}

func TestReaderNotSeenToMoveHasNoStatusUntilItsPatienceEnds(t *testing.T) {
	w := newWorld(Settings{})
	w.produce(10)
	w.commit("g", 1)
	for range 15 {
		if g := w.collect().Groups[0]; g.Topics[0].Status != Unjudged || g.Status != OK || g.Judged {
			t.Fatalf("too soon: %+v", g)
		}
		w.pass(time.Minute)
	}
	if g := w.collect().Groups[0]; g.Topics[0].Status != Stop || g.Status != Error || !g.Judged {
		t.Errorf("after three windows: %+v", g)
	}
}

func TestOwnerThatNeverCommitsIsWarnedOfOnceItsPartitionGrows(t *testing.T) {
	w := newWorld(Settings{Patience: time.Minute})
	w.produce(10)
	w.join("g")
	for i, want := range []Status{OK, OK, OK, Warn} {
		if i == 2 {
			w.produce(1)
		}
		if got := w.topic().Status; got != want {
			t.Errorf("collection %d: %v, want %v", i, got, want)
		}
		w.pass(time.Hour)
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
			s := newShop()
			status := func() Status { return s.tracker.Snapshot().Groups[0].Topics[0].Status }
			for step := range 600 {
				for p := range s.consume {
					if s.consume[p] = 0; step%test.every[p] == test.first[p] {
						s.consume[p] = ample
					}
				}
				if s.step(); step >= test.okFrom && status() > OK {
					t.Fatalf("%v at step %d", status(), step)
				}
			}
			s.consume = [4]int64{ample, ample, ample, 0}
			for range 120 {
				s.step()
			}
			if status() != Stall {
				t.Errorf("%v after twice its usual wait, want STALL", status())
			}
		})
	}
}

func TestOneOutageDoesNotMakeAPartitionPatient(t *testing.T) {
	s := newShop()
	for _, spell := range []struct{ steps, consume int64 }{{10, ample}, {360, 0}, {1, ample}, {32, 0}} {
		s.consume[3] = spell.consume
		for range spell.steps {
			s.step()
		}
	}
	if got := s.tracker.Snapshot().Groups[0].Topics[0].Status; got != Stall {
		t.Errorf("status = %v, want STALL after one window", got)
	}
}

func TestIgnoredTopicStaysQuietWhileOwnersAreInDoubt(t *testing.T) {
	for name, change := range map[string]func(*Reader){
		"a rebalance":         func(r *Reader) { r.Rebalancing = true },
		"a failed describe":   func(r *Reader) { r.Described, r.Members = false, nil },
		"a restart of it all": func(r *Reader) { r.Members = nil },
	} {
		w := newWorld(Settings{IgnoreUnowned: true})
		w.produce(10)
		w.commit("g", 1)
		w.reader("g").Members = []Member{{ID: "idle"}, {ID: "busy", Assigned: []Assignment{{"u", []int32{0}}}}}
		w.collect()
		w.pass(time.Hour)
		w.collect()
		change(w.reader("g"))
		if topic := w.topic(); topic.Status > OK || topic.Conditions.Has(Unowned) == (name == "a restart of it all") {
			t.Errorf("%s: %v in %q", name, topic.Status, topic.Conditions)
		}
	}
}

func TestClockThatIsSetBackFreezesNothing(t *testing.T) {
	w := newWorld(Settings{Patience: time.Minute})
	w.commit("g", 0)
	w.collect()
	w.pass(-time.Hour)
	w.collect()
	for range 10 {
		w.pass(time.Minute)
		w.produce(1)
		w.collect()
	}
	p := w.partition()
	if assertAge(t, p.TimeLag, 9*time.Minute, time.Minute, 0); p.Status != Stop {
		t.Errorf("status = %v, want STOP", p.Status)
	}
}

func TestEachGroupIsJudgedByItsOwnSettings(t *testing.T) {
	w := newWorld(Settings{})
	settings := map[string]Settings{"hourly": {Patience: 2 * time.Hour}, "off by one": {AllowedLag: 1}, "real time": {}}
	w.tracker.SetPolicy(Policy{Settings: func(id string) Settings { return settings[id] }})
	w.produce(1)
	for id := range settings {
		w.commit(id, 0)
	}
	w.collect()
	w.pass(time.Hour)
	for _, g := range w.collect().Groups {
		if (g.Status == Error) != (g.ID == "real time") {
			t.Errorf("%s is %v", g.ID, g.Status)
		}
	}
}

func TestLongDeadGroupNeverPassesForHealthyAfterARestart(t *testing.T) {
	for _, start := range []int64{5, 10} { // some of its records are left, or none
		w := newWorld(Settings{})
		w.produce(10)
		w.start = start
		w.commit("g", 1)
		for _, want := range []Status{Unjudged, Unjudged, Stop} {
			if got := w.topic().Status; got != want {
				t.Errorf("log start %d: %v, want %v", start, got, want)
			}
			w.pass(8 * time.Minute)
		}
	}
}
