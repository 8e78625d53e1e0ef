package sparkcheckpoint

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"lag_exporter/lag"
)

// query is a checkpoint that is read in every round.
type query struct {
	foundCheckpoint
	id       string
	location *locationReader

	// Readings of several rounds may be under way, so each works on a copy of
	// what the last one left here.
	remembered atomic.Pointer[checkpoint]
	silence    silence

	retired       *retirement // nil unless the last snapshot had it retired
	reading       *reading    // of the latest round
	reported      int         // the latest round whose reading ended in time
	missingSince  time.Time   // when readings began to find nothing
	unlistedSince time.Time   // when searches began not to find it
}

// reading is one attempt to read a query.
type reading struct {
	query    *query
	slots    slots
	lastTurn int       // the latest round in which the query was reported or hung
	expires  time.Time // after which no other round may take it over
	hangs    bool      // the checkpoint or its whole store is known to hang

	started atomic.Bool
	done    chan struct{}
	reader  lag.Reader // set before done is closed
}

func (q *query) url() string { return q.location.URLOf(q.dir) }

func (q *query) newReading(r *round) *reading {
	store, hungIn := q.location.store, q.silence.hangsAsOf()
	q.reading = &reading{
		query: q, slots: store.reads, lastTurn: max(q.reported, hungIn), expires: time.Now().Add(r.workLimit),
		hangs: hungIn > 0 || store.hangs(), done: make(chan struct{}),
	}
	if q.retired != nil {
		q.retired.triedAt = time.Now()
	}
	if hungIn > 0 {
		q.reading.slots = store.hangingReads
	}
	return q.reading
}

// isUsable reports whether rd, which may be nil, is recent and either under way or successful.
func (rd *reading) isUsable() bool {
	return rd != nil && rd.started.Load() && time.Now().Before(rd.expires) && (!isClosed(rd.done) || rd.succeeded())
}

func (rd *reading) succeeded() bool { return rd != nil && isClosed(rd.done) && rd.reader.Err == nil }

func (rd *reading) run(r *round) {
	defer close(rd.done)
	q := rd.query
	if q.dstream {
		rd.reader.Err = Faultf(lag.Unsupported, "%s is a DStream checkpoint: only Structured Streaming is supported", q.url())
		return
	}
	rd.started.Store(true)
	ctx, cancel := context.WithTimeout(r.life, r.workLimit)
	defer cancel()
	reader, err := q.read(ctx)
	q.silence.record(r, err)
	q.location.store.record(r, err)
	rd.reader, rd.reader.Err = reader, err
}

func (q *query) read(ctx context.Context) (lag.Reader, error) {
	var c checkpoint
	if last := q.remembered.Load(); last != nil {
		c = *last
	} else {
		l := q.location
		c = checkpoint{store: l.Store, dir: l.pathOf(q.dir), url: q.url(), location: &l.Location, mayRetire: q.dir != ""}
	}
	defer q.remembered.Store(&c)
	return c.read(ctx)
}

// report returns the result of this round's reading.
func (q *query) report(r *round) (reader lag.Reader) {
	rd := q.reading
	switch {
	case isClosed(rd.done):
		q.reported, reader = r.number, rd.reader
		if errors.Is(reader.Err, errGone) {
			q.missingSince = cmp.Or(q.missingSince, time.Now())
		} else if reader.Err == nil {
			q.missingSince = time.Time{}
			if reader.State != lag.QueryNotStarted { // else it may be the remains of a deleted one
				q.unlistedSince = time.Time{}
			}
		}
	case rd.started.Load() || rd.hangs:
		reader.Err = Faultf(lag.Timeout, "read %s: the store did not answer in time", q.url())
	default:
		reader.Err = Faultf(lag.Timeout, "read %s: its turn did not come in time: give scrapes longer, or divide the queries among shards", q.url())
	}
	reader.ID, reader.Kind = q.id, lag.Spark
	return q.retired.amend(reader)
}
