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
	"strings"
	"sync"

	"lag_exporter/lag"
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
	stores    map[Store]*storeState
	last      *round
	life      context.Context
	stop      context.CancelFunc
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
	s := &Source{stores: map[Store]*storeState{}}
	for _, l := range locations {
		own := l.KeepTopic
		l.KeepTopic = func(topic string) bool { return opts.KeepTopic(topic) && (own == nil || own(topic)) }
		if s.stores[l.Store] == nil {
			s.stores[l.Store] = newStoreState(l.Store.Parallelism())
		}
		s.locations = append(s.locations, &locationReader{Location: l, store: s.stores[l.Store], keepQuery: opts.KeepQuery, found: map[string]*query{}})
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// Read returns a reader for each query, and one with Err set for each location
// that cannot be searched or holds no checkpoint. It returns when ctx ends at
// the latest. Every position is read afresh, except that a call which follows at once
// on one that ctx cut short goes on with its work. Calls must not overlap, and the
// result must not be changed.
func (s *Source) Read(ctx context.Context) []lag.Reader {
	r, end := newRound(ctx, s.life, s.last)
	defer end()
	s.last = r

	var known []*query
	var searching sync.WaitGroup
	for _, l := range s.locations {
		l.takeSearch()
		l.startSearch(r)
		if len(l.found) > 0 {
			known = append(known, l.queries...)
			continue
		}
		searching.Go(func() {
			l.awaitSearch(r)
			r.read(l.queries)
		})
	}
	r.read(known)
	searching.Wait()

	var readers []lag.Reader
	for _, l := range s.locations {
		readers = append(readers, l.report(r)...)
	}
	// Overlapping locations find one checkpoint under one id twice. A location that
	// is itself a checkpoint shares its id with that query, which comes first.
	seen := make(map[string]bool, len(readers))
	return slices.DeleteFunc(readers, func(r lag.Reader) bool {
		repeated := seen[r.ID]
		seen[r.ID] = true
		return repeated
	})
}

// Watches reports whether the checkpoint at url may lie in one of the locations.
// It may be called at any time.
func (s *Source) Watches(url string) bool {
	return slices.ContainsFunc(s.locations, func(l *locationReader) bool {
		base, _ := cutPattern(l.URL)
		return strings.HasPrefix(AsDir(url), AsDir(base))
	})
}

// Close ends the work under way and closes idle connections. It waits for neither.
func (s *Source) Close() {
	s.stop()
	for store := range s.stores {
		go store.Close()
	}
}
