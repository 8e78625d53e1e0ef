package kafka

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// The calls in this file are the follow-up requests of a collection. They may
// be slow on a healthy broker, so they end with their context and never mark it down.

type partitionKey struct {
	topic     string
	partition int32
}

// listEach sends a leader one ListOffsets request. ask gives the partition and
// timestamp of each question, and answer gets each result that has no error.
func listEach[Q any](ctx context.Context, c *Cluster, leader int32, isolation int8, questions []Q,
	ask func(*Q) (lag.TopicPartition, int64), answer func(*Q, *kmsg.ListOffsetsResponseTopicPartition),
) error {
	b, err := c.broker(leader)
	if err != nil {
		return err
	}
	byKey := make(map[partitionKey]*Q, len(questions))
	byTopic := map[string][]kmsg.ListOffsetsRequestTopic{}
	for i := range questions {
		at, timestamp := ask(&questions[i])
		byKey[partitionKey{at.Topic, at.Partition}] = &questions[i]
		byTopic[at.Topic] = addAsk(byTopic[at.Topic], at.Topic, at.Partition, timestamp)
	}
	topics := make([]kmsg.ListOffsetsRequestTopic, 0, len(byTopic))
	for _, t := range byTopic {
		topics = append(topics, t...)
	}
	answers, err := c.listOffsets(ctx, b, isolation, topics)
	for _, t := range answers {
		for i := range t.Partitions {
			if q := byKey[partitionKey{t.Topic, t.Partitions[i].Partition}]; q != nil && t.Partitions[i].ErrorCode == 0 {
				answer(q, &t.Partitions[i])
			}
		}
	}
	return err
}

// StableOffsets fills in the last stable offsets of a leader's partitions.
func (c *Cluster) StableOffsets(ctx context.Context, leader int32, questions []lag.StableOffset) error {
	return listEach(ctx, c, leader, readCommitted, questions,
		func(q *lag.StableOffset) (lag.TopicPartition, int64) { return q.TopicPartition, latest },
		func(q *lag.StableOffset, p *kmsg.ListOffsetsResponseTopicPartition) {
			q.Offset = max(p.Offset, lag.Unknown)
		})
}

// Lookups fills in the first record at or after a time in each of a leader's partitions.
func (c *Cluster) Lookups(ctx context.Context, leader int32, questions []lag.Lookup) error {
	return listEach(ctx, c, leader, 0, questions,
		func(q *lag.Lookup) (lag.TopicPartition, int64) { return q.TopicPartition, int64(q.At) },
		func(q *lag.Lookup, p *kmsg.ListOffsetsResponseTopicPartition) {
			q.Answered, q.Offset, q.Timestamp = true, max(p.Offset, lag.Unknown), lag.Millis(p.Timestamp)
			// Some brokers give the log end, without a timestamp, where Kafka gives nothing.
			if p.Timestamp < 0 {
				q.Offset = lag.Unknown
			}
		})
}

// A broker sends the first batch of a response whole, whatever these say.
const (
	tailResponseBytes  = 1 << 20
	tailPartitionBytes = 64 << 10
)

// Tails looks for a committed record in each of a leader's tails, and returns
// the bytes that it took. No record is kept.
func (c *Cluster) Tails(ctx context.Context, leader int32, questions []lag.Tail) (int, error) {
	b, err := c.broker(leader)
	if err != nil {
		return 0, err
	}
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MaxBytes = readCommitted, tailResponseBytes
	byKey, index := make(map[partitionKey]*lag.Tail, len(questions)), map[string]int{}
	for i := range questions {
		q := &questions[i]
		byKey[partitionKey{q.Topic, q.Partition}] = q
		if _, ok := index[q.Topic]; !ok {
			index[q.Topic], req.Topics = len(req.Topics), append(req.Topics, kmsg.FetchRequestTopic{Topic: q.Topic})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = q.Partition, q.From, tailPartitionBytes
		topic := &req.Topics[index[q.Topic]]
		topic.Partitions = append(topic.Partitions, p)
	}
	resp, err := req.RequestWith(ctx, b)
	if err != nil {
		return 0, err
	}
	bytes := 0
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			if q := byKey[partitionKey{t.Topic, t.Partitions[i].Partition}]; q != nil {
				bytes += len(t.Partitions[i].RecordBatches)
				readTail(q, &t.Partitions[i])
			}
		}
	}
	return bytes, codeFault(resp.ErrorCode)
}

func readTail(q *lag.Tail, p *kmsg.FetchResponseTopicPartition) {
	if p.ErrorCode != 0 {
		q.Denied = p.ErrorCode == kerr.TopicAuthorizationFailed.Code
		return
	}
	opts := kgo.ProcessFetchPartitionOpts{Offset: q.From, IsolationLevel: kgo.ReadCommitted(), Topic: q.Topic, Partition: q.Partition}
	fetched, next := kgo.ProcessFetchPartition(opts, p, kgo.DefaultDecompressor(), nil)
	// What cannot be decoded may well be a record.
	q.Next, q.Found = max(next, q.From), fetched.Err != nil
	if len(fetched.Records) > 0 {
		q.Next, q.Found = fetched.Records[0].Offset, true
	}
}

// Retentions returns when these topics delete records. It leaves out those
// whose configuration may not be read, since that permission is optional.
func (c *Cluster) Retentions(ctx context.Context, topics []string) (map[string]lag.Retention, error) {
	b := c.candidates()[0]
	req := kmsg.NewPtrDescribeConfigsRequest()
	names := []string{"cleanup.policy", "retention.ms", "retention.bytes"}
	for _, topic := range topics {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: names,
		})
	}
	resp, err := req.RequestWith(ctx, b)
	if err != nil {
		return nil, err
	}
	retentions := make(map[string]lag.Retention, len(resp.Resources))
	for _, r := range resp.Resources {
		if r.ErrorCode == 0 {
			retentions[r.ResourceName] = retentionOf(r.Configs)
		}
	}
	return retentions, nil
}

func retentionOf(configs []kmsg.DescribeConfigsResponseResourceConfig) lag.Retention {
	value := func(name string) string {
		i := slices.IndexFunc(configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool { return c.Name == name })
		if i < 0 || configs[i].Value == nil {
			return ""
		}
		return *configs[i].Value
	}
	var r lag.Retention
	if !strings.Contains(value("cleanup.policy"), "delete") {
		return r
	}
	// Users write "for ever" as -1, or as a number too large for a Duration.
	if age, err := time.ParseDuration(value("retention.ms") + "ms"); err == nil && age >= 0 {
		r.Age = max(age, time.Millisecond)
	}
	size, err := strconv.ParseInt(value("retention.bytes"), 10, 64)
	r.BySize = err == nil && size >= 0
	return r
}
