package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// logRead is one reading of some logs, over as many tries as it takes.
type logRead struct {
	cluster *Cluster
	logs    map[string]*lag.Log // those that have been described
	hosts   map[int32]bool      // the brokers that hold their replicas
	pending []*leaderRead

	replicas map[string][]kmsg.MetadataResponseTopicPartition // by topic; nil unless they are wanted

	err        error            // why the last topics could not be described at all
	faults     map[string]error // the last of each topic
	unanswered map[int32]error  // by leader
}

// leaderRead is the reading of some partitions from their leader. Starts and ends
// take a request each, since ListOffsets may name a partition only once.
type leaderRead struct {
	leader       int32
	partitions   []kmsg.ListOffsetsRequestTopic
	starts, ends *call[listedOffsets] // ends is nil until they may be read
}

type listedOffsets struct {
	topics []kmsg.ListOffsetsResponseTopic
	at     lag.Millis
}

func newLogRead(c *Cluster, withReplicas bool) *logRead {
	r := &logRead{cluster: c, logs: map[string]*lag.Log{}, hosts: map[int32]bool{}, faults: map[string]error{}, unanswered: map[int32]error{}}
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
	// The ends of the topics that are described already do not wait for the others.
	r.askEnds()
	r.beginThose(ctx, topics, func(topic string) bool { return r.logs[topic] == nil && r.cluster.keepTopic(topic) })
	r.finish(ctx)
	moved := func(topic string) bool { return kerr.IsRetriable(r.faults[topic]) }
	for _, wait := range retryWaits {
		if !slices.ContainsFunc(topics, moved) || !pause(ctx, wait) {
			break
		}
		r.beginThose(ctx, topics, moved)
		r.finish(ctx)
	}
}

// beginThose describes the topics that match, and begins to read them.
func (r *logRead) beginThose(ctx context.Context, topics []string, match func(topic string) bool) {
	topics = slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !match(topic) })
	if len(topics) == 0 {
		return
	}
	var described *kmsg.MetadataResponse
	if described, r.err = r.cluster.describe(topics).wait(ctx); r.err == nil {
		r.begin(described)
		return
	}
	for _, topic := range topics {
		r.faults[topic] = r.err
	}
}

// begin takes in the metadata of topics, and asks for their starts.
func (r *logRead) begin(described *kmsg.MetadataResponse) {
	asks := map[int32][]kmsg.ListOffsetsRequestTopic{}
	for i := range described.Topics {
		r.describe(&described.Topics[i], asks)
	}
	for leader, partitions := range asks {
		r.pending = append(r.pending, &leaderRead{leader: leader, partitions: partitions, starts: r.ask(leader, partitions)})
	}
}

func (r *logRead) askEnds() {
	for _, read := range r.pending {
		if read.ends != nil {
			continue
		}
		topics := slices.Clone(read.partitions) // the request for starts may still be using them
		for i := range topics {
			topics[i].Partitions = slices.Clone(topics[i].Partitions)
			for j := range topics[i].Partitions {
				topics[i].Partitions[j].Timestamp = latest
			}
		}
		read.ends = r.ask(read.leader, topics)
	}
}

func (r *logRead) ask(leader int32, topics []kmsg.ListOffsetsRequestTopic) *call[listedOffsets] {
	c := r.cluster
	b, err := c.broker(leader)
	if err != nil {
		return finished(listedOffsets{}, err)
	}
	return ask(b, kmsg.ListOffsets, func(ctx context.Context, conn *conn) (listedOffsets, error) {
		answers, err := c.listOffsets(ctx, conn, 0, topics)
		return listedOffsets{answers, lag.MillisOf(time.Now())}, err
	})
}

// finish takes in the ranges that arrive by the end of ctx. The others stay pending.
func (r *logRead) finish(ctx context.Context) {
	r.askEnds()
	clear(r.unanswered)
	r.pending = slices.DeleteFunc(r.pending, func(read *leaderRead) bool {
		starts, err := read.starts.wait(ctx)
		var ends listedOffsets
		if err == nil {
			ends, err = read.ends.wait(ctx)
		}
		if err != nil {
			r.unanswered[read.leader] = err
			return false
		}
		r.take(read.leader, starts, func(e *lag.OffsetRange, offset int64) { e.Start = offset })
		r.take(read.leader, ends, func(e *lag.OffsetRange, offset int64) {
			if e.Start != lag.Unknown {
				e.Start, e.End, e.At = min(e.Start, offset), offset, ends.at
			}
		})
		return true
	})
}

// describe takes in a topic's metadata, and adds its unread partitions to their leaders' lists.
func (r *logRead) describe(t *kmsg.MetadataResponseTopic, asks map[int32][]kmsg.ListOffsetsRequestTopic) {
	if t.Topic == nil || !r.cluster.keepTopic(*t.Topic) {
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

// take stores the offsets that a leader has given.
func (r *logRead) take(leader int32, answer listedOffsets, store func(*lag.OffsetRange, int64)) {
	for _, t := range answer.topics {
		log := r.logs[t.Topic]
		for i := range t.Partitions {
			p := &t.Partitions[i]
			switch e := rangeOf(log, p.Partition); {
			case e == nil || e.Leader != leader:
			case p.ErrorCode != 0:
				r.faults[t.Topic] = fmt.Errorf("partition %d: %w", p.Partition, codeFault(p.ErrorCode))
			case p.Offset >= 0:
				store(e, p.Offset)
			}
		}
	}
}
