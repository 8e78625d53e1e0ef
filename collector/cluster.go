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
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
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
	Kafka   kafka.Config // the cluster sets OnRequest and OnFault
	Sources []SourceConfig
	// Filter returns those of a collection's readers that go into the snapshot. It may be nil.
	Filter     func([]lag.Reader) []lag.Reader
	AllTopics  bool // fill in [lag.Snapshot.Topics]
	Policy     lag.Policy
	MaxLookups int // per collection
	Logger     *slog.Logger
}

// Cluster collects one Kafka cluster, and keeps its history.
type Cluster struct {
	config    ClusterConfig
	kafka     *kafka.Cluster
	sources   []Source
	tracker   *lag.Tracker
	judge     verdict.Judge
	followUps *followUps
	metrics   *selfMetrics
	errors    *errorLog

	turn chan struct{} // holds a token during a collection

	mu   sync.Mutex
	last *lag.Snapshot // of the last collection
}

// NewCluster returns a cluster. It connects on its first collection.
func NewCluster(config ClusterConfig) (*Cluster, error) {
	c := &Cluster{
		config: config, tracker: lag.NewTracker(config.Policy),
		metrics: newSelfMetrics(config.Name, config.Sources), turn: make(chan struct{}, 1),
	}
	logger := config.Logger
	if config.Name != "" {
		logger = logger.With("cluster", config.Name)
	}
	c.errors = newErrorLog(logger, c.metrics.errors)
	config.Kafka.OnRequest = func(api string) { c.metrics.kafkaRequests.WithLabelValues(api).Inc() }
	config.Kafka.OnFault = func(subject string, err error) { c.errors.add(fromKafka, subject, err) }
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
	return c, nil
}

// Name returns the cluster's name, which may be empty.
func (c *Cluster) Name() string { return c.config.Name }

// Kafka returns the connection, for what a snapshot does not hold.
func (c *Cluster) Kafka() *kafka.Cluster { return c.kafka }

// SetPolicy changes the groups' settings, and keeps their history.
func (c *Cluster) SetPolicy(policy lag.Policy) { c.tracker.SetPolicy(policy) }

// Close waits for a collection that is under way, and ends all connections.
func (c *Cluster) Close() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.kafka.Close()
	c.followUps.close()
	for _, s := range c.sources {
		s.Close()
	}
}

// collect returns a fresh snapshot by the deadline of ctx, which must have one.
func (c *Cluster) collect(ctx context.Context) *lag.Snapshot {
	// After a reload, an earlier collection may still be under way. Wait for
	// half of the time at most: with less, a healthy cluster could seem dead.
	deadline, _ := ctx.Deadline()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-time.After(max(time.Until(deadline)/2, time.Millisecond)):
		if s := c.lastSnapshot(); s != nil {
			return s
		}
		return &lag.Snapshot{Cluster: c.Name(), At: lag.MillisOf(time.Now()), Err: errBusy}
	}
	began := time.Now()

	// Positions are read first. Read after the log ends, they could be beyond them.
	readers := c.readers(ctx)
	logs, topics := c.logs(ctx, c.tracker.Wanted(readers))
	c.tracker.Observe(lag.MillisOf(time.Now()), readers, logs)
	if _, down := c.kafka.Health(); down == nil {
		c.followUps.run(ctx)
	}

	s := c.publish(topics)
	if !errors.Is(ctx.Err(), context.Canceled) { // a shutdown is no fault
		c.report(s)
	}
	c.metrics.collected(s, time.Since(began))
	return s
}

var errBusy = &lag.Fault{Reason: lag.Timeout, Err: errors.New("an earlier collection is still under way")}

func (c *Cluster) logs(ctx context.Context, wanted []string) ([]lag.Log, []lag.TopicInfo) {
	ctx, cancel := kafka.WithBudget(ctx, 0.85)
	defer cancel()
	if c.config.AllTopics {
		return c.kafka.AllLogs(ctx, wanted)
	}
	return c.kafka.Logs(ctx, wanted), nil
}

// publish makes the snapshot of a collection. It advances the history, so each
// collection calls it exactly once.
func (c *Cluster) publish(topics []lag.TopicInfo) *lag.Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = nil // snapshots are large, so the old one may be freed while the new one is built
	s := c.tracker.Advance()
	s.Cluster, s.ClusterID, s.Topics = c.Name(), c.kafka.ID(), topics
	s.Brokers, s.Err = c.kafka.Health()
	c.judge.Judge(s)
	c.last = s
	return s
}

// lastSnapshot returns the snapshot of the last collection, or nil if that is too old.
func (c *Cluster) lastSnapshot() *lag.Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == nil || time.Since(c.last.At.Time()) > maxSnapshotAge {
		return nil
	}
	return c.last
}

// report counts and logs what the snapshot lacks.
func (c *Cluster) report(s *lag.Snapshot) {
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
