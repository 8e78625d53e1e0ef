package sparkcheckpoint

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"lag_exporter/lag"
)

// The limits of one search.
const (
	maxDepth         = 12 // folders below the location
	maxFolders       = 20_000
	maxFolderEntries = 10_000
	maxCheckpoints   = 5000
)

// search is one walk through the folders of a location, to find its checkpoints.
// If a pass misses some folders, the next visits only those.
type search struct {
	location     Location
	pattern      []string // the names that the first levels of folders must match
	store        *storeState
	began, ended time.Time // of the search, and of its latest pass

	// These belong to the pass under way.
	round    *round
	starting context.Context // ends when no more requests are to start
	halt     context.CancelFunc

	mu        sync.Mutex
	found     map[string]foundCheckpoint // by idDir
	missed    []string                   // folders that are still to be visited
	failure   error                      // why the first of them was missed
	pastLimit error
	folders   int // visited, or being visited
	listings  int // that the store charges for
	wasted    int // those that were spent on missed folders
}

func newSearch(l Location, store *storeState) *search {
	_, pattern := cutPattern(l.Dir)
	return &search{
		location: l, pattern: strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' }),
		store: store, began: time.Now(), found: map[string]foundCheckpoint{}, missed: []string{""},
	}
}

// err says why the search may have overlooked checkpoints.
func (s *search) err() error { return cmp.Or(s.pastLimit, s.failure) }

func (s *search) pass(r *round) {
	dirs := s.missed
	s.round, s.missed, s.failure = r, nil, nil
	s.starting, s.halt = context.WithCancel(r.life)
	defer s.halt()
	s.walkAll(dirs)
	s.ended = time.Now()
}

func (s *search) walkAll(dirs []string) {
	var walks sync.WaitGroup
	for _, dir := range dirs {
		if s.admit() {
			walks.Go(func() { s.walk(dir) })
		}
	}
	walks.Wait()
}

// walk searches dir and all below it, and reports whether it holds a table's data.
func (s *search) walk(dir string) (isData bool) {
	v := visit{search: s}
	f := v.inspect(dir)
	if !s.record(dir, &v, f) {
		return f.isData
	}
	dirs := make([]string, len(f.children))
	for i, name := range f.children {
		dirs[i] = dir + name + "/"
	}

	// Folders named like date=2024-01-01 can be thousands of partitions of a
	// table, or one query each. If the first holds only data, the rest are skipped.
	isPartition := func(child string) bool { return strings.Contains(child[len(dir):], "=") }
	if i := slices.IndexFunc(dirs, isPartition); i >= 0 && s.admit() {
		first := dirs[i]
		dirs = slices.Delete(dirs, i, i+1)
		if s.walk(first) && !s.mayHaveCheckpointIn(first) {
			f.isData, dirs = true, slices.DeleteFunc(dirs, isPartition)
		}
	}
	s.walkAll(dirs)
	return f.isData
}

// admit counts one more folder, unless the search has outgrown its limits.
func (s *search) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.folders == maxFolders {
		s.exceed("", maxFolders, "folders")
		return false
	}
	s.folders++
	return true
}

// record takes in the result of a visit, and reports whether to go on to the folder's children.
func (s *search) record(dir string, v *visit, f finding) (descend bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listings += v.listings
	switch {
	case v.err != nil:
		s.missed, s.failure = append(s.missed, dir), cmp.Or(s.failure, v.err)
		s.wasted += v.listings
		s.folders--
		if lag.ReasonOf(v.err) == lag.Timeout {
			s.halt() // so that what was found so far is put to use
		}
	case f.checkpoint != nil && len(s.found) == maxCheckpoints:
		s.exceed("", maxCheckpoints, "checkpoints")
	case f.checkpoint != nil:
		s.found[f.checkpoint.idDir] = *f.checkpoint
	case len(f.children) > 0 && strings.Count(dir, "/") == maxDepth:
		s.exceed("", maxDepth, "levels of folders")
	default:
		if f.truncated && !f.isData {
			s.exceed(dir, maxFolderEntries, "entries")
		}
		return true
	}
	return false
}

// exceed needs s.mu.
func (s *search) exceed(dir string, limit int, what string) {
	if s.pastLimit == nil {
		s.pastLimit = Faultf(lag.Invalid, "%s has more than the limit of %d %s, so checkpoints may be missed: give narrower locations", s.location.URLOf(dir), limit, what)
	}
}

func (s *search) mayHaveCheckpointIn(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isBelow := func(other string) bool { return strings.HasPrefix(other, dir) }
	for idDir := range s.found {
		if isBelow(idDir) {
			return true
		}
	}
	return slices.ContainsFunc(s.missed, isBelow)
}

// visit is the few listings that tell what one folder is.
type visit struct {
	search   *search
	listings int   // that the store charges for
	err      error // the first; after it, every folder looks empty
}

func (v *visit) open(dir string) (f folder) {
	if v.err != nil {
		return folder{}
	}
	entries, more, err := v.search.list(dir)
	reason := lag.ReasonOf(err)
	if err == nil || reason != lag.Timeout && reason != lag.Unreachable && reason != lag.Throttled && reason != lag.Unavailable {
		v.listings += pages(entries)
	}
	if reason != lag.NotFound || dir == "" { // a folder below may just have been deleted
		v.err = err
	}
	for _, e := range entries {
		if e.IsDir {
			f.folders = append(f.folders, e.Name)
		} else {
			f.files = append(f.files, e)
		}
	}
	f.more = more
	return f
}

func (s *search) list(dir string) (entries []Entry, more bool, err error) {
	release, ok := s.store.searches.acquire(s.starting)
	if !ok {
		return nil, false, s.starting.Err()
	}
	defer release()
	ctx, cancel := context.WithTimeout(s.round.life, s.round.workLimit)
	defer cancel()
	entries, more, err = s.location.Store.List(ctx, s.location.pathOf(dir), maxFolderEntries)
	s.store.record(s.round, err)
	return entries, more, err
}
