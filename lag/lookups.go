package lag

import "lag_exporter/lag/timelag"

// Lookup asks for the first record of a partition that is stamped at or after a time.
type Lookup struct {
	TopicPartition
	timelag.Lookup
}

// waitingRecords yields the oldest unread record of each position that has a follow-up.
func (l *partitionState) waitingRecords(yield func(*timelag.Record) bool) {
	for _, p := range l.pending {
		if !yield(&p.oldest) {
			return
		}
	}
}

// PendingLookups returns up to limit look-ups for a leader, one per partition, the
// most wanted first. The next ones depend on the answers to these.
func (t *Tracker) PendingLookups(leader int32, limit int) []Lookup {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.pendingByLeader[leader]
	if q == nil {
		return nil
	}
	lookups := make([]Lookup, 0, min(limit, len(q.lookups)))
	seen := 0
	for ; seen < len(q.lookups) && len(lookups) < limit; seen++ {
		l := q.lookups[seen].state()
		if lookup, ok := l.timeline.NextLookup(l.waitingRecords, t.now); ok {
			lookups = append(lookups, Lookup{q.lookups[seen], lookup})
		}
	}
	// The partitions that need no more look-ups leave the queue.
	q.lookups = q.lookups[seen-len(lookups):]
	for i := range lookups {
		q.lookups[i] = lookups[i].TopicPartition
	}
	return lookups
}

// ApplyLookups takes in the answers to [Tracker.PendingLookups], which came at now. A
// partition that gave none is not asked again before the next collection.
func (t *Tracker) ApplyLookups(answers []Lookup, now Millis) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range answers {
		if l := answers[i].state(); !l.timeline.Apply(&answers[i].Lookup, now, l.waitingRecords, t.now) {
			l.pending = nil
		}
	}
}
