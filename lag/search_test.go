package lag

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func assertAge(t *testing.T, got, want, span time.Duration, share float64) {
	t.Helper()
	if got == Unknown || (got-want).Abs() > max(span, time.Duration(share*float64(want)))+time.Millisecond {
		t.Fatalf("time lag = %v, want %v within %v or %.0f %%", got, want, span, share*100)
	}
}

func TestFirstCollectionDatesAnyPositionWithinTwoSecondsOrTwoPercent(t *testing.T) {
	for name, arrivals := range traffics {
		t.Run(name, func(t *testing.T) {
			lookups, positions := 0, 0
			for seed := range uint64(200) {
				rng := rand.New(rand.NewPCG(seed, 1))
				w := newWorld(Settings{})
				span := time.Minute << rng.IntN(14) // up to about six days
				for _, at := range arrivals(rng, w.now.Add(-span), w.now) {
					w.produceAt(at, 1)
				}
				for i := range 5 {
					w.commit(fmt.Sprint(i), rng.Int64N(w.end()))
				}
				for _, g := range w.collect().Groups {
					p := g.Topics[0].Partitions[0]
					assertAge(t, p.TimeLag, w.now.Sub(w.records[p.Offset].arrived), 2*time.Second, 0.02)
				}
				lookups, positions = lookups+w.lookups, positions+5

				searched := w.lookups
				w.pass(time.Minute)
				if w.collect(); w.lookups != searched {
					t.Fatalf("seed %d: unmoved positions cost %d more look-ups", seed, w.lookups-searched)
				}
			}
			mean := float64(lookups) / float64(positions)
			if t.Logf("%.1f look-ups a position", mean); mean > 5 {
				t.Error("want at most 5")
			}
		})
	}
}

func TestMovingReaderIsDatedWithinTwoMinutesOrTenPercent(t *testing.T) {
	for name, arrivals := range traffics {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				rng := rand.New(rand.NewPCG(seed, 2))
				w := newWorld(Settings{})
				future := arrivals(rng, w.now.Add(-2*time.Hour), w.now.Add(10*time.Hour))
				offset, pace := int64(0), 1+rng.Int64N(30)
				for range 400 {
					w.pass(time.Duration(1+rng.IntN(180)) * time.Second)
					for ; len(future) > 0 && future[0] <= w.now; future = future[1:] {
						w.produceAt(future[0], 1)
					}
					offset = min(offset+rng.Int64N(pace), w.end())
					w.commit("g", offset)
					if p := w.partition(); offset < w.end() {
						assertAge(t, p.TimeLag, w.now.Sub(w.records[offset].arrived), 2*time.Minute, 0.10)
					} else if p.TimeLag != 0 {
						t.Fatalf("time lag = %v with nothing waiting", p.TimeLag)
					}
					if n := len(w.tracker.topics["t"].partitions[0].observed); n > timelinePoints {
						t.Fatalf("the timeline holds %d points", n)
					}
				}
			}
		})
	}
}

func TestFreshRecordAfterAnIdleHourReadsAsItsOwnAge(t *testing.T) {
	w := newWorld(Settings{})
	w.produce(10)
	w.commit("g", 10)
	for range 240 {
		w.pass(15 * time.Second)
		w.collect()
	}
	w.pass(12 * time.Second)
	w.produce(1)
	w.pass(3 * time.Second)
	assertAge(t, w.partition().TimeLag, 3*time.Second, 8*time.Second, 0)
	if w.lookups != 0 {
		t.Errorf("an observed arrival cost %d look-ups", w.lookups)
	}
}

func TestWithoutSearchOnlyAProvenBoundIsPublished(t *testing.T) {
	w := newWorld(Settings{})
	w.noSearch = true
	w.produceAt(w.now.Add(-time.Hour), 10)
	w.commit("g", 5)
	if topic := w.topic(); topic.MaxTimeLag != Unknown || topic.Partitions[0].TimeLag != Unknown || !topic.Conditions.Has(TimeUnknown) {
		t.Fatalf("at first sight: %+v", topic)
	}
	w.pass(10 * time.Minute)
	if topic := w.topic(); topic.MaxTimeLag != 10*time.Minute || topic.Partitions[0].TimeLag != Unknown {
		t.Fatalf("ten minutes on: %+v", topic)
	}
}

func TestTimestampsThatDisagreeWithArrivalAreNotUsed(t *testing.T) {
	for name, shift := range map[string]time.Duration{"event time": -3 * 365 * 24 * time.Hour, "the future": 30 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(Settings{})
			produce := func() {
				w.pass(time.Minute)
				w.records = append(w.records, record{arrived: w.now, stamped: w.now.Add(shift)})
			}
			for range 100 {
				produce()
			}
			w.commit("g", 10)
			w.collect()
			produce()
			if topic := w.topic(); topic.Partitions[0].TimeLag != Unknown || topic.MaxTimeLag != time.Minute {
				t.Fatalf("a position from before the start: %+v", topic)
			}
			lookups := w.lookups
			produce()
			produce()
			w.commit("g", 100)
			assertAge(t, w.partition().TimeLag, 2*time.Minute, time.Minute, 0)
			if w.lookups != lookups {
				t.Error("the partition is still searched")
			}
		})
	}
}

func TestTimeLagNeverExceedsTheOldestRetainedRecord(t *testing.T) {
	w := newWorld(Settings{})
	for i := range 600 {
		w.produceAt(w.now.Add(time.Duration(i-600)*time.Minute), 1)
	}
	w.start = 540
	w.commit("g", 0)
	assertAge(t, w.partition().TimeLag, time.Hour, 0, 0.02)
}
