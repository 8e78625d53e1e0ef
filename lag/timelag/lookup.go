package timelag

import (
	"iter"
	"time"

	"lag_exporter/lag/instant"
)

// timestampSlack is how far a record's timestamp may be from its arrival before
// the partition's timestamps are distrusted. It covers clock skew and batching.
const timestampSlack = time.Minute

// leastTimestamp is the start of 1971. A timestamp before it is 0, or a time in
// seconds, and cannot be a time of arrival.
const leastTimestamp instant.Millis = 365 * 24 * 3600 * 1000

// timestampTrust is how far a partition's timestamps have been checked against arrival times.
type timestampTrust uint8

const (
	timestampsUnchecked timestampTrust = iota
	timestampsNotFuture                // no record is stamped in the future
	timestampsRight                    // nor was a record that was seen to arrive stamped long before
	timestampsWrong
)

// TimestampsWrong reports whether the partition's timestamps were found not to be arrival times.
func (t *Timeline) TimestampsWrong() bool { return t.trust == timestampsWrong }

// Lookup asks for the first record of a partition that is stamped At or later.
type Lookup struct {
	At instant.Millis

	// The answer:
	Answered  bool
	Offset    int64 // negative if there is no such record
	Timestamp instant.Millis

	end   int64          // the log end when it was asked
	check timestampTrust // what a good answer proves, if the look-up is a check
}

// NeedsLookup reports whether a look-up would date the record better, or would
// check the timestamps on which its date rests.
func (t *Timeline) NeedsLookup(r *Record, now instant.Millis) bool {
	if t.trust == timestampsWrong || r.Offset >= t.end() {
		return false
	}
	return r.searchable(now) || r.searched && t.dueCheck() != timestampsUnchecked
}

// dueCheck returns the check that can be made now, or timestampsUnchecked if none can.
func (t *Timeline) dueCheck() timestampTrust {
	switch {
	case t.trust == timestampsUnchecked:
		return timestampsNotFuture
	case t.trust == timestampsNotFuture && t.points[0].offset < t.end():
		return timestampsRight
	}
	return timestampsUnchecked
}

// NextLookup returns the next look-up for these records of the partition, if any needs one.
func (t *Timeline) NextLookup(records iter.Seq[*Record], now instant.Millis) (Lookup, bool) {
	lookup, needed := Lookup{end: t.end()}, false
	for r := range records {
		if !t.NeedsLookup(r, now) {
			continue
		}
		if needed = true; r.searchable(now) {
			lookup.At = r.nextLookupTime(now)
			r.lookups++
			return lookup, true
		}
	}
	if !needed {
		return lookup, false
	}
	if lookup.check = t.dueCheck(); lookup.check == timestampsNotFuture {
		lookup.At = now.Add(timestampSlack)
	} else {
		// The newest record arrived after this time, and should be stamped so.
		lookup.At = t.around(t.end() - 1).before.at.Add(-timestampSlack)
	}
	return lookup, true
}

// Apply takes in the answer to a look-up, for all of the records. The answer came
// at answeredAt. It returns false if asking again before the next collection is useless.
func (t *Timeline) Apply(l *Lookup, answeredAt instant.Millis, records iter.Seq[*Record], now instant.Millis) bool {
	switch {
	case !l.Answered || t.end() < l.end || l.At == earliestTimestamp && l.Offset < 0:
		return false
	case t.trust == timestampsWrong:
	case t.contradicts(l, answeredAt):
		t.trust = timestampsWrong
		for r := range records {
			t.Date(r, now)
		}
	case l.check != timestampsUnchecked:
		t.trust = max(t.trust, l.check)
	default:
		for r := range records {
			if r.Offset < t.end() && r.searchable(now) {
				l.narrow(r, t.end())
			}
		}
	}
	return true
}

// contradicts reports whether an answer shows timestamps that are not arrival times.
func (t *Timeline) contradicts(l *Lookup, answeredAt instant.Millis) bool {
	switch {
	case l.check == timestampsNotFuture:
		return l.Offset >= 0
	case l.check == timestampsRight && (l.Offset < 0 || l.Offset >= l.end):
		return true // new records have old timestamps
	case l.Offset < 0:
		return false
	}
	arrivedBy := answeredAt
	if l.Offset < t.end() {
		arrivedBy = t.around(l.Offset).after.at
	}
	return l.Timestamp > arrivedBy.Add(timestampSlack) || l.Timestamp < max(l.At, leastTimestamp)
}

// narrow applies the answer to one record. The time that was asked for counts
// as much as the one that came back: all earlier records are older than it.
func (l *Lookup) narrow(r *Record, end int64) {
	switch {
	case l.Offset < 0:
		if r.Offset < l.end {
			r.narrow(point{l.end, l.At})
		}
	case l.At == earliestTimestamp && l.Offset > r.Offset:
		// The first record that has a timestamp is a later one. The offsets before it were
		// compacted away, or hold records without one, of which only this much is known.
		r.narrow(point{min(l.Offset, end), min(l.Timestamp, r.after.at)})
		r.exhausted = true
	case l.Offset == r.Offset:
		r.narrow(point{r.Offset, l.Timestamp})
		r.narrow(point{r.Offset + 1, min(l.Timestamp, r.after.at)})
	case l.Offset < r.Offset:
		r.narrow(point{l.Offset, l.Timestamp})
	default:
		r.narrow(point{min(l.Offset, end), l.At})
	}
}
