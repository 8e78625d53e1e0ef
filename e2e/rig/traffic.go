//go:build e2e

package rig

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// CreateTopic creates a topic, on up to three replicas, and waits for its leaders.
func (k *Kafka) CreateTopic(t testing.TB, topic string, partitions int32) {
	t.Helper()
	Eventually(t, func() error { // A deleted topic of this name may linger.
		_, err := k.Admin.CreateTopic(t.Context(), partitions, int16(min(len(k.Brokers), 3)), nil, topic)
		return err
	})
	Eventually(t, func() error {
		ends, err := k.Admin.ListEndOffsets(t.Context(), topic)
		return errors.Join(err, ends.Error())
	})
}

// DeleteTopic deletes a topic and waits until it is gone.
func (k *Kafka) DeleteTopic(t testing.TB, topic string) {
	t.Helper()
	_, err := k.Admin.DeleteTopic(t.Context(), topic)
	Check(t, err)
	Eventually(t, func() error {
		topics, err := k.Admin.ListTopics(t.Context())
		if topics.Has(topic) {
			return kerr.TopicAlreadyExists
		}
		return err
	})
	k.client.PurgeTopicsFromClient(topic)
}

// Records returns counts[p] records for each partition p. A client sends them
// there only with [kgo.ManualPartitioner].
func Records(topic string, counts ...int) []*kgo.Record {
	var records []*kgo.Record
	for partition, count := range counts {
		for range count {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte("record")})
		}
	}
	return records
}

// Produce appends counts[p] records to each partition p.
func (k *Kafka) Produce(t testing.TB, topic string, counts ...int) {
	t.Helper()
	k.Send(t, Records(topic, counts...)...)
}

// Send appends the records to the partitions that they name.
func (k *Kafka) Send(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	Check(t, k.client.ProduceSync(ctx, records...).FirstErr())
}

// Commit commits offsets[p] for each partition p, in a group without members.
func (k *Kafka) Commit(t testing.TB, group, topic string, offsets ...int64) {
	t.Helper()
	var commits kadm.Offsets
	for partition, offset := range offsets {
		commits.AddOffset(topic, int32(partition), offset, -1)
	}
	Eventually(t, func() error { return k.Admin.CommitAllOffsets(t.Context(), group, commits) })
}

// ProduceEvery appends one record to each partition at every interval, through
// any fault, until stop is called or the test ends.
func (k *Kafka) ProduceEvery(t testing.TB, interval time.Duration, topic string, partitions int) (stop func()) {
	t.Helper()
	client := k.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return Every(t, interval, func(ctx context.Context) {
		for partition := range int32(partitions) {
			client.Produce(ctx, &kgo.Record{Topic: topic, Partition: partition}, nil)
		}
	})
}

// Member returns a client that joins the group, starts at the oldest record and
// commits only when told. Closing it leaves the group.
func (k *Kafka) Member(t testing.TB, group, topic string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	return k.Client(t, append([]kgo.Opt{
		kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(topic),
		kgo.DisableAutoCommit(),
		kgo.HeartbeatInterval(500 * time.Millisecond),
		kgo.FetchMaxWait(pollInterval),
	}, options...)...)
}

// ConsumeEvery runs a [Kafka.Member] that reads and commits up to limit records
// at every interval. It leaves the group when stop is called or the test ends.
func (k *Kafka) ConsumeEvery(t testing.TB, interval time.Duration, limit int, group, topic string, options ...kgo.Opt) (stop func()) {
	t.Helper()
	member := k.Member(t, group, topic, options...)
	halt := Every(t, interval, func(ctx context.Context) {
		member.PollRecords(ctx, limit)
		_ = member.CommitUncommittedOffsets(ctx) // Like any consumer's, a later commit makes up for it.
	})
	return func() {
		halt()
		member.Close()
	}
}

// Every calls step in the background at every interval, until stop is called or
// the test ends. Steps that a busy machine delays are made up for, so the rate holds.
func Every(t testing.TB, interval time.Duration, step func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for next := time.Now(); ctx.Err() == nil; next = next.Add(interval) {
			select {
			case <-time.After(time.Until(next)):
				step(ctx)
			case <-ctx.Done():
			}
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
