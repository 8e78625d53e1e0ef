package simcluster

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Client fills a cluster, simulated or real, with topics, records and commits.
type Client struct {
	// Kafka sends anything else. It produces to the partition that a record names.
	Kafka *kgo.Client
}

// Connect returns a client of the cluster that opts name.
func Connect(opts ...kgo.Opt) (*Client, error) {
	// Later versions name topics by id, which would cost each commit a look-up.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("create client: %w", err)
	}
	return &Client{Kafka: client}, nil
}

// Close closes the client's connections.
func (c *Client) Close() { c.Kafka.Close() }

// CreateTopic creates a topic with one replica. Configs may be nil.
func (c *Client) CreateTopic(ctx context.Context, topic string, partitions int32, configs map[string]string) error {
	values := make(map[string]*string, len(configs))
	for name, value := range configs {
		values[name] = &value
	}
	_, err := kadm.NewClient(c.Kafka).CreateTopic(ctx, partitions, 1, values, topic)
	return wrap("create topic", topic, err)
}

// Records returns one small record for each of the timestamps.
func Records(topic string, partition int32, times ...time.Time) []*kgo.Record {
	records := make([]*kgo.Record, len(times))
	for i, at := range times {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Timestamp: at, Value: []byte{'x'}}
	}
	return records
}

// Times returns n timestamps, step apart, beginning with first.
func Times(n int, first time.Time, step time.Duration) []time.Time {
	times := make([]time.Time, n)
	for i := range times {
		times[i] = first.Add(time.Duration(i) * step)
	}
	return times
}

// Offsets maps the partitions of one topic to offsets.
type Offsets map[int32]int64

// Commit commits offsets for a group without members. Any id and any offset
// will do. A group with members takes commits only from them.
func (c *Client) Commit(ctx context.Context, group, topic string, offsets Offsets) error {
	return c.CommitAs(ctx, group, "", -1, topic, offsets)
}

// CommitAs commits offsets in the name of a member.
func (c *Client) CommitAs(ctx context.Context, group, member string, generation int32, topic string, offsets Offsets) error {
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group, req.MemberID, req.Generation = group, member, generation
	req.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic}}
	for partition, offset := range offsets {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions,
			kmsg.OffsetCommitRequestTopicPartition{Partition: partition, Offset: offset, LeaderEpoch: -1})
	}
	resp, err := req.RequestWith(ctx, c.Kafka)
	if err != nil {
		return wrap("commit for", group, err)
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return wrap("commit for", group, err)
			}
		}
	}
	return nil
}

// wrap adds the action and its object to an error. It returns nil for nil.
func wrap(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", action, name, err)
}
