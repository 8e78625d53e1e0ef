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

// The limits of one walk.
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

// find is a checkpoint that a walk came upon. Both paths are relative to the location.
type find struct {
	dir     string
	named   string // the folder that gives it its id: dir, or the flow of which dir is a generation
	dstream bool
}

// walk is one search of a location for checkpoints.
type walk struct {
	store store
	slots slots
	base  string
	url   string
	abort context.CancelFunc
	ended time.Time

	mu      sync.Mutex
	folders int
	finds   []find
	err     error // with one, finds may be incomplete
}

func (w *walk) run(ctx context.Context) {
	ctx, w.abort = context.WithCancel(ctx)
	defer w.abort()
	w.visit(ctx, "")
	w.ended = time.Now()
}

// visit searches dir and reports whether it holds a table's data.
func (w *walk) visit(ctx context.Context, dir string) (isData bool) {
	f, ok := w.open(ctx, dir)
	if !ok {
		return false
	}
	if dstream := f.isDStream(); dstream || w.isCheckpoint(ctx, dir, f) {
		w.add(find{dir: dir, named: dir, dstream: dstream})
		return false
	}
	isTable := w.isTable(ctx, dir, f)
	isData = isTable || f.hasFileLike(dataFilePattern)
	if f.more && !isData {
		w.fail(w.pastLimit(dir, maxFolderEntries, "entries"))
	}
	children := slices.DeleteFunc(f.folders, func(name string) bool {
		return slices.Contains(ignoredFolders, name) || isTable && !mayHoldCheckpoints(name)
	})
	if len(children) > 0 && strings.Count(dir, "/") == maxDepth {
		w.fail(w.pastLimit("", maxDepth, "levels of folders"))
		return isData
	}
	if flowPattern.MatchString(w.base+dir) && w.takeLiveGeneration(ctx, dir, children) {
		return false
	}

	// Folders named like date=2024-01-01 can be thousands of partitions of a
	// table, or one query each. The first speaks for the rest.
	isPartition := func(name string) bool { return strings.Contains(name, "=") }
	if i := slices.IndexFunc(children, isPartition); i >= 0 {
		first := children[i]
		children = slices.Delete(children, i, i+1)
		if w.visit(ctx, dir+first+"/") && !w.foundIn(dir+first+"/") {
			isData, children = true, slices.DeleteFunc(children, isPartition)
		}
	}
	var wg sync.WaitGroup
	for _, name := range children {
		if ctx.Err() != nil {
			break
		}
		wg.Go(func() { w.visit(ctx, dir+name+"/") })
	}
	wg.Wait()
	return isData
}

// isTable asks for a table format's own folders, since a data file may be a
// stray among queries. Iceberg's have names that queries could have too.
func (w *walk) isTable(ctx context.Context, dir string, f folder) bool {
	if f.hasFolder("data") && f.hasFolder("metadata") {
		manifests, _ := w.open(ctx, dir+"metadata/")
		return manifests.hasFileLike(icebergPattern)
	}
	return slices.ContainsFunc(tableFolders, f.hasFolder)
}

func mayHoldCheckpoints(name string) bool {
	name = strings.ToLower(name)
	return !strings.Contains(name, "=") &&
		(name[0] == '_' || name[0] == '.' || strings.Contains(name, "checkpoint") || strings.Contains(name, "chk") || strings.Contains(name, "ckpt"))
}

// isCheckpoint looks closer when one name is the only sign, since a query may
// itself be called "offsets" or "sources".
func (w *walk) isCheckpoint(ctx context.Context, dir string, f folder) bool {
	hasBatch := func(child string) bool {
		f, _ := w.open(ctx, dir+child)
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

// takeLiveGeneration adds the highest numbered checkpoint in dir, if that is one.
// The others are left from before a full refresh, and would lag for ever.
func (w *walk) takeLiveGeneration(ctx context.Context, dir string, children []string) bool {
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
	f, ok := w.open(ctx, live)
	if ok && len(f.folders) > 0 && !w.isCheckpoint(ctx, live, f) {
		return false
	}
	if ok {
		w.add(find{dir: live, named: dir})
	}
	return true
}

func (w *walk) open(ctx context.Context, dir string) (folder, bool) {
	w.mu.Lock()
	w.folders++
	tooMany := w.folders > maxFolders
	w.mu.Unlock()
	if tooMany {
		w.fail(w.pastLimit("", maxFolders, "folders"))
		w.abort()
		return folder{}, false
	}
	if !w.slots.acquire(ctx) {
		w.fail(searchTimeout(w.url))
		return folder{}, false
	}
	entries, more, err := w.store.list(ctx, w.base+dir, maxFolderEntries)
	w.slots.release()
	if err != nil {
		reason := lag.ReasonOf(err)
		if reason != lag.NotFound || dir == "" { // a folder below may just have been deleted
			w.fail(err)
		}
		if reason == lag.Timeout {
			w.abort() // or every other folder might wait as long
		}
		return folder{}, false
	}
	f := folder{more: more}
	for _, e := range entries {
		if e.isDir {
			f.folders = append(f.folders, e.name)
		} else {
			f.files = append(f.files, e)
		}
	}
	return f, true
}

func (w *walk) add(f find) {
	w.mu.Lock()
	full := len(w.finds) == maxCheckpoints
	if !full {
		w.finds = append(w.finds, f)
	}
	w.mu.Unlock()
	if full {
		w.fail(w.pastLimit("", maxCheckpoints, "checkpoints"))
		w.abort()
	}
}

func (w *walk) foundIn(dir string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.finds, func(f find) bool { return strings.HasPrefix(f.dir, dir) })
}

// fail keeps the first failure.
func (w *walk) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
}

func (w *walk) pastLimit(dir string, limit int, what string) error {
	return faultf(lag.Invalid, "%s has more than the limit of %d %s, so checkpoints may be missed: give narrower locations", below(w.url, dir), limit, what)
}

func searchTimeout(url string) error {
	return faultf(lag.Timeout, "search %s for checkpoints: the store did not answer in time", url)
}

// noCheckpoint is the fault of a location in which there is nothing to read.
func noCheckpoint(url string) error {
	advice := "give the query's checkpointLocation, or a folder above it"
	if name := path.Base(url); name == "offsets" || name == "commits" {
		advice = "leave out /" + name
	}
	return faultf(lag.NotFound, "%s holds no Spark checkpoint: %s", url, advice)
}

// folder is a listing, as a walk sees it.
type folder struct {
	folders []string
	files   []entry
	more    bool
}

func (f folder) hasFolder(name string) bool { return slices.Contains(f.folders, name) }

func (f folder) hasFile(name string) bool {
	return slices.ContainsFunc(f.files, func(e entry) bool { return e.name == name })
}

func (f folder) hasFileLike(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.files, func(e entry) bool { return pattern.MatchString(e.name) })
}

func (f folder) isDStream() bool {
	return !f.hasFolder("offsets") && (f.hasFolder("receivedBlockMetadata") || f.hasFileLike(dstreamPattern))
}
