package lag

import (
	"cmp"
	"slices"
	"time"
)

// A position that rests before the log end may have nothing to read: an open
// transaction may block it, or only markers and aborted records may be left.
// These follow-ups find out.

// readDeniedFor is how long a denied Read is taken to hold.
const readDeniedFor = time.Hour

// mayBeBlocked reports whether p may rest behind an open transaction. The last
// stable offset only rises, so a position that was seen below it needs no second look.
func (l *partitionState) mayBeBlocked(p *positionState) bool {
	return p.resting && (p.oldest.Offset >= l.stableOffset || l.transactionOpen && l.hasTail(p))
}

// StableOffset asks for a partition's last stable offset.
type StableOffset struct {
	TopicPartition
	Offset int64 // the answer; Unknown until there is one

	end int64 // the log end when it was asked
}

// PendingStableOffsets returns the partitions of a leader on which a position may rest
// behind an open transaction.
func (t *Tracker) PendingStableOffsets(leader int32) []StableOffset {
	t.mu.Lock()
	defer t.mu.Unlock()
	var asks []StableOffset
	if q := t.pendingByLeader[leader]; q != nil {
		for _, p := range q.stableOffsets {
			asks = append(asks, StableOffset{p, Unknown, p.state().End})
		}
	}
	return asks
}

// ApplyStableOffsets takes in the answers to [Tracker.PendingStableOffsets].
func (t *Tracker) ApplyStableOffsets(answers []StableOffset) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range answers {
		if l := a.state(); a.Offset != Unknown {
			l.stableOffset, l.transactionOpen = a.Offset, a.Offset < a.end
		}
	}
}

// hasTail reports whether p rests before the end, with no record known to lie between them.
// While the end moves, that is worth a fetch only after a long rest: all that comes may be aborted.
func (l *partitionState) hasTail(p *positionState) bool {
	from, end, still := p.oldest.Offset, l.End, l.growth == 0
	if l.transactionOpen && from <= l.stableOffset && l.stableOffset < l.End {
		end, still = l.stableOffset, true // a reader of committed records has to stop there
	}
	return (p.resting && still || p.restingLong) && !p.recordConfirmed() && from < end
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
	q := t.pendingByLeader[leader]
	if q == nil {
		return nil
	}
	var asks []Tail
	for _, partition := range q.tails {
		// A record after the highest position is one for the lower ones too.
		l, from := partition.state(), int64(Unknown)
		for _, p := range l.pending {
			if l.hasTail(p) {
				from = max(from, p.oldest.Offset)
			}
		}
		if from != Unknown && t.now >= partition.topic.readDeniedTill {
			asks = append(asks, Tail{TopicPartition: partition, From: from, Next: from})
		}
	}
	slices.SortStableFunc(asks, func(a, b Tail) int { return cmp.Compare(a.state().End-a.From, b.state().End-b.From) })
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
		l := a.state()
		for _, p := range l.pending {
			if a.From <= p.oldest.Offset && p.oldest.Offset < a.Next {
				p.oldest.Offset, p.waiting = min(a.Next, l.End), notLookedAt
				l.timeline.Date(&p.oldest, t.now)
			}
			switch {
			case !a.Found || a.Next >= l.End:
			case p.oldest.Offset == a.Next:
				p.waiting = recordAtOldest
			case p.oldest.Offset < a.Next:
				p.waiting = max(p.waiting, recordFollows)
			}
		}
	}
	return progress
}
