//go:build e2e

package core

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

func offsetLagEqualsKafkasTool(t *testing.T, kafka *rig.Kafka) {
	kafka.CreateTopic(t, "tool-wide", 4)
	kafka.CreateTopic(t, "tool-narrow", 1)
	kafka.Produce(t, "tool-wide", 100, 250, 0, 7)
	kafka.Produce(t, "tool-narrow", 40)
	kafka.Commit(t, "tool-idle", "tool-wide", 30, 250, 0, 0)
	kafka.Commit(t, "tool-idle", "tool-narrow", 39)
	kafka.Commit(t, "tool:live/é", "tool-wide", 99, 5) // Partitions 2 and 3 have no commit.
	kafka.Member(t, "tool:live/é", "tool-wide")

	scrape := export(t, kafka, "tool").Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Group("info", "tool:live/é").With("state", "Stable"), 1),
			s.Is(rig.Condition("uncommitted", "tool:live/é"), 2),
			s.Is(rig.Group("up", "tool-idle"), 1))
	})
	want := kafka.ConsumerGroupsLag(t, "--group", "tool-idle", "--group", "tool:live/é")
	if got := offsetLags(t, scrape); len(want) != 7 || !maps.Equal(got, want) {
		t.Errorf("OffsetLag is\n%v\nand Kafka's tool says\n%v", got, want)
	}
	rig.Check(t, errors.Join(
		scrape.Is(rig.Lag("SumOffsetLag", "tool-idle").With("topic", "tool-wide"), 77),
		scrape.Is(rig.Lag("MaxOffsetLag", "tool-idle").With("topic", "tool-wide"), 70),
		scrape.Is(rig.Lag("SumOffsetLag", "tool-idle").With("topic", "tool-narrow"), 1),
		scrape.Is(rig.Lag("SumOffsetLag", "tool:live/é"), 246),
		scrape.Is(rig.Group("offsets", "tool-idle").With("topic", "tool-wide"), 280),
		scrape.Is(rig.Metric("kafka_topic_end_offsets").With("topic", "tool-wide"), 357),
		scrape.Is(rig.Metric("lag_exporter_cluster_up"), 1)))
}

// offsetLags returns every OffsetLag of a scrape in the form of Kafka's tools.
func offsetLags(t *testing.T, s rig.Scrape) map[rig.Partition]int64 {
	t.Helper()
	lags := map[rig.Partition]int64{}
	for _, series := range s.Select(rig.Metric(rig.MSKFamily).With("name", "OffsetLag")) {
		labels := series.Metric
		number, err := strconv.Atoi(string(labels["partition"]))
		rig.Check(t, err)
		lags[rig.Partition{Group: string(labels["groupId"]), Topic: string(labels["topic"]), Number: number}] = int64(series.Value)
	}
	return lags
}

func lagGrowsUntilASecondConsumerJoins(t *testing.T, kafka *rig.Kafka) {
	const name, interval = "growth", 50 * time.Millisecond // 40 records a second in; 20 out for each consumer.
	kafka.CreateTopic(t, name, 2)
	kafka.Commit(t, name, name, 0, 0)
	exporter := export(t, kafka, name)
	kafka.Produce(t, name, 50, 50)
	kafka.ProduceEvery(t, interval, name, 2)
	kafka.ConsumeEvery(t, interval, 1, name, name)

	// trend returns the lag and how it and the time lag change per second.
	trend := func(members float64) (lag, lagSlope, timeSlope float64) {
		measure := func(notBefore time.Time) (at time.Time, lag, timeLag float64) {
			scrape := exporter.Await(t, func(s rig.Scrape) error {
				if s.Began.Before(notBefore) {
					return errors.New("too early")
				}
				var lagErr, timeErr error
				lag, lagErr = s.Value(rig.Lag("SumOffsetLag", name))
				timeLag, timeErr = s.Value(rig.Lag("EstimatedMaxTimeLag", name))
				return errors.Join(lagErr, timeErr, s.Is(rig.Group("members", name), members))
			})
			return scrape.Began, lag, timeLag
		}
		began, lagBefore, timeBefore := measure(time.Now())
		ended, lagAfter, timeAfter := measure(began.Add(8 * time.Second))
		seconds := ended.Sub(began).Seconds()
		return lagAfter, (lagAfter - lagBefore) / seconds, (timeAfter - timeBefore) / seconds
	}

	// A rebalance or a busy machine bends a trend, so each is sought until it shows.
	rig.Eventually(t, func() error {
		// Time lag gains half a second each second on average; more or less as the
		// consumer dwells on one partition.
		if _, lagSlope, timeSlope := trend(1); math.Abs(lagSlope-20) > 4 || timeSlope < 0.1 || timeSlope > 1.2 {
			return fmt.Errorf("with one consumer, lag gains %.1f a second and time lag %.2f; want 20 and 0.5", lagSlope, timeSlope)
		}
		return nil
	})
	kafka.ConsumeEvery(t, interval, 1, name, name)
	rig.Eventually(t, func() error {
		if lag, lagSlope, timeSlope := trend(2); lag < 100 || math.Abs(lagSlope) > 2 || math.Abs(timeSlope) > 0.1 {
			return fmt.Errorf("with two consumers, a lag of %v gains %.1f a second and time lag %.2f; want both level", lag, lagSlope, timeSlope)
		}
		return nil
	})
}

