package lag

import (
	"slices"
	"time"
)

// stampSlack is how far a record's timestamp may be from its arrival before the
// partition's timestamps are distrusted. It covers clock skew and batching.
const stampSlack = time.Minute

// stampCheck is how far a partition's timestamps have been checked.
type stampCheck uint8

const (
	stampsUnchecked stampCheck = iota
	stampsNotFuture            // no record is stamped in the future
	stampsAgree                // nor were records that were seen to arrive stamped long before
	stampsDisagree
)

// Lookup asks for the first record of a partition at or after a time.
type Lookup struct {
	TopicPartition
	At Millis

	// The answer:
	Answered  bool
	Offset    int64 // Unknown if there is no such record
	Timestamp Millis

	end   int64
	check stampCheck // the check that it passes, if it is one
}

func (l *partitionLog) needsLookup(t *track, now Millis) bool {
	if l.stamps == stampsDisagree || t.oldest >= l.End {
		return false
	}
	return !t.arrival.settled(now) || t.arrival.searched && l.dueCheck() != stampsUnchecked
}

// dueCheck returns the check of timestamps that can be made now, or stampsUnchecked.
func (l *partitionLog) dueCheck() stampCheck {
	switch {
	case l.stamps == stampsUnchecked:
		return stampsNotFuture
	case l.stamps == stampsNotFuture && l.observed[0].offset < l.End:
		return stampsAgree
	}
	return stampsUnchecked
}

// nextLookup returns the partition's next look-up, if it needs one.
func (p TopicPartition) nextLookup(now Millis) (Lookup, bool) {
	l := p.log()
	lookup := Lookup{TopicPartition: p, end: l.End}
	if !slices.ContainsFunc(l.asking, func(t *track) bool { return l.needsLookup(t, now) }) {
		return lookup, false
	}
	for _, t := range l.asking {
		if t.oldest < l.End && !t.arrival.settled(now) {
			lookup.At = t.arrival.aim(t.oldest, now)
			t.arrival.steps++
			return lookup, true
		}
	}
	if lookup.check = l.dueCheck(); lookup.check == stampsNotFuture {
		lookup.At = now.Add(stampSlack)
	} else {
		// The newest record arrived after this point, and should be stamped so.
		lookup.At = l.observed.around(l.End - 1).before.at.Add(-stampSlack)
	}
	return lookup, true
}

// PendingLookups returns up to limit look-ups for a leader, one per partition, the
// most wanted first. The next ones depend on the answers to these.
func (t *Tracker) PendingLookups(leader int32, limit int) []Lookup {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.agenda[leader]
	if a == nil {
		return nil
	}
	lookups := make([]Lookup, 0, min(limit, len(a.lookups)))
	seen := 0
	for ; seen < len(a.lookups) && len(lookups) < limit; seen++ {
		if lookup, ok := a.lookups[seen].nextLookup(t.now); ok {
			lookups = append(lookups, lookup)
		}
	}
	// Those that are done leave the queue.
	a.lookups = a.lookups[seen-len(lookups):]
	for i := range lookups {
		a.lookups[i] = lookups[i].TopicPartition
	}
	return lookups
}

// ApplyLookups takes in the answers to [Tracker.PendingLookups], which came at now. A
// partition that gave none is not asked again before the next collection.
func (t *Tracker) ApplyLookups(answers []Lookup, now Millis) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range answers {
		a := &answers[i]
		l := a.log()
		switch {
		case !a.Answered || l.End < a.end || a.At == dawn && a.Offset == Unknown:
			l.asking = nil
		case l.stamps == stampsDisagree:
		case a.contradicts(l, now):
			l.stamps = stampsDisagree
			for _, track := range l.asking {
				track.date(l, t.now)
			}
		case a.check != stampsUnchecked:
			l.stamps = max(l.stamps, a.check)
		default:
			for _, track := range l.asking {
				if track.oldest < l.End && !track.arrival.settled(t.now) {
					a.narrow(track, l.End)
				}
			}
		}
	}
}

// contradicts reports whether the answer shows timestamps that are not arrival times.
func (a *Lookup) contradicts(l *partitionLog, now Millis) bool {
	switch {
	case a.check == stampsNotFuture:
		return a.Offset != Unknown
	case a.check == stampsAgree && (a.Offset == Unknown || a.Offset >= a.end):
		return true // new records have old timestamps
	case a.Offset == Unknown:
		return false
	}
	arrived := now
	if a.Offset < l.End {
		arrived = l.observed.around(a.Offset).after.at
	}
	return a.Timestamp > arrived.Add(stampSlack) || a.Timestamp < a.At
}

// narrow applies an answer to one position. The time that was asked for counts
// as much as the one that came back: all earlier records are older than it.
func (a *Lookup) narrow(t *track, end int64) {
	b := &t.arrival
	switch {
	case a.Offset == Unknown:
		if t.oldest < a.end {
			b.narrow(t.oldest, point{a.end, a.At})
		}
	case a.Offset == t.oldest || a.At == dawn && a.Offset > t.oldest: // this is the record that waits
		b.narrow(t.oldest, point{t.oldest, a.Timestamp})
		b.narrow(t.oldest, point{t.oldest + 1, min(a.Timestamp, b.after.at)})
	case a.Offset < t.oldest:
		b.narrow(t.oldest, point{a.Offset, a.Timestamp})
	default:
		b.narrow(t.oldest, point{min(a.Offset, end), a.At})
	}
}
