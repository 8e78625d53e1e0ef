package diagnosis

import (
	"strings"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/words"

	"github.com/dustin/go-humanize"
)

// The causes that show in the state of a group. Each test returns nil if its cause does not apply.

func (e subject) unknownLog() *Finding {
	if e.t.Conditions.Has(lag.MissingTopic) {
		return finding(Unreadable, "The topic does not exist", "Check that the reader belongs to this cluster, and that the topic was not deleted.",
			"The reader has positions in it, but the cluster has no such topic.")
	}
	ps := e.inCondition(lag.UnknownEnd)
	if len(ps) == 0 {
		return nil
	}
	summary, next := "Log ends cannot be read", "Look for a broker that is down, or a missing Describe permission."
	if ps[0].End != lag.Unknown {
		summary, next = "The broker reports no lag", "Brokers report the lag of share groups from Kafka 4.2 on."
	}
	return finding(Unreadable, summary, next, "The lag of %s is not known.", listed(ps))
}

func (e subject) rewound() *Finding {
	if ps := e.inCondition(lag.AheadOfLog); len(ps) > 0 {
		return finding(Rewound, "Positions are beyond the log end", "Look for a recreated topic, an unclean leader election or a wrong reset; then reset the offsets.",
			"In partition %d the position is %d and the log ends at %d.", ps[0].ID, ps[0].Offset, ps[0].End)
	}
	if ps := e.where(func(p *lag.Partition) bool { return p.Status == lag.Rewind }); len(ps) > 0 {
		return finding(Rewound, "Positions went back", "If nobody reset the offsets, check auto.offset.reset and the consumers' logs.",
			"The position went back in %s, so records are being read again. %s.", listed(ps), e.backlog())
	}
	return nil
}

func (e subject) openTransaction() *Finding {
	p := e.longestWaiting()
	if !p.Conditions.Has(lag.OpenTransaction) {
		return nil
	}
	return finding(TransactionOpen, "An open transaction blocks the reader",
		"Find its producer with kafka-transactions.sh describe-producers, then list. The consumers are not at fault.",
		"The position rests at the last stable offset in %s (offset %d in partition %d).", listed(e.inCondition(lag.OpenTransaction)), p.Offset, p.ID)
}

func (e subject) stoppedQuery() *Finding {
	q := e.g.Query
	if q == nil {
		return nil
	}
	// The checkpoint's own times say how long it has been still, even at first sight.
	still := e.now.Time().Sub(q.PlannedAt)
	if !q.InFlight() {
		still = e.now.Time().Sub(q.CommittedAt)
	}
	switch stopped := e.t.Status == lag.Stall || e.t.Status == lag.Stop; {
	case q.Planned == lag.Unknown:
		return finding(QueryNotRunning, "The query has not started", "Check that the Spark application runs.", "No batch is planned. %s.", e.backlog())
	case !stopped && still < e.g.Patience, e.now.Time().Sub(q.CommittedAt) < e.g.Patience/2:
		return nil
	case q.InFlight():
		return finding(BatchStuck, "A batch does not finish",
			"Open the Spark UI: look for a failing or skewed task or a slow sink, or restart the driver if it has died. maxOffsetsPerTrigger keeps batches small.",
			"Batch %d, of %s offsets, was planned %s ago and is not committed.", q.Planned, humanize.Comma(max(e.t.InFlight, 0)), words.Brief(still))
	}
	return finding(QueryNotRunning, "The query is not running", "Check the Spark application and its schedule. If it is retired, delete or exclude its checkpoint.",
		"Batch %d finished %s ago and none has been planned since. %s.", q.Committed, words.Brief(still), e.backlog())
}

func (e subject) rebalancing() *Finding {
	if e.g.Rebalances < 4 || e.g.Members == 0 { // a deploy or a scale-out takes a few
		return nil
	}
	return finding(Rebalancing, "The group keeps rebalancing",
		"Look for consumers that crash or exceed max.poll.interval.ms. Static membership and the cooperative assignor make rebalances cheaper.",
		"%d rebalances were seen in the last %s.", e.g.Rebalances, words.Brief(3*e.g.Settings.Window))
}

