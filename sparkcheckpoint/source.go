// Package sparkcheckpoint finds Spark Structured Streaming checkpoints in a
// [Store], and reads from them how far each query has got. Each kind of store is
// a sub-package, and package stores chooses among them by a location's URL.
//
// A [Source] follows a set of [Location] values and reports each query as a
// [lag.Reader] at its processed position: where Spark would resume if restarted
// now. It only reads, and never logs. A checkpoint or location that cannot be
// read is a reader with Err set to a [lag.Fault], and the others are not affected.
package sparkcheckpoint

import (
	"context"
	"slices"
	"sync"
	"time"

	"lag_exporter/lag"
)

const (
	// briefWait is how long a Read waits for what ran out of time before. The
	// work goes on, and once it succeeds it is waited for in full again.
	briefWait = 300 * time.Millisecond

	// defaultTimeout bounds the work of a Read whose context has no deadline.
	defaultTimeout = time.Minute
)

// Options adjust a [Source]. Any function may be nil, and all are called from
// several goroutines at once.
type Options struct {
	// KeepQuery selects queries by id, before any of their files is read. A
	// location that cannot be searched is reported whatever it says.
	KeepQuery func(id string) bool
	KeepTopic func(topic string) bool
}

// Source reads the checkpoints at and below some locations.
type Source struct {
	locations []*locationReader
	queues    map[Store]*queues
	life      context.Context
	stop      context.CancelFunc
}

// queues limit the requests to one store. Searches have their own queue, and so
// have checkpoints that hung last time (probes), so that neither delays the reads.
type queues struct {
	reads, probes, searches semaphore
}

// waits holds the time limits of one Read.
type waits struct {
	full     context.Context // ends with the Read
	brief    context.Context // ends sooner: the wait for what is known to hang
	life     context.Context // ends with the Source
	deadline time.Time       // of the work that the Read begins
}

// New returns the source of the locations, and sends no request. No two of them
// may give one id to different checkpoints.
func New(locations []Location, opts Options) *Source {
	keepAll := func(string) bool { return true }
	if opts.KeepQuery == nil {
		opts.KeepQuery = keepAll
	}
	if opts.KeepTopic == nil {
		opts.KeepTopic = keepAll
	}
	s := &Source{queues: map[Store]*queues{}}
	for _, l := range locations {
		if n := l.Store.Parallelism(); s.queues[l.Store] == nil {
			s.queues[l.Store] = &queues{make(semaphore, n), make(semaphore, n/2), make(semaphore, n/2)}
		}
		s.locations = append(s.locations, &locationReader{Location: l, queues: s.queues[l.Store], options: opts, found: map[string]foundCheckpoint{}})
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// Read returns a reader for each query, and one with Err set for each location
// that cannot be searched or holds no checkpoint. It returns when ctx ends at
// the latest. Calls must not overlap, and the result must not be changed.
func (s *Source) Read(ctx context.Context) []lag.Reader {
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(defaultTimeout)
	}
	full, cancelFull := context.WithDeadline(ctx, deadline)
	defer cancelFull()
	brief, cancelBrief := context.WithTimeout(full, briefWait)
	defer cancelBrief()

	results := make([][]lag.Reader, len(s.locations))
	var wg sync.WaitGroup
	for i, l := range s.locations {
		wg.Go(func() { results[i] = l.read(waits{full, brief, s.life, deadline}) })
	}
	wg.Wait()

	// Overlapping locations find one checkpoint under one id twice.
	readers := slices.Concat(results...)
	seen := make(map[string]bool, len(readers))
	return slices.DeleteFunc(readers, func(r lag.Reader) bool {
		repeated := seen[r.ID]
		seen[r.ID] = true
		return repeated
	})
}

// Close ends the work under way and closes idle connections.
func (s *Source) Close() {
	s.stop()
	for store := range s.queues {
		store.Close()
	}
}
