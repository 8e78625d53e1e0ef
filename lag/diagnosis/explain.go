package diagnosis

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// explain puts a cause in words. The evidence ends with how late the reader is.
func (s subject) explain(cause lag.Cause) Finding {
	f := s.explainState(cause)
	if f.Summary == "" {
		f = s.explainRates(cause)
	}
	if f.Cause, f.Topic = cause, s.t.Name; cause != lag.DataExpiring {
		f.Evidence = strings.TrimSpace(f.Evidence + " " + Lateness(s.t))
	}
	return f
}

// Lateness says how long the topic's oldest record has waited, and how long it usually
// does. It is empty if none is known to wait.
func Lateness(t *lag.Topic) string {
	if t.MaxTimeLag <= 0 {
		return ""
	}
	atLeast := func(bounds lag.Condition) string {
		if t.Conditions.Has(bounds) {
			return "at least "
		}
		return ""
	}
	text := "The oldest of " + atLeast(lag.BoundsLag) + humanize.Comma(t.Lag) + " unread offsets has waited " + atLeast(lag.BoundsTimeLag)
	switch text += words.Brief(t.MaxTimeLag); {
	case t.Usual != lag.Unknown:
		return text + "; usually at most " + words.Brief(max(t.Usual, 1)) + "."
	case t.Limit != lag.Unknown:
		return text + "; its patience is " + words.Brief(t.Limit) + "."
	}
	return text + "; what is usual is not known yet."
}

func finding(summary, next, evidence string, values ...any) Finding {
	return Finding{Summary: summary, Evidence: fmt.Sprintf(evidence, values...), Next: next}
}

func (s subject) explainState(cause lag.Cause) Finding {
	switch g, t := s.g, s.t; cause {
	case lag.CauseUnreadable:
		return s.explainUnreadable()
	case lag.WrongCluster, lag.ClusterUnknown:
		return s.explainUnplaced()
	case lag.Rewound:
		return s.explainRewind()
	case lag.TransactionOpen:
		p := s.worst()
		return finding("An open transaction blocks the reader", "Find its producer with kafka-transactions.sh describe-producers, then list. The consumers are not at fault.",
			"The position rests at the last stable offset in %s (offset %d in partition %d).", s.listed(lag.OpenTransaction), p.Offset, p.ID)
	case lag.NotAssigned:
		return finding("A partition has no owner", "Restart the consumers, and check that they notice new partitions. If it is left out on purpose, set ignore_unowned.",
			"The group subscribes to the topic, but no member owns %s, which holds records.", s.listed(lag.Unassigned))
	case lag.NeverCommits:
		return finding("A member never commits", "Check that the application reads these partitions and commits its offsets.",
			"Records arrive in %s, which have an owner and no commit.", s.listed(lag.Uncommitted))
	case lag.BatchStuck:
		return finding("A batch does not finish",
			"Open the Spark UI: look for a failing or skewed task or a slow sink, or restart the driver if it has died. maxOffsetsPerTrigger keeps batches small.",
			"Batch %d, of %s offsets, was planned %s ago and is not committed.", g.Query.Planned, humanize.Comma(max(t.InFlight, 0)), words.Brief(s.now.Time().Sub(g.Query.PlannedAt)))
	case lag.QueryNotRunning:
		if g.Query.Planned == lag.Unknown {
			return finding("The query has not started", "Check that the Spark application runs.", "No batch is planned.")
		}
		return finding("The query is not running", "Check the Spark application and its schedule. If it is retired, delete or exclude its checkpoint.",
			"Batch %d finished %s ago and none has been planned since.", g.Query.Committed, words.Brief(s.now.Time().Sub(g.Query.CommittedAt)))
	case lag.ProgressUnknown:
		return finding("Progress is not recorded", "Nothing, unless the query is down. It records its progress when records arrive again.",
			"The query tracks its progress asynchronously, so it may have read these records.")
	case lag.Rebalancing:
		count, within := s.rebalances()
		return finding("Consumers keep crashing or rebalancing",
			"Look for a crash loop, or for consumers that exceed max.poll.interval.ms. Static membership and the cooperative assignor make rebalances cheaper.",
			"Members joined %d times in the last %s.", count, words.Brief(within))
	case lag.NoConsumers:
		return s.explainNoConsumers()
	case lag.DroppedTopic:
		return finding("No member subscribes to the topic", "If that is meant, remove the old commits with kafka-consumer-groups.sh --delete-offsets. Otherwise fix the subscription.",
			"The group has %s, but none owns a partition of this topic.", words.Plural(len(g.Owners), "member"))
	case lag.StuckMember:
		return s.explainStuck()
	case lag.ProducerSilent:
		return finding("The topic is no longer written", "Check its producers. The reader is not at fault.", "It has been silent for far longer than ever before.")
	case lag.RecordsSkipped:
		return finding("Records were skipped", "If nobody reset the offsets, check auto.offset.reset and the consumers' logs.",
			"A late position leapt to the log end, far faster than the group has ever read.")
	case lag.DataExpiring:
		const next = "Raise the topic's retention now, to win time for the fix."
		if t.Expired > 0 {
			return finding("Records have expired unread", next, "%s offsets were deleted before they were read.", humanize.Comma(t.Expired))
		}
		return finding("Data is about to expire", next, "Retention deletes the oldest unread record in %s.", words.Brief(t.Headroom))
	}
	return Finding{}
}

