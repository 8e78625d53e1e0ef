package sparkcheckpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"lag_exporter/lag"
)

// maxFileSize leaves room for an offsets file of over half a million partitions.
const maxFileSize = 16 << 20

// The operations that [Options.OnRequest] is told of.
const (
	opList = "list"
	opGet  = "get"
)

// A store holds checkpoints. Its paths are separated by slashes, and that of a
// folder ends in one. Its failures are of type *lag.Fault.
type store interface {
	// list returns what lies directly in dir. It stops after about limit
	// entries, and then reports that there are more.
	list(ctx context.Context, dir string, limit int) (entries []entry, more bool, err error)

	// scan returns, in one request and in name order, the first limit files at
	// any depth below dir whose names sort after the given one. A store that
	// cannot returns errors.ErrUnsupported.
	scan(ctx context.Context, dir, after string, limit int) (entries []entry, more bool, err error)

	get(ctx context.Context, file string) ([]byte, error)
}

// entry is a file or folder in a listing.
type entry struct {
	name     string // relative to the listed folder
	isDir    bool
	size     int64
	modified int64 // Unix nanoseconds
	etag     string
}

func (e entry) time() time.Time { return time.Unix(0, e.modified) }

// faultf keeps the message to one line, whatever a path or a server put in it.
func faultf(reason lag.Reason, format string, args ...any) error {
	message := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
	return &lag.Fault{Reason: reason, Err: errors.New(message)}
}

// errTooLarge is returned by readFile.
var errTooLarge = faultf(lag.Invalid, "a file is larger than the limit of %d MiB", maxFileSize>>20)

func readFile(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errTooLarge
	}
	return data, err
}
