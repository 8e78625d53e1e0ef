//go:build e2e

package core

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

// begin opens a transaction with count records, each an hour old so that their
// age cannot pass for no time lag. Ending it adds a marker.
func begin(t *testing.T, kafka *rig.Kafka, topic string, count int) (end func(kgo.TransactionEndTry)) {
	t.Helper()
	producer := kafka.Client(t, kgo.TransactionalID(topic), kgo.TransactionTimeout(10*time.Minute))
	rig.Check(t, producer.BeginTransaction())
	records := aged(topic, count, time.Hour)
	rig.Check(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	return func(outcome kgo.TransactionEndTry) {
		rig.Check(t, producer.EndTransaction(t.Context(), outcome))
		rig.Eventually(t, func() error {
			stable, err := kafka.Admin.ListCommittedOffsets(t.Context(), topic)
			if err == nil && stable[topic][0].Offset < records[count-1].Offset+2 {
				return errors.New("the marker is not written yet")
			}
			return err
		})
	}
}

func markersAndAbortedRecordsHaveNoTimeLag(t *testing.T, kafka *rig.Kafka) {
	const topic, finished, unfinished = "marker", "marker-finished", "marker-unfinished"
	kafka.CreateTopic(t, topic, 1)
	written := time.Now().Add(-time.Hour)
	begin(t, kafka, topic, 5)(kgo.TryCommit)
	kafka.Commit(t, finished, topic, 5)
	kafka.Commit(t, unfinished, topic, 4)

	exporter := export(t, kafka, topic)
	await := func(trailing float64) {
		t.Helper()
		exporter.Await(t, func(s rig.Scrape) error {
			return errors.Join(
				s.Is(rig.Lag("OffsetLag", finished), trailing),
				s.Is(rig.Lag("EstimatedTimeLag", finished), 0),
				s.Is(rig.Condition("only_markers", finished), 1),
				s.Is(rig.Lag("OffsetLag", unfinished), trailing+1),
				waited(s, rig.Lag("EstimatedTimeLag", unfinished), written, 0),
				s.Lacks(rig.Condition("only_markers", unfinished)))
		})
	}
	await(1)
	begin(t, kafka, topic, 3)(kgo.TryAbort)
	await(5)

	kafka.Produce(t, topic, 1)
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("OffsetLag", finished), 6),
			s.Between(rig.Lag("EstimatedTimeLag", finished), 1, rig.Patience.Seconds()),
			s.Lacks(rig.Condition("only_markers", finished)))
	})
}

func withoutReadALagOfOneIsMaybeAMarker(t *testing.T, kafka *rig.Kafka) {
	const topic, live, behind = "blind", "blind-live", "blind-behind"
	kafka.CreateTopic(t, topic, 1)
	written := time.Now().Add(-time.Hour)
	begin(t, kafka, topic, 5)(kgo.TryCommit)
	kafka.Commit(t, live, topic, 5)
	kafka.Commit(t, behind, topic, 4)
	kafka.Member(t, live, topic)
	allowOnlyDescribe(t, kafka, topic)

	export(t, kafka, topic).Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("OffsetLag", live), 1),
			s.Lacks(rig.Lag("EstimatedTimeLag", live)),
			s.Is(rig.Condition("maybe_marker", live), 1),
			s.Is(rig.Lag("OffsetLag", behind), 2),
			waited(s, rig.Lag("EstimatedTimeLag", behind), written, 0),
			s.Lacks(rig.Condition("maybe_marker", behind)))
	})
}

func openTransactionIsNamedAndCountsAsLag(t *testing.T, kafka *rig.Kafka) {
	const name = "open"
	kafka.CreateTopic(t, name, 1)
	kafka.Send(t, aged(name, 10, 2*time.Hour)...)
	kafka.Commit(t, name, name, 10)
	written := time.Now().Add(-time.Hour)
	end := begin(t, kafka, name, 4)

	exporter := export(t, kafka, name)
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("OffsetLag", name), 4),
			s.Is(rig.Condition("open_transaction", name), 1),
			waited(s, rig.Lag("EstimatedTimeLag", name), written, 0))
	})
	end(kgo.TryCommit)
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("OffsetLag", name), 5),
			s.Lacks(rig.Condition("open_transaction", name)),
			waited(s, rig.Lag("EstimatedTimeLag", name), written, 0))
	})
}
