package kafka

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// Reading is one reading of a cluster: first [Reading.Groups], and then
// [Reading.Logs], so that no position is newer than its log end. Each returns
// what has arrived by the end of its context, and may be called again to wait
// for more. It is for one goroutine.
type Reading struct {
	cluster   *Cluster
	allTopics bool
	metadata  *call[*kmsg.MetadataResponse]

	// Set by Groups:
	err    error
	faults []Fault
	logs   *logRead
}

const (
	offsetsTopic  = "__consumer_offsets"
	oldestListing = 10 * time.Second
)

// Read starts a reading. With allTopics it also serves [Reading.Topics].
func (c *Cluster) Read(allTopics bool) *Reading {
	// The topics are likely to be those of the last reading, so their leaders and
	// log starts are read together with the groups. Only the ends must wait.
	topics := append([]string{}, c.wanted...)
	if c.config.Only != nil && !slices.Contains(topics, offsetsTopic) {
		topics = append(topics, offsetsTopic)
	}
	if allTopics {
		topics = nil
	}
	c.dropListings()
	r := &Reading{cluster: c, allTopics: allTopics, metadata: c.describe(topics)}
	if c.config.Only == nil {
		c.listAll()
	}
	return r
}

// dropListings keeps only those on which a broker still works, so that it is not asked
// again. It drops them too once their answer would be old.
func (c *Cluster) dropListings() {
	maps.DeleteFunc(c.listings, func(_ *broker, l *call[*listing]) bool {
		return time.Since(l.began) > oldestListing || l.finished() && (l.err != nil || l.result.offsets.finished())
	})
}

// listAll asks each broker for its groups, unless it has been asked, and returns the brokers.
func (c *Cluster) listAll() map[int32]*broker {
	brokers := c.brokers()
	for _, b := range brokers {
		if c.listings[b] == nil {
			c.listings[b] = c.list(b)
		}
	}
	return brokers
}

// EndGroups says that Groups will not be called again, and frees the answers that it is made from.
func (r *Reading) EndGroups() {
	r.metadata = nil
	r.cluster.dropListings()
}

// Err returns why no broker has described the cluster, or nil.
func (r *Reading) Err() error { return r.err }

// Faults returns what else could not be read. It leaves out what follows from a broker that is down.
func (r *Reading) Faults() []Fault {
	faults := slices.Clone(r.faults)
	for _, topic := range r.cluster.wanted {
		if err := r.logs.faults[topic]; err != nil {
			faults = append(faults, Fault{OfTopic, topic, err})
		}
	}
	for id, err := range r.logs.unanswered {
		if b, _ := r.cluster.broker(id); b == nil || b.health() == nil {
			faults = append(faults, Fault{OfLogs, strconv.Itoa(int(id)), err})
		}
	}
	return faults
}

// Logs returns the range of each partition of these topics, in their order. The
// ends are asked for after the last call of Groups.
func (r *Reading) Logs(ctx context.Context, topics []string) []lag.Log {
	if r.cluster.wanted = topics; r.err == nil {
		if r.logs.complete(ctx, topics); r.logs.err == nil {
			r.cluster.forgetRetired(r.logs.hosts)
		}
	}
	return r.logs.results(topics)
}

// spareForLogs is how much longer than the last time the log ends may take.
const spareForLogs = time.Second

// TimeForLogs returns how much of the time that is left to keep for
// [Reading.Logs], going by how long each broker took the last time. The positions
// come first, and no time is kept for a broker that would not fit anyway.
func (c *Cluster) TimeForLogs(left time.Duration) time.Duration {
	longestWithin := func(limit time.Duration, apis ...kmsg.Key) (longest time.Duration) {
		for _, b := range c.brokers() {
			if took := b.took(apis...); took < limit {
				longest = max(longest, took)
			}
		}
		return longest
	}
	left -= longestWithin(left, kmsg.ListGroups, kmsg.OffsetFetch)
	ends := longestWithin(left, kmsg.ListOffsets)
	return ends + min(spareForLogs, (left-ends)/2) // the positions get at least as much to spare
}
