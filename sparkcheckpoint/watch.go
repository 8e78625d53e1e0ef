package sparkcheckpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"lag_exporter/lag"
)

const (
	walkInterval = 3 * time.Minute
	walkTimeout  = 2 * time.Minute

	// A walk that failed or found nothing is repeated after walkRetry, and
	// walkRetryPerFolder later for each folder that it cost.
	walkRetry          = time.Second
	walkRetryPerFolder = 50 * time.Millisecond
)

// round is the waiting and working time of one Read.
type round struct {
	full     context.Context // ends with the Read
	brief    context.Context // ends sooner: the wait for what is known to hang
	life     context.Context // ends with the Source
	deadline time.Time       // of the work that the Read begins
}

// watch follows the checkpoints of one location.
type watch struct {
	location Location
	dir      string
	backend  *backend
	options  Options

	walking   *task[*walk] // nil between walks
	walkErr   error
	walkedAt  time.Time
	walkAfter time.Duration // from walkedAt to the next walk
	retry     time.Duration // the same, if something is amiss

	finds   map[string]find // by the folder that names them, kept or not
	queries []*query        // those that are kept, by id
}

// query is one checkpoint and the reading of it.
type query struct {
	find
	id         string
	checkpoint *checkpoint
	reading    *task[reading]
	late       bool // the last reading ran out of time
}

type reading struct {
	reader lag.Reader
	err    error
	hung   bool // it ran out of time in the store, not in the queue
}

func (w *watch) read(r round) []lag.Reader {
	w.discover(r)
	for _, q := range w.queries {
		q.start(r, w.backend)
	}
	for _, q := range w.queries {
		if q.late {
			q.reading.wait(r.brief)
		} else {
			q.reading.wait(r.full)
		}
	}

	readers := make([]lag.Reader, 0, len(w.queries))
	gone := 0
	for _, q := range w.queries {
		reader := q.reader()
		if errors.Is(reader.Err, errGone) {
			gone++
			continue
		}
		readers = append(readers, reader)
	}

	err := w.walkErr
	if err == nil && gone == len(w.finds) {
		err, w.walkAfter = noCheckpoint(w.location.url("")), w.retry
	}
	// A location that is itself a checkpoint has spoken for itself.
	if _, isCheckpoint := w.finds[""]; err != nil && (!isCheckpoint || gone > 0) {
		readers = append(readers, lag.Reader{ID: w.location.id(""), Kind: lag.Spark, Err: err})
	}
	return readers
}

// discover starts a walk when one is due. It waits for it in full only while
// there is nothing else to read, and briefly if it may end a failure.
func (w *watch) discover(r round) {
	w.adoptWalk()
	wait := r.brief
	if w.walking == nil && time.Since(w.walkedAt) >= w.walkAfter {
		if lag.ReasonOf(w.walkErr) != lag.Timeout {
			wait = r.full
		}
		search := &walk{store: w.backend.store, slots: w.backend.walks, base: w.dir, url: w.location.url("")}
		w.walking = startTask(func() *walk {
			ctx, cancel := context.WithTimeout(r.life, walkTimeout)
			defer cancel()
			search.run(ctx)
			return search
		})
	}
	switch {
	case w.walking == nil:
	case len(w.finds) == 0:
		w.walking.wait(wait)
		if !w.adoptWalk() && lag.ReasonOf(w.walkErr) != lag.Timeout {
			w.walkErr = searchTimeout(w.location.url(""))
		}
	case w.walkErr != nil:
		w.walking.wait(r.brief)
		w.adoptWalk()
	}
}

// adoptWalk takes the result of a finished walk. One that failed only adds to
// what is known.
func (w *watch) adoptWalk() bool {
	if w.walking == nil || !w.walking.finished() {
		return false
	}
	result := w.walking.result
	w.walking, w.walkErr, w.walkedAt = nil, result.err, result.ended
	w.retry = min(walkRetry+time.Duration(result.folders)*walkRetryPerFolder, walkInterval)
	w.walkAfter = walkInterval
	if result.err != nil {
		w.walkAfter = w.retry
	}

	if result.err == nil {
		clear(w.finds)
	}
	for _, f := range result.finds {
		if _, known := w.finds[f.named]; known || len(w.finds) < maxCheckpoints {
			w.finds[f.named] = f
		}
	}
	known := make(map[find]*query, len(w.queries))
	for _, q := range w.queries {
		known[q.find] = q
	}
	w.queries = nil
	for _, f := range w.finds {
		if id := w.location.id(f.named); w.options.KeepQuery(id) {
			w.queries = append(w.queries, cmp.Or(known[f], w.newQuery(id, f)))
		}
	}
	slices.SortFunc(w.queries, func(a, b *query) int { return cmp.Compare(a.id, b.id) })
	return true
}

func (w *watch) newQuery(id string, f find) *query {
	return &query{find: f, id: id, checkpoint: &checkpoint{
		store:     w.backend.store,
		dir:       w.dir + f.dir,
		url:       w.location.url(f.dir),
		keepTopic: w.options.KeepTopic,
		files:     map[string]file{},
	}}
}

// start begins a fresh reading, unless the last is still under way.
func (q *query) start(r round, b *backend) {
	queue := b.reads
	if q.reading != nil {
		if q.late = !q.reading.finished(); q.late {
			return
		}
		q.late = lag.ReasonOf(q.reading.result.err) == lag.Timeout
		if q.reading.result.hung {
			queue = b.probes
		}
	}
	q.reading = startTask(func() reading {
		if q.dstream {
			return reading{err: faultf(lag.Unsupported, "%s is a DStream checkpoint: only Structured Streaming is supported", q.checkpoint.url)}
		}
		ctx, cancel := context.WithDeadline(r.life, r.deadline)
		defer cancel()
		if !queue.acquire(ctx) {
			return reading{err: q.timeout(), hung: queue == b.probes}
		}
		defer queue.release()
		reader, err := q.checkpoint.read(ctx)
		if lag.ReasonOf(err) == lag.Timeout {
			return reading{err: q.timeout(), hung: true}
		}
		return reading{reader: reader, err: err}
	})
}

func (q *query) reader() lag.Reader {
	var result reading
	if q.reading.finished() {
		result = q.reading.result
	} else {
		result.err = q.timeout()
	}
	reader := result.reader
	reader.ID, reader.Kind, reader.Err = q.id, lag.Spark, result.err
	return reader
}

func (q *query) timeout() error {
	return faultf(lag.Timeout, "read %s: the store did not answer in time", q.checkpoint.url)
}
