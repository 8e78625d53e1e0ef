package lag

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
)

// upset does one thing that can happen to a partition or its readers.
func (w *world) upset(rng *rand.Rand) {
	id := fmt.Sprint(rng.IntN(3))
	switch r := w.reader(id); rng.IntN(16) {
	case 0:
		w.mark()
	case 1:
		w.start += rng.Int64N(w.end() - w.start + 1)
	case 2:
		w.records, w.open = w.records[:w.start+rng.Int64N(w.end()-w.start+1)], Unknown
	case 3:
		w.records, w.start, w.open, w.id = nil, 0, Unknown, byte(rng.IntN(3))
	case 4:
		w.open = []int64{Unknown, w.end()}[rng.IntN(2)]
	case 5:
		w.unreadable, w.readDenied = rng.IntN(4) == 0, rng.IntN(4) == 0
	case 6:
		r.Err = []error{nil, nil, errors.New("unreadable")}[rng.IntN(3)]
	case 7:
		w.join(id)
	case 8:
		r.Members, r.Described, r.Rebalancing = nil, rng.IntN(2) == 0, rng.IntN(2) == 0
	case 9:
		w.records = append(w.records, record{w.now, w.now + Millis(rng.Int64N(2e7)-1e7), false})
	case 10, 11, 12:
		w.commit(id, rng.Int64N(w.end()+2))
	default:
		w.produce(rng.IntN(20))
	}
}

// askLate takes the open questions, and returns a func that gives any answer to them.
func (w *world) askLate(rng *rand.Rand) func() {
	stables, tails, lookups := w.tracker.PendingStableOffsets(0), w.tracker.PendingTails(0, 10), w.tracker.PendingLookups(0, 10)
	return func() {
		for i := range stables {
			stables[i].Offset = w.stable()
		}
		for i := range tails {
			tails[i].Next, tails[i].Found = tails[i].From+rng.Int64N(5), rng.IntN(2) == 0
		}
		for i := range lookups {
			q := &lookups[i]
			q.Answered, q.Offset, q.Timestamp = true, rng.Int64N(w.end()+2)-1, q.At+Millis(rng.IntN(1e5))
		}
		w.tracker.ApplyStableOffsets(stables)
		w.tracker.ApplyTails(tails)
		w.tracker.ApplyLookups(lookups, w.now)
	}
}

func TestNoOrderOfEventsAndLateAnswersGivesAnImpossibleNumber(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		w, late := newWorld(Settings{}), func() {}
		w.retention = Retention{Age: time.Hour, BySize: true}
		for step := range 100 {
			for range rng.IntN(4) {
				w.upset(rng)
			}
			w.pass(time.Millisecond << rng.IntN(21))
			w.noSearch = rng.IntN(2) == 0
			w.collect()
			late()
			late = w.askLate(rng)
			s := w.tracker.Snapshot()
			for _, g := range s.Groups {
				g.Diagnose(s.At)
				for _, topic := range g.Topics {
					p := topic.Partitions[0]
					wrong := min(topic.CatchUp, topic.Headroom, topic.MaxTimeLag, p.TimeLag) < Unknown || min(p.Lag, topic.Expired-1) < Unknown
					if !w.unreadable && p.Offset != Unknown {
						wrong = wrong || p.Lag != max(w.end()-max(p.Offset, w.start), 0) ||
							(p.TimeLag == 0) != (p.Lag == 0 || p.Conditions.Has(OnlyMarkers|MaybeMarker))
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
	w := newWorld(Settings{})
	for i := range groups {
		w.produceAt(w.now.Add(time.Duration(i-groups)*time.Minute), 1)
		w.readers = append(w.readers, Reader{ID: fmt.Sprint(i), Topics: []Positions{{"t", []Position{{Offset: int64(i)}}}}})
	}
	for _, g := range w.collect().Groups {
		p := g.Topics[0].Partitions[0]
		assertAge(t, p.TimeLag, w.now.Sub(w.records[p.Offset].arrived), 2*time.Second, 0.02)
	}
	if w.lookups > groups/4 || w.fetches > 1 {
		t.Errorf("%d look-ups and %d fetches", w.lookups, w.fetches)
	}
}

func TestAbandonedGroupCostsUnderAKilobyte(t *testing.T) {
	const groups = 50_000
	w := newWorld(Settings{})
	w.produce(10)
	for i := range groups {
		w.readers = append(w.readers, Reader{ID: fmt.Sprint(i), Topics: []Positions{{"t", []Position{{Offset: 5}}}}})
	}
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before := heap()
	for range 3 {
		w.pass(time.Minute)
		w.collect()
	}
	if each := (heap() - before) / groups; each > 1024 {
		t.Errorf("%d bytes a group", each)
	}
	runtime.KeepAlive(w)
}
