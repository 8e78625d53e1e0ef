package sparkcheckpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"lag_exporter/lag"
)

const (
	maxLogEntries  = 100_000 // in offsets/ or commits/; Spark keeps about 100
	maxSources     = 1000    // of one query
	maxSourceFiles = 1000    // in one source's folder

	// rescanEvery is how many listings pass before the smallest scan is tried
	// again, since a checkpoint that was too large for it may have shrunk.
	rescanEvery = 50
)

// scanSizes are the page sizes tried for listing a checkpoint in one request.
// The first fits Spark's default retention and takes in little of state/.
var scanSizes = []int{256, 1000}

// batch is a file in offsets/ or commits/. The zero value stands for none.
type batch struct {
	Entry
	id int64
}

func (b batch) exists() bool { return b.Name != "" }

// BatchID returns the batch that a file is named after. It accepts only whole
// numbers: temporary files, checksums and copies lie beside the batches.
func BatchID(name string) (int64, bool) {
	if name == "" || name[0] < '0' || name[0] > '9' {
		return 0, false
	}
	id, err := strconv.ParseInt(name, 10, 64)
	return id, err == nil
}

// IsBatchFile reports whether e is named like the file of a batch.
func IsBatchFile(e Entry) bool {
	_, ok := BatchID(e.Name)
	return ok && !e.IsDir
}

// batchLog is the batches in offsets/ or commits/, by rising number.
type batchLog []batch

// newLog picks the batches among the entries that begin with prefix.
func newLog(entries []Entry, prefix string) batchLog {
	l := make(batchLog, 0, len(entries)/2)
	for _, e := range entries {
		var inLog bool
		e.Name, inLog = strings.CutPrefix(e.Name, prefix)
		if id, ok := BatchID(e.Name); ok && inLog && !e.IsDir {
			l = append(l, batch{e, id})
		}
	}
	slices.SortFunc(l, func(a, b batch) int { return cmp.Compare(a.id, b.id) })
	return l
}

// newest returns the newest batch after skipping that many. Numbers may have gaps.
func (l batchLog) newest(skip int) batch {
	if len(l) <= skip {
		return batch{}
	}
	return l[len(l)-1-skip]
}

func (l batchLog) find(id int64) batch {
	if i, ok := slices.BinarySearchFunc(l, id, func(b batch, id int64) int { return cmp.Compare(b.id, id) }); ok {
		return l[i]
	}
	return batch{}
}

// logs is a listing of one checkpoint.
type logs struct {
	offsets, commits batchLog
	metadata         Entry  // without a name if there is no such file
	digest           Digest // 0 unless it came from a scan
}

// listLogs lists commits before offsets, so that a batch which commits
// meanwhile does not look like a commit without a plan. A scan that
// repeats c.digest gives nothing but that digest.
func (c *checkpoint) listLogs(ctx context.Context) (logs, error) {
	c.listingCost = 1
	if c.listings++; c.listings%rescanEvery == 0 {
		c.scanSize = 0
	}
	for scanner, scans := c.store.(Scanner); scans && c.scanSize < len(scanSizes); c.scanSize++ {
		// commits/, metadata, offsets/, sources/ and state/ sort in this order.
		// Some stores would skip the whole folder if told to start at "commits/".
		page, err := scanner.Scan(ctx, c.dir, "commit", scanSizes[c.scanSize], c.digest)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		if err != nil {
			return logs{}, err
		}
		if page.More && !passesOffsets(page.Files) {
			continue
		}
		l := logs{offsets: newLog(page.Files, "offsets/"), commits: newLog(page.Files, "commits/"), digest: page.Digest}
		if i := slices.IndexFunc(page.Files, func(e Entry) bool { return e.Name == "metadata" }); i >= 0 {
			l.metadata = page.Files[i]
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
	if len(commits) == 0 && len(offsets) > 0 && c.last.committed.exists() {
		// The whole folder may have been missing for the first listing, and back for the second.
		if commits, err = c.listFolder(ctx, "commits/", maxLogEntries); err != nil {
			return logs{}, err
		}
	}
	c.listingCost = pages(commits) + pages(offsets)
	l := logs{offsets: newLog(offsets, ""), commits: newLog(commits, "")}
	// These listings do not show the metadata file. It can only have changed
	// if the checkpoint was wiped, and then the batch seen last is gone too.
	newest := l.offsets.newest(0)
	if newest != c.lastPlanned && (!c.lastPlanned.exists() || l.offsets.find(c.lastPlanned.id) != c.lastPlanned) {
		c.wipes++
	}
	c.lastPlanned, l.metadata = newest, Entry{Name: "metadata", Modified: c.wipes}
	return l, nil
}

// passesOffsets reports whether a page is in order and reaches past the last
// batch file in offsets/, so that the next page can hold none.
func passesOffsets(page []Entry) bool {
	return len(page) > 0 && page[len(page)-1].Name >= "offsets/:" && // ":" follows "9"
		slices.IsSortedFunc(page, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
}

// listFolder lists all of a folder in the checkpoint. One that is missing is empty.
func (c *checkpoint) listFolder(ctx context.Context, folder string, limit int) ([]Entry, error) {
	entries, more, err := c.store.List(ctx, c.dir+folder, limit)
	switch {
	case lag.ReasonOf(err) == lag.NotFound:
		return nil, nil
	case more || len(entries) > limit:
		return nil, Faultf(lag.Invalid, "%s/%s has more than the limit of %d entries", c.url, folder, limit)
	}
	return entries, err
}

// skipsBatches reports whether both logs skip the same batch numbers, as they do
// with asynchronous progress tracking. Spark purges old files in no fixed order, but
// from one log at a time, so a gap in only one log proves nothing.
func (l logs) skipsBatches() bool {
	for i := 1; i < len(l.offsets); i++ {
		before, after := l.offsets[i-1].id, l.offsets[i].id
		if after-before > 1 && l.commits.find(before).exists() && !l.commits.find(before+1).exists() {
			return true
		}
	}
	return false
}
