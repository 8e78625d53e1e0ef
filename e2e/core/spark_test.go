//go:build e2e

package core

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"lag_exporter/e2e/rig"
)

func sparkLagIsWhatARestartReads(t *testing.T, kafka *rig.Kafka) {
	const topic, query = "spark", "s3a://checkpoints/jobs/enrich"
	kafka.CreateTopic(t, topic, 2)
	kafka.Produce(t, topic, 30, 20)
	store := rig.StartS3(t, "checkpoints")
	options := rig.SparkOptions{Kafka: kafka, Topic: topic, S3: store, Checkpoint: query}
	spark := rig.StartSpark(t, options)

	// The exporter comes first, as it does when a job is deployed.
	exporter := export(t, kafka, query, store.Flag(), "--spark.checkpoint="+query)
	timeLag := rig.Lag("EstimatedMaxTimeLag", query)
	progress := func(name string) rig.Selector { return rig.Metric("spark_checkpoint_"+name).With("groupId", query) }
	caughtUp := func(position float64) {
		t.Helper()
		spark.Until(t, func() error {
			s := exporter.Scrape(t)
			return errors.Join(
				s.Is(rig.Group("info", query).With("kind", "spark"), 1),
				s.Is(rig.Group("up", query), 1),
				s.Is(rig.Group("offsets", query), position),
				s.Is(rig.Lag("SumOffsetLag", query), 0),
				s.Is(timeLag, 0),
				s.Between(progress("last_commit_timestamp_seconds"), float64(s.Began.Add(-rig.Patience).Unix()), float64(time.Now().Unix()+1)))
		})
	}
	caughtUp(50)

	t.Log("stopped, the query falls behind by what is produced")
	spark.Stop(t)
	exporter.Scrape(t)
	written := time.Now()
	kafka.Produce(t, topic, 11, 6)
	producing := time.Since(written)
	exporter.Await(t, func(s rig.Scrape) error {
		rig.Check(t, errors.Join(s.Is(rig.Lag("SumOffsetLag", query), 17), s.Is(rig.Lag("MaxOffsetLag", query), 11)))
		return errors.Join(s.Between(timeLag, 5, rig.Patience.Seconds()), waited(s, timeLag, written, producing+2*time.Second))
	})
	spark = rig.StartSpark(t, options)
	caughtUp(67)

	t.Log("killed in the middle of a batch, it shows that batch as lag")
	spark.HoldBatch(t, func() { kafka.Produce(t, topic, 40) })
	spark.Kill()
	kafka.Produce(t, topic, 2, 9)
	scrape := exporter.Scrape(t)
	committed, err := scrape.Value(progress("committed_batch_id"))
	rig.Check(t, errors.Join(err,
		scrape.Is(progress("planned_batch_id"), committed+1),
		scrape.Between(progress("inflight_records"), 1, 40),
		scrape.Is(rig.Lag("SumOffsetLag", query), 51)))

	t.Log("restarted, it reads exactly the records that were reported")
	ends, err := kafka.Admin.ListEndOffsets(t.Context(), topic)
	rig.Check(t, err)
	reported := map[int][]int64{}
	for partition, lag := range offsetLags(t, scrape) {
		end := ends[topic][int32(partition.Number)].Offset
		for offset := end - lag; offset < end; offset++ {
			reported[partition.Number] = append(reported[partition.Number], offset)
		}
	}
	spark = rig.StartSpark(t, options)
	caughtUp(118)
	if read := spark.Read(t); !maps.EqualFunc(read, reported, slices.Equal) {
		t.Errorf("Spark read\n%v\nand the exporter reported\n%v", read, reported)
	}

	t.Log("the query is also found from the bucket above it")
	export(t, kafka, "s3://", store.Flag(), "--spark.checkpoint=s3://checkpoints/").Await(t, func(s rig.Scrape) error {
		return s.Is(rig.Group("offsets", "s3://checkpoints/jobs/enrich"), 118)
	})
}

// From Spark 4.2 on this also covers version 2 of the offset log; earlier
// releases ignore the setting.
func openFirstBatchCountsFromTheInitialOffsets(t *testing.T, kafka *rig.Kafka) {
	const name = "first-batch"
	kafka.CreateTopic(t, name, 2)
	kafka.Produce(t, name, 30, 20)
	checkpoint := t.TempDir()
	spark := rig.StartSpark(t, rig.SparkOptions{Kafka: kafka, Topic: name, Checkpoint: checkpoint, Conf: map[string]string{
		"spark.sql.streaming.offsetLog.formatVersion": "2",
	}})
	release := spark.HoldBatch(t, func() {})
	kafka.Produce(t, name, 1)

	exporter := export(t, kafka, name, "--spark.checkpoint="+name+"="+checkpoint)
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("SumOffsetLag", name), 51),
			s.Is(rig.Metric("spark_checkpoint_inflight_records"), 50),
			s.Is(rig.Metric("spark_checkpoint_planned_batch_id"), 0),
			s.Lacks(rig.Metric("spark_checkpoint_committed_batch_id")))
	})
	release()
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Lag("SumOffsetLag", name), 0), s.Is(rig.Group("offsets", name), 51))
	})

	offsets, err := os.ReadFile(filepath.Join(checkpoint, "offsets", "0"))
	rig.Check(t, err)
	if spark.Release == rig.SparkRelease && !bytes.HasPrefix(offsets, []byte("v2\n")) {
		t.Errorf("Spark did not write version 2:\n%s", offsets)
	}
}

// finishedBatch returns the files of a checkpoint at the given offset of partition 0.
func finishedBatch(topic string, offset int) fstest.MapFS {
	return fstest.MapFS{
		"offsets/0": {Data: fmt.Appendf(nil, "v1\n{\"batchTimestampMs\":1}\n{%q:{\"0\":%d}}", topic, offset)},
		"commits/0": {Data: []byte("v1\n{}")},
	}
}

func hungStoreCostsOnlyItsQueriesAndHeals(t *testing.T, kafka *rig.Kafka) {
	const topic, group, query = "store", "store-group", "store-query"
	kafka.CreateTopic(t, topic, 1)
	kafka.Produce(t, topic, 10)
	kafka.Commit(t, group, topic, 4)
	store := rig.StartS3(t, "jobs")
	for name, file := range finishedBatch(topic, 3) {
		_, err := store.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("jobs"), Key: new("a/" + name), Body: bytes.NewReader(file.Data)})
		rig.Check(t, err)
	}
	exporter := export(t, kafka, topic, store.Flag(), "--spark.checkpoint="+query+"=s3://jobs/a")
	exporter.Timeout = 5 * time.Second
	healthy := func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Lag("SumOffsetLag", query), 7), s.Is(rig.Lag("SumOffsetLag", group), 6))
	}
	exporter.Await(t, healthy)

	thaw := store.Freeze(t)
	for range 2 {
		s := exporter.Scrape(t)
		if s.Took >= exporter.Timeout {
			t.Errorf("the scrape took %v of %v", s.Took, exporter.Timeout)
		}
		rig.Check(t, errors.Join(
			s.Is(rig.Group("up", query), 0),
			s.Lacks(rig.Metric(rig.MSKFamily).With("groupId", query)),
			s.Is(rig.Lag("SumOffsetLag", group), 6)))
	}
	thaw()
	exporter.Await(t, healthy)
}
