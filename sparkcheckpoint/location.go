package sparkcheckpoint

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"lag_exporter/lag"
)

// goneAfter is how long a checkpoint may be missing, as during a remount or a
// reset, before its query counts as deleted. Until then it is unreadable.
const goneAfter = 5 * time.Minute

// Location is a checkpoint, or a folder above many. A "*" in its path stands for
// any part of one folder's name. Relative paths then begin above the first such folder.
type Location struct {
	Name  string // stands for URL in ids; optional
	URL   string // as the user wrote it
	Store Store  // locations with equal stores share its parallelism
	Dir   string // the folder in Store

	// SearchInterval is the time between searches for new checkpoints. If it is 0,
	// the time grows with the cost of a search, to keep within [SearchBudget].
	SearchInterval time.Duration

	Sources   []string                // the ids of the sources to report; empty for all
	KeepTopic func(topic string) bool // may be nil; [Options.KeepTopic] applies too

	// How the queries choose their partitions, if the user has said so.
	Assigned         bool
	SubscribePattern *regexp.Regexp // matches whole names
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
func (l Location) URLOf(rel string) string {
	if rel == "" {
		return joinPath(l.URL, "")
	}
	base, _ := cutPattern(l.URL)
	return joinPath(cmp.Or(base, "."), rel)
}

// pathOf is the path in the store of the folder rel below l.
func (l Location) pathOf(rel string) string {
	base, _ := cutPattern(l.Dir)
	return base + rel
}

// cutPattern cuts a path before the first folder whose name has a "*".
func cutPattern(path string) (base, pattern string) {
	before, _, found := strings.Cut(path, "*")
	if !found {
		return path, ""
	}
	i := strings.LastIndex(before, "/") + 1
	return path[:i], path[i:]
}

func joinPath(base, rel string) string {
	return cmp.Or(strings.TrimRight(strings.TrimRight(base, "/")+"/"+rel, "/"), "/")
}

// locationReader searches one location from time to time, and reads the
// checkpoints that it has found.
type locationReader struct {
	Location
	store     *storeState
	keepQuery func(id string) bool

	search    *search       // the latest; nil before the first
	searching chan struct{} // closed when a pass of the search ends; nil between passes
	searchErr error
	fruitless int // searches in a row that ended well and left no checkpoint known

	found   map[string]*query // by idDir, whether or not KeepQuery selects them
	queries []*query          // those that KeepQuery selects, sorted by id
}

// startSearch begins a new search if one is due, or else tries again the folders
// that the last one missed.
func (l *locationReader) startSearch(r *round) {
	switch {
	case l.searching != nil:
		return
	case l.search == nil || time.Since(l.search.began) >= l.searchAfter():
		l.search = newSearch(l.Location, l.store)
	case len(l.search.missed) == 0 || time.Since(l.search.began) < l.retryAfter():
		return
	}
	search, done := l.search, make(chan struct{})
	l.searching = done
	go func() {
		defer close(done)
		search.pass(r)
	}()
}

// awaitSearch waits for the search of a location in which no checkpoint is known.
func (l *locationReader) awaitSearch(r *round) {
	if l.searching == nil {
		return
	}
	r.wait(l.searching, lag.ReasonOf(l.searchErr) == lag.Timeout || l.store.hangs())
	l.takeSearch()
}

// takeSearch takes in the result of a pass that has ended.
func (l *locationReader) takeSearch() {
	if !isClosed(l.searching) {
		return
	}
	s := l.search
	l.searching, l.searchErr = nil, s.err()
	for idDir, q := range l.found {
		if _, found := s.found[idDir]; found {
			q.unlistedSince = time.Time{}
		} else if l.searchErr == nil { // a search that failed may have missed it
			if q.unlistedSince = cmp.Or(q.unlistedSince, s.ended); s.ended.Sub(q.unlistedSince) >= goneAfter {
				delete(l.found, idDir)
			}
		}
	}
	for idDir, f := range s.found {
		if q, known := l.found[idDir]; known && q.foundCheckpoint != f || !known && len(l.found) < maxCheckpoints {
			l.found[idDir] = &query{foundCheckpoint: f, id: l.ID(idDir), location: l}
		}
	}
	if len(l.found) > 0 {
		l.fruitless = 0
	} else if l.searchErr == nil {
		l.fruitless++
	}
	l.queries = slices.SortedFunc(maps.Values(l.found), func(a, b *query) int { return cmp.Compare(a.id, b.id) })
	l.queries = slices.DeleteFunc(l.queries, func(q *query) bool { return !l.keepQuery(q.id) })
}

// report returns what the round has read in this location.
func (l *locationReader) report(r *round) []lag.Reader {
	readers := make([]lag.Reader, 0, len(l.queries))
	gone := 0
	for _, q := range l.queries {
		reader := q.report(r)
		if errors.Is(reader.Err, errGone) {
			if time.Since(q.missingSince) >= goneAfter && l.searchErr == nil {
				gone++
				continue
			}
			reader.Err = Faultf(lag.NotFound, "%s holds no checkpoint any more", q.url())
		}
		readers = append(readers, reader)
	}

	err := l.searchErr
	switch {
	case err != nil || gone < len(l.found):
	case len(l.found) == 0 && l.searching != nil && l.fruitless == 0:
		err = Faultf(lag.Timeout, "search %s for checkpoints: it goes on, but did not end in time", l.URLOf(""))
	default:
		err = noCheckpoint(l.URLOf(""))
	}
	if err != nil {
		readers = append(readers, lag.Reader{ID: l.ID(""), Kind: lag.Spark, Err: err})
	}
	return readers
}
