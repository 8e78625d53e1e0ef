package kafka

import (
	"context"
	"slices"

	"lag_exporter/lag"
)

// AllLogs is [Cluster.Logs], and also describes every topic that the filters
// let through, in order of name.
func (c *Cluster) AllLogs(ctx context.Context, topics []string) ([]lag.Log, []lag.TopicInfo) {
	var names []string
	if _, down := c.Health(); down == nil {
		ctx, cancel := WithBudget(ctx, 0.3)
		defer cancel()
		var err error
		if names, err = c.topicNames(ctx, scrapeConn); err != nil {
			c.config.OnFault("list of topics", err)
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(append(names, topics...))))
	read := c.finishLogs(ctx, names, true)
	infos := make([]lag.TopicInfo, 0, len(names))
	for _, log := range read.results(names) {
		if !log.Missing {
			infos = append(infos, read.topicInfo(&log))
		}
	}
	return read.results(topics), infos
}

func (r *logRead) topicInfo(log *lag.Log) lag.TopicInfo {
	partitions := make([]lag.PartitionInfo, len(log.Partitions))
	for id, offsets := range log.Partitions {
		partitions[id] = lag.PartitionInfo{Leader: lag.Unknown, Start: lag.Unknown, End: lag.Unknown}
		if offsets.At != 0 {
			partitions[id].Start, partitions[id].End = offsets.Start, offsets.End
		}
	}
	for _, p := range r.replicas[log.Topic] {
		if rangeOf(log, p.Partition) != nil {
			info := &partitions[p.Partition]
			info.Leader, info.Replicas, info.ISR = p.Leader, p.Replicas, p.ISR
		}
	}
	return lag.TopicInfo{Name: log.Topic, Partitions: partitions}
}

// Topics returns the logs of the named topics, whether or not a group reads
// them. A topic that the filters exclude is missing.
func (c *Cluster) Topics(ctx context.Context, names ...string) ([]lag.Log, error) {
	// A caller that gives up must not close the connections that a collection uses.
	ctx, cancel := context.WithDeadline(c.life, deadlineOf(ctx))
	defer cancel()
	read := newLogRead(c, false)
	read.complete(ctx, names)
	return read.results(names), read.err
}

// TopicNames returns, in order, all topics that the filters let through. The
// answer can be large, so it does not use a connection that scrapes wait on.
func (c *Cluster) TopicNames(ctx context.Context) ([]string, error) {
	return c.topicNames(ctx, backgroundConn)
}

func (c *Cluster) topicNames(ctx context.Context, role connRole) ([]string, error) {
	resp, err := c.metadata(ctx, nil, role)
	if err != nil {
		return nil, err
	}
	names := make([]string, 0, len(resp.Topics))
	for _, t := range resp.Topics {
		if t.Topic != nil && c.keepTopic(*t.Topic) {
			names = append(names, *t.Topic)
		}
	}
	slices.Sort(names)
	return names, nil
}
