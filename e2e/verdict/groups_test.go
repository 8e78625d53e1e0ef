//go:build e2e

package verdict

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
	"lag_exporter/lag"
)

func TestGroups(t *testing.T) {
	play(t, 10*time.Second, map[string]func(*scene){
		"DeadConsumerPagesUntilItReadsAgain":   deadConsumerPagesUntilItReadsAgain,
		"ScheduledJobNeverPages":               scheduledJobNeverPages,
		"OneOffReaderIsOnlyATicket":            oneOffReaderIsOnlyATicket,
		"HalfSpeedPages":                       halfSpeedPages,
		"CrashLoopIsOnePageAndIsNamed":         crashLoopIsOnePageAndIsNamed,
		"PausedPartitionPagesAsAStuckMember":   pausedPartitionPagesAsAStuckMember,
		"FirstLookNamesAGroupWithoutConsumers": firstLookNamesAGroupWithoutConsumers,
		"FirstLookNamesAStuckMember":           firstLookNamesAStuckMember,
	})
}

const (
	// pace is how often in a window a record arrives in each partition, and a consumer commits.
	pace = 50
	// all is more records than ever wait.
	all = 100_000
)

// consume runs a member that keeps up.
func (s *scene) consume() (leave func()) {
	return s.kafka.ConsumeEvery(s, s.window/pace, all, s.name, s.name)
}

// read makes a member keep up with the partitions that are not paused.
func (s *scene) read(member *kgo.Client) (stop func()) {
	return rig.Every(s, s.window/pace, func(ctx context.Context) {
		member.PollFetches(ctx)
		_ = member.CommitUncommittedOffsets(ctx) // A later commit makes up for it.
	})
}

// settle waits until a reader that keeps up has shown its rhythm.
func (s *scene) settle() {
	s.Helper()
	s.awaitReader()
	s.await("settled", 4, look.settled)
	s.want(always, "quiet", look.quiet)
}

func deadConsumerPagesUntilItReadsAgain(s *scene) {
	s.produce(pace)
	s.watch()
	leave := s.consume()
	s.settle()

	leave()
	page := s.await("paged", 1.4, look.paged)
	if page.timeLag < s.windows(0.9).Seconds() {
		s.Errorf("paged before a record had waited for a window, at %s", s.describe(page))
	}
	time.Sleep(s.window)
	s.want(page.at, "paged for having no consumers", func(l look) bool { return l.paged() && l.is(lag.Stop) && l.cause == lag.NoConsumers })

	s.consume()
	end := s.await("healthy", 1, look.healthy)
	time.Sleep(s.window)
	s.want(end.at, "healthy", look.healthy)
}

// At the default window, this job runs for 100 seconds in every 10 minutes.
func scheduledJobNeverPages(s *scene) {
	s.produce(pace)
	s.watch()
	var start time.Time
	for run := range 4 {
		time.Sleep(time.Until(start.Add(s.windows(2 * float64(run)))))
		job := s.kafka.Client(s, kgo.ConsumerGroup(s.name), kgo.ConsumeTopics(s.name), kgo.AutoCommitInterval(s.window/pace), kgo.FetchMaxWait(s.window/pace))
		stop := rig.Every(s, s.window/pace, func(ctx context.Context) { job.PollFetches(ctx) })
		if run == 0 {
			s.awaitReader()
			start = time.Now()
		}
		time.Sleep(s.window / 3)
		stop()
		job.Close()
	}
	time.Sleep(s.windows(1.3))

	s.wantNoPage()
	s.wantOnce("late before its rhythm was known", func(l look) bool { return l.ticket() && l.is(lag.Warn) && !l.learned })
	s.want(start.Add(s.windows(6)), "healthy once its rhythm is known", look.settled)
}

func oneOffReaderIsOnlyATicket(s *scene) {
	s.produce(pace)
	s.watch()
	leave := s.consume()
	s.awaitReader()
	time.Sleep(s.window / 3)
	leave()

	ticket := s.await("a ticket", 1.4, look.ticket)
	time.Sleep(s.windows(5))
	s.wantNoPage()
	s.want(ticket.at, "a ticket for having no consumers", func(l look) bool {
		return l.ticket() && l.is(lag.Warn, lag.Stop) && l.cause == lag.NoConsumers
	})
	s.want(ticket.at.Add(s.windows(3)), "STOP", func(l look) bool { return l.is(lag.Stop) })
}

