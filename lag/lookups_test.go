package lag_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/lagtest"
)

func TestFirstCollectionDatesAnyPositionWithinTwoSecondsOrTwoPercent(t *testing.T) {
	for name, arrivals := range lagtest.Traffics {
		t.Run(name, func(t *testing.T) {
			lookups, positions := 0, 0
			for seed := range uint64(200) {
				rng := rand.New(rand.NewPCG(seed, 1))
				w := lagtest.NewWorld(lag.Settings{})
				span := time.Minute << rng.IntN(14) // up to about six days
				for _, at := range arrivals(rng, w.Now.Add(-span), w.Now) {
					w.ProduceAt(at, 1)
				}
				for i := range 5 {
					w.Commit(fmt.Sprint(i), rng.Int64N(w.End()))
				}
				for _, g := range w.Collect().Groups {
					p := g.Topics[0].Partitions[0]
					lagtest.AssertAge(t, p.TimeLag, w.Now.Sub(w.Records[p.Offset].Arrived), 2*time.Second, 0.02)
				}
				lookups, positions = lookups+w.Lookups, positions+5

				searched := w.Lookups
				w.Pass(time.Minute)
				if w.Collect(); w.Lookups != searched {
					t.Fatalf("seed %d: unmoved positions cost %d more look-ups", seed, w.Lookups-searched)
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
	for name, arrivals := range lagtest.Traffics {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				rng := rand.New(rand.NewPCG(seed, 2))
				w := lagtest.NewWorld(lag.Settings{})
				future := arrivals(rng, w.Now.Add(-2*time.Hour), w.Now.Add(10*time.Hour))
				offset, pace := int64(0), 1+rng.Int64N(30)
				for range 400 {
					w.Pass(time.Duration(1+rng.IntN(180)) * time.Second)
					for ; len(future) > 0 && future[0] <= w.Now; future = future[1:] {
						w.ProduceAt(future[0], 1)
					}
					offset = min(offset+rng.Int64N(pace), w.End())
					w.Commit("g", offset)
					if p := w.Partition(); offset < w.End() {
						lagtest.AssertAge(t, p.TimeLag, w.Now.Sub(w.Records[offset].Arrived), 2*time.Minute, 0.10)
					} else if p.TimeLag != 0 {
						t.Fatalf("time lag = %v with nothing waiting", p.TimeLag)
					}
				}
			}
		})
	}
}

func TestFreshRecordAfterAnIdleHourReadsAsItsOwnAge(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.Produce(10)
	w.Commit("g", 10)
	for range 240 {
		w.Pass(15 * time.Second)
		w.Collect()
	}
	w.Pass(12 * time.Second)
	w.Produce(1)
	w.Pass(3 * time.Second)
	lagtest.AssertAge(t, w.Partition().TimeLag, 3*time.Second, 8*time.Second, 0)
	if w.Lookups != 0 {
		t.Errorf("an observed arrival cost %d look-ups", w.Lookups)
	}
}

func TestWithoutSearchOnlyAProvenBoundIsPublished(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.NoSearch = true
	w.ProduceAt(w.Now.Add(-time.Hour), 10)
	w.Commit("g", 5)
	if topic := w.Topic(); topic.MaxTimeLag != lag.Unknown || topic.Partitions[0].TimeLag != lag.Unknown || !topic.Conditions.Has(lag.TimeUnknown) {
		t.Fatalf("at first sight: %+v", topic)
	}
	w.Pass(10 * time.Minute)
	if topic := w.Topic(); topic.MaxTimeLag != 10*time.Minute || topic.Partitions[0].TimeLag != lag.Unknown {
		t.Fatalf("ten minutes on: %+v", topic)
	}
}

func TestTimestampsThatDisagreeWithArrivalAreNotUsed(t *testing.T) {
	for name, shift := range map[string]time.Duration{"event time": -3 * 365 * 24 * time.Hour, "the future": 30 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			w := lagtest.NewWorld(lag.Settings{})
			produce := func() {
				w.Pass(time.Minute)
				w.Records = append(w.Records, lagtest.Record{Arrived: w.Now, Stamped: w.Now.Add(shift)})
			}
			for range 100 {
				produce()
			}
			w.Commit("g", 10)
			w.Collect()
			produce()
			if topic := w.Topic(); topic.Partitions[0].TimeLag != lag.Unknown || topic.MaxTimeLag != time.Minute {
				t.Fatalf("a position from before the start: %+v", topic)
			}
			lookups := w.Lookups
			produce()
			produce()
			w.Commit("g", 100)
			lagtest.AssertAge(t, w.Partition().TimeLag, 2*time.Minute, time.Minute, 0)
			if w.Lookups != lookups {
				t.Error("the partition is still searched")
			}
		})
	}
}

