package demo

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/internal/simcluster"
)

const (
	defaultRetention = 3 * time.Hour
	leadIn           = 2 * time.Minute // of healthy traffic, before the trouble of a scenario began
	plenty           = 1000            // a capacity above every rate
)

// scenario is one topic and its reader. A reader falls behind in a partition
// whose rate is above its capacity.
type scenario struct {
	reader    string
	topic     string
	rates     []int64       // records written to each partition in a tick
	capacity  int64         // records read from a partition in a tick
	since     time.Duration // how long before the start the trouble began
	retention time.Duration // defaultRetention if zero

	spark   bool
	members int
	kip848  bool
	stuck   bool // the last member reads nothing
}

var scenarios = []scenario{
	// Healthy, with either group protocol.
	{reader: "order-service", topic: "orders", rates: []int64{12, 12, 12}, capacity: plenty, members: 3},
	{reader: "search-indexer", topic: "catalog-updates", rates: []int64{6, 6}, capacity: plenty, members: 2, kip848: true},
	// Too few consumers.
	{reader: "fraud-scoring", topic: "payments", rates: []int64{10, 10, 10, 10, 10, 10}, capacity: 6, members: 2, since: 10 * time.Minute},
	// No consumers.
	{reader: "email-sender", topic: "notifications", rates: []int64{5, 5}, since: 40 * time.Minute},
	// One stuck member.
	{reader: "inventory-sync", topic: "stock-changes", rates: []int64{8, 8, 8}, capacity: plenty, members: 3, stuck: true, since: 12 * time.Minute},
	// One hot partition.
	{reader: "session-tracker", topic: "user-activity", rates: []int64{5, 5, 50, 5}, capacity: 20, members: 4, since: 5 * time.Minute},
	// Data about to expire.
	{reader: "audit-archiver", topic: "audit-log", rates: []int64{5}, since: 27 * time.Minute, retention: 30 * time.Minute},
	// A Spark query that runs, and one that has stopped.
	{reader: "clickstream-to-lake", topic: "clicks", rates: []int64{15, 15, 15}, capacity: plenty, spark: true},
	{reader: "revenue-rollup", topic: "invoices", rates: []int64{5, 5}, since: 25 * time.Minute, spark: true},
}

// stream is a running scenario.
type stream struct {
	scenario

	cluster *simcluster.Cluster
	random  *rand.Rand
	read    func(ctx context.Context, now time.Time) error // advances the reader by one tick
}

// newStream sets up the scenario of the given index as it stands at the time now.
func (d *Demo) newStream(ctx context.Context, index int, now time.Time) (*stream, error) {
	s := &stream{scenario: scenarios[index], cluster: d.cluster, random: rand.New(rand.NewPCG(1, uint64(index)))}
	configs := map[string]string{"retention.ms": fmt.Sprint(cmp.Or(s.retention, defaultRetention).Milliseconds())}
	err := s.cluster.CreateTopic(ctx, s.topic, int32(len(s.rates)), configs)
	if err != nil {
		return nil, err
	}
	if err := s.produce(ctx, now, leadIn+s.since, 1); err != nil {
		return nil, err
	}
	if s.spark {
		s.read, err = s.startQuery(filepath.Join(d.checkpoints, s.reader), now)
	} else {
		s.read, err = s.startGroup(ctx, index)
	}
	return s, err
}

// step lets the reader go first, so that a healthy one has a small, steady lag.
func (s *stream) step(ctx context.Context, now time.Time) error {
	err := s.read(ctx, now)
	return cmp.Or(s.produce(ctx, now, tick, 0.9+0.2*s.random.Float64()), err)
}

// produce writes the records of the span that ends at now, at load times the usual rates.
func (s *stream) produce(ctx context.Context, now time.Time, span time.Duration, load float64) error {
	var records []*kgo.Record
	for partition, rate := range s.partitions {
		n := int(load*float64(rate*int64(span/tick)) + 0.5)
		gap := span / time.Duration(n)
		records = append(records, simcluster.Records(s.topic, partition, simcluster.Times(n, now.Add(gap-span), gap)...)...)
	}
	return s.cluster.Kafka.ProduceSync(ctx, records...).FirstErr()
}

// partitions yields each partition with its rate.
func (s *stream) partitions(yield func(partition int32, rate int64) bool) {
	for i, rate := range s.rates {
		if !yield(int32(i), rate) {
			return
		}
	}
}

// startGroup joins the members, commits where the past has left them, and
// returns the function that advances them by one tick.
func (s *stream) startGroup(ctx context.Context, subnet int) (func(context.Context, time.Time) error, error) {
	commit := func(ctx context.Context, topic string, offsets simcluster.Offsets) error {
		return s.cluster.Commit(ctx, s.reader, topic, offsets)
	}
	var stuck []int32
	for i := range s.members {
		member, err := s.cluster.Join(ctx, simcluster.MemberConfig{
			Group: s.reader, Topics: []string{s.topic}, KIP848: s.kip848, Heartbeat: heartbeat,
			ClientID: fmt.Sprintf("%s-%d", s.reader, i+1), Host: fmt.Sprintf("10.0.%d.%d", subnet, 11+i),
		})
		if err != nil {
			return nil, err
		}
		commit = member.Commit
		if s.stuck {
			stuck = member.Assigned(s.topic)
		}
	}

	positions := simcluster.Offsets{}
	for partition, rate := range s.partitions {
		positions[partition] = rate * int64(leadIn/tick)
		if !slices.Contains(stuck, partition) {
			positions[partition] += min(rate, s.capacity) * int64(s.since/tick)
		}
	}
	read := func(ctx context.Context, _ time.Time) error {
		if s.members == 0 {
			return nil
		}
		for _, log := range s.cluster.Fake.PartitionInfos(s.topic) {
			if p := log.Partition; !slices.Contains(stuck, p) {
				positions[p] = min(max(positions[p], log.LogStartOffset)+s.capacity, log.HighWatermark)
			}
		}
		return commit(ctx, s.topic, positions)
	}
	return read, commit(ctx, s.topic, positions)
}
