//go:build e2e

package truth

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

// stamping is how a topic's producer sets timestamps.
type stamping struct {
	name  string
	stamp func(*rand.Rand) time.Time
	right bool // they are times of arrival
}

var stampings = []stamping{
	{"right", func(*rand.Rand) time.Time { return time.Now() }, true},
	{"none", func(*rand.Rand) time.Time { return noTimestamp() }, false},
	{"zero", func(*rand.Rand) time.Time { return time.UnixMilli(0) }, false},
	{"seconds", func(*rand.Rand) time.Time { return time.UnixMilli(time.Now().Unix()) }, false},
	{"future", func(*rand.Rand) time.Time { return time.Now().Add(30 * time.Minute) }, false},
	{"eventtime", func(*rand.Rand) time.Time { return time.Now().Add(-3 * time.Hour) }, false},
	{"disorder", func(rng *rand.Rand) time.Time { return time.Now().Add(-time.Duration(rng.Int64N(int64(time.Hour)))) }, false},
}

// randomTopic is a topic with its producer's habits.
type randomTopic struct {
	*topic
	stamping
	rng *rand.Rand
}

func (to *randomTopic) nextStamp() time.Time { return to.stamp(to.rng) }

// group is a reader that stays at its commits.
type group struct {
	id       string
	protocol protocol
	topics   []*randomTopic
	commits  kadm.Offsets
	member   *kgo.Client // nil if it has none, or no longer
}

// randomCluster builds topics and groups, and compares every scrape with the truth. Then it
// changes the topics and stops some groups while the exporter watches, and compares again.
func randomCluster(t *testing.T, b broker, seed uint64) {
	prefix, rng := fmt.Sprint("seed", seed, "-"), rand.New(rand.NewPCG(seed, 0))
	var topics []*randomTopic
	// Each odd stamping has one topic, and the right one has five. The last topic is hidden.
	for i, s := range slices.Concat(stampings[1:], slices.Repeat(stampings[:1], 6)) {
		access := []string{readable, described}[rng.IntN(2)]
		if i == len(stampings)+4 {
			access = hidden
		}
		to := &randomTopic{b.newTopic(t, fmt.Sprint(access, prefix, i, s.name), 1+rng.IntN(3)), s, rng}
		to.fill(t, s.right && i%2 == 0)
		topics = append(topics, to)
	}
	var groups []*group
	for i := range 5 * len(topics) {
		g := &group{id: fmt.Sprint(prefix, i), protocol: []protocol{selfAssigned, selfAssigned, classic, kip848}[rng.IntN(4)]}
		g.topics = slices.Compact([]*randomTopic{topics[i%len(topics)], topics[rng.IntN(len(topics))]}[:1+rng.IntN(2)])
		g.place(t, b, rng)
		groups = append(groups, g)
	}
	for _, g := range groups {
		g.perhapsStop(rng, 8)
	}

	watch := &watcher{exporter: b.export(t, prefix), topics: topics, groups: groups}
	watch.compare(t)
	for _, to := range topics {
		for range rng.IntN(3) {
			to.change(t)
			watch.scrape(t)
		}
	}
	for _, g := range groups {
		if g.perhapsStop(rng, 4) {
			watch.scrape(t)
		}
	}
	watch.compare(t)
}

// perhapsStop closes the group's member once in so many times, and reports whether it did.
func (g *group) perhapsStop(rng *rand.Rand, times int) bool {
	if g.member == nil || rng.IntN(times) != 0 {
		return false
	}
	g.member.Close()
	g.member = nil
	return true
}

// fill writes what a topic holds before the exporter starts.
func (to *randomTopic) fill(t *testing.T, compacted bool) {
	// A test cannot wait for hours, so records with right timestamps stand for old ones.
	for id := 0; to.right && id < len(to.partitions); id++ {
		at := time.Now().Add(-6 * time.Hour)
		for _, e := range to.write(t, id, to.rng.IntN(40), func() time.Time {
			at = at.Add(time.Duration(to.rng.Int64N(int64(8 * time.Minute))))
			return at
		}) {
			e.sent, e.acked = e.stamp, e.stamp
		}
	}
	for range 2 + to.rng.IntN(4) {
		to.change(t)
	}
	if compacted {
		to.compact(t, to.rng.IntN(len(to.partitions)), to.nextStamp)
		to.change(t)
	}
	if to.rng.IntN(4) == 0 {
		to.begin(t, to.rng.IntN(len(to.partitions)), 1+to.rng.IntN(5), to.nextStamp)
	}
}

