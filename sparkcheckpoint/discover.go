package sparkcheckpoint

import (
	"context"
	"path"
	"regexp"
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

// scratchFolder is what Databricks adds to every folder that it writes in.
const scratchFolder = "__tmp_path_dir"

var (
	dstreamPattern  = regexp.MustCompile(`^checkpoint-[0-9]{13}(\.bk)?$`)
	dataFilePattern = regexp.MustCompile(`^part-[0-9]|\.(parquet|orc|avro)$`)
	icebergPattern  = regexp.MustCompile(`\.(metadata\.json|avro)$`)
	// flowPattern matches the folder that holds a pipeline flow's generations.
	// Numbered folders anywhere else may well be separate queries.
	flowPattern = regexp.MustCompile(`(^|/)(_checkpoints/[^/]+|_dlt_metadata/checkpoints)(/[^/]+)+/$`)

	tableFolders   = []string{"_delta_log", "_spark_metadata", ".hoodie"}
	ignoredFolders = append([]string{scratchFolder, "_temporary", "_change_data", ".", ".."}, tableFolders...)
)

// foundCheckpoint is a checkpoint that a search found. Both paths are relative to the location.
type foundCheckpoint struct {
	dir     string
	idDir   string // the folder that gives it its id: dir, or the flow of which dir is a generation
	dstream bool
}

// search is one walk through the folders of a location, to find its checkpoints.
type search struct {
	store Store
	limit semaphore
	base  string
	url   string
	abort context.CancelFunc
	ended time.Time

	mu      sync.Mutex
	folders int
	found   []foundCheckpoint
	err     error // if set, found may be incomplete
}

func (s *search) run(ctx context.Context) {
	ctx, s.abort = context.WithCancel(ctx)
	defer s.abort()
	s.visit(ctx, "")
	s.ended = time.Now()
}

// visit searches dir and reports whether it holds a table's data.
func (s *search) visit(ctx context.Context, dir string) (isData bool) {
	f, ok := s.open(ctx, dir)
	if !ok {
		return false
	}
	if dstream := f.isDStream(); dstream || s.isCheckpoint(ctx, dir, f) {
		s.add(foundCheckpoint{dir: dir, idDir: dir, dstream: dstream})
		return false
	}
	isTable := s.isTable(ctx, dir, f)
	isData = isTable || f.hasFileLike(dataFilePattern)
	if f.more && !isData {
		s.fail(s.pastLimit(dir, maxFolderEntries, "entries"))
	}
	children := slices.DeleteFunc(f.folders, func(name string) bool {
		return slices.Contains(ignoredFolders, name) || isTable && !mayHoldCheckpoints(name)
	})
	if len(children) > 0 && strings.Count(dir, "/") == maxDepth {
		s.fail(s.pastLimit("", maxDepth, "levels of folders"))
		return isData
	}
	if flowPattern.MatchString(s.base+dir) && s.takeLiveGeneration(ctx, dir, children) {
		return false
	}

	// Folders named like date=2024-01-01 can be thousands of partitions of a
	// table, or one query each. If the first holds only data, the rest are skipped.
	isPartition := func(name string) bool { return strings.Contains(name, "=") }
	if i := slices.IndexFunc(children, isPartition); i >= 0 {
		first := children[i]
		children = slices.Delete(children, i, i+1)
		if s.visit(ctx, dir+first+"/") && !s.foundIn(dir+first+"/") {
			isData, children = true, slices.DeleteFunc(children, isPartition)
		}
	}
	var wg sync.WaitGroup
	for _, name := range children {
		if ctx.Err() != nil {
			break
		}
		wg.Go(func() { s.visit(ctx, dir+name+"/") })
	}
	wg.Wait()
	return isData
}

// isTable looks for the folders of a table format, since a data file alone may
// be a stray one among queries. Queries could have the names of Iceberg's
// folders, so for Iceberg it looks at the files as well.
func (s *search) isTable(ctx context.Context, dir string, f folder) bool {
	if f.hasFolder("data") && f.hasFolder("metadata") {
		manifests, _ := s.open(ctx, dir+"metadata/")
		return manifests.hasFileLike(icebergPattern)
	}
	return slices.ContainsFunc(tableFolders, f.hasFolder)
}

func mayHoldCheckpoints(name string) bool {
	name = strings.ToLower(name)
	return !strings.Contains(name, "=") &&
		(name[0] == '_' || name[0] == '.' || strings.Contains(name, "checkpoint") || strings.Contains(name, "chk") || strings.Contains(name, "ckpt"))
}

// isCheckpoint needs two of a checkpoint's usual names in dir, or one with batch
// files in it, since a query may itself be called "offsets" or "sources".
func (s *search) isCheckpoint(ctx context.Context, dir string, f folder) bool {
	hasBatch := func(child string) bool {
		f, _ := s.open(ctx, dir+child)
		return len(newLog(f.files, "")) > 0
	}
	if f.hasFile("metadata") {
		return slices.ContainsFunc([]string{"offsets", "commits", "sources", "state"}, f.hasFolder)
	}
	if f.hasFolder("offsets") {
		return f.hasFolder("commits") || hasBatch("offsets/")
	}
	return f.hasFolder("sources") && hasBatch("sources/0/")
}

// takeLiveGeneration adds the highest numbered folder in dir, and reports whether
// dir is a flow and needs no further search. The lower numbers are checkpoints
// from before a full refresh, and would lag for ever.
func (s *search) takeLiveGeneration(ctx context.Context, dir string, children []string) bool {
	var live string
	newest := int64(-1)
	for _, name := range children {
		n, ok := batchID(name)
		if !ok {
			return false
		}
		if n > newest {
			live, newest = dir+name+"/", n
		}
	}
	if live == "" {
		return false
	}
	f, ok := s.open(ctx, live)
	if ok && len(f.folders) > 0 && !s.isCheckpoint(ctx, live, f) {
		return false
	}
	if ok {
		s.add(foundCheckpoint{dir: live, idDir: dir})
	}
	return true
}

func (s *search) open(ctx context.Context, dir string) (folder, bool) {
	s.mu.Lock()
	s.folders++
	tooMany := s.folders > maxFolders
	s.mu.Unlock()
	if tooMany {
		s.fail(s.pastLimit("", maxFolders, "folders"))
		s.abort()
		return folder{}, false
	}
	if !s.limit.acquire(ctx) {
		s.fail(searchTimedOut(s.url))
		return folder{}, false
	}
	entries, more, err := s.store.List(ctx, s.base+dir, maxFolderEntries)
	s.limit.release()
	if err != nil {
		reason := lag.ReasonOf(err)
		if reason != lag.NotFound || dir == "" { // a folder below may just have been deleted
			s.fail(err)
		}
		if reason == lag.Timeout {
			s.abort() // or every other folder might wait as long
		}
		return folder{}, false
	}
	f := folder{more: more}
	for _, e := range entries {
		if e.IsDir {
			f.folders = append(f.folders, e.Name)
		} else {
			f.files = append(f.files, e)
		}
	}
	return f, true
}

func (s *search) add(f foundCheckpoint) {
	s.mu.Lock()
	full := len(s.found) == maxCheckpoints
	if !full {
		s.found = append(s.found, f)
	}
	s.mu.Unlock()
	if full {
		s.fail(s.pastLimit("", maxCheckpoints, "checkpoints"))
		s.abort()
	}
}

func (s *search) foundIn(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.found, func(f foundCheckpoint) bool { return strings.HasPrefix(f.dir, dir) })
}

