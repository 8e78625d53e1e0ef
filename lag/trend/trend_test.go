package trend

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"lag_exporter/lag/instant"
)

const (
	start    = instant.Millis(1_900_000_000_000)
	interval = 15 * time.Second
)

// watched is a trend with a clock.
type watched struct {
	Trend
	now instant.Millis
}

// watch adds a measurement at each interval for d. measure is told how much of d has passed.
func (w *watched) watch(d time.Duration, measure func(time.Duration) Measurement) {
	for passed := interval; passed <= d; passed += interval {
		w.now = max(w.now, start).Add(interval)
		m := measure(passed)
		m.At = w.now
		w.Add(m, 30*time.Second, 150*time.Second)
	}
}

// minutes returns a point for each minute of the last d.
func (w *watched) minutes(d time.Duration) []Point {
	return w.Points(w.now.Add(-d), w.now, int(d/time.Minute))
}

func healthy(time.Duration) Measurement {
	return Measurement{Lag: 20, TimeLag: 2 * time.Second, Consumed: 150, Produced: 150}
}

func stopped(since time.Duration) Measurement {
	return Measurement{Lag: 20 + 10*int64(since.Seconds()), TimeLag: 2*time.Second + since, Produced: 150}
}

func near(got, want float64) bool { return math.Abs(got-want) <= 0.02*want }

func TestAStopIsStillDatedHoursLater(t *testing.T) {
	var w watched
	w.watch(24*time.Hour, healthy)
	w.watch(3*time.Hour, stopped)
	for minute, p := range w.minutes(Reach) {
		want := healthy(0)
		if minute >= 180 {
			want = stopped(time.Duration(minute-179) * time.Minute)
		}
		// The stop may be placed up to a minute off.
		if !p.Measured || math.Abs(p.Lag-float64(want.Lag)) > 600 || math.Abs(p.TimeLag-want.TimeLag.Seconds()) > 60 ||
			minute != 180 && !near(p.Consumed, float64(want.Consumed)/15) || !near(p.Produced, 10) {
			t.Fatalf("minute %d: %+v, want %+v", minute, p, want)
		}
	}
}

func TestJitterIsNotDrawnAsARise(t *testing.T) {
	var w watched
	w.watch(75*time.Second, healthy)
	w.watch(15*time.Second, func(time.Duration) Measurement { return Measurement{Lag: 170, Produced: 150} })
	w.watch(15*time.Second, func(time.Duration) Measurement { return Measurement{Lag: 20, Consumed: 300, Produced: 150} })
	for _, p := range w.Points(w.now.Add(-time.Minute), w.now, 60) {
		if p.Lag != 20 && p.Lag != 170 {
			t.Fatalf("a lag of %v, which never was", p.Lag)
		}
	}
}

func TestWhatWasNotMeasuredIsAGap(t *testing.T) {
	for name, test := range map[string]struct {
		length time.Duration
		missed bool
	}{"collections failed": {2 * time.Minute, true}, "there were none": {3 * time.Minute, false}} {
		var w watched
		w.watch(time.Hour, healthy)
		if w.now = w.now.Add(test.length - interval); test.missed {
			w.Miss()
		}
		w.watch(5*time.Hour-test.length+interval, healthy)
		w.now = w.now.Add(time.Minute)
		for minute, p := range w.minutes(5*time.Hour + 2*time.Minute) {
			if gap := minute >= 1 && minute <= int(test.length.Minutes()) || minute == 301; p.Measured == gap || !p.Begun {
				t.Errorf("%s: minute %d: %+v", name, minute, p)
			}
		}
	}
}

func TestAReaderWhereNothingChangesCostsNothing(t *testing.T) {
	var w watched
	w.watch(time.Hour, healthy)
	abandoned := func(since time.Duration) Measurement { return Measurement{Lag: 7, TimeLag: since} }
	w.watch(24*time.Hour, abandoned)
	if points := w.minutes(Reach); cap(w.past) != 0 || points[0].Lag != 7 || !near(points[0].TimeLag, 18*3600) || !near(points[359].TimeLag, 24*3600) {
		t.Errorf("%d periods, from %+v to %+v", cap(w.past), points[0], points[359])
	}
	if allocations := testing.AllocsPerRun(3, func() { w.watch(time.Hour, abandoned) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAnyPastFitsAKilobyteKeepsItsPeakAndLeavesCopiesAlone(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var w watched
		random := func(time.Duration) Measurement {
			if seed%2 == 0 && rng.IntN(1+int(seed)) == 0 {
				w.Miss()
			}
			return Measurement{Lag: rng.Int64N(1000), TimeLag: time.Duration(rng.IntN(60)-1) * time.Second, Consumed: 50 * rng.Int64N(2), Produced: rng.Int64N(2)}
		}
		w.watch(time.Duration(1+rng.IntN(1000))*time.Minute, random)
		copied := w
		before := copied.minutes(Reach)
		w.watch(interval, func(time.Duration) Measurement { return Measurement{Lag: 1 << 40} })
		w.watch(time.Duration(rng.IntN(300))*time.Minute, random)

		if size := cap(w.past) * int(unsafe.Sizeof(period{})); size > 1024 {
			t.Errorf("seed %d: %d bytes", seed, size)
		}
		if w.Start() > max(start.Add(interval), w.now.Add(-Reach)) {
			t.Errorf("seed %d: it reaches back only %s", seed, w.now.Sub(w.Start()))
		}
		if seed%2 == 1 && !slices.ContainsFunc(w.minutes(Reach), func(p Point) bool { return near(p.Lag, 1<<40) }) {
			t.Errorf("seed %d: the peak is lost", seed)
		}
		if !slices.Equal(copied.minutes(Reach), before) {
			t.Errorf("seed %d: a copy has changed", seed)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	var w watched
	b.ReportAllocs()
	for b.Loop() {
		w.watch(interval, healthy)
	}
}
