package sparkcheckpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"lag_exporter/lag"
)

const (
	searchInterval = 3 * time.Minute
	searchTimeout  = 2 * time.Minute

	// A search that failed or found nothing is repeated after searchRetry, and
	// searchRetryPerFolder later for each folder that it cost.
	searchRetry          = time.Second
	searchRetryPerFolder = 50 * time.Millisecond
)

// Location is a checkpoint, or a folder above many.
type Location struct {
	Name  string // stands for URL in ids; optional
	URL   string // as the user wrote it
	Store Store  // locations with equal stores share its parallelism
	Dir   string // the folder in Store
}

// ID is the id of the query in the folder rel below l. With an empty rel it is
// the id of l itself.
func (l Location) ID(rel string) string {
	if l.Name != "" {
		return joinPath(l.Name, rel)
	}
	return l.URLOf(rel)
}

// URLOf is the URL of the folder rel below l, spelled as l is.
func (l Location) URLOf(rel string) string { return joinPath(l.URL, rel) }

func joinPath(base, rel string) string {
	return cmp.Or(strings.TrimRight(strings.TrimRight(base, "/")+"/"+rel, "/"), "/")
}

// locationReader searches one location from time to time, and reads the
// checkpoints that it has found.
type locationReader struct {
	Location
	queues  *queues
	options Options

	searching   *task[*search] // nil between searches
	searchErr   error
	searchedAt  time.Time
	searchAfter time.Duration // from searchedAt to the next search
	retryAfter  time.Duration // replaces searchAfter if the search failed or found nothing

	found   map[string]foundCheckpoint // by idDir, whether or not KeepQuery selects them
	queries []*query                   // those that KeepQuery selects, sorted by id
}

func (l *locationReader) read(w waits) []lag.Reader {
	l.discover(w)
	for _, q := range l.queries {
		q.start(w, l.queues)
	}
	for _, q := range l.queries {
		if q.timedOut {
			q.reading.wait(w.brief)
		} else {
			q.reading.wait(w.full)
		}
	}

	readers := make([]lag.Reader, 0, len(l.queries))
	gone := 0
	for _, q := range l.queries {
		reader := q.reader()
		if errors.Is(reader.Err, errGone) {
			gone++
			continue
		}
		readers = append(readers, reader)
	}

	err := l.searchErr
	if err == nil && gone == len(l.found) {
		err, l.searchAfter = noCheckpoint(l.URLOf("")), l.retryAfter
	}
	// If the location is itself a checkpoint, its query has this id and reports the error.
	if _, isCheckpoint := l.found[""]; err != nil && (!isCheckpoint || gone > 0) {
		readers = append(readers, lag.Reader{ID: l.ID(""), Kind: lag.Spark, Err: err})
	}
	return readers
}

// discover starts a search when one is due. It waits for the result only while
// no checkpoint is known, or briefly if the last search failed.
func (l *locationReader) discover(w waits) {
	l.adoptSearch()
	wait := w.brief
	if l.searching == nil && time.Since(l.searchedAt) >= l.searchAfter {
		if lag.ReasonOf(l.searchErr) != lag.Timeout {
			wait = w.full
		}
		next := &search{store: l.Store, limit: l.queues.searches, base: l.Dir, url: l.URLOf("")}
		l.searching = startTask(func() *search {
			ctx, cancel := context.WithTimeout(w.life, searchTimeout)
			defer cancel()
			next.run(ctx)
			return next
		})
	}
	switch {
	case l.searching == nil:
	case len(l.found) == 0:
		l.searching.wait(wait)
		if !l.adoptSearch() && lag.ReasonOf(l.searchErr) != lag.Timeout {
			l.searchErr = searchTimedOut(l.URLOf(""))
		}
	case l.searchErr != nil:
		l.searching.wait(w.brief)
		l.adoptSearch()
	}
}

// adoptSearch takes the result of the search, and reports whether it had finished.
// A search that failed may have missed checkpoints, so it removes none.
func (l *locationReader) adoptSearch() bool {
	if l.searching == nil || !l.searching.finished() {
		return false
	}
	result := l.searching.result
	l.searching, l.searchErr, l.searchedAt = nil, result.err, result.ended
	l.retryAfter = min(searchRetry+time.Duration(result.folders)*searchRetryPerFolder, searchInterval)
	l.searchAfter = searchInterval
	if result.err != nil {
		l.searchAfter = l.retryAfter
	}

	if result.err == nil {
		clear(l.found)
	}
	for _, f := range result.found {
		if _, known := l.found[f.idDir]; known || len(l.found) < maxCheckpoints {
			l.found[f.idDir] = f
		}
	}
	known := make(map[foundCheckpoint]*query, len(l.queries))
	for _, q := range l.queries {
		known[q.foundCheckpoint] = q
	}
	l.queries = nil
	for _, f := range l.found {
		if id := l.ID(f.idDir); l.options.KeepQuery(id) {
			l.queries = append(l.queries, cmp.Or(known[f], l.newQuery(id, f)))
		}
	}
	slices.SortFunc(l.queries, func(a, b *query) int { return cmp.Compare(a.id, b.id) })
	return true
}

func (l *locationReader) newQuery(id string, f foundCheckpoint) *query {
	return &query{foundCheckpoint: f, id: id, checkpoint: &checkpoint{
		store:     l.Store,
		dir:       l.Dir + f.dir,
		url:       l.URLOf(f.dir),
		keepTopic: l.options.KeepTopic,
		files:     map[string]file{},
	}}
}
