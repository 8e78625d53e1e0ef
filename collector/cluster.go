// Package collector runs collections and exposes their snapshots to Prometheus.
//
// A [Cluster] turns one Kafka cluster and its other sources of positions into a
// snapshot, within a deadline. A [Collector] runs all clusters side by side,
// shares each collection among those who ask at the same time, and serves
// /metrics. Neither ever fails: what could not be read is in the snapshot.
package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"lag_exporter/kafka"
	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
	"lag_exporter/sparkcheckpoint"
)

// Source gives positions that Kafka does not hold.
type Source interface {
	// Read returns by the end of ctx. Calls do not overlap.
	Read(ctx context.Context) []lag.Reader
	Close()
}

// ClusterConfig is all that is collected together with one Kafka cluster. The
// cluster sets the hooks in Kafka, and applies Kafka's topic filter to Checkpoints.
type ClusterConfig struct {
	Name        string // may be empty
	Kafka       kafka.Config
	Checkpoints []sparkcheckpoint.Location
	KeepQuery   func(id string) bool // may be nil
	Sources     []Source             // further ones; the cluster closes them
	AllEnds     bool                 // snapshots hold the end of every partition, read by a group or not
	Policy      lag.Policy
	MaxLookups  int // per collection
	Logger      *slog.Logger
}

// Cluster collects one Kafka cluster, and keeps its history.
type Cluster struct {
	name     string
	kafka    *kafka.Cluster
	sources  []Source
	tracker  *lag.Tracker
	judge    verdict.Judge
	last     atomic.Pointer[lag.Snapshot]
	inquirer *inquirer
	metrics  *selfMetrics
	faults   *ledger

	allEnds   bool
	forgotten forgotten

	turn chan struct{} // holds a token during a collection
}

// NewCluster returns a cluster. It connects on its first collection.
func NewCluster(config ClusterConfig) (*Cluster, error) {
	c := &Cluster{name: config.Name, sources: config.Sources, tracker: lag.NewTracker(config.Policy), metrics: newSelfMetrics(config.Name)}
	c.allEnds, c.turn = config.AllEnds, make(chan struct{}, 1)
	logger := config.Logger
	if config.Name != "" {
		logger = logger.With("cluster", config.Name)
	}
	c.faults = newLedger(logger, c.metrics.errors)
	if len(config.Checkpoints) > 0 {
		spark, err := sparkcheckpoint.New(config.Checkpoints, sparkcheckpoint.Options{
			KeepQuery: config.KeepQuery,
			KeepTopic: config.Kafka.KeepTopic,
			OnRequest: func(operation string) { c.metrics.storeRequests.WithLabelValues(operation).Inc() },
		})
		if err != nil {
			return nil, err
		}
		c.sources = append([]Source{spark}, c.sources...)
	}
	config.Kafka.OnRequest = func(api string) { c.metrics.kafkaRequests.WithLabelValues(api).Inc() }
	config.Kafka.OnFault = func(subject string, err error) { c.faults.add(fromKafka, subject, err) }
	c.kafka = kafka.New(config.Kafka)
	c.inquirer = newInquirer(c, config.MaxLookups)
	return c, nil
}

// Name returns the cluster's name, which may be empty.
func (c *Cluster) Name() string { return c.name }

// Kafka returns the connection, for what a snapshot does not hold.
func (c *Cluster) Kafka() *kafka.Cluster { return c.kafka }

// SetPolicy changes the groups' settings, and keeps their history.
func (c *Cluster) SetPolicy(policy lag.Policy) { c.tracker.SetPolicy(policy) }

// Close waits for a collection that is under way, and ends all connections.
func (c *Cluster) Close() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.kafka.Close()
	c.inquirer.close()
	for _, s := range c.sources {
		s.Close()
	}
}

// collect returns a fresh snapshot by the deadline of ctx, which must have one.
func (c *Cluster) collect(ctx context.Context) *lag.Snapshot {
	// After a reload, an earlier collection may still be under way. With too
	// little time left, this one would take a healthy cluster for dead.
	deadline, _ := ctx.Deadline()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-time.After(max(time.Until(deadline)/2, time.Millisecond)):
		return c.snapshot()
	}
	began := time.Now()

	// Positions first: read after the log ends, they could be beyond them.
	readers := c.forgotten.without(c.positions(ctx))
	logsCtx, cancel := kafka.Share(ctx, 0.85)
	defer cancel()
	logs := c.kafka.Logs(logsCtx, c.withAllTopics(logsCtx, c.tracker.Wanted(readers)))
	c.tracker.Observe(lag.MillisOf(time.Now()), readers, logs)
	if _, down := c.kafka.Health(); down == nil {
		c.inquirer.inquire(ctx)
	}

	s := c.tracker.Advance()
	s.Cluster = c.name
	s.Brokers, s.Err = c.kafka.Health()
	c.keepEnds(s, logs)
	c.judge.Judge(s)
	c.last.Store(s)
	if !errors.Is(ctx.Err(), context.Canceled) { // a shutdown is no fault
		c.report(s)
	}
	c.metrics.collected(s, time.Since(began))
	return s
}

// snapshot returns the last snapshot. It does not wait for a collection.
func (c *Cluster) snapshot() *lag.Snapshot {
	return cmp.Or(c.last.Load(), &lag.Snapshot{Cluster: c.name})
}

func (c *Cluster) positions(ctx context.Context) []lag.Reader {
	ctx, cancel := kafka.Share(ctx, 0.55)
	defer cancel()
	others := make([][]lag.Reader, len(c.sources))
	var sources sync.WaitGroup
	for i, source := range c.sources {
		sources.Go(func() { others[i] = source.Read(ctx) })
	}
	readers := c.kafka.Groups(ctx)
	sources.Wait()
	return merge(readers, others)
}

// merge gives a reader whose id is taken a prefix, such as "spark:".
func merge(readers []lag.Reader, others [][]lag.Reader) []lag.Reader {
	if len(others) == 0 {
		return readers
	}
	taken := make(map[string]bool, len(readers))
	for i := range readers {
		taken[readers[i].ID] = true
	}
	for _, source := range others {
		for _, r := range source {
			for taken[r.ID] {
				r.ID = string(r.Kind) + ":" + r.ID
			}
			taken[r.ID], readers = true, append(readers, r)
		}
	}
	return readers
}

// report counts and logs what the snapshot lacks.
func (c *Cluster) report(s *lag.Snapshot) {
	if s.Err != nil {
		c.faults.add(fromKafka, "cluster", s.Err)
	}
	for _, b := range s.Brokers {
		if b.Err != nil && s.Err == nil {
			c.faults.add(fromKafka, fmt.Sprintf("broker %d", b.ID), b.Err)
		}
	}
	for i := range s.Groups {
		switch g := &s.Groups[i]; {
		case g.Err == nil:
		case g.Kind == lag.Spark:
			c.faults.add(fromCheckpoint, "checkpoint "+g.Name, g.Err)
		case g.Kind == lag.ZooKeeper:
			c.faults.add(fromZooKeeper, "group "+g.Name, g.Err)
		case s.Err == nil:
			c.faults.add(fromKafka, "group "+g.Name, g.Err)
		}
	}
	c.faults.settle()
}
