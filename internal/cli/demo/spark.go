package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"lag_exporter/internal/simcluster"
)

const (
	trigger         = 3 * tick // a batch is planned this often, and takes one tick
	batchesToRetain = 100      // Spark's minBatchesToRetain
)

// query writes the checkpoint of a Spark Structured Streaming query that reads one topic.
type query struct {
	dir, topic string
	batch      int // the one in flight, or else the next
}

// startQuery writes the batches of the lead-in and returns the function that advances the query.
// A query that has stopped did so when the lead-in ended.
func (s *stream) startQuery(dir string, now time.Time) (func(context.Context, time.Time) error, error) {
	q := &query{dir: dir, topic: s.topic}
	began := now.Add(-s.since - leadIn)
	after := func(elapsed time.Duration) simcluster.Offsets {
		offsets := simcluster.Offsets{}
		for partition, rate := range s.partitions {
			offsets[partition] = rate * int64(elapsed/tick)
		}
		return offsets
	}
	id := fmt.Sprintf("%08x-0000-4000-8000-%012x", s.random.Uint32(), s.random.Uint64()>>16)
	err := errors.Join(
		q.write("metadata", `{"id":"`+id+`"}`, began),
		q.write("sources/0/0", "\x00v1\n"+q.line(after(0)), began))
	for elapsed := time.Duration(0); elapsed < leadIn && err == nil; elapsed += trigger {
		err = errors.Join(q.plan(after(elapsed), began.Add(elapsed)), q.commit(began.Add(elapsed+tick)))
	}

	var phase time.Duration
	return func(_ context.Context, now time.Time) error {
		defer func() { phase = (phase + tick) % trigger }()
		switch {
		case !s.suffers(stops) && phase == 0:
			ends := simcluster.Offsets{}
			for _, log := range s.cluster.Fake.PartitionInfos(s.topic) {
				ends[log.Partition] = log.HighWatermark
			}
			return q.plan(ends, now)
		case !s.suffers(stops) && phase == tick:
			return q.commit(now)
		}
		return nil
	}, err
}

// plan writes where the next batch ends, and purges the oldest batch.
func (q *query) plan(ends simcluster.Offsets, at time.Time) error {
	text := fmt.Sprintf(`v1
{"batchWatermarkMs":0,"batchTimestampMs":%d,"conf":{"spark.sql.shuffle.partitions":"200"}}
%s`, at.UnixMilli(), q.line(ends))
	if err := q.write("offsets/"+strconv.Itoa(q.batch), text, at); err != nil {
		return err
	}
	for _, log := range []string{"offsets", "commits"} {
		err := os.Remove(filepath.Join(q.dir, log, strconv.Itoa(q.batch-batchesToRetain-1)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// commit finishes the batch in flight.
func (q *query) commit(at time.Time) error {
	name := "commits/" + strconv.Itoa(q.batch)
	q.batch++
	return q.write(name, "v1\n{\"nextBatchWatermarkMs\":0}", at)
}

// line returns offsets as Spark's Kafka source writes them.
func (q *query) line(offsets simcluster.Offsets) string {
	line, _ := json.Marshal(map[string]simcluster.Offsets{q.topic: offsets})
	return string(line)
}

// write makes a file appear whole, as Spark does, with the given modification time.
func (q *query) write(name, text string, at time.Time) error {
	path := filepath.Join(q.dir, name)
	dir, base := filepath.Split(path)
	temp := filepath.Join(dir, "."+base+".tmp")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(temp, []byte(text), 0o600); err != nil {
		return err
	}
	if err := os.Chtimes(temp, at, at); err != nil {
		return err
	}
	return os.Rename(temp, path)
}
