package collector

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/lag"
)

const (
	// DefaultTimeout is the least time for a collection whose caller names none.
	DefaultTimeout = 10 * time.Second
	// How long the time-out that a scrape announced is remembered.
	announcementKept = 10 * time.Minute
	// How old a snapshot may be for a reader other than Prometheus.
	freshFor = 5 * time.Second
)

// Options says what is exposed, and how history is kept up between scrapes.
type Options struct {
	// Interval is the gap between collections when no scrape comes.
	Interval time.Duration
	// Timeout is the time for a collection whose caller names none. If it is 0, that
	// is [DefaultTimeout] or, except for a scrape, the longest that a recent one announced.
	Timeout time.Duration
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
	streaming  chan struct{} // holds a token for each scrape that is encoded as it is sent

	mu       sync.Mutex
	options  Options
	clusters []*Cluster
	running  map[time.Duration]*result // by time-out; they may be joined
	ended    time.Time                 // of the last collection that was not hurried, or when the collector was made
	grace    time.Duration             // how late the next scrape may be, if a scrape asked for that collection
	valid    bool                      // no reload or change of a filter has come since the last collection

	announced   time.Duration // the longest time-out of a recent scrape
	announcedAt time.Time
}

// result is a snapshot of each cluster, for all callers with one time-out. It outlives any one of them.
type result struct {
	clusters []*Cluster
	options  Options
	timeout  time.Duration

	done chan struct{}
	// Set before done is closed:
	snapshots []*lag.Snapshot
	at        time.Time

	scrapes int // that are not yet encoded; guarded by Collector.mu
	bodies  bodies
}

// New returns a collector whose collections end when ctx does.
func New(ctx context.Context, options Options, clusters []*Cluster) *Collector {
	return &Collector{
		life: ctx, streaming: make(chan struct{}, mostStreaming),
		options: options, clusters: clusters, running: map[time.Duration]*result{}, ended: time.Now(),
	}
}

// Replace swaps the options and clusters for the next collection on. Closing
// the clusters that are no longer among them is left to the caller.
func (c *Collector) Replace(options Options, clusters []*Cluster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options, c.clusters, c.valid = options, clusters, false
	clear(c.running)
}

// Invalidate makes the next caller get a new snapshot. Call it when a cluster's
// filter has changed what it lets through.
func (c *Collector) Invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.valid = false
	clear(c.running)
	for _, cluster := range c.clusters {
		cluster.filterChanged()
	}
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
		if last, hurried := lastSnapshots(c.clusters); len(last) == len(c.clusters) && !hurried {
			c.mu.Unlock()
			return last, nil
		}
	}
	run := c.join(c.ownTimeout())
	c.mu.Unlock()
	select {
	case <-run.done:
		return run.snapshots, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// lastSnapshots returns the last snapshot of each cluster that has a recent one.
func lastSnapshots(clusters []*Cluster) (last []*lag.Snapshot, hurried bool) {
	for _, cluster := range clusters {
		if p := cluster.lastPublished(); p.Snapshot != nil {
			last, hurried = append(last, p.Snapshot), hurried || p.hurried
		}
	}
	return last, hurried
}

// Run collects whenever there has been no collection for [Options.Interval], so
// that history has no gaps. It returns when the collector's context ends.
func (c *Collector) Run() {
	for {
		c.mu.Lock()
		wait := time.Until(c.ended.Add(c.options.Interval + c.grace))
		if wait <= 0 {
			c.join(c.ownTimeout())
			wait = c.options.Interval
		}
		c.mu.Unlock()
		select {
		case <-time.After(wait):
		case <-c.life.Done():
			return
		}
	}
}

// announce notes the time-out of a scrape. It needs c.mu, as do the next three methods.
func (c *Collector) announce(timeout time.Duration) {
	if timeout >= c.longestAnnounced() {
		c.announced, c.announcedAt = timeout, time.Now()
	}
}

func (c *Collector) longestAnnounced() time.Duration {
	if time.Since(c.announcedAt) > announcementKept {
		return 0
	}
	return c.announced
}

func (c *Collector) ownTimeout() time.Duration {
	return cmp.Or(c.options.Timeout, max(DefaultTimeout, c.longestAnnounced()))
}

// margin returns the part of a time-out that is kept for the way back.
func margin(timeout time.Duration) time.Duration { return min(timeout/5, time.Second) }

// join returns the result that callers with this time-out wait for, or starts one.
func (c *Collector) join(timeout time.Duration) *result {
	if run := c.running[timeout]; run != nil {
		return run
	}
	run := &result{clusters: c.clusters, options: c.options, timeout: timeout, done: make(chan struct{})}
	c.running[timeout] = run
	own, longest := c.ownTimeout(), c.longestAnnounced()
	go func() {
		// On a large cluster, making and encoding the snapshot takes time of its own.
		snapshots, hurried := eachCluster(run.clusters, func(cluster *Cluster) published {
			cluster.kafka.SetTimeout(max(own, longest))
			work := min(time.Duration(cluster.concluding.Load()+c.compressor.took.Load()), timeout/2)
			return cluster.collect(c.life, timeout-margin(timeout)-work, timeout < own)
		})
		c.finish(run, snapshots, hurried)
	}()
	return run
}

func (c *Collector) finish(run *result, snapshots []*lag.Snapshot, hurried bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	run.snapshots, run.at = snapshots, time.Now()
	close(run.done)
	if c.running[run.timeout] != run { // it was replaced
		return
	}
	if !hurried {
		// Without the grace, the timer would double scrapes that come at its own interval.
		if c.ended, c.grace, c.valid = run.at, 0, true; run.scrapes > 0 {
			c.grace = c.options.Interval / 10
		}
	}
	if run.scrapes == 0 { // otherwise new scrapes may join until one is encoded
		delete(c.running, run.timeout)
	}
}

// Collect returns a fresh snapshot of each cluster, side by side and within timeout.
func Collect(ctx context.Context, clusters []*Cluster, timeout time.Duration) []*lag.Snapshot {
	snapshots, _ := eachCluster(clusters, func(cluster *Cluster) published {
		cluster.kafka.SetTimeout(timeout)
		return cluster.collect(ctx, timeout, false)
	})
	return snapshots
}

func eachCluster(clusters []*Cluster, collect func(*Cluster) published) (snapshots []*lag.Snapshot, hurried bool) {
	answers := make([]published, len(clusters))
	var all sync.WaitGroup
	for i, cluster := range clusters {
		cluster.placement.clusters.Store(&clusters)
		all.Go(func() { answers[i] = collect(cluster) })
	}
	all.Wait()
	snapshots = make([]*lag.Snapshot, len(clusters))
	for i, p := range answers {
		snapshots[i], hurried = p.Snapshot, hurried || p.hurried
	}
	return snapshots, hurried
}