func TestTimeLagNeverExceedsTheOldestRetainedRecord(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	for i := range 600 {
		w.ProduceAt(w.Now.Add(time.Duration(i-600)*time.Minute), 1)
	}
	w.Start = 540
	w.Commit("g", 0)
	lagtest.AssertAge(t, w.Partition().TimeLag, time.Hour, 0, 0.02)
}

func TestTimestampThatCannotBeAnArrivalGivesOnlyABound(t *testing.T) {
	for name, stamp := range map[string]lag.Millis{"none": -1, "zero": 0, "in seconds": lagtest.Epoch / 1000} {
		w := lagtest.NewWorld(lag.Settings{})
		for range 10 {
			w.Records = append(w.Records, lagtest.Record{Arrived: w.Now, Stamped: stamp})
		}
		w.Pass(2 * time.Minute)
		w.Produce(1)
		w.Pass(2 * time.Second)
		w.Commit("g", 5)
		if topic := w.Topic(); topic.Partitions[0].TimeLag != lag.Unknown || !topic.Conditions.Has(lag.TimeUnknown) || topic.MaxTimeLag > 2*time.Second || topic.Status == lag.OK {
			t.Errorf("%s: %+v", name, topic)
		}
		lookups := w.Lookups
		if w.Collect(); w.Lookups != lookups {
			t.Errorf("%s: the partition is searched again", name)
		}
	}
}

func TestDateFromATimestampIsMarkedAndOneThatWasWatchedIsNot(t *testing.T) {
	w := lagtest.NewWorld(lag.Settings{})
	w.ProduceAt(w.Now.Add(-time.Hour), 10)
	for _, step := range []struct {
		position int64
		want     lag.Condition
	}{{5, lag.TimeUnchecked}, {5, lag.TimeUnchecked}, {10, 0}} {
		w.Commit("g", step.position)
		if got := w.Topic().Conditions; got != step.want {
			t.Errorf("at %d: got %q, want %q", step.position, got, step.want)
		}
		w.Pass(time.Minute)
		w.Produce(1)
	}
}

// The readers commit anywhere, and records are followed by no marker, one or several.
func TestTimeLagIsRightOrMarkedAmongMarkers(t *testing.T) {
	const gap = 10 * time.Second
	unmarked := 0
	for seed := range uint64(200) {
		rng, w := rand.New(rand.NewPCG(seed, 0)), lagtest.NewWorld(lag.Settings{})
		w.ReadDenied = seed%2 == 0
		positions := make([]int64, 3)
		for range 40 {
			for i := range positions {
				if rng.IntN(6) == 0 {
					positions[i] += rng.Int64N(w.End() - positions[i] + 1)
				}
				w.Commit(fmt.Sprint(i), positions[i])
			}
			for i, g := range w.Collect().Groups {
				var want time.Duration
				if j := slices.IndexFunc(w.Records[positions[i]:], func(r lagtest.Record) bool { return !r.Marker }); j >= 0 {
					want = w.Now.Sub(w.Records[int(positions[i])+j].Arrived)
				}
				switch p := g.Topics[0].Partitions[0]; {
				case p.Conditions.Has(lag.TimeUnchecked):
				case p.MinTimeLag() > want+2*gap || p.TimeLag != lag.Unknown && p.TimeLag < want-2*gap:
					t.Fatalf("seed %d: time lag %v in %q, want %v", seed, p.MinTimeLag(), p.Conditions, want)
				case p.TimeLag > 2*gap:
					unmarked++
				}
			}
			if w.Pass(gap); rng.IntN(2) == 0 {
				w.Produce(1 + rng.IntN(3))
				for range rng.IntN(3) {
					w.Mark()
				}
			}
		}
	}
	if unmarked < 1000 {
		t.Errorf("only %d time lags were unmarked", unmarked)
	}
}
