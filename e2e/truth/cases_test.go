//go:build e2e

package truth

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// The values of the series status and urgency, and the exit codes of check and describe.
const (
	ok, warn, rewind        = 1, 2, 6
	noAction, ticket        = 0, 1
	exitFailed, exitUnknown = 2, 3
)

// holds checks every scrape from the first that passes until even a reader of
// unknown rhythm would have been given up.
func holds(t *testing.T, exporter *rig.Exporter, check func(rig.Scrape) error) {
	t.Helper()
	first := exporter.Await(t, check)
	for s := first; s.Began.Sub(first.Began) < 4*window; {
		time.Sleep(window / 4)
		s = exporter.Scrape(t)
		rig.Check(t, check(s))
	}
}

func quiet(s rig.Scrape, group string) error {
	return errors.Join(s.Is(rig.Group("status", group), ok), s.Is(rig.Group("urgency", group), noAction), s.Lacks(rig.Group("expired_records", group)))
}

func selfAssignedReaderOwesOnlyItsPartitions(t *testing.T, b broker) {
	const group = "some"
	to := b.newTopic(t, described+group, 2)
	b.Produce(t, to.name, 10, 10)
	b.Commit(t, group, to.name, 10)
	holds(t, b.export(t, group), func(s rig.Scrape) error {
		return errors.Join(quiet(s, group), s.Is(rig.Lag("SumOffsetLag", group), 0), s.Lacks(rig.Group("partition_conditions", group)))
	})
}

func addedPartitionThatNobodyTakesIsATicket(t *testing.T, b broker) {
	const group = "added"
	to := b.newTopic(t, described+group, 1)
	to.write(t, 0, 10, time.Now)
	b.Commit(t, group, to.name, 10)
	b.join(t, group, classic, to.name)
	exporter := b.export(t, group)
	exporter.Await(t, func(s rig.Scrape) error { return quiet(s, group) })

	to.addPartition(t)
	to.write(t, 1, 10, time.Now)
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Condition("unassigned", group), 1), s.Is(rig.Condition("uncounted_records", group), 1),
			s.Is(rig.Group("status", group), warn), s.Is(rig.Group("urgency", group), ticket),
			s.Is(rig.Group("cause", group).With("cause", "unassigned_partition"), 1))
	})
}

func subscribedTopicThatNobodyTakesIsATicket(t *testing.T, b broker) {
	const group = "late"
	to, later := b.newTopic(t, described+group, 1), described+group+"r"
	to.write(t, 0, 10, time.Now)
	b.Commit(t, group, to.name, 10)
	// The member subscribes to both, and never notices that the second is created.
	_, _, err := testcluster.JoinAlone(t.Context(), b.Client(t), group, 10*time.Minute, map[string]int32{to.name: 1, later: 0})
	rig.Check(t, err)
	exporter := b.export(t, group)
	holds(t, exporter, func(s rig.Scrape) error {
		return errors.Join(quiet(s, group), s.Is(rig.Group("info", group).With("state", "Stable"), 1))
	})

	b.newTopic(t, later, 1).write(t, 0, 10, time.Now)
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Group("urgency", group).With("topic", later), ticket),
			s.Is(rig.Group("cause", group).With("topic", later).With("cause", "unassigned_partition"), 1))
	})
}

func ownedRecordsWithoutACommitAreNotOK(t *testing.T, b broker) {
	const group = "owned"
	to := b.newTopic(t, described+group, 2)
	b.Produce(t, to.name, 10, 5000)
	b.Commit(t, group, to.name, 10)
	b.join(t, group, classic, to.name)
	holds(t, b.export(t, group), func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Condition("uncounted_records", group), 1), s.Lacks(rig.Group("status", group)))
	})
	b.wantExit(t, group, []string{"describe", "--critical=1000"}, exitUnknown)
}

