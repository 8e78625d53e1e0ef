package kafka

import (
	"context"
	"maps"
	"slices"

	"lag_exporter/lag"
)

// Topics describes, in order of name, every topic that the filters let through.
// It follows [Reading.Logs], and is nil unless the reading is of all topics.
func (r *Reading) Topics() []lag.TopicInfo {
	if !r.allTopics {
		return nil
	}
	infos := make([]lag.TopicInfo, 0, len(r.logs.logs))
	for _, name := range slices.Sorted(maps.Keys(r.logs.logs)) {
		if log := r.logs.logs[name]; !log.Missing {
			infos = append(infos, r.logs.topicInfo(log))
		}
	}
	return infos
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
	if err := c.aside.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.aside.Release(1)
	read := newLogRead(c, false)
	read.complete(ctx, names)
	return read.results(names), read.err
}

// TopicNames returns, in order, all topics that the filters let through.
func (c *Cluster) TopicNames(ctx context.Context) ([]string, error) {
	if err := c.aside.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.aside.Release(1)
	resp, err := c.describe(nil).wait(ctx)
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
