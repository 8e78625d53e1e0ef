//go:build e2e

package truth

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

// topic is a topic that remembers what has been written to it.
type topic struct {
	broker
	name       string
	partitions []*partition
	open       []*entry // the records of the transaction that is open

	plain, transactional *kgo.Client
}

// partition has an entry for each offset that was ever written.
type partition struct {
	start   int64
	entries []*entry
}

func (p *partition) end() int64 { return int64(len(p.entries)) }

// entry is one offset of a partition.
type entry struct {
	sent, acked time.Time // it arrived between these
	stamp       time.Time
	record      bool // it is neither a marker nor aborted
	stored      bool // it was there when the partition was last read
}

func (b broker) newTopic(t *testing.T, name string, partitions int) *topic {
	t.Helper()
	b.CreateTopic(t, name, int32(partitions))
	to := &topic{broker: b, name: name}
	to.grow(t, partitions)
	return to
}

// grow takes note of new partitions, and makes producers that know them.
func (to *topic) grow(t *testing.T, partitions int) {
	for range partitions {
		to.partitions = append(to.partitions, &partition{})
	}
	manual := kgo.RecordPartitioner(kgo.ManualPartitioner())
	to.plain = to.Client(t, manual)
	to.transactional = to.Client(t, manual, kgo.TransactionalID(to.name), kgo.TransactionTimeout(15*time.Minute))
}

func (to *topic) addPartition(t *testing.T) {
	t.Helper()
	added, err := to.Admin.CreatePartitions(t.Context(), 1, to.name)
	rig.Check(t, errors.Join(err, added.Error()))
	to.grow(t, 1)
	to.awaitEnds(t)
}

// awaitEnds waits until the broker's log ends are ours. Markers are written after a transaction has ended.
func (to *topic) awaitEnds(t *testing.T) {
	t.Helper()
	rig.Eventually(t, func() error {
		ends, err := to.Admin.ListEndOffsets(t.Context(), to.name)
		for id, p := range to.partitions {
			if end, ok := ends.Lookup(to.name, int32(id)); !ok || end.Offset != p.end() {
				return fmt.Errorf("%s: partition %d ends at %+v, want %d", to.name, id, end, p.end())
			}
		}
		return err
	})
}

// write appends count records outside any transaction.
func (to *topic) write(t *testing.T, id, count int, stamp func() time.Time) []*entry {
	t.Helper()
	return to.send(t, to.plain, id, count, stamp)
}

func (to *topic) send(t *testing.T, producer *kgo.Client, id, count int, stamp func() time.Time) []*entry {
	t.Helper()
	p, sent := to.partitions[id], time.Now()
	records := make([]*kgo.Record, count)
	for i := range records {
		// Two of three keys repeat, which leaves gaps when the log is compacted.
		key := p.end() + int64(i)
		if key%3 != 1 {
			key = -1
		}
		records[i] = &kgo.Record{Topic: to.name, Partition: int32(id), Key: fmt.Append(nil, key), Value: []byte("record"), Timestamp: stamp()}
	}
	rig.Check(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	for _, r := range records {
		p.entries = append(p.entries, &entry{sent: sent, acked: time.Now(), stamp: r.Timestamp, record: true})
	}
	return p.entries[len(p.entries)-count:]
}

// begin opens a transaction with count records.
func (to *topic) begin(t *testing.T, id, count int, stamp func() time.Time) {
	t.Helper()
	rig.Check(t, to.transactional.BeginTransaction())
	to.open = to.send(t, to.transactional, id, count, stamp)
}

// transact writes count records and their marker.
func (to *topic) transact(t *testing.T, id, count int, stamp func() time.Time, outcome kgo.TransactionEndTry) {
	t.Helper()
	to.begin(t, id, count, stamp)
	marker := &entry{sent: time.Now(), stamp: time.Now()}
	rig.Check(t, to.transactional.EndTransaction(t.Context(), outcome))
	for _, e := range to.open {
		e.record = outcome == kgo.TryCommit
	}
	to.open, to.partitions[id].entries = nil, append(to.partitions[id].entries, marker)
	to.awaitEnds(t)
	marker.acked = time.Now()
}

func (to *topic) deleteBefore(t *testing.T, id int, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(to.name, int32(id), offset, -1)
	deleted, err := to.Admin.DeleteRecords(t.Context(), offsets)
	rig.Check(t, errors.Join(err, deleted.Error()))
	to.partitions[id].start = offset
}

func (to *topic) configure(t *testing.T, settings map[string]string) {
	t.Helper()
	var configs []kadm.AlterConfig
	for name, value := range settings {
		configs = append(configs, kadm.AlterConfig{Name: name, Value: &value})
	}
	altered, err := to.Admin.AlterTopicConfigs(t.Context(), configs, to.name)
	rig.Check(t, err)
	rig.Check(t, altered[0].Err)
}

// compact has the broker's cleaner remove records, and then turns it off again.
func (to *topic) compact(t *testing.T, id int, stamp func() time.Time) {
	t.Helper()
	to.configure(t, map[string]string{"cleanup.policy": "compact,delete", "min.cleanable.dirty.ratio": "0", "segment.ms": "1"})
	first := to.write(t, id, 6, stamp)
	rig.Eventually(t, func() error {
		to.write(t, id, 1, stamp) // The cleaner leaves the newest segment alone.
		to.read(t)
		for _, e := range first {
			if !e.stored {
				return nil
			}
		}
		return errors.New(to.name + " is not compacted yet")
	})
	to.configure(t, map[string]string{"cleanup.policy": "delete", "segment.ms": "604800000"})
}

// read fetches every partition from its start to its end, to see which offsets are still stored.
func (to *topic) read(t *testing.T) {
	t.Helper()
	from := map[int32]kgo.Offset{}
	for id, p := range to.partitions {
		for _, e := range p.entries {
			e.stored = false
		}
		if p.start < p.end() {
			from[int32(id)] = kgo.NewOffset().AtStart()
		}
	}
	left := len(from)
	if left == 0 {
		return
	}
	consumer := to.Client(t, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{to.name: from}), kgo.KeepControlRecords())
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	for left > 0 {
		fetches := consumer.PollFetches(ctx)
		rig.Check(t, fetches.Err())
		for _, r := range fetches.Records() {
			p := to.partitions[r.Partition]
			e := p.entries[r.Offset]
			if !r.Attrs.IsControl() && r.Timestamp.UnixMilli() != e.stamp.UnixMilli() {
				t.Fatalf("%s: offset %d of partition %d is stamped %v, want %v", to.name, r.Offset, r.Partition, r.Timestamp, e.stamp)
			}
			if e.stored = true; r.Offset == p.end()-1 {
				left--
			}
		}
	}
}

func noTimestamp() time.Time { return time.UnixMilli(-1) }
