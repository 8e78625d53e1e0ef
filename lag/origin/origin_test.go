package origin_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/origin"
)

// world is some clusters, and one Spark query whose checkpoint they all have.
type world struct {
	now      lag.Millis
	clusters []*cluster
	query    lag.Query
}

type cluster struct {
	origin.Tracker
	topics map[string][][]lag.Millis // the timestamps of each partition's records
	start  int64                     // of every log
	down   bool
}

func newWorld(clusters int) *world {
	w := &world{now: 1_800_000_000_000, query: lag.Query{Location: "/q", Planned: lag.Unknown}}
	for range clusters {
		w.clusters = append(w.clusters, &cluster{topics: map[string][][]lag.Millis{}})
	}
	return w
}

func (w *world) pass(d time.Duration) { w.now = w.now.Add(d) }

// produce adds that many records to each partition, and the partitions that are missing.
func (w *world) produce(cluster int, topic string, counts ...int) {
	topics := w.clusters[cluster].topics
	for i, n := range counts {
		if i == len(topics[topic]) {
			topics[topic] = append(topics[topic], nil)
		}
		topics[topic][i] = append(topics[topic][i], slices.Repeat([]lag.Millis{w.now}, n)...)
	}
}

// at is a position in the first partitions of a topic. An offset of -1 leaves a partition out.
func at(topic string, offsets ...int) lag.Positions {
	p := lag.Positions{Topic: topic}
	for i, offset := range offsets {
		if offset >= 0 {
			p.Partitions = append(p.Partitions, lag.Position{Partition: int32(i), Offset: int64(offset), Planned: int64(offset)})
		}
	}
	return p
}

// batch commits a batch with one source for each position.
func (w *world) batch(positions ...lag.Positions) {
	w.query.Planned, w.query.PlannedAt, w.query.Sources = w.query.Planned+1, w.now.Time(), nil
	for i, p := range positions {
		w.query.Sources = append(w.query.Sources, lag.QuerySource{ID: fmt.Sprint(i), Topics: []lag.Positions{p}})
	}
}

func (c *cluster) logs(now lag.Millis) (logs []lag.Log) {
	for _, topic := range []string{"t", "u"} {
		log := lag.Log{Topic: topic, Missing: !c.down && c.topics[topic] == nil}
		for _, records := range c.topics[topic] {
			if !c.down {
				log.Partitions = append(log.Partitions, lag.OffsetRange{Start: min(c.start, int64(len(records))), End: int64(len(records)), At: now})
			}
		}
		logs = append(logs, log)
	}
	return logs
}

func (c *cluster) answerAll() {
	for {
		byLeader, answered := c.Questions(100)
		if len(byLeader) == 0 {
			return
		}
		for i := range byLeader[0] {
			q := &byLeader[0][i]
			records := c.topics[q.Topic][q.Partition]
			q.Answered, q.Offset = true, int64(slices.IndexFunc(records, func(stamp lag.Millis) bool { return stamp >= q.At }))
			if q.Offset >= 0 {
				q.Timestamp = records[q.Offset]
			}
		}
		answered()
	}
}

// place runs a collection, and returns the query as each cluster has it, or nothing.
func (w *world) place() (placed [][]lag.Reader) {
	w.pass(time.Second)
	query := w.query
	var all []lag.Positions
	for _, s := range query.Sources {
		all = append(all, s.Topics...)
	}
	readers := []lag.Reader{{ID: "q", Kind: lag.Spark, Query: &query, Topics: lag.MergePositions(all)}}
	var trackers []*origin.Tracker
	for _, c := range w.clusters {
		c.Observe(w.now, readers, c.logs(w.now))
		c.answerAll()
		trackers = append(trackers, &c.Tracker)
	}
	for _, c := range w.clusters {
		placed = append(placed, c.Place(readers, trackers))
	}
	return placed
}

// collect shows what counts on each cluster, with "|" between them.
func (w *world) collect() string {
	var clusters []string
	for _, readers := range w.place() {
		words := []string{"-"}
		for _, r := range readers {
			words = nil
			for _, topic := range r.Topics {
				words = append(words, topic.Topic)
				if topic.Unplaced != 0 {
					words = append(words, topic.Unplaced.String())
					continue
				}
				for _, p := range topic.Partitions {
					words = append(words, strings.Replace(fmt.Sprint(p.Offset), fmt.Sprint(lag.LogStart), "start", 1))
				}
			}
		}
		clusters = append(clusters, strings.Join(words, " "))
	}
	return strings.Join(clusters, " | ")
}

