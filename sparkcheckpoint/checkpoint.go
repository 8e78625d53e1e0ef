package sparkcheckpoint

import (
	"context"
	"errors"

	"lag_exporter/lag"
)

// maxListings bounds how often one read follows a checkpoint that changes under it.
const maxListings = 4

// errGone says that nothing is left of a checkpoint.
var errGone = errors.New("the checkpoint is gone")

// checkpoint reads one query's files and remembers them. Only one read runs at a time.
type checkpoint struct {
	store     Store
	dir       string
	url       string
	location  *Location
	mayRetire bool

	scanSize    int // index in scanSizes; past its end, each log is listed separately
	listings    int // made so far
	listingCost int // the requests that the last one took

	// Separate listings do not show the metadata file, so these stand in for its entry.
	lastPlanned batch // the newest batch in the last listing
	wipes       int64 // how often the checkpoint may have been deleted and begun again

	files   map[string]file // those in use, by path in the checkpoint
	earlier map[string]file // during interpret, those that were in use before; it is only read
	fetched int             // files asked of the store so far
	last    newestFiles     // as of the last read that succeeded
	reader  lag.Reader      // the result of that read
	digest  Digest          // of a scan that showed those files, if a batch is among them
	stamp   string          // from just before that read, if the store is a [Stamper]
}

// newestFiles is the part of a listing on which positions depend.
type newestFiles struct {
	planned, previous, committed batch
	metadata                     Entry
}

// file is the parsed content of a file, as of its entry in a listing.
type file struct {
	entry Entry

	log     offsetLog
	initial kafkaOffsets
	queryID string
	err     error
}

// readLogs lists the logs, and fetches what is new in them.
func (c *checkpoint) readLogs(ctx context.Context) (lag.Reader, error) {
	var tried newestFiles
	var failure error
	for range maxListings {
		logs, err := c.listLogs(ctx)
		if err != nil {
			return lag.Reader{}, err
		}
		if c.digest != 0 && logs.digest == c.digest {
			return c.unchanged()
		}
		now := newestFiles{logs.offsets.newest(0), logs.offsets.newest(1), logs.commits.newest(0), logs.metadata}
		if !now.planned.exists() { // the position then comes from deeper folders
			logs.digest = 0
		} else if now == c.last {
			c.digest = logs.digest
			return c.unchanged()
		}
		if failure != nil && now.planned == tried.planned && now.committed == tried.committed {
			break
		}
		fetched := c.fetched
		reader, err := c.interpret(ctx, logs, now)
		if err == nil {
			c.last, c.reader, c.digest = now, reader, logs.digest
			return reader, nil
		}
		// A file may be purged or finished after it was listed. S3 answers a
		// missing file with a denial if listing is allowed only for a prefix.
		reason := lag.ReasonOf(err)
		if c.fetched == fetched || reason != lag.NotFound && reason != lag.Denied && reason != lag.Invalid {
			return lag.Reader{}, err
		}
		tried, failure = now, err
	}
	return lag.Reader{}, failure
}

// unchanged repeats the last result. A commit without a plan may be a race in one
// listing, but in two it is damage.
func (c *checkpoint) unchanged() (lag.Reader, error) {
	if q := c.reader.Query; q.Committed > q.Planned {
		return lag.Reader{}, c.commitWithoutPlan(q.Committed)
	}
	return c.reader, nil
}

func (c *checkpoint) commitWithoutPlan(id int64) error {
	return Faultf(lag.Invalid, "%s is damaged: commits/%d has no file in offsets/, so Spark cannot resume from it", c.url, id)
}

func (c *checkpoint) interpret(ctx context.Context, logs logs, now newestFiles) (lag.Reader, error) {
	c.earlier, c.files = c.files, map[string]file{}
	defer func() { c.earlier = nil }()
	query := &lag.Query{Location: c.url, Planned: lag.Unknown, Committed: lag.Unknown, AsyncProgress: logs.skipsBatches()}
	if c.mayRetire {
		query.RetiresAfter = max(minRetirement, 3*logs.commits.longestGap())
	}
	reader := lag.Reader{Kind: lag.Spark, State: lag.QueryNotStarted, Query: query}
	if now.committed.exists() {
		query.Committed, query.CommittedAt = now.committed.id, now.committed.time()
	}
	if now.planned.exists() {
		query.Planned, query.PlannedAt = now.planned.id, now.planned.time()
		reader.State = lag.QueryCommitted
	}
	if query.InFlight() {
		reader.State = lag.QueryInFlight
	}

	var err error
	if query.ID, err = c.queryID(ctx, now.metadata); err != nil {
		return lag.Reader{}, err
	}
	spans, err := c.spans(ctx, logs, now)
	if err != nil {
		return lag.Reader{}, err
	}
	if !now.planned.exists() && len(spans) == 0 && query.ID == "" {
		return lag.Reader{}, errGone
	}
	query.Sources = c.location.sources(spans)
	reader.Topics = topicsOf(query.Sources)
	return reader, nil
}

