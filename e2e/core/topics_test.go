//go:build e2e

package core

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

func recreatedTopicForgetsTheOldTimes(t *testing.T, kafka *rig.Kafka) {
	const name = "reborn"
	exporter := export(t, kafka, name)
	fill := func(count int, age time.Duration) {
		t.Helper()
		kafka.CreateTopic(t, name, 1)
		written := time.Now().Add(-age)
		kafka.Send(t, aged(name, count, age)...)
		exporter.Await(t, func(s rig.Scrape) error {
			kafka.Commit(t, name, name, 20) // The broker drops an old topic's commits when it gets to it.
			return errors.Join(
				s.Is(rig.Lag("OffsetLag", name), float64(count-20)),
				waited(s, rig.Lag("EstimatedTimeLag", name), written, 0))
		})
	}
	fill(100, 6*time.Hour)
	kafka.DeleteTopic(t, name)
	if kafka.AtLeast(2, 8) {
		fill(150, time.Hour) // Only the topic's id gives it away.
	} else {
		fill(50, time.Hour)
	}
}

func deletedTopicStaysDeletedDespiteAutoCreation(t *testing.T, kafka *rig.Kafka) {
	const topic, group, query = "doomed", "doomed-group", "doomed-query"
	kafka.CreateTopic(t, topic, 1)
	kafka.Produce(t, topic, 10)
	kafka.Commit(t, group, topic, 4)

	// A checkpoint goes on naming the topic after the broker has dropped the group's commits.
	checkpoint := t.TempDir()
	rig.Check(t, os.CopyFS(checkpoint, finishedBatch(topic, 3)))
	exporter := export(t, kafka, topic, "--spark.checkpoint="+query+"="+checkpoint)
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Lag("SumOffsetLag", group), 6), s.Is(rig.Lag("SumOffsetLag", query), 7))
	})

	kafka.DeleteTopic(t, topic)
	missing := func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Condition("missing_topic", query), 1),
			s.Lacks(rig.Metric(rig.MSKFamily).With("topic", topic)))
	}
	exporter.Await(t, missing)
	export(t, kafka, topic, "--spark.checkpoint="+query+"="+checkpoint).Await(t, missing)

	// Once a later request has created a topic, any that the exporter caused would be there too.
	control := kafka.Client(t, kgo.AllowAutoTopicCreation())
	rig.Check(t, control.ProduceSync(t.Context(), &kgo.Record{Topic: "created-on-demand"}).FirstErr())
	topics, err := kafka.Admin.ListTopics(t.Context())
	rig.Check(t, err)
	if topics.Has(topic) {
		t.Error("the exporter brought the deleted topic back")
	}
}

func addedPartitionCountsOnceItHasACommit(t *testing.T, kafka *rig.Kafka) {
	const name = "widened"
	kafka.CreateTopic(t, name, 1)
	kafka.Produce(t, name, 10)
	kafka.Commit(t, name, name, 4)
	exporter := export(t, kafka, name)
	sum := rig.Lag("SumOffsetLag", name)
	exporter.Await(t, func(s rig.Scrape) error { return s.Is(sum, 6) })

	added, err := kafka.Admin.CreatePartitions(t.Context(), 1, name)
	rig.Check(t, errors.Join(err, added.Error()))
	rig.Eventually(t, func() error {
		producer := kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		return producer.ProduceSync(t.Context(), rig.Records(name, 0, 30)...).FirstErr()
	})
	rig.Check(t, exporter.Scrape(t).Is(sum, 6))
	kafka.Commit(t, name, name, 4, 10)
	rig.Check(t, exporter.Scrape(t).Is(sum, 26))
}
