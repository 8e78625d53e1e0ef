//go:build e2e && slow

package verdict

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/lag"
)

// The window is long enough for several batches on a machine that runs four drivers.
func TestSlowSpark(t *testing.T) {
	play(t, 30*time.Second, map[string]func(*scene){
		"ScheduledQueryNeverPages":           scheduledQueryNeverPages,
		"QueryThatWaitsForABatchNeverPages":  queryThatWaitsForABatchNeverPages,
		"UnrecordedProgressNeverPages":       unrecordedProgressNeverPages,
		"OneLongBatchDoesNotDelayALaterPage": oneLongBatchDoesNotDelayALaterPage,
	})
}

// startQuery starts a query and an exporter, and waits for the first batch.
func (s *scene) startQuery(options rig.SparkOptions) (*rig.Spark, *rig.Exporter) {
	options.Kafka, options.Topic, options.Checkpoint = s.kafka, s.name, s.TempDir()
	spark := rig.StartSpark(s, options)
	// Several drivers that start at once can take longer than the rig's patience.
	for deadline := time.Now().Add(5 * rig.Patience); ; time.Sleep(time.Second) {
		if commits, _ := filepath.Glob(filepath.Join(options.Checkpoint, "commits", "[0-9]*")); len(commits) > 0 {
			break
		}
		if time.Now().After(deadline) {
			s.Fatal("the query has committed no batch")
		}
	}
	exporter := s.watch("--spark.checkpoint=" + s.name + "=" + options.Checkpoint)
	s.awaitReader()
	return spark, exporter
}

// A query has no members, so it takes at least five windows to show its rhythm.
const toLearn = 10

// At the default window it runs every 8 minutes, in several batches.
func scheduledQueryNeverPages(s *scene) {
	s.kafka.Produce(s, s.name, 1, 1)
	s.startQuery(rig.SparkOptions{RunEvery: s.windows(1.6), Source: map[string]string{"maxOffsetsPerTrigger": "50"}})
	s.produce(pace) // only now, or a slow start would leave a backlog of many batches
	settled := s.await("settled", toLearn, look.settled)
	time.Sleep(s.windows(4))

	s.wantNoPage()
	s.want(settled.at, "healthy once its rhythm is known", look.settled)
	s.wantOnce("healthy after more than a window's wait", func(l look) bool { return l.settled() && l.timeLag > s.window.Seconds() })
}

// At the default window, traffic falls to 0.1 records a second, and a batch waits for 15 minutes.
func queryThatWaitsForABatchNeverPages(s *scene) {
	stop := s.produce(1500)
	s.startQuery(rig.SparkOptions{Source: map[string]string{"minOffsetsPerTrigger": "200", "maxTriggerDelay": fmt.Sprintf("%dms", s.windows(3).Milliseconds())}})
	s.await("settled", toLearn, look.settled)

	stop()
	s.produce(15)
	time.Sleep(s.windows(7))
	s.wantNoPage()
	s.wantOnce("nearly three windows late", func(l look) bool { return l.timeLag > s.windows(2.5).Seconds() })
}

func unrecordedProgressNeverPages(s *scene) {
	stop := s.produce(pace)
	s.startQuery(rig.SparkOptions{RecordEvery: s.windows(0.4)})
	s.await("settled", toLearn, look.settled)

	// Spark records a batch only if the interval has passed, so it never records those since the last.
	s.await("in mid-interval", 2, func(l look) bool {
		return l.timeLag > s.windows(0.15).Seconds() && l.timeLag < s.windows(0.25).Seconds()
	})
	stop()
	late := s.await("late", 2, func(l look) bool { return l.timeLag > s.windows(1.2).Seconds() })
	time.Sleep(s.windows(2))
	s.wantNoPage()
	s.want(late.at, "quiet, with its progress not recorded", func(l look) bool { return l.quiet() && l.cause == lag.ProgressUnknown })
}

func oneLongBatchDoesNotDelayALaterPage(s *scene) {
	s.produce(pace)
	spark, exporter := s.startQuery(rig.SparkOptions{Conf: map[string]string{"spark.sql.streaming.kafka.useDeprecatedOffsetFetching": "true"}})
	s.await("settled", toLearn, look.settled)

	release := spark.HoldBatch(s, func() {})
	stuck := s.await("paged", 2, look.paged)
	time.Sleep(s.windows(3))
	s.want(stuck.at, "paged for a stuck batch", func(l look) bool { return l.paged() && l.is(lag.Stall) && l.cause == lag.BatchStuck })
	wantSparksOwnGroupQuiet(s, exporter.Scrape(s))
	release()
	s.await("healthy", 1, look.healthy)
	time.Sleep(s.window)

	spark.Kill()
	dead := s.await("paged again", 2, look.paged)
	time.Sleep(s.window)
	// A driver that is killed may leave a batch in flight.
	s.want(dead.at, "paged as stopped", func(l look) bool {
		return l.paged() && (l.is(lag.Stop) && l.cause == lag.QueryNotRunning || l.is(lag.Stall) && l.cause == lag.BatchStuck)
	})
}

// With useDeprecatedOffsetFetching, the driver joins a group in which it never commits.
func wantSparksOwnGroupQuiet(s *scene, scrape rig.Scrape) {
	s.Helper()
	for _, series := range scrape.Select(rig.Metric("kafka_consumer_group_status")) {
		if group := string(series.Metric["groupId"]); strings.HasPrefix(group, "spark-kafka-source-") {
			rig.Check(s, errors.Join(scrape.Is(rig.Group("status", group), float64(lag.Warn)), scrape.Is(rig.Group("urgency", group), 0)))
			return
		}
	}
	s.Error("Spark's own group has no status")
}
