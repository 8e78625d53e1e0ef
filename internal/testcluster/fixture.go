package testcluster

import (
	"testing"
	"time"
)

// Fixture is a [Cluster] whose methods fail the test in place of returning an error.
type Fixture struct {
	*Cluster

	t testing.TB
}

// New starts a cluster that stops when the test ends.
func New(t testing.TB, config Config) *Fixture {
	t.Helper()
	cluster, err := Start(config)
	f := &Fixture{cluster, t}
	f.Must(err)
	t.Cleanup(cluster.Close)
	return f
}

// Must fails the test on an error, such as that of a [Member] or a [Transaction].
func (f *Fixture) Must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// CreateTopic is [simcluster.Client.CreateTopic] with default configs.
func (f *Fixture) CreateTopic(topic string, partitions int32) {
	f.t.Helper()
	f.Must(f.Cluster.CreateTopic(f.t.Context(), topic, partitions, nil))
}

// DeleteTopic is [Client.DeleteTopic].
func (f *Fixture) DeleteTopic(topic string) {
	f.t.Helper()
	f.Must(f.Cluster.DeleteTopic(f.t.Context(), topic))
}

// AddPartitions is [Client.AddPartitions].
func (f *Fixture) AddPartitions(topic string, n int) {
	f.t.Helper()
	f.Must(f.Cluster.AddPartitions(f.t.Context(), topic, n))
}

// Produce appends n records stamped with the present time.
func (f *Fixture) Produce(topic string, partition int32, n int) {
	f.t.Helper()
	f.ProduceAt(topic, partition, Times(n, time.Now(), 0)...)
}

// ProduceAt is [Client.Produce].
func (f *Fixture) ProduceAt(topic string, partition int32, times ...time.Time) {
	f.t.Helper()
	f.Must(f.Cluster.Produce(f.t.Context(), topic, partition, times...))
}

// Commit is [simcluster.Client.Commit].
func (f *Fixture) Commit(group, topic string, offsets Offsets) {
	f.t.Helper()
	f.Must(f.Cluster.Commit(f.t.Context(), group, topic, offsets))
}

// Begin is [Cluster.Begin] with n records stamped with the present time.
func (f *Fixture) Begin(topic string, partition int32, n int) *Transaction {
	f.t.Helper()
	transaction, err := f.Cluster.Begin(f.t.Context(), topic, partition, Times(n, time.Now(), 0)...)
	f.Must(err)
	return transaction
}

// Join is [Cluster.Join].
func (f *Fixture) Join(config MemberConfig) *Member {
	f.t.Helper()
	member, err := f.Cluster.Join(f.t.Context(), config)
	f.Must(err)
	return member
}

// Heal is [Cluster.Heal].
func (f *Fixture) Heal(broker int32) {
	f.t.Helper()
	f.Must(f.Cluster.Heal(broker))
}
