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

// beginLogs describes the topics of the last collection and reads their log
// starts, while the groups are read. Only the ends must wait for the positions.
func (c *Cluster) beginLogs(ctx context.Context) {
	c.begun = newLogRead(c, c.allTopics)
	c.begun.begin(ctx, c.wanted, metadataConn)
}

// Logs returns the range of each partition of these topics, in their order.
// It follows [Cluster.Groups], so that no position is newer than its log end.
func (c *Cluster) Logs(ctx context.Context, topics []string) []lag.Log {
	return c.finishLogs(ctx, topics, false).results(topics)
}

func (c *Cluster) finishLogs(ctx context.Context, topics []string, allTopics bool) *logRead {
	read := c.begun
	if read == nil || allTopics != c.allTopics {
		read = newLogRead(c, allTopics)
	}
	c.begun, c.wanted, c.allTopics = nil, topics, allTopics
	if _, down := c.Health(); down == nil {
		if read.complete(ctx, topics); read.err == nil {
			c.forgetRetired(read.hosts)
		}
	}
	for _, topic := range topics {
		if err := read.faults[topic]; err != nil {
			c.config.OnFault("topic "+topic, &TopicError{topic, err})
		}
	}
	return read
}

// logRead is one reading of some logs, over as many tries as it takes.
type logRead struct {
	cluster *Cluster
	logs    map[string]*lag.Log // those that have been described
	hosts   map[int32]bool      // the brokers that hold their replicas
	err     error               // why the last topics could not be described at all

	replicas map[string][]kmsg.MetadataResponseTopicPartition // by topic; nil unless they are wanted

	open map[int32][]kmsg.ListOffsetsRequestTopic // by leader: the partitions that await their end

	mu     sync.Mutex
	faults map[string]error // the last of each topic
}

func newLogRead(c *Cluster, withReplicas bool) *logRead {
	r := &logRead{
		cluster: c, logs: map[string]*lag.Log{}, hosts: map[int32]bool{},
		open: map[int32][]kmsg.ListOffsetsRequestTopic{}, faults: map[string]error{},
	}
	if withReplicas {
		r.replicas = map[string][]kmsg.MetadataResponseTopicPartition{}
	}
	return r
}

func (r *logRead) results(topics []string) []lag.Log {
	logs := make([]lag.Log, len(topics))
	for i, topic := range topics {
		if logs[i] = (lag.Log{Topic: topic, Missing: !r.cluster.keepTopic(topic)}); r.logs[topic] != nil {
			logs[i] = *r.logs[topic]
		}
	}
	return logs
}

// complete reads what is still missing of these topics, and follows leaders that move.
func (r *logRead) complete(ctx context.Context, topics []string) {
	which := func(match func(topic string) bool) []string {
		return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !match(topic) })
	}
	first, cancel := WithBudget(ctx, 0.75)
	defer cancel()
	r.begin(first, which(func(topic string) bool { return r.logs[topic] == nil && r.cluster.keepTopic(topic) }), scrapeConn)
	r.finish(first)
	for _, wait := range retryWaits {
		again := which(func(topic string) bool { return kerr.IsRetriable(r.faults[topic]) })
		if len(again) == 0 || !pause(ctx, wait) {
			break
		}
		r.begin(ctx, again, scrapeConn)
		r.finish(ctx)
	}
}

// begin describes topics and reads their starts. The ends take a request of
// their own, since ListOffsets may name a partition only once.
func (r *logRead) begin(ctx context.Context, topics []string, role connRole) {
	if len(topics) == 0 {
		return
	}
	resp, err := r.cluster.metadata(ctx, topics, role)
	if r.err = err; err != nil {
		for _, topic := range topics {
			r.faults[topic] = err
		}
		return
	}
	asks := map[int32][]kmsg.ListOffsetsRequestTopic{}
	for i := range resp.Topics {
		r.describe(&resp.Topics[i], asks)
	}
	r.ask(ctx, asks, func(e *lag.OffsetRange, offset int64, _ lag.Millis) { e.Start = offset })
	for leader, topics := range asks {
		r.open[leader] = append(r.open[leader], topics...)
	}
}