func (e subject) noConsumers() *Finding {
	// The last commits of a dead group may be seen a collection apart.
	stopped := e.t.Status == lag.Stop && !e.movedWithin(e.g.Patience/2) || e.unmoved() && e.t.MaxTimeLag > e.g.Patience
	if !stopped || e.g.Members > 0 || len(e.g.Owners) > 0 || e.g.Kind == lag.Spark {
		return nil
	}
	evidence := "The group has no members and its positions do not move. %s."
	if e.g.Members == lag.Unknown {
		evidence = "The group's members are not known, and its positions do not move. %s."
	} else if e.t.History.Span() == 0 {
		evidence = "The group has no members (nor has one that assigns its own partitions, such as Flink). %s."
	}
	return finding(NoConsumers, "No live consumers", "Start the application and check its logs. If it is retired, delete the group.", evidence, e.backlog())
}

func (e subject) droppedTopic() *Finding {
	if e.t.Count(lag.Unowned) < len(e.t.Partitions) || !e.unmoved() {
		return nil
	}
	return finding(DroppedTopic, "No member subscribes to the topic",
		"If that is meant, remove the old commits with kafka-consumer-groups.sh --delete-offsets. Otherwise fix the subscription.",
		"The group has %s, but none owns a partition of this topic. %s.", words.Plural(e.g.Members, "member"), e.backlog())
}

func (e subject) neverCommits() *Finding {
	if p := e.longestWaiting(); !p.Conditions.Has(lag.Uncommitted) || p.Status != lag.Warn {
		return nil
	}
	return finding(NeverCommits, "A member never commits", "Check that the application reads these partitions and commits its offsets.",
		"Records arrive in %s, which have an owner and no commit.", listed(e.inCondition(lag.Uncommitted)))
}

func (e subject) stuckMember() *Finding {
	span, old := e.t.History.Span(), e.g.Patience
	if !e.g.RhythmKnown && !e.unmoved() { // other partitions move, so the group does commit
		old = min(old, e.g.Settings.Window)
	}
	// A consumer that is behind works through one partition's fetch at a time, while its others rest.
	working := map[int32]bool{}
	for _, p := range e.where(func(p *lag.Partition) bool { return p.Before.At != 0 }) {
		working[p.Owner] = true
	}
	ps := e.where(func(p *lag.Partition) bool {
		// An old record alone is no proof: the position must have been seen to rest.
		resting := span >= shortestSample && !working[p.Owner] && p.TimeLag > old
		return p.Status == lag.Stall || p.Status == lag.Stop || resting && p.Owner != lag.Unknown
	})
	if len(ps) == 0 {
		return nil
	}
	summary, owners, since := "A member is stuck", e.owners(ps), words.Brief(e.now.Sub(ps[0].MovedAt).Truncate(time.Second))
	if len(owners) == 0 {
		return finding(StuckMember, "Part of the topic is not read", "Check that the application is assigned these partitions, and that no task of it is stuck.",
			"No progress for at least %s in %s.", since, listed(ps))
	}
	if len(owners) > 1 {
		summary = words.Plural(len(owners), "member") + " are stuck"
	}
	return finding(StuckMember, summary, "Take a thread dump there and look for a record that always fails or a call that blocks; then restart it.",
		"No progress for at least %s in %s, owned by %s.", since, listed(ps), words.Abridged(owners))
}

// owners names each member that owns one of the partitions.
func (e subject) owners(ps []*lag.Partition) []string {
	var names []string
	seen := map[int32]bool{}
	for _, p := range ps {
		if m := e.g.Owner(p); m != nil && !seen[p.Owner] {
			seen[p.Owner], names = true, append(names, m.ClientID+" on "+strings.TrimPrefix(m.Host, "/"))
		}
	}
	return names
}

// expiry warns once half the retention is used up, unless the reader will be in time.
func (e subject) expiry() *Finding {
	const next = "Raise the topic's retention now, to win time for the fix."
	t := e.t
	switch {
	case t.Expired > 0:
		return finding(DataExpiring, "Records have expired unread", next, "%s offsets were deleted before they were read.", humanize.Comma(t.Expired))
	case t.Headroom == lag.Unknown || t.Headroom > min(t.MaxTimeLag, 24*time.Hour) || t.CatchUp != lag.Unknown && t.CatchUp < t.Headroom:
		return nil
	}
	return finding(DataExpiring, "Data is about to expire", next, "Retention deletes the oldest unread record in %s.", words.Brief(t.Headroom))
}
