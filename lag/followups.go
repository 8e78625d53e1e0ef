package lag

import (
	"maps"
	"slices"
	"time"
)

// Log ends alone leave questions open. Is a transaction open? Is any record left
// in a short tail? When did an old record arrive, and when will it expire? The
// requests that answer them are follow-ups. The tracker queues them by partition
// leader, and takes the answers in whenever they come.

// TopicPartition is the partition that a follow-up is about.
type TopicPartition struct {
	Topic     string
	Partition int32

	topic *topicState // so that a late answer does not reach a recreated topic
}

func (p TopicPartition) state() *partitionState { return &p.topic.partitions[p.Partition] }

// leaderQueue is the partitions of one leader that may need each kind of follow-up.
type leaderQueue struct {
	stableOffsets, tails, lookups []TopicPartition
}

// queueFollowUps replaces the queues by those that this collection calls for.
func (t *Tracker) queueFollowUps() {
	var partitions []TopicPartition
	// Spark queries and live groups go first, since people are watching those.
	for _, live := range []bool{true, false} {
		for _, g := range t.sorted {
			if g.err == nil && live == (g.kind == Spark || g.members > 0 || g.movedAt != 0) {
				partitions = g.markPending(partitions, t.now)
			}
		}
	}
	t.pendingByLeader = map[int32]*leaderQueue{}
	for _, p := range partitions {
		l := p.state()
		q := t.pendingByLeader[l.Leader]
		if q == nil {
			q = &leaderQueue{}
			t.pendingByLeader[l.Leader] = q
		}
		if slices.ContainsFunc(l.pending, l.mayBeBlocked) {
			q.stableOffsets = append(q.stableOffsets, p)
		}
		q.tails, q.lookups = append(q.tails, p), append(q.lookups, p)
	}
}

// markPending adds each of the group's positions that needs a follow-up to its
// partition's list. It appends the partitions whose list was empty before.
func (g *groupState) markPending(partitions []TopicPartition, now Millis) []TopicPartition {
	for i := range g.topics {
		topic := &g.topics[i]
		for j := range topic.positions {
			p := &topic.positions[j]
			l := topic.partition(p.partition)
			if l == nil || !l.fresh || p.offset == Unknown || p.oldest.Offset >= l.End {
				continue
			}
			topic.log.lagging = true
			if g.kind == Share { // the broker has counted what is left
				p.waiting = recordFollows
			}
			if l.mayBeBlocked(p) || l.timeline.NeedsLookup(&p.oldest, now) || now >= topic.log.readDeniedTill && l.hasTail(p) {
				if l.pending = append(l.pending, p); len(l.pending) == 1 {
					partitions = append(partitions, TopicPartition{topic.name, p.partition, topic.log})
				}
			}
		}
	}
	return partitions
}

// PendingLeaders returns the brokers for which follow-ups are queued.
func (t *Tracker) PendingLeaders() []int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.pendingByLeader))
}

// retentionFor is how long a topic's retention is taken to hold.
const retentionFor = 10 * time.Minute

// PendingRetentions returns the lagging topics whose retention should be read now. A
// topic is not returned again for some minutes, answered or not.
func (t *Tracker) PendingRetentions() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var due []string
	for name, topic := range t.topics {
		if topic.lagging && t.now >= topic.retentionDue {
			topic.retentionDue = t.now.Add(retentionFor)
			due = append(due, name)
		}
	}
	return due
}

// ApplyRetentions takes in the answers to [Tracker.PendingRetentions].
func (t *Tracker) ApplyRetentions(answers map[string]Retention) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, retention := range answers {
		if topic := t.topics[name]; topic != nil {
			topic.retention = retention
		}
	}
}
