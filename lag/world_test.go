package lag

import (
	"math/rand/v2"
	"slices"
	"time"
)

var epoch = MillisOf(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))

// record is one offset of a simulated partition.
type record struct {
	arrived, stamped Millis
	marker           bool
}

// world is one simulated partition with its readers and a broker that answers
// the tracker's questions, on a clock that the test moves.
type world struct {
	tracker *Tracker
	now     Millis
	records []record
	start   int64
	open    int64 // where an open transaction begins; Unknown if none does
	id      byte
	readers []Reader

	unreadable, readDenied, noSearch bool
	retention                        Retention
	lookups, fetches                 int
}

func newWorld(settings Settings) *world {
	return &world{now: epoch, open: Unknown, id: 1, tracker: NewTracker(Policy{Settings: func(string) Settings { return settings }})}
}

func (w *world) end() int64 { return int64(len(w.records)) }

func (w *world) pass(d time.Duration) { w.now = w.now.Add(d) }

func (w *world) produce(n int) { w.produceAt(w.now, n) }

func (w *world) produceAt(at Millis, n int) {
	for range n {
		w.records = append(w.records, record{arrived: at, stamped: at})
	}
}

func (w *world) mark() { w.records = append(w.records, record{w.now, w.now, true}) }

// reader returns the reader of that id, which is made if need be.
func (w *world) reader(id string) *Reader {
	for i := range w.readers {
		if w.readers[i].ID == id {
			return &w.readers[i]
		}
	}
	w.readers = append(w.readers, Reader{ID: id, Kind: Consumer, Described: true})
	return &w.readers[len(w.readers)-1]
}

func (w *world) commit(id string, offset int64) {
	w.reader(id).Topics = []Positions{{"t", []Position{{Offset: offset}}}}
}

func (w *world) join(id string) {
	w.reader(id).Members = []Member{{ID: "m", Host: "/10.0.0.1", Assigned: []Assignment{{"t", []int32{0}}}}}
}

func (w *world) collect() *Snapshot {
	extent := OffsetRange{Start: w.start, End: w.end(), At: w.now}
	if w.unreadable {
		extent = OffsetRange{}
	}
	var logs []Log
	for _, topic := range w.tracker.Wanted(w.readers) {
		logs = append(logs, Log{Topic: topic, ID: [16]byte{w.id}, Partitions: []OffsetRange{extent}})
	}
	w.tracker.Observe(w.now, w.readers, logs)
	w.answer()
	return w.tracker.Snapshot()
}

// topic collects, and returns the first group's standing.
func (w *world) topic() *Topic { return &w.collect().Groups[0].Topics[0] }

func (w *world) partition() *Partition { return &w.topic().Partitions[0] }

func (w *world) stable() int64 {
	if w.open != Unknown {
		return w.open
	}
	return w.end()
}

func (w *world) answer() {
	for _, topic := range w.tracker.PendingRetentions() {
		w.tracker.ApplyRetentions(map[string]Retention{topic: w.retention})
	}
	stables := w.tracker.PendingStableOffsets(0)
	for i := range stables {
		stables[i].Offset = w.stable()
	}
	w.tracker.ApplyStableOffsets(stables)
	for tails := w.tracker.PendingTails(0, 10); len(tails) > 0; tails = w.tracker.PendingTails(0, 10) {
		w.fetches++
		q := &tails[0]
		for q.Denied = w.readDenied; !q.Denied && q.Next < w.stable() && !q.Found; {
			if q.Found = !w.records[q.Next].marker; !q.Found {
				q.Next++
			}
		}
		if !w.tracker.ApplyTails(tails) {
			break
		}
	}
	for !w.noSearch {
		lookups := w.tracker.PendingLookups(0, 10)
		if len(lookups) == 0 {
			break
		}
		if w.lookups++; w.lookups > 100_000 {
			panic("the search does not end")
		}
		q := &lookups[0]
		q.Answered, q.Offset = true, Unknown
		for o := w.start; o < w.end(); o++ {
			if w.records[o].stamped >= q.At {
				q.Offset, q.Timestamp = o, w.records[o].stamped
				break
			}
		}
		w.tracker.ApplyLookups(lookups, w.now)
	}
}

// traffic returns the arrival times of records between two instants.
type traffic func(rng *rand.Rand, from, to Millis) []Millis

var traffics = map[string]traffic{
	"steady": func(rng *rand.Rand, from, to Millis) []Millis { return scatter(rng, 5000, from, to) },
	"bursty": func(rng *rand.Rand, from, to Millis) []Millis {
		var times []Millis
		for _, at := range scatter(rng, 1+rng.IntN(30), from, to) {
			times = append(times, scatter(rng, 1+rng.IntN(300), at, min(at+1+Millis(rng.IntN(3000)), to))...)
		}
		return sorted(times)
	},
	"idle": func(rng *rand.Rand, from, to Millis) []Millis {
		return scatter(rng, 1+rng.IntN(200), from, from+1+(to-from)/Millis(2+rng.IntN(1000)))
	},
}

func scatter(rng *rand.Rand, n int, from, to Millis) []Millis {
	times := make([]Millis, n)
	for i := range times {
		times[i] = from + Millis(rng.Int64N(int64(to-from)+1))
	}
	return sorted(times)
}

func sorted(times []Millis) []Millis {
	slices.Sort(times)
	return times
}
