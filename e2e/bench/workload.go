//go:build e2e

package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"lag_exporter/internal/testcluster"
)

const (
	chunkPartitions = 2000 // written at a time
	parallelGroups  = 64   // joining or committing at a time
)

// workload writes a shape's records and commits, and so knows the true lag.
type workload struct {
	shape

	client  *testcluster.Client
	random  *rand.Rand
	ends    [][]int64 // by topic and partition
	readers []reader
	lag     int64 // of all groups
}

type reader struct {
	member     string
	generation int32
	positions  map[int]testcluster.Offsets // by topic
}

func newWorkload(s shape, client *testcluster.Client) *workload {
	w := &workload{shape: s, client: client, random: rand.New(rand.NewPCG(1, 2))}
	for range s.topics {
		w.ends = append(w.ends, make([]int64, s.partitions))
	}
	for group := range s.groups {
		r := reader{generation: -1, positions: map[int]testcluster.Offsets{}}
		for _, topic := range s.topicsOf(group) {
			r.positions[topic] = testcluster.Offsets{}
		}
		w.readers = append(w.readers, r)
	}
	return w
}

// seed fills the cluster. The records of a partition lie at random over the
// last 1 to 12 hours, and a lagging group stands anywhere among them.
func (w *workload) seed(ctx context.Context) error {
	for topics := range w.chunks {
		var names []string
		for _, topic := range topics {
			names = append(names, topicName(topic))
		}
		created, err := kadm.NewClient(w.client.Kafka).CreateTopics(ctx, int32(w.partitions), 1, nil, names...)
		if err := cmp.Or(err, created.Error()); err != nil {
			return fmt.Errorf("create topics: %w", err)
		}
	}
	now := time.Now()
	err := w.produce(ctx, func() []time.Time {
		span := int64(time.Hour) + w.random.Int64N(int64(11*time.Hour))
		times := make([]time.Time, w.records/2+w.random.IntN(w.records))
		for i := range times {
			times[i] = now.Add(-time.Duration(w.random.Int64N(span)))
		}
		slices.SortFunc(times, time.Time.Compare)
		return times
	})
	if err == nil && w.members {
		err = w.eachGroup(func(group int) error { return w.join(ctx, group) })
	}
	if err != nil {
		return err
	}
	return w.commit(ctx, 0, func(lag int64) int64 { return 1 + w.random.Int64N(lag) })
}

// advance plays one round of traffic. Lagging groups work off their backlog
// within about 50 rounds, and then stay a few rounds behind. One group of each
// topic has stopped, which is what fills a partition's timeline.
func (w *workload) advance(ctx context.Context) error {
	err := w.produce(ctx, func() []time.Time { return testcluster.Times(1+w.random.IntN(4), time.Now(), 0) })
	if err != nil || !w.live {
		return err
	}
	return w.commit(ctx, w.topics/w.reads, func(lag int64) int64 { return min(lag, max(lag*8/10, 2+w.random.Int64N(10))) })
}

// chunks yields the topics, a few at a time.
func (w *workload) chunks(yield func(topics []int) bool) {
	topics := make([]int, w.topics)
	for i := range topics {
		topics[i] = i
	}
	slices.Chunk(topics, max(1, chunkPartitions/w.partitions))(yield)
}

// produce appends to each partition the records that one call of times describes.
func (w *workload) produce(ctx context.Context, times func() []time.Time) error {
	for topics := range w.chunks {
		var records []*kgo.Record
		for _, topic := range topics {
			for partition := range int32(w.partitions) {
				batch := testcluster.Records(topicName(topic), partition, times()...)
				w.ends[topic][partition] += int64(len(batch))
				w.lag += int64(len(batch) * w.groups * w.reads / w.topics) // each topic has equally many readers
				records = append(records, batch...)
			}
		}
		if err := w.client.Kafka.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return fmt.Errorf("produce: %w", err)
		}
	}
	return nil
}

// commit moves every tenth group to the log ends, and leaves the others with
// the lag that next makes of their present one. The first stopped groups stay.
func (w *workload) commit(ctx context.Context, stopped int, next func(lag int64) int64) error {
	w.lag = 0
	for group, r := range w.readers {
		for _, topic := range w.topicsOf(group) {
			for partition := range int32(w.partitions) {
				end, lag := w.ends[topic][partition], int64(0)
				if group < stopped {
					lag = end - r.positions[topic][partition]
				} else if group%10 != 9 {
					lag = next(end - r.positions[topic][partition])
				}
				r.positions[topic][partition] = end - lag
				w.lag += lag
			}
		}
	}
	return w.eachGroup(func(group int) error {
		r := w.readers[group]
		for topic, offsets := range r.positions {
			if err := w.client.CommitAs(ctx, groupName(group), r.member, r.generation, topicName(topic), offsets); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *workload) eachGroup(do func(group int) error) error {
	var all errgroup.Group
	all.SetLimit(parallelGroups)
	for group := range w.groups {
		all.Go(func() error { return do(group) })
	}
	return all.Wait()
}

// join gives a group one member, which owns all of its partitions. A client for
// each of thousands of members would take the cores that are being measured.
func (w *workload) join(ctx context.Context, group int) (err error) {
	owned := map[string]int32{}
	for _, topic := range w.topicsOf(group) {
		owned[topicName(topic)] = int32(w.partitions)
	}
	r := &w.readers[group]
	r.member, r.generation, err = testcluster.JoinAlone(ctx, w.client.Kafka, groupName(group), sessionTimeout, owned)
	return err
}
