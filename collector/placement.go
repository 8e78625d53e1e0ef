package collector

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"lag_exporter/kafka"
	"lag_exporter/lag"
	"lag_exporter/lag/origin"
)

// placement is a cluster's part in telling which cluster each source of a Spark query reads.
type placement struct {
	origins  origin.Tracker
	clusters atomic.Pointer[[]*Cluster] // all that are collected together
	observed chan struct{}              // closed once origins has seen a collection
	once     sync.Once
	topics   []string // all that the cluster had when last asked; only for subscribe patterns
}

func (c *Cluster) checkpointSources() (all []CheckpointSource) {
	for _, source := range c.sources {
		if checkpoints, ok := source.(CheckpointSource); ok {
			all = append(all, checkpoints)
		}
	}
	return all
}

func (c *Cluster) watches(location string) bool {
	return slices.ContainsFunc(c.checkpointSources(), func(s CheckpointSource) bool { return s.Watches(location) })
}

// withSubscribed adds to the wanted topics those that match a query's subscribe pattern.
func (c *Cluster) withSubscribed(ctx context.Context, readers []lag.Reader, wanted []string) []string {
	var patterns []func(string) bool
	for i := range readers {
		if q := readers[i].Query; q != nil {
			for _, source := range q.Sources {
				if source.Subscribes != nil {
					patterns = append(patterns, source.Subscribes)
				}
			}
		}
	}
	if len(patterns) == 0 {
		return wanted
	}
	if topics, err := c.kafka.TopicNames(ctx); err == nil {
		c.placement.topics = topics
	} else if ctx.Err() == nil {
		c.errors.add(fromKafka, "list of topics", err)
	}
	for _, topic := range c.placement.topics {
		if slices.ContainsFunc(patterns, func(matches func(string) bool) bool { return matches(topic) }) {
			wanted = append(wanted, topic)
		}
	}
	slices.Sort(wanted)
	return slices.Compact(wanted)
}

// place leaves each Spark query the positions that count on this cluster.
func (c *Cluster) place(ctx context.Context, readers []lag.Reader, logs []lag.Log) []lag.Reader {
	if len(c.checkpointSources()) == 0 {
		return readers
	}
	p := &c.placement
	p.origins.Observe(lag.MillisOf(time.Now()), readers, logs)
	if err := AskOrigins(ctx, c.kafka, &p.origins, c.config.MaxLookups); err != nil && ctx.Err() == nil && lag.ReasonOf(err) != lag.Unsupported {
		c.errors.add(fromKafka, "timestamps for Spark queries", err)
	}
	isFirst := false
	p.once.Do(func() { isFirst = true; close(p.observed) })

	var others []*origin.Tracker
	for _, other := range *p.clusters.Load() {
		others = append(others, &other.placement.origins)
		// Later collections take what the other cluster saw last. The first has to wait for that.
		if isFirst && slices.ContainsFunc(readers, func(r lag.Reader) bool { return r.Query != nil && other.watches(r.Query.Location) }) {
			select {
			case <-other.placement.observed:
			case <-ctx.Done():
			}
		}
	}
	return p.origins.Place(readers, others)
}

// AskOrigins has a cluster answer up to limit of a tracker's questions, for as long as
// a collection waits for follow-ups. The tracker keeps the others for later.
func AskOrigins(ctx context.Context, cluster *kafka.Cluster, origins *origin.Tracker, limit int) error {
	ctx, cancel := context.WithTimeout(ctx, followUpWait)
	defer cancel()
	for ctx.Err() == nil {
		byLeader, answered := origins.Questions(limit)
		if len(byLeader) == 0 {
			break
		}
		var asking errgroup.Group
		for leader, lookups := range byLeader {
			limit -= len(lookups)
			asking.Go(func() error { return cluster.Lookups(ctx, leader, lookups) })
		}
		err := asking.Wait()
		if answered(); err != nil {
			return err
		}
	}
	return nil
}
