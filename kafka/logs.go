package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// The timestamps with which ListOffsets asks for the ends of a log.
const (
	latest   = -1
	earliest = -2
)

// Logs returns the range of each partition of these topics, in their order.
// It follows [Cluster.Groups], so that no position is newer than its log end.
func (c *Cluster) Logs(ctx context.Context, topics []string) []lag.Log {
	read := newLogRead(c, topics)
	if _, err := c.Health(); err == nil && len(topics) > 0 {
		if described := read.run(ctx); described != nil {
			c.forgetRetired(described)
		}
	} else if err == nil {
		c.forgetRetired(nil)
	}
	for topic, err := range read.faults {
		c.config.OnFault("topic "+topic, err)
	}
	return read.logs
}

// Topics returns the logs of the named topics, or of all if none is named,
// whether or not a group reads them. A topic that the filters exclude is missing.
func (c *Cluster) Topics(ctx context.Context, names ...string) ([]lag.Log, error) {
	// A caller that gives up must not close the connections that a collection uses.
	ctx, cancel := context.WithDeadline(c.life, deadlineOf(ctx))
	defer cancel()
	var err error
	if len(names) == 0 {
		if names, err = c.TopicNames(ctx); err != nil {
			return nil, err
		}
	}
	read := newLogRead(c, names)
	if len(read.todo) > 0 {
		read.run(ctx)
	}
	return read.logs, read.err
}

// TopicNames returns, in order, all topics that the filters let through.
func (c *Cluster) TopicNames(ctx context.Context) ([]string, error) {
	resp, err := c.metadata(ctx, nil)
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

// logRead is one reading of some logs, over as many tries as it takes.
type logRead struct {
	cluster *Cluster
	logs    []lag.Log
	byName  map[string]*lag.Log
	todo    []string
	err     error // why the topics could not be described at all

	mu     sync.Mutex
	faults map[string]error // the last of each topic
}

func newLogRead(c *Cluster, topics []string) *logRead {
	r := &logRead{cluster: c, logs: make([]lag.Log, len(topics)), byName: make(map[string]*lag.Log, len(topics)), faults: map[string]error{}}
	for i, topic := range topics {
		r.logs[i] = lag.Log{Topic: topic, Missing: !c.keepTopic(topic)}
		if !r.logs[i].Missing {
			r.byName[topic], r.todo = &r.logs[i], append(r.todo, topic)
		}
	}
	return r
}

// run returns the topics as they were first described.
func (r *logRead) run(ctx context.Context) []kmsg.MetadataResponseTopic {
	first, cancel := Share(ctx, 0.75)
	defer cancel()
	described := r.try(first)
	for _, wait := range retryWaits {
		r.todo = nil // a request to a slow broker may still point into it
		for topic, err := range r.faults {
			if kerr.IsRetriable(err) {
				r.todo = append(r.todo, topic)
			}
		}
		if len(r.todo) == 0 || !pause(ctx, wait) {
			break
		}
		r.try(ctx)
	}
	return described
}

func (r *logRead) try(ctx context.Context) []kmsg.MetadataResponseTopic {
	resp, err := r.cluster.metadata(ctx, r.todo)
	if r.err = err; err != nil {
		for _, topic := range r.todo {
			r.faults[topic] = err
		}
		return nil
	}
	asks := map[int32][]kmsg.ListOffsetsRequestTopic{}
	for i := range resp.Topics {
		r.describe(&resp.Topics[i], asks)
	}
	var brokers sync.WaitGroup
	for leader, topics := range asks {
		brokers.Go(func() { r.readExtents(ctx, leader, topics) })
	}
	brokers.Wait()
	return resp.Topics
}

// describe takes in a topic's metadata, and adds its unread partitions to their leaders' lists.
func (r *logRead) describe(t *kmsg.MetadataResponseTopic, asks map[int32][]kmsg.ListOffsetsRequestTopic) {
	if t.Topic == nil || r.byName[*t.Topic] == nil {
		return
	}
	log := r.byName[*t.Topic]
	delete(r.faults, log.Topic)
	if t.ErrorCode == kerr.UnknownTopicOrPartition.Code || t.ErrorCode == kerr.InvalidTopicException.Code {
		*log = lag.Log{Topic: log.Topic, Missing: true}
		return
	}
	if t.ErrorCode != 0 {
		r.faults[log.Topic] = codeFault(t.ErrorCode)
		return
	}
	if log.ID != t.TopicID || len(log.Partitions) != len(t.Partitions) {
		log.ID, log.Partitions = t.TopicID, make([]lag.Extent, len(t.Partitions))
	}
	for i := range t.Partitions {
		p := &t.Partitions[i]
		extent := extentOf(log, p.Partition)
		switch {
		case extent == nil || extent.At != 0:
		case p.Leader < 0:
			r.faults[log.Topic] = &lag.Fault{Reason: lag.Unavailable, Err: fmt.Errorf("partition %d has no leader", p.Partition)}
		default:
			*extent = lag.Extent{Start: lag.Unknown, Leader: p.Leader, Epoch: p.LeaderEpoch}
			asks[p.Leader] = addAsk(asks[p.Leader], log.Topic, p.Partition, latest)
		}
	}
}

func extentOf(log *lag.Log, partition int32) *lag.Extent {
	if log == nil || partition < 0 || int(partition) >= len(log.Partitions) {
		return nil
	}
	return &log.Partitions[partition]
}

// addAsk appends a partition to a ListOffsets request that is built topic by topic.
func addAsk(topics []kmsg.ListOffsetsRequestTopic, topic string, partition int32, timestamp int64) []kmsg.ListOffsetsRequestTopic {
	if len(topics) == 0 || topics[len(topics)-1].Topic != topic {
		topics = append(topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, 0, 8)})
	}
	last := &topics[len(topics)-1]
	last.Partitions = append(last.Partitions, kmsg.ListOffsetsRequestTopicPartition{
		Partition: partition, CurrentLeaderEpoch: -1, Timestamp: timestamp, MaxNumOffsets: 1,
	})
	return topics
}

