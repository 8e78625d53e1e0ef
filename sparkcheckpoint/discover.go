package sparkcheckpoint

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"lag_exporter/lag"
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

// finding is what a visit found in one folder.
type finding struct {
	checkpoint *foundCheckpoint
	children   []string // the folders in it that may hold checkpoints
	isData     bool     // it holds a table's data
	truncated  bool     // it has too many entries to list
}

// inspect tells what kind of folder dir is.
func (v *visit) inspect(dir string) finding {
	if depth := strings.Count(dir, "/"); depth < len(v.search.pattern) {
		return v.match(dir, v.search.pattern[depth])
	}
	f := v.open(dir)
	if dstream := f.isDStream(); dstream || v.isCheckpoint(dir, f) {
		return finding{checkpoint: &foundCheckpoint{dir: dir, idDir: dir, dstream: dstream}}
	}
	isTable := v.isTable(dir, f)
	children := slices.DeleteFunc(f.folders, func(name string) bool {
		return slices.Contains(ignoredFolders, name) || isTable && !mayHoldCheckpoints(name)
	})
	if live := v.liveGeneration(dir, children); live != "" {
		return finding{checkpoint: &foundCheckpoint{dir: live, idDir: dir}}
	}
	return finding{children: children, isData: isTable || f.hasFileLike(dataFilePattern), truncated: f.more}
}

// escapeAllButStar keeps [path.Match] from giving other characters a meaning.
var escapeAllButStar = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`)

// match finds the folders in dir that have a name like pattern.
func (v *visit) match(dir, pattern string) finding {
	if !strings.Contains(pattern, "*") {
		return finding{children: []string{pattern}}
	}
	f, pattern := v.open(dir), escapeAllButStar.Replace(pattern)
	return finding{truncated: f.more, children: slices.DeleteFunc(f.folders, func(name string) bool {
		matches, _ := path.Match(pattern, name)
		return !matches || slices.Contains(ignoredFolders, name)
	})}
}

// isTable looks for the folders of a table format, since a data file alone may
// be a stray one among queries. Queries could have the names of Iceberg's
// folders, so for Iceberg it looks at the files as well.
func (v *visit) isTable(dir string, f folder) bool {
	if f.hasFolder("data") && f.hasFolder("metadata") {
		return v.open(dir + "metadata/").hasFileLike(icebergPattern)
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
func (v *visit) isCheckpoint(dir string, f folder) bool {
	hasBatch := func(child string) bool { return len(newLog(v.open(dir+child).files, "")) > 0 }
	if f.hasFile("metadata") {
		return slices.ContainsFunc([]string{"offsets", "commits", "sources", "state"}, f.hasFolder)
	}
	if f.hasFolder("offsets") {
		return f.hasFolder("commits") || hasBatch("offsets/")
	}
	return f.hasFolder("sources") && hasBatch("sources/0/")
}

// liveGeneration returns the highest numbered folder in dir if dir is a flow, and
// otherwise nothing. The lower numbers are checkpoints from before a full refresh,
// and would lag for ever.
func (v *visit) liveGeneration(dir string, children []string) (live string) {
	if len(children) == 0 || !flowPattern.MatchString(v.search.location.pathOf(dir)) {
		return ""
	}
	newest := int64(-1)
	for _, name := range children {
		n, ok := BatchID(name)
		if !ok {
			return ""
		}
		if n > newest {
			live, newest = dir+name+"/", n
		}
	}
	if f := v.open(live); len(f.folders) > 0 && !v.isCheckpoint(live, f) {
		return ""
	}
	return live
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
