// Package sparkcheckpoint finds Spark Structured Streaming checkpoints in S3 and
// in local folders, and reads from them how far each query has got.
//
// A [Source] follows a set of [Location] values and reports each query as a
// [lag.Reader] at its processed position: where Spark would resume if restarted
// now. It only reads, and never logs. A checkpoint or location that cannot be
// read is a reader with Err set to a [lag.Fault], and costs no other its numbers.
package sparkcheckpoint

import (
	"context"
	"slices"
	"sync"
	"time"

	"lag_exporter/lag"
)

const (
	// How many checkpoints of one bucket, or of one local location, are read at once.
	s3Parallelism     = 64
	folderParallelism = 8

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
	// OnRequest is told of every "list" and "get" sent to a store, retries included.
	OnRequest func(operation string)
}

// Source reads the checkpoints at and below some locations.
type Source struct {
	watches  []*watch
	accounts map[S3Options]*s3Account
	life     context.Context
	stop     context.CancelFunc
}

// backend is a store and its queues. Checkpoints that hang and walks each have
// their own, so that neither holds up the reading of the others.
type backend struct {
	store                store
	reads, probes, walks slots
}

func newBackend(s store, parallelism int) *backend {
	return &backend{s, make(slots, parallelism), make(slots, parallelism/2), make(slots, parallelism/2)}
}

// New checks the locations and returns their source. It touches no store.
func New(locations []Location, opts Options) (*Source, error) {
	locations, err := distinct(locations)
	if err != nil {
		return nil, err
	}
	keepAll := func(string) bool { return true }
	if opts.KeepQuery == nil {
		opts.KeepQuery = keepAll
	}
	if opts.KeepTopic == nil {
		opts.KeepTopic = keepAll
	}
	if opts.OnRequest == nil {
		opts.OnRequest = func(string) {}
	}

	s := &Source{accounts: map[S3Options]*s3Account{}}
	type bucket struct {
		name    string
		options S3Options
	}
	buckets := map[bucket]*backend{}
	for _, l := range locations {
		at, _ := l.place() // distinct has checked it
		key := bucket{at.bucket, l.S3}
		if at.bucket == "" {
			// Each has its own queues, since it may be a mount of its own.
			buckets[key] = newBackend(folderStore{opts.OnRequest}, folderParallelism)
		} else if buckets[key] == nil {
			buckets[key] = newBackend(&s3Store{account: s.account(l.S3), bucket: at.bucket, onRequest: opts.OnRequest}, s3Parallelism)
		}
		s.watches = append(s.watches, &watch{location: l, dir: at.dir, backend: buckets[key], options: opts, finds: map[string]find{}})
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (s *Source) account(options S3Options) *s3Account {
	if s.accounts[options] == nil {
		s.accounts[options] = &s3Account{options: options}
	}
	return s.accounts[options]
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

	results := make([][]lag.Reader, len(s.watches))
	var wg sync.WaitGroup
	for i, w := range s.watches {
		wg.Go(func() { results[i] = w.read(round{full, brief, s.life, deadline}) })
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
	for _, account := range s.accounts {
		account.close()
	}
}
