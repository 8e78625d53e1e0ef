package verdict

import (
	"time"

	"lag_exporter/lag"
)

// reading is what one collection shows of a reader in a topic. It covers the
// partitions whose log end is fresh.
type reading struct {
	oldest  *lag.Partition // the one whose record has waited longest; nil if none waits
	age     seconds        // how long, at least
	undated bool           // some record may have waited longer
	hidden  bool           // the log end of some position is not fresh
	seen    int            // how many partitions it covers
	moved   bool           // some position has advanced since the collection before

	backlog, largestBacklog int64 // offsets that wait: in all, and in one partition
	sums                    sums

	uncommittedAge seconds // how long records have been seen to wait where nothing is committed
}

// commitStyle is which offset a reader commits.
type commitStyle uint8

const (
	commitsUnknown commitStyle = iota
	commitsLast                // that of the last record that it read, which leaves a lag of 1 for ever
	commitsNext                // the one after that, as it should
)

// fresh reports whether the partition's position and log end were both read in this collection.
func fresh(p *lag.Partition) bool { return p.Lag != lag.Unknown && !p.Conditions.Has(lag.StaleEnd) }

// noteCommitStyle takes a reader that comes to rest one short of the end, and has never
// been seen at the end, for one that commits its last record.
func (r *record) noteCommitStyle(t *lag.Topic, window time.Duration, now lag.Millis) {
	for i := 0; i < len(t.Partitions) && r.Commits != commitsNext; i++ {
		switch p := &t.Partitions[i]; {
		case !fresh(p):
		case p.Offset == p.End && p.End > 0:
			r.Commits = commitsNext
		case p.Offset == p.End-1 && p.Before.At != 0 && r.Commits == commitsUnknown && secondsOf(now.Sub(p.MovedAt)) >= freshWait*secondsOf(window):
			if r.Commits = commitsLast; !r.Established { // the waits so far were not real
				r.Wait, r.rhythm = 0, rhythm{}
			}
		}
	}
}

// counts reports whether the reader owes records in this partition, given what the user allows.
func (r *record) counts(p *lag.Partition, s *lag.Settings) bool {
	switch {
	case !fresh(p), s.IgnoreUnowned && p.Conditions.Has(lag.Unowned), r.Commits == commitsLast && p.Offset == p.End-1:
		return false
	}
	return p.Expired || p.Waiting() && p.Lag > s.AllowedLag
}

func (r *record) read(g *lag.Group, t *lag.Topic, now lag.Millis) reading {
	var in reading
	for i := range t.Partitions {
		p := &t.Partitions[i]
		in.hidden = in.hidden || p.Offset != lag.Unknown && p.Conditions.Has(lag.StaleEnd|lag.UnknownEnd)
		if p.Conditions.Has(lag.UncountedRecords) {
			in.uncommittedAge = max(in.uncommittedAge, secondsOf(p.MinTimeLag()))
		}
		if !fresh(p) {
			continue
		}
		in.seen++
		in.sums.add(p)
		// The tracker knows no move from before a restart, but the record does.
		in.moved = in.moved || p.MovedAt == now && p.Before.At != 0 || p.ID == r.Oldest.Partition && r.Wait > 0 && p.Offset > r.Oldest.Offset
		if !r.counts(p, g.Settings) {
			continue
		}
		in.backlog, in.largestBacklog = in.backlog+p.Lag, max(in.largestBacklog, p.Lag)
		// The records that have expired were older than any that is left.
		in.undated = in.undated || p.TimeLag == lag.Unknown || p.Expired
		if age := secondsOf(p.MinTimeLag()); in.oldest == nil || age > in.age {
			in.oldest, in.age = p, age
		}
	}
	return in
}
