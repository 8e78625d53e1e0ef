package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The timestamps with which ListOffsets asks for the ends of a log.
const (
	latest   = -1
	earliest = -2
)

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