// queryID is empty if the metadata file is missing, which Spark allows.
func (c *checkpoint) queryID(ctx context.Context, metadata Entry) (string, error) {
	if metadata.Name == "" {
		return "", nil
	}
	f, err := c.load(ctx, "", metadata, func(f *file, data []byte) { f.queryID = parseQueryID(data) })
	switch lag.ReasonOf(err) {
	case lag.NotFound:
		c.files[metadata.Name] = file{entry: metadata}
		return "", nil
	case lag.Denied: // a true denial shows when the offsets are fetched
		return "", nil
	default:
		return f.queryID, err
	}
}

// spans finds, for each Kafka source, where Spark would resume if restarted now.
func (c *checkpoint) spans(ctx context.Context, logs logs, now newestFiles) ([]span, error) {
	if !now.planned.exists() {
		if now.committed.exists() {
			return nil, c.commitWithoutPlan(now.committed.id)
		}
		initial, err := c.initialOffsets(ctx)
		return pair(initial, initial, nil), err
	}
	planned, err := c.offsetLog(ctx, now.planned)
	if err != nil {
		return nil, err
	}

	from, isFirst := now.previous, now.planned.id == 0
	switch {
	case now.committed.exists() && now.committed.id >= now.planned.id:
		from = now.planned
	case planned.continuous:
		// Epochs are written after reading, and Spark resumes from the last commit.
		from, isFirst = batch{}, !now.committed.exists()
		if !isFirst {
			from = logs.offsets.find(now.committed.id)
		}
	}
	var processed offsetLog
	switch {
	case from.exists():
		if processed, err = c.offsetLog(ctx, from); err != nil {
			return nil, err
		}
	case !isFirst:
		return nil, Faultf(lag.Invalid, "%s is damaged: batch %d is not committed, and offsets/ lacks the batch to resume from", c.url, now.planned.id)
	}

	var initial map[string]kafkaOffsets
	for id, offsets := range planned.sources {
		if _, started := processed.sources[id]; offsets != nil && !started && !planned.continuous {
			initial, err = c.initialOffsets(ctx)
			break
		}
	}
	return pair(planned.sources, processed.sources, initial), err
}

func (c *checkpoint) offsetLog(ctx context.Context, b batch) (offsetLog, error) {
	f, err := c.load(ctx, "offsets/", b.Entry, func(f *file, data []byte) { f.log, f.err = parseOffsetLog(data) })
	if err == nil && f.err != nil {
		err = Faultf(lag.ReasonOf(f.err), "%s/offsets/%s: %v", c.url, b.Name, f.err)
	}
	return f.log, err
}

// initialOffsets returns where each Kafka source began, by its folder in sources/.
func (c *checkpoint) initialOffsets(ctx context.Context) (map[string]kafkaOffsets, error) {
	folders, err := c.listFolder(ctx, "sources/", 2*maxSources) // each may have a marker beside it
	if err != nil {
		return nil, err
	}
	initial := map[string]kafkaOffsets{}
	for _, folder := range folders {
		if !folder.IsDir || folder.Name == scratchFolder {
			continue
		}
		dir := "sources/" + folder.Name + "/"
		entries, _, err := c.store.List(ctx, c.dir+dir, maxSourceFiles)
		if err != nil {
			return nil, err
		}
		first := newLog(entries, "").find(0)
		if !first.exists() {
			continue
		}
		f, err := c.load(ctx, dir, first.Entry, func(f *file, data []byte) { f.initial = parseInitialOffsets(data) })
		if err != nil {
			return nil, err
		}
		if f.initial != nil {
			initial[folder.Name] = f.initial
		}
	}
	return initial, nil
}

// load fetches and parses a file, unless it is unchanged. Batch numbers are
// reused after a wipe, so the name alone proves nothing.
func (c *checkpoint) load(ctx context.Context, folder string, e Entry, parse func(*file, []byte)) (file, error) {
	name := folder + e.Name
	f, ok := c.files[name]
	if !ok {
		f = c.earlier[name]
	}
	if f.entry != e {
		f = file{entry: e}
		if e.Size > MaxFileSize {
			f.err = errTooLarge
		} else {
			c.fetched++
			data, err := c.store.Get(ctx, c.dir+name)
			if err != nil {
				return file{}, err
			}
			parse(&f, data)
		}
	}
	c.files[name] = f
	return f, nil
}
