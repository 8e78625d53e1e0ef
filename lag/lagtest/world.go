// Package lagtest simulates partitions and readers for the tests of the model.
package lagtest

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

// Epoch is when every simulation begins.
var Epoch = lag.MillisOf(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))

// Record is one offset of a simulated partition.
type Record struct {
	Arrived, Stamped lag.Millis
	Marker           bool
}

// World is one simulated partition with its readers, and a broker that answers
// the tracker's follow-ups, on a clock that the test moves.
type World struct {
	Tracker *lag.Tracker
	Judge   verdict.Judge
	Now     lag.Millis
	Records []Record
	Start   int64
	Open    int64 // where an open transaction begins; Unknown if none does
	ID      byte
	Readers []lag.Reader

	Unreadable, ReadDenied, NoSearch bool
	Retention                        lag.Retention
	Lookups, Fetches                 int
}

// NewWorld returns an empty partition whose readers all have these settings.
func NewWorld(settings lag.Settings) *World {
	return &World{Now: Epoch, Open: lag.Unknown, ID: 1, Tracker: lag.NewTracker(lag.Policy{Settings: func(string) lag.Settings { return settings }})}
}

// End returns the log end.
func (w *World) End() int64 { return int64(len(w.Records)) }

// Pass lets time pass.
func (w *World) Pass(d time.Duration) { w.Now = w.Now.Add(d) }

// Produce appends records that arrive now.
func (w *World) Produce(n int) { w.ProduceAt(w.Now, n) }

// ProduceAt appends records that arrived at that time.
func (w *World) ProduceAt(at lag.Millis, n int) {
	for range n {
		w.Records = append(w.Records, Record{Arrived: at, Stamped: at})
	}
}

// Mark appends a transaction marker.
func (w *World) Mark() { w.Records = append(w.Records, Record{w.Now, w.Now, true}) }

// Reader returns the reader of that id, which is made if need be.
func (w *World) Reader(id string) *lag.Reader {
	for i := range w.Readers {
		if w.Readers[i].ID == id {
			return &w.Readers[i]
		}
	}
	w.Readers = append(w.Readers, lag.Reader{ID: id, Kind: lag.Consumer, Described: true})
	return &w.Readers[len(w.Readers)-1]
}

// Commit sets a reader's position.
func (w *World) Commit(id string, offset int64) {
	w.Reader(id).Topics = []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: offset}}}}
}

// Join gives a reader one member, which owns the partition.
func (w *World) Join(id string) {
	w.Reader(id).Members = []lag.Member{{ID: "m", Host: "/10.0.0.1", Assigned: []lag.Assignment{{Topic: "t", Partitions: []int32{0}}}}}
}

// Collect runs one collection.
func (w *World) Collect() *lag.Snapshot {
	extent := lag.OffsetRange{Start: w.Start, End: w.End(), At: w.Now}
	if w.Unreadable {
		extent = lag.OffsetRange{}
	}
	var logs []lag.Log
	for _, topic := range w.Tracker.Wanted(w.Readers) {
		logs = append(logs, lag.Log{Topic: topic, ID: [16]byte{w.ID}, Partitions: []lag.OffsetRange{extent}})
	}
	w.Tracker.Observe(w.Now, w.Readers, logs)
	w.answer()
	s := w.Tracker.Advance()
	w.Judge.Judge(s)
	return s
}

// Topic collects, and returns the first group's standing.
func (w *World) Topic() *lag.Topic { return &w.Collect().Groups[0].Topics[0] }

// Partition returns the first partition of [World.Topic].
func (w *World) Partition() *lag.Partition { return &w.Topic().Partitions[0] }

// Stable returns the last stable offset.
func (w *World) Stable() int64 {
	if w.Open != lag.Unknown {
		return w.Open
	}
	return w.End()
}

func (w *World) answer() {
	for _, topic := range w.Tracker.PendingRetentions() {
		w.Tracker.ApplyRetentions(map[string]lag.Retention{topic: w.Retention})
	}
	stables := w.Tracker.PendingStableOffsets(0)
	for i := range stables {
		stables[i].Offset = w.Stable()
	}
	w.Tracker.ApplyStableOffsets(stables)
	for tails := w.Tracker.PendingTails(0, 10); len(tails) > 0; tails = w.Tracker.PendingTails(0, 10) {
		w.Fetches++
		q := &tails[0]
		for q.Denied = w.ReadDenied; !q.Denied && q.Next < w.Stable() && !q.Found; {
			if q.Found = !w.Records[q.Next].Marker; !q.Found {
				q.Next++
			}
		}
		if !w.Tracker.ApplyTails(tails) {
			break
		}
	}
	for !w.NoSearch {
		lookups := w.Tracker.PendingLookups(0, 10)
		if len(lookups) == 0 {
			break
		}
		if w.Lookups++; w.Lookups > 100_000 {
			panic("the search does not end")
		}
		q := &lookups[0]
		q.Answered, q.Offset = true, lag.Unknown
		for o := w.Start; o < w.End(); o++ {
			if w.Records[o].Stamped >= q.At {
				q.Offset, q.Timestamp = o, w.Records[o].Stamped
				break
			}
		}
		w.Tracker.ApplyLookups(lookups, w.Now)
	}
}

// Traffic returns the arrival times of records between two instants.
type Traffic func(rng *rand.Rand, from, to lag.Millis) []lag.Millis

// Traffics are the shapes of traffic, by name.
var Traffics = map[string]Traffic{
	"steady": func(rng *rand.Rand, from, to lag.Millis) []lag.Millis { return scatter(rng, 5000, from, to) },
	"bursty": func(rng *rand.Rand, from, to lag.Millis) []lag.Millis {
		var times []lag.Millis
		for _, at := range scatter(rng, 1+rng.IntN(30), from, to) {
			times = append(times, scatter(rng, 1+rng.IntN(300), at, min(at+1+lag.Millis(rng.IntN(3000)), to))...)
		}
		return sorted(times)
	},
	"idle": func(rng *rand.Rand, from, to lag.Millis) []lag.Millis {
		return scatter(rng, 1+rng.IntN(200), from, from+1+(to-from)/lag.Millis(2+rng.IntN(1000)))
	},
}

func scatter(rng *rand.Rand, n int, from, to lag.Millis) []lag.Millis {
	times := make([]lag.Millis, n)
	for i := range times {
		times[i] = from + lag.Millis(rng.Int64N(int64(to-from)+1))
	}
	return sorted(times)
}

func sorted(times []lag.Millis) []lag.Millis {
	slices.Sort(times)
	return times
}

// AssertAge fails unless got is within a span or a fraction of want.
func AssertAge(t *testing.T, got, want, span time.Duration, fraction float64) {
	t.Helper()
	if got == lag.Unknown || (got-want).Abs() > max(span, time.Duration(fraction*float64(want)))+time.Millisecond {
		t.Fatalf("time lag = %v, want %v within %v or %.0f %%", got, want, span, fraction*100)
	}
}

// ObserveOnce returns the reader as a tracker shows it at first sight.
func ObserveOnce(reader lag.Reader, logs ...lag.Log) *lag.Group {
	tracker := lag.NewTracker(lag.Policy{})
	tracker.Observe(Epoch, []lag.Reader{reader}, logs)
	s := tracker.Advance()
	new(verdict.Judge).Judge(s)
	return &s.Groups[0]
}