// finish reads the ends of the partitions that begin described.
func (r *logRead) finish(ctx context.Context) {
	for _, topics := range r.open {
		for i := range topics {
			topics[i].Partitions = slices.Clone(topics[i].Partitions) // the request for starts may outlive its caller
			for j := range topics[i].Partitions {
				topics[i].Partitions[j].Timestamp = latest
			}
		}
	}
	r.ask(ctx, r.open, func(e *lag.OffsetRange, offset int64, at lag.Millis) {
		if e.Start != lag.Unknown {
			e.Start, e.End, e.At = min(e.Start, offset), offset, at
		}
	})
	clear(r.open)
}

// describe takes in a topic's metadata, and adds its unread partitions to their leaders' lists.
func (r *logRead) describe(t *kmsg.MetadataResponseTopic, asks map[int32][]kmsg.ListOffsetsRequestTopic) {
	if t.Topic == nil {
		return
	}
	log := r.logs[*t.Topic]
	if log == nil {
		log = &lag.Log{Topic: *t.Topic}
		r.logs[log.Topic] = log
	}
	delete(r.faults, log.Topic)
	if isMissing(*t) {
		*log = lag.Log{Topic: log.Topic, Missing: true}
		return
	}
	if t.ErrorCode != 0 {
		r.faults[log.Topic] = codeFault(t.ErrorCode)
		return
	}
	if log.ID != t.TopicID || len(log.Partitions) != len(t.Partitions) {
		log.ID, log.Partitions = t.TopicID, make([]lag.OffsetRange, len(t.Partitions))
	}
	if r.replicas != nil {
		r.replicas[log.Topic] = t.Partitions
	}
	for i := range t.Partitions {
		p := &t.Partitions[i]
		for _, replica := range p.Replicas {
			r.hosts[replica] = true
		}
		switch offsets := rangeOf(log, p.Partition); {
		case offsets == nil || offsets.At != 0:
		case p.Leader < 0:
			r.faults[log.Topic] = &lag.Fault{Reason: lag.Unavailable, Err: fmt.Errorf("partition %d has no leader", p.Partition)}
		default:
			*offsets = lag.OffsetRange{Start: lag.Unknown, Leader: p.Leader, Epoch: p.LeaderEpoch}
			asks[p.Leader] = addAsk(asks[p.Leader], log.Topic, p.Partition, earliest)
		}
	}
}

func isMissing(t kmsg.MetadataResponseTopic) bool {
	return t.ErrorCode == kerr.UnknownTopicOrPartition.Code || t.ErrorCode == kerr.InvalidTopicException.Code
}

func rangeOf(log *lag.Log, partition int32) *lag.OffsetRange {
	if log == nil || partition < 0 || int(partition) >= len(log.Partitions) {
		return nil
	}
	return &log.Partitions[partition]
}

// ask sends each leader its request, and stores the offsets that come back.
func (r *logRead) ask(ctx context.Context, asks map[int32][]kmsg.ListOffsetsRequestTopic, store func(*lag.OffsetRange, int64, lag.Millis)) {
	var brokers sync.WaitGroup
	for leader, topics := range asks {
		brokers.Go(func() {
			b, err := r.cluster.broker(leader)
			if err == nil {
				err = listOffsets(ctx, b, 0, topics, func(topic string, partitions []kmsg.ListOffsetsResponseTopicPartition) {
					r.take(leader, r.logs[topic], partitions, store)
				})
			}
			if err != nil && (b == nil || b.lastErr() == nil) { // else the broker's health says it
				for _, t := range topics {
					r.fail(t.Topic, err)
				}
			}
		})
	}
	brokers.Wait()
}

func (r *logRead) take(leader int32, log *lag.Log, partitions []kmsg.ListOffsetsResponseTopicPartition, store func(*lag.OffsetRange, int64, lag.Millis)) {
	at := lag.MillisOf(time.Now())
	for i := range partitions {
		p := &partitions[i]
		switch e := rangeOf(log, p.Partition); {
		case e == nil || e.Leader != leader:
		case p.ErrorCode != 0:
			r.fail(log.Topic, fmt.Errorf("partition %d: %w", p.Partition, codeFault(p.ErrorCode)))
		case p.Offset >= 0:
			store(e, p.Offset, at)
		}
	}
}

func (r *logRead) fail(topic string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[topic] = err
}
