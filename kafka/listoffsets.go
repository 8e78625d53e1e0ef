package kafka

import (
	"context"
	"slices"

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
		topics = append(topics, kmsg.ListOffsetsRequestTopic{Topic: topic})
		if n := len(topics); n > 1 { // it is likely to have as many partitions here as the one before
			topics[n-1].Partitions = slices.Grow(topics[n-1].Partitions, min(len(topics[n-2].Partitions)+1, 32))
		}
	}
	last := &topics[len(topics)-1]
	last.Partitions = append(last.Partitions, kmsg.ListOffsetsRequestTopicPartition{
		Partition: partition, CurrentLeaderEpoch: -1, Timestamp: timestamp, MaxNumOffsets: 1,
	})
	return topics
}

const readCommitted = 1

func (c *Cluster) listOffsets(ctx context.Context, b kmsg.Requestor, isolation int8, topics []kmsg.ListOffsetsRequestTopic) ([]kmsg.ListOffsetsResponseTopic, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel, req.Topics, req.TimeoutMillis = isolation, topics, int32(c.timeout().Milliseconds())
	resp, err := req.RequestWith(ctx, b)
	if err != nil {
		return nil, err
	}
	return resp.Topics, nil
}