func firstScrapeDatesASixHourOldRecord(t *testing.T, kafka *rig.Kafka) {
	const name = "dated"
	kafka.CreateTopic(t, name, 1)

	// Nine hours of bursts, with silences of up to half an hour between them.
	random := rand.New(rand.NewPCG(1, 2))
	var records []*kgo.Record
	var position int64
	for age := 9 * time.Hour; age > 0; age -= time.Duration(1+random.IntN(1800)) * time.Second {
		burst := aged(name, 1+random.IntN(500), age)
		if age >= 6*time.Hour {
			position = int64(len(records) + len(burst)/2)
		}
		records = append(records, burst...)
	}
	kafka.Send(t, records...)
	kafka.Commit(t, name, name, position)

	reader := kafka.Client(t, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{name: {0: kgo.NewOffset().At(position)}}))
	fetched := reader.PollRecords(t.Context(), 1)
	rig.Check(t, fetched.Err())
	written := fetched.Records()[0].Timestamp
	reader.Close()
	allowOnlyDescribe(t, kafka, name)

	// A scrape waits for a search one second at most, which a loaded machine may
	// use up. Then a new exporter has another try; a wrong value has none.
	timeLag := rig.Lag("EstimatedTimeLag", name)
	scrape := export(t, kafka, name).Scrape(t)
	for try := 1; try < 3 && scrape.Lacks(timeLag) == nil; try++ {
		scrape = export(t, kafka, name).Scrape(t)
	}
	rig.Check(t, errors.Join(
		waited(scrape, timeLag, written, 0),
		waited(scrape, rig.Lag("EstimatedMaxTimeLag", name), written, 0)))
	t.Logf("the record is %.0f s old; the first scrape took %v and says %v", time.Since(written).Seconds(), scrape.Took, scrape.Select(timeLag)[0].Value)
}

func deletedRecordsCountAsExpiredNotAsLag(t *testing.T, kafka *rig.Kafka) {
	const name = "expired"
	kafka.CreateTopic(t, name, 1)
	kafka.Produce(t, name, 100)
	kafka.Commit(t, name, name, 10)
	var start kadm.Offsets
	start.AddOffset(name, 0, 70, -1)
	deleted, err := kafka.Admin.DeleteRecords(t.Context(), start)
	rig.Check(t, errors.Join(err, deleted.Error()))

	export(t, kafka, name).Await(t, func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Lag("OffsetLag", name), 30), s.Is(rig.Group("expired_records", name), 60))
	})
}

func watchedArrivalOutranksFalseTimestamps(t *testing.T, kafka *rig.Kafka) {
	const group = "stamps"
	ages := map[string]time.Duration{"stamps-past": 48 * time.Hour, "stamps-future": -50 * time.Minute}
	for topic := range ages {
		kafka.CreateTopic(t, topic, 1)
		kafka.Commit(t, group, topic, 0)
	}
	exporter := export(t, kafka, group)
	before := exporter.Scrape(t).Began
	for topic, age := range ages {
		kafka.Send(t, aged(topic, 10, age)...)
	}
	exporter.Scrape(t)
	bracket := time.Since(before)

	for topic := range ages {
		timeLag := rig.Lag("EstimatedTimeLag", group).With("topic", topic)
		exporter.Await(t, func(s rig.Scrape) error {
			rig.Check(t, waited(s, timeLag, before, bracket+time.Second))
			return s.Between(timeLag, 3, rig.Patience.Seconds())
		})
	}
}

func headroomIsRetentionLessTheOldestUnreadAge(t *testing.T, kafka *rig.Kafka) {
	const name = "headroom"
	kafka.CreateTopic(t, name, 1)
	altered, err := kafka.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("18000000")}}, name)
	rig.Check(t, err)
	rig.Check(t, altered[0].Err)
	kafka.Send(t, aged(name, 10, 4*time.Hour)...)
	kafka.Send(t, aged(name, 10, 2*time.Hour)...)
	kafka.Commit(t, name, name, 15)

	export(t, kafka, name).Await(t, func(s rig.Scrape) error {
		const left = 3 * 3600 // Five hours less two.
		return s.Between(rig.Group("retention_headroom_seconds", name), left-400, left+150)
	})
}
