package lag_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
	"lag_exporter/lag/lagtest"
)

// upset does one thing that can happen to a partition or its readers.
func upset(w *lagtest.World, rng *rand.Rand) {
	id := fmt.Sprint(rng.IntN(3))
	switch r := w.Reader(id); rng.IntN(16) {
	case 0:
		w.Mark()
	case 1:
		w.Start += rng.Int64N(w.End() - w.Start + 1)
	case 2:
		w.Records, w.Open = w.Records[:w.Start+rng.Int64N(w.End()-w.Start+1)], lag.Unknown
	case 3:
		w.Records, w.Start, w.Open, w.ID = nil, 0, lag.Unknown, byte(rng.IntN(3))
	case 4:
		w.Open = []int64{lag.Unknown, w.End()}[rng.IntN(2)]
	case 5:
		w.Unreadable, w.ReadDenied = rng.IntN(4) == 0, rng.IntN(4) == 0
	case 6:
		r.Err = []error{nil, nil, errors.New("unreadable")}[rng.IntN(3)]
	case 7:
		w.Join(id)
	case 8:
		r.Members, r.Described, r.Rebalancing = nil, rng.IntN(2) == 0, rng.IntN(2) == 0
	case 9:
		w.Records = append(w.Records, lagtest.Record{Arrived: w.Now, Stamped: w.Now + lag.Millis(rng.Int64N(2e7)-1e7)})
	case 10, 11, 12:
		w.Commit(id, rng.Int64N(w.End()+2))
	default:
		w.Produce(rng.IntN(20))
	}
}

// askLate takes the open questions, and returns a func that gives any answer to them.
func askLate(w *lagtest.World, rng *rand.Rand) func() {
	stables, tails, lookups := w.Tracker.PendingStableOffsets(0), w.Tracker.PendingTails(0, 10), w.Tracker.PendingLookups(0, 10)
	return func() {
		for i := range stables {
			stables[i].Offset = w.Stable()
		}
		for i := range tails {
			tails[i].Next, tails[i].Found = tails[i].From+rng.Int64N(5), rng.IntN(2) == 0
		}
		for i := range lookups {
			q := &lookups[i]
			q.Answered, q.Offset, q.Timestamp = true, rng.Int64N(w.End()+2)-1, q.At+lag.Millis(rng.IntN(1e5))
		}
		w.Tracker.ApplyStableOffsets(stables)
		w.Tracker.ApplyTails(tails)
		w.Tracker.ApplyLookups(lookups, w.Now)
	}
}

func TestNoOrderOfEventsAndLateAnswersGivesAnImpossibleNumber(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		w, late := lagtest.NewWorld(lag.Settings{}), func() {}
		w.Retention = lag.Retention{Age: time.Hour, BySize: true}
		for step := range 100 {
			for range rng.IntN(4) {
				upset(w, rng)
			}
			w.Pass(time.Millisecond << rng.IntN(21))
			w.NoSearch = rng.IntN(2) == 0
			s := w.Collect()
			late()
			late = askLate(w, rng)
			for _, g := range s.Groups {
				diagnosis.Of(&g, s.At)
				for _, topic := range g.Topics {
					p := topic.Partitions[0]
					wrong := min(topic.CatchUp, topic.Headroom, topic.MaxTimeLag, p.TimeLag) < lag.Unknown || min(p.Lag, topic.Expired-1) < lag.Unknown
					if !w.Unreadable && p.Offset != lag.Unknown {
						wrong = wrong || p.Lag != max(w.End()-max(p.Offset, w.Start), 0) ||
							(p.TimeLag == 0) != (p.Lag == 0 || p.Conditions.Has(lag.OnlyMarkers))
					}
					if wrong {
						t.Fatalf("seed %d, step %d: %+v", seed, step, topic)
					}
				}
			}
		}
	}
}

func TestManyGroupsOnOnePartitionShareTheirSearches(t *testing.T) {
	const groups = 5000
	w := lagtest.NewWorld(lag.Settings{})
	for i := range groups {
		w.ProduceAt(w.Now.Add(time.Duration(i-groups)*time.Minute), 1)
		w.Readers = append(w.Readers, lag.Reader{ID: fmt.Sprint(i), Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: int64(i)}}}}})
	}
	for _, g := range w.Collect().Groups {
		p := g.Topics[0].Partitions[0]
		lagtest.AssertAge(t, p.TimeLag, w.Now.Sub(w.Records[p.Offset].Arrived), 2*time.Second, 0.02)
	}
	if w.Lookups > groups/4 || w.Fetches > 1 {
		t.Errorf("%d look-ups and %d fetches", w.Lookups, w.Fetches)
	}
}

func TestAbandonedGroupAndItsVerdictCostAboutAKilobyte(t *testing.T) {
	const groups = 50_000
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(10)
	for i := range groups {
		w.Readers = append(w.Readers, lag.Reader{ID: fmt.Sprint(i), Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 5}}}}})
	}
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before := heap()
	for range 3 {
		w.Pass(time.Minute)
		w.Collect()
	}
	if each := (heap() - before) / groups; each > 1200 {
		t.Errorf("%d bytes a group", each)
	}
	runtime.KeepAlive(w)
}
