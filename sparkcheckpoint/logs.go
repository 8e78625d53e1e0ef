package sparkcheckpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"lag_exporter/lag"
)

const (
	maxLogEntries = 100_000 // in offsets/ or commits/; Spark keeps about 100
	maxSources    = 1000    // of one query
)

// scanSizes are the page sizes tried for listing a checkpoint in one request.
// The first fits Spark's default retention and takes in little of state/.
var scanSizes = []int{256, maxPageSize}

// batch is a file in offsets/ or commits/. The zero value stands for none.
type batch struct {
	entry
	id int64
}

func (b batch) exists() bool { return b.name != "" }

// batchID accepts only whole numbers: temporary files, checksums and copies
// lie beside the batches.
func batchID(name string) (int64, bool) {
	if name == "" || name[0] < '0' || name[0] > '9' {
		return 0, false
	}
	id, err := strconv.ParseInt(name, 10, 64)
	return id, err == nil
}

// log is the batches in offsets/ or commits/, by rising number.
type log []batch

// newLog picks the batches among the entries that begin with prefix.
func newLog(entries []entry, prefix string) log {
	l := make(log, 0, len(entries)/2)
	for _, e := range entries {
		var inLog bool
		e.name, inLog = strings.CutPrefix(e.name, prefix)
		if id, ok := batchID(e.name); ok && inLog && !e.isDir {
			l = append(l, batch{e, id})
		}
	}
	slices.SortFunc(l, func(a, b batch) int { return cmp.Compare(a.id, b.id) })
	return l
}

// newest returns the newest batch but skip. Numbers may have gaps.
func (l log) newest(skip int) batch {
	if len(l) <= skip {
		return batch{}
	}
	return l[len(l)-1-skip]
}

func (l log) find(id int64) batch {
	if i, ok := slices.BinarySearchFunc(l, id, func(b batch, id int64) int { return cmp.Compare(b.id, id) }); ok {
		return l[i]
	}
	return batch{}
}

// logs is a listing of one checkpoint.
type logs struct {
	offsets, commits log
	metadata         entry // without a name if there is no such file
}

// listLogs lists commits before offsets, so that a batch which commits
// meanwhile does not look like a commit without a plan.
func (c *checkpoint) listLogs(ctx context.Context) (logs, error) {
	for ; c.scanSize < len(scanSizes); c.scanSize++ {
		// commits/, metadata, offsets/, sources/ and state/ sort in this order.
		// Some stores would skip the whole folder if told to start at "commits/".
		entries, more, err := c.store.scan(ctx, c.dir, "commit", scanSizes[c.scanSize])
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		if err != nil {
			return logs{}, err
		}
		if more && !passesOffsets(entries) {
			continue
		}
		l := logs{offsets: newLog(entries, "offsets/"), commits: newLog(entries, "commits/")}
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == "metadata" }); i >= 0 {
			l.metadata = entries[i]
		}
		return l, nil
	}

	commits, err := c.listFolder(ctx, "commits/", maxLogEntries)
	if err != nil {
		return logs{}, err
	}
	offsets, err := c.listFolder(ctx, "offsets/", maxLogEntries)
	if err != nil {
		return logs{}, err
	}
	l := logs{offsets: newLog(offsets, ""), commits: newLog(commits, "")}
	// These listings do not show the metadata file. It can only have changed
	// if the checkpoint was wiped, and then the batch seen last is gone too.
	newest := l.offsets.newest(0)
	if newest != c.seen && (!c.seen.exists() || l.offsets.find(c.seen.id) != c.seen) {
		c.wipes++
	}
	c.seen, l.metadata = newest, entry{name: "metadata", modified: c.wipes}
	return l, nil
}

// passesOffsets reports whether a page is proof that no batch file follows it.
func passesOffsets(page []entry) bool {
	return len(page) > 0 && page[len(page)-1].name >= "offsets/:" && // ":" follows "9"
		slices.IsSortedFunc(page, func(a, b entry) int { return strings.Compare(a.name, b.name) })
}

// listFolder lists all of a folder in the checkpoint. One that is missing is empty.
func (c *checkpoint) listFolder(ctx context.Context, folder string, limit int) ([]entry, error) {
	entries, more, err := c.store.list(ctx, c.dir+folder, limit)
	switch {
	case lag.ReasonOf(err) == lag.NotFound:
		return nil, nil
	case more || len(entries) > limit:
		return nil, faultf(lag.Invalid, "%s/%s has more than the limit of %d entries", c.url, folder, limit)
	}
	return entries, err
}

// rhythm is described at [lag.Query].
func (l logs) rhythm() time.Duration {
	if len(l.commits) < 3 {
		return 0
	}
	var longest int64
	gaps := make([]int64, 0, len(l.commits))
	for i, commit := range l.commits {
		if i > 0 {
			gaps = append(gaps, commit.modified-l.commits[i-1].modified)
		}
		if plan := l.offsets.find(commit.id); plan.exists() {
			longest = max(longest, commit.modified-plan.modified)
		}
	}
	slices.Sort(gaps)
	return time.Duration(max(gaps[len(gaps)/2], longest))
}
