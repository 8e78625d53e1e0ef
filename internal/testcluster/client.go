package testcluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/internal/simcluster"
)

// These save a test from importing simcluster as well.
type (
	// Offsets is [simcluster.Offsets].
	Offsets = simcluster.Offsets
	// Member is [simcluster.Member].
	Member = simcluster.Member
	// MemberConfig is [simcluster.MemberConfig].
	MemberConfig = simcluster.MemberConfig
)

// The functions of simcluster that make records.
var (
	Records = simcluster.Records
	Times   = simcluster.Times
)

// Client is a [simcluster.Client] with the operations that only tests need.
type Client struct{ *simcluster.Client }

// Connect returns a client of the cluster that opts name.
func Connect(opts ...kgo.Opt) (*Client, error) {
	client, err := simcluster.Connect(opts...)
	if err != nil {
		return nil, err
	}
	return &Client{client}, nil
}

// DeleteTopic deletes a topic, and with it the commits on it.
func (c *Client) DeleteTopic(ctx context.Context, topic string) error {
	defer c.Kafka.PurgeTopicsFromClient(topic)
	_, err := kadm.NewClient(c.Kafka).DeleteTopic(ctx, topic)
	return wrap("delete topic", topic, err)
}

// AddPartitions gives a topic n more partitions.
func (c *Client) AddPartitions(ctx context.Context, topic string, n int) error {
	defer c.Kafka.PurgeTopicsFromClient(topic)
	added, err := kadm.NewClient(c.Kafka).CreatePartitions(ctx, n, topic)
	if err == nil {
		err = added.Error()
	}
	return wrap("add partitions to", topic, err)
}

// Produce appends one record for each of the timestamps.
func (c *Client) Produce(ctx context.Context, topic string, partition int32, times ...time.Time) error {
	return wrap("produce to", topic, c.Kafka.ProduceSync(ctx, Records(topic, partition, times...)...).FirstErr())
}

// Transaction is an open transaction. It holds back the last stable offset
// until it ends, or for 15 minutes.
type Transaction struct {
	cluster *Cluster
	client  *Client
}

// Begin opens a transaction that holds one record for each of the timestamps.
func (c *Cluster) Begin(ctx context.Context, topic string, partition int32, times ...time.Time) (*Transaction, error) {
	client, err := c.sim.NewClient("", kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(15*time.Minute))
	if err != nil {
		return nil, err
	}
	if err := client.Kafka.BeginTransaction(); err != nil {
		return nil, wrap("begin transaction on", topic, err)
	}
	t := &Transaction{c, &Client{client}}
	return t, t.client.Produce(ctx, topic, partition, times...)
}

// Commit ends the transaction with a commit marker, which takes one offset.
func (t *Transaction) Commit(ctx context.Context) error { return t.end(ctx, kgo.TryCommit) }

// Abort ends the transaction with an abort marker, which takes one offset.
func (t *Transaction) Abort(ctx context.Context) error { return t.end(ctx, kgo.TryAbort) }

func (t *Transaction) end(ctx context.Context, how kgo.TransactionEndTry) error {
	defer t.cluster.sim.Release(t.client.Client)
	return t.client.Kafka.EndTransaction(ctx, how)
}

func wrap(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", action, name, err)
}