// fail keeps the first failure.
func (s *search) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
}

func (s *search) pastLimit(dir string, limit int, what string) error {
	return Faultf(lag.Invalid, "%s has more than the limit of %d %s, so checkpoints may be missed: give narrower locations", joinPath(s.url, dir), limit, what)
}

func searchTimedOut(url string) error {
	return Faultf(lag.Timeout, "search %s for checkpoints: the store did not answer in time", url)
}

// noCheckpoint is the fault of a location in which there is nothing to read.
func noCheckpoint(url string) error {
	advice := "give the query's checkpointLocation, or a folder above it"
	if name := path.Base(url); name == "offsets" || name == "commits" {
		advice = "leave out /" + name
	}
	return Faultf(lag.NotFound, "%s holds no Spark checkpoint: %s", url, advice)
}

// folder is a listing, as a search sees it.
type folder struct {
	folders []string
	files   []Entry
	more    bool
}

func (f folder) hasFolder(name string) bool { return slices.Contains(f.folders, name) }

func (f folder) hasFile(name string) bool {
	return slices.ContainsFunc(f.files, func(e Entry) bool { return e.Name == name })
}

func (f folder) hasFileLike(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.files, func(e Entry) bool { return pattern.MatchString(e.Name) })
}

func (f folder) isDStream() bool {
	return !f.hasFolder("offsets") && (f.hasFolder("receivedBlockMetadata") || f.hasFileLike(dstreamPattern))
}