func (s subject) explainUnreadable() Finding {
	if s.t.Conditions.Has(lag.MissingTopic) {
		return finding("The topic does not exist", "Check that the reader belongs to this cluster, and that the topic was not deleted.",
			"The reader has positions in it, but the cluster has no such topic.")
	}
	if s.t.Name == lag.HiddenTopic {
		return finding("The group reads a topic that may not be described", "Grant the exporter Describe on all of the group's topics.",
			"Kafka withholds the topic's name, its commits and the group's members.")
	}
	summary, next := "Log ends cannot be read", "Look for a broker that is down, or a missing Describe permission."
	if s.any(func(p *lag.Partition) bool { return p.Conditions.Has(lag.UnknownEnd) && p.End != lag.Unknown }) {
		summary, next = "The broker reports no lag", "Brokers report the lag of share groups from Kafka 4.2 on."
	}
	return finding(summary, next, "The lag of %s is not known.", s.listed(lag.UnknownEnd))
}

func (s subject) explainRewind() Finding {
	if ahead := s.where(func(p *lag.Partition) bool { return p.Conditions.Has(lag.AheadOfLog) }); len(ahead) > 0 {
		next := "Look for a recreated topic, an unclean leader election or a wrong reset; then reset the offsets."
		if s.g.Kind == lag.Spark {
			next = "Look for a recreated topic or an unclean leader election, and check that the query reads this cluster."
		}
		return finding("Positions are beyond the log end", next,
			"In partition %d the position is %d and the log ends at %d.", ahead[0].ID, ahead[0].Offset, ahead[0].End)
	}
	ids := make([]int32, len(s.t.Misplaced))
	for i, m := range s.t.Misplaced {
		ids[i] = m.Partition
	}
	return finding("Positions went back", "If nobody reset the offsets, check auto.offset.reset and the consumers' logs.",
		"The position went back in %s, so records are being read again.", listIDs(ids))
}

func (s subject) explainNoConsumers() Finding {
	const start = "Start the application and check its logs. If it is retired, delete the group."
	switch {
	case s.g.Members == lag.Unknown:
		return finding("No live consumers", start, "The group's members are not known, and its positions do not move.")
	case s.g.HadMembers:
		return finding("No live consumers", start, "The group's members have left.")
	case s.t.Usual != lag.Unknown || s.any(seenToMove):
		return finding("The reader has stopped committing", "Check that the job runs. If it does, look at its checkpoints: Flink commits only when one completes, and backpressure holds them up.",
			"It assigns its own partitions, so Kafka knows it only by its commits.")
	}
	return finding("No live consumers", start, "The group has no members (nor has one that assigns its own partitions, such as Flink).")
}

func (s subject) explainStuck() Finding {
	stuck := s.where(s.stuck())
	owners := s.owners(stuck)
	if len(owners) == 0 {
		return finding("Part of the topic is not read", "Check that the application is assigned these partitions, and that no task of it is stuck.",
			"No progress is seen in %s.", list(stuck))
	}
	summary := "A member is stuck"
	if len(owners) > 1 {
		summary = words.Plural(len(owners), "member") + " are stuck"
	}
	return finding(summary, "Take a thread dump there and look for a record that always fails or a call that blocks; then restart it.",
		"No progress is seen in %s, owned by %s.", list(stuck), words.Abridged(owners))
}

