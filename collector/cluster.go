// Package collector runs collections and exposes their snapshots to Prometheus.
//
// A [Cluster] turns one Kafka cluster and its other sources of positions into a
// snapshot, within a deadline. A [Collector] runs all clusters side by side,
// shares each collection among those who ask at the same time, and serves
// /metrics. Neither ever fails: what could not be read is in the snapshot.
//
// Each metric is a [Family] in one table, which serves /metrics and
// [Collector.Collect]. Other outputs take MSK's lag metrics from [LagMetrics].
package collector

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lag_exporter/kafka"
	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

// maxSnapshotAge is how old the last snapshot may be to stand in for a
// collection that its caller cannot wait for.
const maxSnapshotAge = time.Minute

// ClusterConfig is all that is collected together with one Kafka cluster.
type ClusterConfig struct {
	Name    string       // may be empty
	Kafka   kafka.Config // the cluster sets OnRequest
	Sources []SourceConfig
	// Filter returns those of a collection's readers that go into the snapshot. It may be nil.
	Filter    func([]lag.Reader) []lag.Reader
	AllTopics bool // fill in [lag.Snapshot.Topics]
	Policy    lag.Policy
	// Judge sets the verdicts of each snapshot, in order. If it is nil, the cluster has a judge of its own.
	Judge      func(*lag.Snapshot)
	MaxLookups int // per collection
	Logger     *slog.Logger
}

// Cluster collects one Kafka cluster, and keeps its history.
type Cluster struct {
	config    ClusterConfig
	kafka     *kafka.Cluster
	sources   []Source
	tracker   *lag.Tracker
	placement placement
	followUps *followUps
	metrics   *selfMetrics
	errors    *errorLog

	life       context.Context // ends on Close
	end        context.CancelFunc
	collecting sync.WaitGroup
	concluding atomic.Int64 // how long it last took to make a snapshot of what was read; a time.Duration

	mu        sync.Mutex
	waiters   []*waiter               // by deadline
	interrupt context.CancelCauseFunc // makes the collection look at the waiters and the filter again

	lastMu sync.Mutex
	last   published
}

// NewCluster returns a cluster. It connects on its first collection.
func NewCluster(config ClusterConfig) (*Cluster, error) {
	if config.Judge == nil {
		config.Judge = new(verdict.Judge).Judge
	}
	c := &Cluster{
		config: config, tracker: lag.NewTracker(config.Policy),
		metrics: newSelfMetrics(config.Name, config.Sources), interrupt: func(error) {},
	}
	c.life, c.end = context.WithCancel(context.Background())
	logger := config.Logger
	if config.Name != "" {
		logger = logger.With("cluster", config.Name)
	}
	c.errors = newErrorLog(logger, c.metrics.errors)
	config.Kafka.OnRequest = func(api string) { c.metrics.kafkaRequests.WithLabelValues(api).Inc() }
	c.kafka = kafka.New(config.Kafka)
	c.followUps = newFollowUps(c, config.MaxLookups)
	for _, s := range config.Sources {
		source, err := s.Open(func(operation string) { c.metrics.sourceRequests[s.Name].WithLabelValues(operation).Inc() })
		if err != nil {
			c.Close()
			return nil, err
		}
		c.sources = append(c.sources, source)
	}
	c.placement.origins.Watches, c.placement.observed = c.watches, make(chan struct{})
	return c, nil
}

// Name returns the cluster's name, which may be empty.
func (c *Cluster) Name() string { return c.config.Name }

// Kafka returns the connection, for what a snapshot does not hold.
func (c *Cluster) Kafka() *kafka.Cluster { return c.kafka }

// SetPolicy changes the groups' settings, and keeps their history.
func (c *Cluster) SetPolicy(policy lag.Policy) { c.tracker.SetPolicy(policy) }

// Close ends the collection under way, and all connections.
func (c *Cluster) Close() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.collecting.Wait()
	c.kafka.Close()
	for _, s := range c.sources {
		s.Close()
	}
}

// filterChanged makes the collection under way apply the filter again.
func (c *Cluster) filterChanged() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt(errInterrupted)
}

// conclude makes a snapshot of what has been read. It advances the history.
func (c *Cluster) conclude(ctx context.Context, p *progress, hurried bool) published {
	readers := c.place(ctx, p.filtered, p.logs)
	began := time.Now()
	c.tracker.Observe(lag.MillisOf(began), readers, p.logs)
	observing := time.Since(began)
	if p.complete { // it will not be concluded again, and its memory can serve the snapshot
		p.readers, p.filtered, p.logs = nil, nil, nil
	}
	if p.reading.Err() == nil {
		c.followUps.run(ctx)
	}
	began = time.Now()
	s := c.publish(p.reading, hurried)
	for _, source := range c.checkpointSources() {
		source.Observe(s)
	}
	c.report(s, p.reading.Faults())
	c.metrics.collected(s, time.Since(p.began))
	c.concluding.Store(int64(observing + time.Since(began)))
	return published{s, hurried}
}

func (c *Cluster) publish(reading *kafka.Reading, hurried bool) *lag.Snapshot {
	c.lastMu.Lock()
	defer c.lastMu.Unlock()
	c.last = published{} // snapshots are large, so the old one may be freed while the new one is built
	s := c.tracker.Advance()
	s.Cluster, s.ClusterID, s.Topics = c.Name(), c.kafka.ID(), reading.Topics()
	s.Brokers, s.Err = c.kafka.Brokers(), reading.Err()
	c.config.Judge(s)
	c.last = published{s, hurried}
	return s
}

// lastPublished returns the last snapshot, which is nil if it is too old.
func (c *Cluster) lastPublished() published {
	c.lastMu.Lock()
	defer c.lastMu.Unlock()
	if c.last.Snapshot == nil || time.Since(c.last.At.Time()) > maxSnapshotAge {
		return published{}
	}
	return c.last
}

// report counts and logs what the snapshot lacks.
func (c *Cluster) report(s *lag.Snapshot, faults []kafka.Fault) {
	for _, f := range faults {
		c.errors.add(fromKafka, f.What+" "+lag.Printable(f.Name), f.Err)
	}
	if s.Err != nil {
		c.errors.add(fromKafka, "cluster", s.Err)
	}
	for _, b := range s.Brokers {
		if b.Err != nil && s.Err == nil {
			c.errors.add(fromKafka, fmt.Sprintf("broker %d", b.ID), b.Err)
		}
	}
	for i := range s.Groups {
		g := &s.Groups[i]
		if g.Err == nil {
			continue
		}
		if j := slices.IndexFunc(c.config.Sources, func(s SourceConfig) bool { return s.Kind == g.Kind }); j >= 0 {
			c.errors.add(c.config.Sources[j].Name, c.config.Sources[j].Noun+" "+g.Name, g.Err)
		} else if s.Err == nil {
			c.errors.add(fromKafka, "group "+g.Name, g.Err)
		}
	}
	c.errors.flush()
}