const hour = time.Hour

var scenarios = []struct {
	name string
	play func(*world)
	want string
}{
	// One cluster.
	{"caught up", func(w *world) { w.produce(0, "t", 5, 5); w.batch(at("t", 5, 5)) }, "t 5 5"},
	{"stopped", func(w *world) { w.produce(0, "t", 5); w.batch(at("t", 5)); w.pass(hour); w.produce(0, "t", 5) }, "t 5"},
	{"more partitions than the topic", func(w *world) { w.produce(0, "t", 9); w.batch(at("t", 5, 5)) }, "t other_cluster"},
	{"beyond the end, however the log grows", func(w *world) {
		w.produce(0, "t", 9, 4)
		w.batch(at("t", 5, 5))
		w.collect()
		w.produce(0, "t", 9, 9)
	}, "t other_cluster"},
	{"beyond the end only later", func(w *world) { w.produce(0, "t", 5); w.batch(at("t", 5)); w.collect(); w.batch(at("t", 9)) }, "t 9"},
	{"begins again in a recreated topic", func(w *world) { w.produce(0, "t", 3); w.batch(at("t", 9)); w.collect(); w.batch(at("t", 2)) }, "t 2"},
	{"has read records that came later", func(w *world) { w.batch(at("t", 5, 5)); w.pass(hour); w.produce(0, "t", 9, 9) }, "t other_cluster"},
	{"a producer's clock is a little ahead", func(w *world) { w.batch(at("t", 5)); w.pass(2 * time.Minute); w.produce(0, "t", 9); w.pass(hour) }, "t 5"},
	{"timestamps lie in the future", func(w *world) { w.batch(at("t", 5)); w.pass(9 * hour); w.produce(0, "t", 9); w.pass(-8 * hour) }, "t 5"},
	{"one partition has stray timestamps", func(w *world) {
		w.produce(0, "t", 0, 5)
		w.batch(at("t", 5, 5))
		w.pass(hour)
		w.produce(0, "t", 9)
	}, "t 5 5"},
	{"what it had read has expired", func(w *world) { w.batch(at("t", 5)); w.pass(hour); w.produce(0, "t", 9); w.clusters[0].start = 7 }, "t 5"},
	{"one of two sources on a topic is foreign", func(w *world) { w.produce(0, "t", 9, 9); w.batch(at("t", 1, 50), at("t", 7, 7)) }, "t 7 7"},
	{"a missing topic keeps its own condition", func(w *world) { w.batch(at("t", 5)) }, "t 5"},

	// Partitions that the query does not list.
	{"added before the exporter started", func(w *world) { stopped(w); w.produce(0, "t", 1, 1, 0) }, "t 5 start start"},
	{"added while it watched", func(w *world) { stopped(w); w.collect(); w.produce(0, "t", 1, 0); w.clusters[0].start = 1 }, "t 5 start"},
	{"added, and filled later", func(w *world) { stopped(w); w.produce(0, "t", 0, 0); w.collect(); w.produce(0, "t", 0, 1) }, "t 5 start"},
	{"added, and left out by the next batch", func(w *world) {
		stopped(w)
		w.collect()
		w.produce(0, "t", 1, 1)
		w.collect()
		w.pass(time.Minute)
		w.batch(at("t", 6))
	}, "t 6"},
	{"assign, beside older records", func(w *world) { w.produce(0, "t", 5, 1); w.batch(at("t", 5)); w.pass(hour); w.produce(0, "t", 0, 1, 1) }, "t 5"},
	{"assign, beside deleted records", func(w *world) { stopped(w); w.produce(0, "t", 0, 9); w.clusters[0].start = 3 }, "t 5"},
	{"assign, with a gap", func(w *world) {
		w.produce(0, "t", 0, 5)
		w.batch(at("t", -1, 5))
		w.pass(hour)
		w.produce(0, "t", 1, 0, 1)
	}, "t 5"},
	{"assign, beside an empty partition", func(w *world) {
		w.produce(0, "t", 5, 0)
		w.batch(at("t", 5))
		w.collect()
		w.pass(hour)
		w.produce(0, "t", 0, 1)
	}, "t 5"},
	{"assign, as the user says", func(w *world) { stopped(w); w.query.Sources[0].Assigned = true; w.produce(0, "t", 1, 1) }, "t 5"},
	{"a pattern adds topics", func(w *world) {
		stopped(w)
		w.query.Sources[0].Subscribes = func(string) bool { return true }
		w.produce(0, "u", 1, 0)
	}, "t 5 u start start"},

	// Two clusters.
	{"different topics", func(w *world) { w.produce(0, "t", 5); w.produce(1, "u", 7); w.batch(at("t", 5), at("u", 7)) }, "t 5 | u 7"},
	{"equal names", func(w *world) {
		w.produce(0, "t", 9, 1)
		w.produce(1, "t", 1, 9)
		w.batch(at("t", 1, 8), at("t", 9, 1))
	}, "t 9 1 | t 1 8"},
	{"all of it reads one", func(w *world) { w.produce(0, "t", 1); w.produce(1, "t", 9); w.batch(at("t", 5)) }, "- | t 5"},
	{"either", func(w *world) { w.produce(0, "t", 9); w.produce(1, "t", 9); w.batch(at("t", 5)) }, "t ambiguous_cluster | t ambiguous_cluster"},
	{"neither", func(w *world) { w.produce(0, "t", 1); w.produce(1, "t", 1); w.batch(at("t", 5)) }, "t other_cluster | t other_cluster"},
	{"the other has never answered", func(w *world) { stopped(w); w.clusters[1].down = true }, "t ambiguous_cluster | t 5"},
	{"the other is down for now", func(w *world) { stopped(w); w.collect(); w.clusters[1].down = true }, "t 5 | -"},
}

