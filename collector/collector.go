package collector

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/lag"
)

const (
	// DefaultTimeout is the time for a collection whose caller names none.
	DefaultTimeout = 10 * time.Second
	// How old a snapshot may be for a reader other than Prometheus.
	freshFor = 5 * time.Second
)

// Options says what is exposed, and how history is kept up between scrapes.
type Options struct {
	// Interval is the longest gap between collections when no scrape comes.
	Interval time.Duration
	// Gatherer holds the metrics of the process itself. It may be nil.
	Gatherer prometheus.Gatherer
	// Owners adds kafka_consumer_group_owner_info.
	Owners bool
	// MaxPositions is how many positions of a cluster get series of their own; 0 is no limit.
	MaxPositions int
	// Families are exposed after the built-in ones.
	Families []Family
}

// Collector runs collections over a set of clusters.
type Collector struct {
	life       context.Context
	compressor compressor

	mu       sync.Mutex
	options  Options
	clusters []*Cluster
	running  *collection // may be joined
	ended    time.Time   // of the last collection, or when the collector was made
	valid    bool        // no reload or change of a filter has come since the last collection
}

// collection is one run over all clusters. It outlives any one caller.
type collection struct {
	clusters []*Cluster
	options  Options

	done      chan struct{}
	snapshots []*lag.Snapshot // set before done is closed

	scrapes int // that are not yet encoded; guarded by Collector.mu
	bodies  bodies
}

// New returns a collector whose collections end when ctx does.
func New(ctx context.Context, options Options, clusters []*Cluster) *Collector {
	return &Collector{life: ctx, options: options, clusters: clusters, ended: time.Now()}
}

// Replace swaps the options and clusters for the next collection on. Closing
// the clusters that are no longer among them is left to the caller.
func (c *Collector) Replace(options Options, clusters []*Cluster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options, c.clusters, c.running, c.valid = options, clusters, nil, false
}

// Invalidate makes the next caller start a new collection. Call it when a
// cluster's filter has changed what it lets through.
func (c *Collector) Invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.valid = nil, false
}

// Clusters returns the clusters, in the order of their snapshots.
func (c *Collector) Clusters() []*Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clusters
}

// Snapshots returns a snapshot of each cluster, at most a few seconds old. It
// fails only if ctx ends first.
func (c *Collector) Snapshots(ctx context.Context) ([]*lag.Snapshot, error) {
	c.mu.Lock()
	if c.valid && time.Since(c.ended) <= min(freshFor, c.options.Interval) {
		if last := lastSnapshots(c.clusters); len(last) == len(c.clusters) {
			c.mu.Unlock()
			return last, nil
		}
	}
	run := c.join(DefaultTimeout)
	c.mu.Unlock()
	select {
	case <-run.done:
		return run.snapshots, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// lastSnapshots returns the last snapshot of each cluster that has a recent one.
func lastSnapshots(clusters []*Cluster) []*lag.Snapshot {
	var last []*lag.Snapshot
	for _, cluster := range clusters {
		if s := cluster.lastSnapshot(); s != nil {
			last = append(last, s)
		}
	}
	return last
}

// Run collects whenever there has been no collection for [Options.Interval], so
// that history has no gaps. It returns when the collector's context ends.
func (c *Collector) Run() {
	for {
		c.mu.Lock()
		wait := c.options.Interval
		if due := wait - time.Since(c.ended); due > 0 {
			wait = due
		} else {
			c.join(DefaultTimeout)
		}
		c.mu.Unlock()
		select {
		case <-time.After(wait):
		case <-c.life.Done():
			return
		}
	}
}

// join returns the collection under way, or starts one. It needs c.mu.
func (c *Collector) join(timeout time.Duration) *collection {
	if c.running == nil {
		c.running = &collection{clusters: c.clusters, options: c.options, done: make(chan struct{})}
		go c.collect(c.running, timeout)
	}
	return c.running
}

// Collect returns a fresh snapshot of each cluster, side by side and within timeout.
func Collect(ctx context.Context, clusters []*Cluster, timeout time.Duration) []*lag.Snapshot {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	snapshots := make([]*lag.Snapshot, len(clusters))
	var all sync.WaitGroup
	for i, cluster := range clusters {
		all.Go(func() { snapshots[i] = cluster.collect(ctx) })
	}
	all.Wait()
	return snapshots
}

func (c *Collector) collect(run *collection, timeout time.Duration) {
	snapshots := Collect(c.life, run.clusters, timeout)
	c.mu.Lock()
	defer c.mu.Unlock()
	run.snapshots = snapshots
	close(run.done)
	if c.running != run { // it was replaced
		return
	}
	c.ended, c.valid = time.Now(), true
	if run.scrapes == 0 { // otherwise new scrapes may join until one is encoded
		c.running = nil
	}
}
