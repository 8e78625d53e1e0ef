package lag

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Log ends alone leave questions open: is a transaction open, is any record
// left in a short tail, when did an old record arrive, when will it expire.
// The tracker hands them out by partition leader, and takes the answers in
// whenever they come.

const (
	// A tail longer than this many offsets is taken to hold a record.
	longestTail = 1000
	// How long a denied Read and a topic's retention are taken to hold.
	readDeniedFor = time.Hour
	retentionFor  = 10 * time.Minute
)

// TopicPartition is the partition that a question is about.
type TopicPartition struct {
	Topic     string
	Partition int32

	topic *topicLog
}

func (p TopicPartition) log() *partitionLog { return &p.topic.partitions[p.Partition] }

// agenda is the partitions of one leader that have open questions.
type agenda struct {
	stable, tails, lookups []TopicPartition
}

// plan finds the questions that this collection raises.
func (t *Tracker) plan() {
	var places []TopicPartition
	// Spark queries and live groups go first: they are the ones being watched.
	for _, live := range []bool{true, false} {
		for _, g := range t.sorted {
			if g.err == nil && live == (g.kind == Spark || g.members > 0 || g.movedAt != 0) {
				places = g.enlist(places, t.now)
			}
		}
	}
	t.agenda = map[int32]*agenda{}
	for _, place := range places {
		l := place.log()
		a := t.agenda[l.Leader]
		if a == nil {
			a = &agenda{}
			t.agenda[l.Leader] = a
		}
		if slices.ContainsFunc(l.asking, l.mayBeBlocked) {
			a.stable = append(a.stable, place)
		}
		a.tails, a.lookups = append(a.tails, place), append(a.lookups, place)
	}
}

// enlist notes the group's positions that have a question, and appends the
// partitions that had none so far.
func (g *groupState) enlist(places []TopicPartition, now Millis) []TopicPartition {
	for i := range g.topics {
		topic := &g.topics[i]
		for j := range topic.tracks {
			t := &topic.tracks[j]
			l := topic.partition(t.Partition)
			if l == nil || !l.fresh || t.Offset == Unknown || t.oldest >= l.End {
				continue
			}
			topic.log.waitedOn = true
			if g.kind == Share { // the broker has counted what is left
				t.confirmed = true
			}
			if l.mayBeBlocked(t) || l.needsLookup(t, now) || now >= topic.log.readDeniedTill && l.hasShortTail(t) {
				if l.asking = append(l.asking, t); len(l.asking) == 1 {
					places = append(places, TopicPartition{topic.name, t.Partition, topic.log})
				}
			}
		}
	}
	return places
}

// PendingLeaders returns the brokers that have questions to answer.
func (t *Tracker) PendingLeaders() []int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.agenda))
}

// The stable offset only rises, so a position once seen below it needs no second look.
func (l *partitionLog) mayBeBlocked(t *track) bool {
	return t.resting && (t.oldest >= l.stable || l.blocked && !t.confirmed && l.hasShortTail(t))
}

// StableOffset asks for a partition's last stable offset.
type StableOffset struct {
	TopicPartition
	Offset int64 // the answer; Unknown until there is one

	end int64
}

// PendingStableOffsets returns the partitions of a leader on which a position may rest
// behind an open transaction.
func (t *Tracker) PendingStableOffsets(leader int32) []StableOffset {
	t.mu.Lock()
	defer t.mu.Unlock()
	var asks []StableOffset
	if a := t.agenda[leader]; a != nil {
		for _, place := range a.stable {
			asks = append(asks, StableOffset{place, Unknown, place.log().End})
		}
	}
	return asks
}

// ApplyStableOffsets takes in the answers to [Tracker.PendingStableOffsets].
func (t *Tracker) ApplyStableOffsets(answers []StableOffset) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range answers {
		if l := a.log(); a.Offset != Unknown {
			l.stable, l.blocked = a.Offset, a.Offset < a.end
		}
	}
}

// readableEnd returns where a reader of committed records has to stop.
func (l *partitionLog) readableEnd(t *track) int64 {
	if l.blocked && t.oldest <= l.stable {
		return l.stable
	}
	return l.End
}

func (l *partitionLog) hasShortTail(t *track) bool {
	end := l.readableEnd(t)
	still := l.growth == 0 || end < l.End
	return t.resting && still && !t.confirmed && t.oldest < end && end-t.oldest <= longestTail
}

// Tail asks whether any committed record is left from an offset on.
type Tail struct {
	TopicPartition
	From int64

	// The answer:
	Next   int64 // no record lies in [From, Next)
	Found  bool  // one lies at Next
	Denied bool  // the topic may not be read
}

// PendingTails returns up to limit tails of a leader to look at, shortest first.
func (t *Tracker) PendingTails(leader int32, limit int) []Tail {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.agenda[leader]
	if a == nil {
		return nil
	}
	var asks []Tail
	for _, place := range a.tails {
		// A record after the highest position is one for the lower ones too.
		l, from := place.log(), int64(Unknown)
		for _, track := range l.asking {
			if l.hasShortTail(track) {
				from = max(from, track.oldest)
			}
		}
		if from != Unknown && t.now >= place.topic.readDeniedTill {
			asks = append(asks, Tail{TopicPartition: place, From: from, Next: from})
		}
	}
	slices.SortStableFunc(asks, func(a, b Tail) int { return cmp.Compare(a.log().End-a.From, b.log().End-b.From) })
	return asks[:min(limit, len(asks))]
}

// ApplyTails takes in the answers to [Tracker.PendingTails], and reports whether any told something new.
func (t *Tracker) ApplyTails(answers []Tail) (progress bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range answers {
		switch {
		case a.Denied:
			a.topic.readDeniedTill = t.now.Add(readDeniedFor)
		case a.Found || a.Next > a.From:
			a.topic.readDeniedTill = 0
		default:
			continue
		}
		progress = true
		l := a.log()
		for _, track := range l.asking {
			if a.From <= track.oldest && track.oldest < a.Next {
				track.oldest = min(a.Next, l.End)
				track.date(l, t.now)
			}
			track.confirmed = track.confirmed || a.Found && track.oldest <= a.Next && a.Next < l.End
		}
	}
	return progress
}

// PendingRetentions returns the lagging topics whose retention should be read now. A
// topic is not returned again for some minutes, answered or not.
func (t *Tracker) PendingRetentions() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var due []string
	for name, topic := range t.topics {
		if topic.waitedOn && t.now >= topic.retentionDue {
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
