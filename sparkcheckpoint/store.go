package sparkcheckpoint

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strings"
	"time"

	"lag_exporter/lag"
)

// MaxFileSize leaves room for an offsets file of over half a million partitions.
const MaxFileSize = 16 << 20

// The operations under which a store counts its requests.
const (
	OpList = "list"
	OpGet  = "get"
)

// A Store holds checkpoints: a bucket, say, or a file system. Its paths are
// separated by slashes, and a folder's path ends in one. Its errors are made by
// [Faultf], and it is safe for concurrent use. Package storetest checks all this.
//
// Every call has a deadline, and should end with [lag.Timeout] soon after it. While
// a store hangs, many more calls than its parallelism may be waiting.
type Store interface {
	// List returns what lies directly in dir. It stops after about limit
	// entries, and then reports that there are more. A missing folder is either
	// empty or [lag.NotFound].
	List(ctx context.Context, dir string, limit int) (entries []Entry, more bool, err error)

	// Get returns a file's content, read with [ReadFile].
	Get(ctx context.Context, file string) ([]byte, error)

	// Parallelism is how many checkpoints are read at once: 2 or more.
	Parallelism() int

	// Close releases idle connections.
	Close()
}

// Scanner is a [Store] that can list a whole checkpoint in one request.
type Scanner interface {
	// Scan returns, in one request and in name order, the first limit files at any
	// depth below dir whose names sort after the given one. If the answer has the
	// known digest, the result need hold only that. A store that cannot scan this
	// volume returns [errors.ErrUnsupported].
	Scan(ctx context.Context, dir, after string, limit int, known Digest) (Scanned, error)
}

// Scanned is the result of a scan.
type Scanned struct {
	Files  []Entry
	More   bool
	Digest Digest
}

// Digest stands for the text of an answer, so that one which repeats need not be parsed. It is never 0.
type Digest uint64

var digestSeed = maphash.MakeSeed()

// DigestOf returns the digest of a text in several parts.
func DigestOf(parts ...[]byte) Digest {
	var h maphash.Hash
	h.SetSeed(digestSeed)
	for _, part := range parts {
		_, _ = h.Write(part) // It never fails.
	}
	return Digest(h.Sum64() | 1)
}

// Address says where a location's URL leads.
type Address struct {
	Endpoint string // the server, if the settings name it and the URL does not
	Volume   string // the part that gets a Store of its own, such as a bucket
	Dir      string // the folder in that Store; empty for the top of a bucket
}

// Entry is a file or folder in a listing. A file is fetched again when its entry
// changes. [Store.List] may leave out the size and time unless [IsBatchFile].
type Entry struct {
	Name     string // relative to the listed folder
	IsDir    bool
	Size     int64
	Modified int64  // Unix nanoseconds
	ETag     string // optional
}

func (e Entry) time() time.Time { return time.Unix(0, e.Modified) }

// Faultf returns a [*lag.Fault] whose message is one line, whatever a path or a
// server put in it.
func Faultf(reason lag.Reason, format string, args ...any) error {
	message := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
	return &lag.Fault{Reason: reason, Err: errors.New(message)}
}

var errTooLarge = Faultf(lag.Invalid, "a file is larger than the limit of %d MiB", MaxFileSize>>20)

// ReadFile reads all of r, and refuses more than [MaxFileSize].
func ReadFile(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, errTooLarge
	}
	return data, err
}

// AsDir returns a folder's path with its final slash.
func AsDir(path string) string { return strings.TrimSuffix(path, "/") + "/" }