// change does one thing that can happen to a topic.
func (to *randomTopic) change(t *testing.T) {
	id, count := to.rng.IntN(len(to.partitions)), 1+to.rng.IntN(10)
	switch p, choice := to.partitions[id], to.rng.IntN(9); {
	case to.open != nil || choice < 3:
		to.write(t, id, count, to.nextStamp)
	case choice < 5:
		to.transact(t, id, count, to.nextStamp, kgo.TryCommit)
	case choice == 5:
		to.transact(t, id, count*count*count*2, to.nextStamp, kgo.TryAbort)
	case choice == 6:
		to.deleteBefore(t, id, min(p.start+to.rng.Int64N(2*(p.end()-p.start)+1), p.end()))
	default:
		to.addPartition(t)
		to.write(t, len(to.partitions)-1, count-1, to.nextStamp)
	}
}

// place commits at random positions, most of them near an edge of the log, and starts the member.
func (g *group) place(t *testing.T, b broker, rng *rand.Rand) {
	var names []string
	for _, to := range g.topics {
		names = append(names, to.topic.name)
		// Most groups are done with all partitions but one, so that this one decides their status.
		odd := rng.IntN(len(to.partitions))
		for id, p := range to.partitions {
			offset, done := p.end(), p.end()
			for done > 0 && !p.entries[done-1].record {
				done--
			}
			if id == odd || rng.IntN(4) == 0 {
				anywhere := rng.Int64N(p.end() + 1)
				offset = []int64{-1, -1, done, done, p.end() - 1, p.end() + 3, p.start - 1, p.start, anywhere, anywhere, anywhere}[rng.IntN(11)]
			}
			if offset >= 0 {
				g.commits.AddOffset(to.topic.name, int32(id), offset, -1)
			}
		}
	}
	if len(g.commits) > 0 {
		rig.Eventually(t, func() error { return b.Admin.CommitAllOffsets(t.Context(), g.id, g.commits) })
	}
	if g.protocol != selfAssigned {
		g.member = b.join(t, g.id, g.protocol, names...)
	}
}

// watcher scrapes an exporter, and knows how exact that lets its times be.
type watcher struct {
	exporter *rig.Exporter
	topics   []*randomTopic
	groups   []*group

	first, last time.Time     // when the first and the last scrape began
	longestGap  time.Duration // from the beginning of one scrape to the end of the next
}

func (w *watcher) scrape(t *testing.T) rig.Scrape {
	s := w.exporter.Scrape(t)
	if w.first.IsZero() {
		w.first, w.last = s.Began, s.Began
	}
	w.longestGap, w.last = max(w.longestGap, time.Since(w.last)), s.Began
	return s
}

// compare fails at the first scrape with something wrong in it. It goes on until the limit has
// passed for every record, and a scrape lacks nothing that can be known.
func (w *watcher) compare(t *testing.T) {
	for _, to := range w.topics {
		to.read(t)
		w.scrape(t)
	}
	began := time.Now()
	rig.Eventually(t, func() error {
		c := comparison{watcher: w, Scrape: w.scrape(t)}
		for _, g := range w.groups {
			c.compareGroup(g)
		}
		if len(c.wrong) > 0 {
			t.Fatal(strings.Join(c.wrong, "\n"))
		}
		if len(c.lacking) > 0 || time.Since(began) < 2*window+w.longestGap {
			return errors.New("too early, or incomplete:\n" + strings.Join(c.lacking, "\n"))
		}
		t.Logf("%d positions, %d time lags and %d statuses agree; scrapes were up to %v apart",
			len(c.Select(rig.Metric(rig.MSKFamily).With("name", "OffsetLag"))), len(c.Select(rig.Metric(rig.MSKFamily).With("name", "EstimatedTimeLag"))),
			len(c.Select(rig.Metric("kafka_consumer_group_status"))), w.longestGap.Round(time.Millisecond))
		return nil
	})
}