// stopped is a query that read one partition to its end an hour ago.
func stopped(w *world) {
	w.produce(0, "t", 5)
	w.batch(at("t", 5))
	w.pass(hour)
}

func TestScenarios(t *testing.T) {
	for _, test := range scenarios {
		w := newWorld(1 + strings.Count(test.want, "|"))
		test.play(w)
		for range 2 {
			if got := w.collect(); got != test.want {
				t.Errorf("%s: got %q, want %q", test.name, got, test.want)
			}
		}
	}
}

func TestClusterThatHasNotLookedYetMayBeTheOne(t *testing.T) {
	w := newWorld(1)
	stopped(w)
	readers := w.place()[0]
	for watches, want := range map[bool]lag.Condition{true: lag.AmbiguousCluster, false: 0} {
		other := &origin.Tracker{Watches: func(string) bool { return watches }}
		if got := w.clusters[0].Place(readers, []*origin.Tracker{other})[0].Topics[0].Unplaced; got != want {
			t.Errorf("if the other watches is %t, got %q", watches, got)
		}
	}
}

// Whatever two clusters hold, and whenever the exporter starts, a source never counts
// on the cluster that it does not read, and is never ruled out on the one that it does.
func TestSourceNeverCountsOnTheWrongCluster(t *testing.T) {
	counted := 0
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(2)
		own, starts := []int{random.IntN(2), random.IntN(2)}, random.IntN(20)
		topicOf := []string{"t", []string{"t", "u"}[random.IntN(2)]}
		for i, topic := range topicOf {
			w.produce(own[i], topic, 0)
		}
		for step := range 30 {
			w.pass(time.Duration(random.IntN(600)) * time.Second)
			cluster := random.IntN(2)
			if topics := slices.Sorted(maps.Keys(w.clusters[cluster].topics)); len(topics) > 0 {
				w.produce(cluster, topics[random.IntN(len(topics))], []int{random.IntN(9), random.IntN(9), random.IntN(9)}[:1+random.IntN(3)]...)
			}
			if step == 0 || random.IntN(4) == 0 {
				var ends []lag.Positions
				for i, topic := range topicOf {
					var offsets []int
					for _, records := range w.clusters[own[i]].topics[topic] {
						offsets = append(offsets, len(records))
					}
					ends = append(ends, at(topic, offsets...))
				}
				w.batch(ends...)
			}
			if step < starts {
				continue
			}
			placed := w.place()
			for i, cluster := range own {
				here, there := sourceOf(placed[cluster], i), sourceOf(placed[1-cluster], i)
				if here == nil || here.Unplaced == lag.OtherCluster || there != nil && there.Unplaced == 0 {
					t.Fatalf("seed %d, step %d: source %d is %+v on its cluster and %+v on the other", seed, step, i, here, there)
				}
				if here.Unplaced == 0 {
					counted++
				}
			}
		}
	}
	if counted < 10_000 {
		t.Errorf("sources counted only %d times", counted)
	}
}

func sourceOf(readers []lag.Reader, id int) *lag.QuerySource {
	for _, r := range readers {
		for i := range r.Query.Sources {
			if r.Query.Sources[i].ID == fmt.Sprint(id) {
				return &r.Query.Sources[i]
			}
		}
	}
	return nil
}