func recordsWithoutATimestampHaveNoTimeLag(t *testing.T, b broker) {
	const group = "unstamped"
	to := b.newTopic(t, described+group, 1)
	written := to.write(t, 0, 10, noTimestamp)[5]
	b.Commit(t, group, to.name, 5)
	to.write(t, 0, 1, time.Now)
	to.read(t)
	exporter := b.export(t, group)
	holds(t, exporter, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Condition("time_unknown", group), 1), s.Lacks(rig.Lag("EstimatedTimeLag", group)),
			s.Between(rig.Lag("EstimatedMaxTimeLag", group), 1, time.Since(written.sent).Seconds()+0.1))
	})
}

func markerThatExpiredUnseenIsNoLoss(t *testing.T, b broker) {
	const group = "emptied"
	to := b.newTopic(t, described+group, 1)
	to.transact(t, 0, 5, time.Now, kgo.TryCommit)
	b.Commit(t, group, to.name, 5)
	to.deleteBefore(t, 0, 6)
	holds(t, b.export(t, group), func(s rig.Scrape) error {
		return errors.Join(quiet(s, group), s.Is(rig.Condition("maybe_expired", group), 1))
	})
}

func longRunOfAbortedRecordsIsNoStall(t *testing.T, b broker) {
	const prefix = "aborted"
	groups := []string{prefix + "-member", prefix + "-assign"}
	to := b.newTopic(t, readable+prefix, 1)
	to.transact(t, 0, 5, time.Now, kgo.TryCommit)
	// The group without members is alone at its position, so the other's tail tells nothing of it.
	b.Commit(t, groups[0], to.name, 6)
	b.Commit(t, groups[1], to.name, 5)
	b.join(t, groups[0], classic, to.name)
	to.transact(t, 0, 1500, time.Now, kgo.TryAbort)
	holds(t, b.export(t, prefix), func(s rig.Scrape) (err error) {
		for _, group := range groups {
			err = errors.Join(err, quiet(s, group), s.Is(rig.Condition("only_markers", group), 1), s.Is(rig.Lag("EstimatedMaxTimeLag", group), 0))
		}
		return err
	})
}

func lossShowsInMetricsAndDescribe(t *testing.T, b broker) {
	const group = "loss"
	to := b.newTopic(t, described+group, 1)
	to.write(t, 0, 110, time.Now)
	b.Commit(t, group, to.name, 10)
	to.deleteBefore(t, 0, 60)
	b.export(t, group).Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("SumOffsetLag", group), 50), s.Is(rig.Group("expired_records", group), 50),
			s.Between(rig.Group("status", group), warn, rewind))
	})
	b.wantExit(t, group, []string{"describe", "--group=" + group}, 0, "deleted")
}

func hiddenTopicIsUnknown(t *testing.T, b broker, p protocol) {
	group := "denied-" + string(p)
	seen, unseen := b.newTopic(t, described+group, 1), b.newTopic(t, hidden+group, 1)
	b.Produce(t, seen.name, 10)
	b.Produce(t, unseen.name, 10)
	b.Commit(t, group, seen.name, 10)
	b.Commit(t, group, unseen.name, 3)
	b.join(t, group, p, seen.name, unseen.name)
	shown := shownAs(unseen.name, p)
	holds(t, b.export(t, group), func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("SumOffsetLag", group).With("topic", seen.name), 0),
			s.Is(rig.Condition("unknown_end", group).With("topic", shown), 1),
			s.Lacks(rig.Group("status", group).With("topic", shown)),
			s.Lacks(rig.Metric(rig.MSKFamily).With("topic", shown)))
	})
	const advice = "Describe on the topic"
	b.wantExit(t, group, []string{"check"}, exitFailed, advice)
	b.wantExit(t, group, []string{"check", "--group=" + group}, exitFailed, advice)
	b.wantExit(t, group, []string{"describe", "--critical=1000"}, exitUnknown)
}

// shownAs returns the label of a hidden topic. Only a classic group's assignment gives its name away.
func shownAs(name string, p protocol) string {
	if p == kip848 {
		return "(hidden)"
	}
	return name
}
