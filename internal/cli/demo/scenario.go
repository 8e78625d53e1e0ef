package demo

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/internal/simcluster"
)

const (
	defaultRetention = 3 * time.Hour
	leadIn           = 2 * time.Minute // of healthy traffic, before the start or before an earlier trouble
	plenty           = 1000            // a capacity above every rate

	// Window is the exporter's window in the demo. It is short, so that verdicts come within a minute.
	Window = 10 * time.Second
	// onset is how long after the start trouble begins. By then the exporter has seen each
	// steady reader on time for a window, without which it would not page.
	onset = 16 * time.Second
)

// trouble is what goes wrong with a reader.
type trouble int

const (
	noTrouble   trouble = iota
	slowsDown           // it reads only so many records of a partition in a tick
	stops               // its members leave, or its query ends
	memberHangs         // its last member reads nothing
)

// scenario is one topic and its reader.
type scenario struct {
	reader, team string
	topic        string
	rates        []int64       // records written to each partition in a tick
	retention    time.Duration // defaultRetention if zero

	spark   bool
	members int
	kip848  bool
	every   time.Duration // it is a scheduled job, which reads all that waits this often

	trouble  trouble
	capacity int64         // once it slows down
	since    time.Duration // how long before the start the trouble began; if zero, it begins at the onset
}

var scenarios = []scenario{
	// Fine: with either group protocol, a job that waits longer than the window, and a Spark query.
	{reader: "order-service", team: "checkout", topic: "orders", rates: []int64{12, 12, 12}, members: 3},
	{reader: "search-indexer", team: "catalog", topic: "catalog-updates", rates: []int64{6, 6}, members: 2, kip848: true},
	{reader: "billing-cron", team: "checkout", topic: "charges", rates: []int64{20, 20}, every: 15 * time.Second},
	{reader: "clickstream-to-lake", team: "analytics", topic: "clicks", rates: []int64{15, 15, 15}, spark: true},
	// These fail while the exporter watches, which makes a page.
	{reader: "fraud-scoring", team: "checkout", topic: "payments", rates: []int64{10, 10, 10, 10, 10, 10}, members: 2, trouble: slowsDown, capacity: 4},
	{reader: "email-sender", team: "checkout", topic: "notifications", rates: []int64{5, 5}, members: 1, trouble: stops},
	{reader: "inventory-sync", team: "catalog", topic: "stock-changes", rates: []int64{8, 8, 8}, members: 3, trouble: memberHangs},
	// These were late before it started, which makes a ticket: a hot partition, data about to expire, and a query that has ended.
	{reader: "session-tracker", team: "analytics", topic: "user-activity", rates: []int64{5, 5, 50, 5}, members: 4, trouble: slowsDown, capacity: 20, since: 5 * time.Minute},
	{reader: "audit-archiver", team: "analytics", topic: "audit-log", rates: []int64{5}, retention: 30 * time.Minute, trouble: stops, since: 27 * time.Minute},
	{reader: "revenue-rollup", team: "analytics", topic: "invoices", rates: []int64{5, 5}, spark: true, trouble: stops, since: 25 * time.Minute},
}

// Teams returns the team that owns each reader. A Spark query is named by its folder.
func Teams() map[string]string {
	teams := map[string]string{}
	for _, s := range scenarios {
		teams[s.reader] = s.team
	}
	return teams
}

// stream is a running scenario.
type stream struct {
	scenario

	cluster *simcluster.Cluster
	random  *rand.Rand
	read    func(ctx context.Context, now time.Time) error // advances the reader by one tick
	played  time.Duration                                  // since the start, in whole ticks
}

// suffers reports whether the reader has that trouble by now.
func (s *stream) suffers(t trouble) bool { return s.trouble == t && (s.since > 0 || s.played >= onset) }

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

func (s *stream) step(ctx context.Context, now time.Time) error {
	s.played += tick
	err := s.produce(ctx, now, tick, 0.9+0.2*s.random.Float64())
	return cmp.Or(s.read(ctx, now), err)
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