func halfSpeedPages(s *scene) {
	const perStep = 10 * partitions // records that arrive between two commits
	s.produce(10 * pace)
	s.watch()
	member := s.kafka.Member(s, s.name, s.name)
	stop := s.read(member)
	s.settle()

	stop()
	rig.Every(s, s.window/pace, func(ctx context.Context) {
		for left := perStep / 2; left > 0 && ctx.Err() == nil; {
			left -= member.PollRecords(ctx, left).NumRecords()
		}
		_ = member.CommitUncommittedOffsets(ctx) // A later commit makes up for it.
	})
	page := s.await("paged", 2.4, look.paged)
	time.Sleep(s.windows(2))
	s.want(page.at, "paged as late though it moves", func(l look) bool { return l.paged() && l.is(lag.Error) })
	if page.cause != lag.ConsumptionFell {
		s.Errorf("want the cause %s at %s", lag.ConsumptionFell, s.describe(page))
	}
}

// At the default window, this consumer starts every minute, and dies after 10 seconds without a commit.
func crashLoopIsOnePageAndIsNamed(s *scene) {
	s.produce(pace)
	s.watch()
	leave := s.consume()
	s.settle()

	leave()
	// The period is no multiple of the gap between scrapes, or they might miss every one of its lives.
	rig.Every(s, s.window*21/100, func(ctx context.Context) {
		member := s.kafka.Member(s, s.name, s.name)
		member.PollRecords(ctx, 1)
		time.Sleep(s.window / 30)
		member.Close()
	})
	page := s.await("paged", 1.4, look.paged)
	time.Sleep(s.windows(3))
	s.want(page.at, "paged", func(l look) bool { return l.paged() && l.is(lag.Stop, lag.Stall) })
	s.want(page.at.Add(s.window), "named as rebalancing", func(l look) bool { return l.cause == lag.Rebalancing })
}

func pausedPartitionPagesAsAStuckMember(s *scene) {
	s.produce(pace)
	s.watch()
	member := s.kafka.Member(s, s.name, s.name)
	s.read(member)
	s.settle()

	member.PauseFetchPartitions(map[string][]int32{s.name: {0}})
	page := s.await("paged", 1.4, look.paged)
	time.Sleep(s.windows(2))
	s.want(page.at, "paged for a stuck member", func(l look) bool { return l.paged() && l.is(lag.Stall) && l.cause == lag.StuckMember })
}

// fallBehind leaves the group 9 minutes late in these partitions, and goes on producing.
func (s *scene) fallBehind(counts ...int) {
	records := rig.Records(s.name, counts...)
	for _, record := range records {
		record.Timestamp = time.Now().Add(-9 * time.Minute)
	}
	s.kafka.Send(s, records...)
	s.kafka.Commit(s, s.name, s.name, make([]int64, partitions)...)
	s.produce(pace)
}

// wantAtFirstLook checks what describe and a new exporter say, both with the default window.
func (s *scene) wantAtFirstLook(cause lag.Cause) {
	s.Helper()
	s.watchWith(5 * time.Minute)
	describe := rig.Command{Path: rig.Binary(s), Args: []string{"describe", s.kafka.Flag(), "--group=" + s.name, "--sample=10s", "--output=json"}}.Start(s)
	describe.Wait(s)
	var report struct {
		Groups []struct{ Findings []struct{ Cause lag.Cause } }
	}
	rig.Check(s, json.Unmarshal([]byte(describe.Log(s)), &report))
	if len(report.Groups) != 1 || len(report.Groups[0].Findings) != 1 || report.Groups[0].Findings[0].Cause != cause {
		s.Errorf("describe finds %+v, want only %s", report, cause)
	}
	// On a busy machine, the first scrapes may come before the searches that date the records.
	named := s.await("named", 1, func(l look) bool { return l.cause == cause })
	s.want(always, "neither OK nor given another cause", func(l look) bool {
		return l.urgency == absent && !l.is(lag.OK) && (l.cause == cause || l.cause == "")
	})
	s.want(named.at, "late and not yet judged", func(l look) bool { return l.is(lag.Warn) && l.cause == cause })
}

func firstLookNamesAGroupWithoutConsumers(s *scene) {
	s.fallBehind(500, 500)
	s.wantAtFirstLook(lag.NoConsumers)
}

func firstLookNamesAStuckMember(s *scene) {
	s.fallBehind(500)
	member := s.kafka.Member(s, s.name, s.name)
	member.PauseFetchPartitions(map[string][]int32{s.name: {0}})
	s.read(member)
	rig.Eventually(s, func() error {
		offsets, err := s.kafka.Admin.FetchOffsets(s.Context(), s.name)
		if other, _ := offsets.Lookup(s.name, 1); err == nil && other.At <= 0 {
			return errors.New("the member has not read the other partition")
		}
		return err
	})
	s.wantAtFirstLook(lag.StuckMember)
}
