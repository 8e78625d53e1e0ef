package sparkcheckpoint

import (
	"errors"
	"time"

	"lag_exporter/lag"
)

const (
	// minRetirement is the least [lag.Query.RetiresAfter].
	minRetirement = 30 * 24 * time.Hour
	// retiredInterval is how often a retired checkpoint is read.
	retiredInterval = 15 * time.Minute
)

// longestGap returns the longest time between two batches. A job that runs once a quarter
// may write many batches in each run, so no mean or median would show its usual gap.
func (l batchLog) longestGap() time.Duration {
	var longest int64
	for i := 1; i < len(l); i++ {
		longest = max(longest, l[i].Modified-l[i-1].Modified)
	}
	return time.Duration(longest)
}

// retirement is what is kept of a retired query.
type retirement struct {
	reader  lag.Reader // as it was retired, with WasRetired set
	triedAt time.Time
}

// Observe tells the source what became of the readers of its last Read. Those that the
// snapshot shows as retired are then read rarely. It must not overlap with a Read.
func (s *Source) Observe(snapshot *lag.Snapshot) {
	retired := map[string]bool{}
	for i := range snapshot.Groups {
		if g := &snapshot.Groups[i]; g.State == lag.QueryRetired && g.Query != nil {
			retired[g.Query.Location] = true
		}
	}
	for _, l := range s.locations {
		for _, q := range l.queries {
			switch {
			case len(retired) == 0 || !retired[q.url()]:
				q.retired = nil
			case q.retired == nil && q.reading.succeeded():
				reader, query := q.reading.reader, *q.reading.reader.Query
				reader.ID, reader.Query, query.WasRetired = q.id, &query, true
				q.retired = &retirement{reader, time.Now()}
			}
		}
	}
}

// rests reports whether the query is retired, and its turn to be read has not come. r may be nil.
func (r *retirement) rests() bool { return r != nil && time.Since(r.triedAt) < retiredInterval }

// amend returns what to report for a reading. A retired query stays as it was, even if it
// cannot be read, until it is seen to have committed or to be gone. r may be nil.
func (r *retirement) amend(read lag.Reader) lag.Reader {
	if r == nil || errors.Is(read.Err, errGone) || read.Err == nil && !read.Query.CommittedAt.Equal(r.reader.Query.CommittedAt) {
		return read
	}
	return r.reader
}