func (s subject) explainRates(cause lag.Cause) Finding {
	now := s.paceNow()
	before, _ := s.paceBefore()
	rates := fmt.Sprintf("%s are produced and %s consumed", words.Rate(now.produced), words.Rate(now.consumed))
	switch cause {
	case lag.CatchingUp:
		if s.t.CatchUp != lag.Unknown {
			rates += "; the lag will be gone in about " + words.Brief(s.t.CatchUp)
		}
		return finding("Catching up", "Wait, or add consumers to be done sooner.", "%s.", rates)
	case lag.HotPartition:
		p := s.hotPartition(now)
		own, others := s.inflow(p, now)
		return finding("One partition is hot", "More consumers will not help: spread the hot key, or make its processing faster.",
			"Partition %d holds %d %% of the lag. It receives about %s, the others %s each.", p.ID, p.Lag*100/s.t.Lag, words.Rate(own), words.Rate(others))
	case lag.SlowMember:
		owned := s.slowMember()
		return finding("One member is slow", "Compare that host with the others: CPU, garbage collection, network.",
			"%s holds %d %% of the lag, in %s.", s.owners(owned)[0], totalLag(owned)*100/s.t.Lag, list(owned))
	case lag.SteadyBacklog:
		return finding("Keeps pace but does not catch up", s.scaleOut(now), "%s.", rates)
	case lag.ProductionRose:
		return finding("Production rose", "If it will last: "+s.scaleOut(now),
			"Production went from %s to %s, and %s are consumed.", words.Rate(before.produced), words.Rate(now.produced), words.Rate(now.consumed))
	case lag.ConsumptionFell:
		return finding("Consumption fell", "Look for a recent deploy, lost instances, or a slow dependency of the consumers.",
			"Consumption went from %s to %s, and %s are produced.", words.Rate(before.consumed), words.Rate(now.consumed), words.Rate(now.produced))
	case lag.TooFewConsumers:
		if s.g.Kind == lag.Spark {
			return finding("The query is too slow", s.scaleOut(now), "%s.", rates)
		}
		return finding("Too few consumers", s.scaleOut(now), "%s.", rates)
	}
	return finding("Not enough history", "Look again in a few minutes.", "It has not been seen to move in %s of watching.", words.Brief(s.t.History.Span()))
}

// scaleOut says how many consumers it takes to gain on production.
func (s subject) scaleOut(now pace) string {
	if s.g.Kind == lag.Spark {
		return "Give the query more executors, or raise maxOffsetsPerTrigger if that caps its batches."
	}
	active := len(s.owners(s.where(func(*lag.Partition) bool { return true })))
	if active == 0 || now.consumed == 0 {
		return "Add consumers, or make processing faster."
	}
	needed := max(int(math.Floor(1.02*now.produced/now.consumed*float64(active)))+1, active+1)
	text := fmt.Sprintf("Run %d consumers in place of %d to catch up.", needed, active)
	if needed > s.t.Width && s.g.Kind != lag.Share {
		return fmt.Sprintf("%s The topic has only %s, so add partitions first, or make processing faster.", text, words.Plural(s.t.Width, "partition"))
	}
	return fmt.Sprintf("%s The topic's %s are enough.", text, words.Plural(s.t.Width, "partition"))
}

// owners names each member that owns one of the partitions.
func (s subject) owners(partitions []*lag.Partition) []string {
	var names []string
	seen := map[int32]bool{}
	for _, p := range partitions {
		if m := s.g.Owner(p); m != nil && !seen[p.Owner] {
			seen[p.Owner], names = true, append(names, m.ClientID+" on "+strings.TrimPrefix(m.Host, "/"))
		}
	}
	return names
}

// listed names the partitions that are in a condition.
func (s subject) listed(c lag.Condition) string {
	return list(s.where(func(p *lag.Partition) bool { return p.Conditions.Has(c) }))
}

func list(partitions []*lag.Partition) string {
	ids := make([]int32, len(partitions))
	for i, p := range partitions {
		ids[i] = p.ID
	}
	return listIDs(ids)
}

func listIDs(ids []int32) string {
	if len(ids) == 1 {
		return fmt.Sprint("partition ", ids[0])
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = fmt.Sprint(id)
	}
	return "partitions " + words.Abridged(names)
}