const readCommitted = 1

// listOffsets calls answer for each partition in the response.
func listOffsets(ctx context.Context, b kmsg.Requestor, isolation int8, topics []kmsg.ListOffsetsRequestTopic,
	answer func(topic string, partitions []kmsg.ListOffsetsResponseTopicPartition),
) error {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel, req.Topics = isolation, topics
	req.TimeoutMillis = int32(max(time.Until(deadlineOf(ctx)).Milliseconds(), 1))
	resp, err := req.RequestWith(ctx, b)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		answer(t.Topic, t.Partitions)
	}
	return nil
}

// readExtents reads the ends and then the starts: a request may name a partition only once.
func (r *logRead) readExtents(ctx context.Context, leader int32, topics []kmsg.ListOffsetsRequestTopic) {
	b, err := r.cluster.broker(leader)
	var at lag.Millis
	read := func(store func(e *lag.Extent, offset int64)) error {
		return listOffsets(ctx, b, 0, topics, func(topic string, partitions []kmsg.ListOffsetsResponseTopicPartition) {
			if at == 0 {
				at = lag.MillisOf(time.Now())
			}
			log := r.byName[topic]
			for i := range partitions {
				p := &partitions[i]
				if e := extentOf(log, p.Partition); p.ErrorCode != 0 {
					r.fail(topic, fmt.Errorf("partition %d: %w", p.Partition, codeFault(p.ErrorCode)))
				} else if e != nil && e.Leader == leader && p.Offset >= 0 {
					store(e, p.Offset)
				}
			}
		})
	}
	if err == nil {
		err = read(func(e *lag.Extent, offset int64) { e.Start, e.End = offset, offset })
	}
	if err == nil {
		for _, t := range topics {
			for i := range t.Partitions {
				t.Partitions[i].Timestamp = earliest
			}
		}
		err = read(func(e *lag.Extent, offset int64) {
			if e.Start != lag.Unknown { // its end was read
				e.Start, e.At = min(offset, e.End), at
			}
		})
	}
	if err != nil && (b == nil || b.lastErr() == nil) { // else the broker's health says it
		for _, t := range topics {
			r.fail(t.Topic, err)
		}
	}
}

func (r *logRead) fail(topic string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[topic] = err
}
