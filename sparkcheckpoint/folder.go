package sparkcheckpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"lag_exporter/lag"
)

// folderStore is the local file system.
type folderStore struct {
	onRequest func(operation string)
}

func (s folderStore) list(_ context.Context, dir string, limit int) ([]entry, bool, error) {
	s.onRequest(opList)
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, false, folderFault(err)
	}
	entries := make([]entry, 0, min(len(found), limit))
	for _, f := range found[:cap(entries)] {
		e := entry{name: f.Name(), isDir: f.IsDir()}
		// Only a batch file's size and time matter, and each costs a system call.
		if _, isBatch := batchID(e.name); isBatch && !e.isDir || f.Type() == fs.ModeSymlink {
			info, err := os.Stat(dir + e.name)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
				continue // purged since, or a link to nothing
			}
			if err != nil {
				return nil, false, folderFault(err)
			}
			if info.IsDir() && leadsBack(dir, e.name) {
				continue
			}
			e.isDir, e.size, e.modified = info.IsDir(), info.Size(), info.ModTime().UnixNano()
		}
		entries = append(entries, e)
	}
	return entries, len(found) > limit, nil
}

// leadsBack reports whether a link in dir points to dir or above it, which
// would make a walk find the same checkpoints again and again.
func leadsBack(dir, link string) bool {
	from, fromErr := filepath.EvalSymlinks(dir)
	to, toErr := filepath.EvalSymlinks(dir + link)
	return fromErr == nil && toErr == nil && strings.HasPrefix(asDir(filepath.ToSlash(from)), asDir(filepath.ToSlash(to)))
}

func (folderStore) scan(context.Context, string, string, int) ([]entry, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (s folderStore) get(_ context.Context, file string) ([]byte, error) {
	s.onRequest(opGet)
	f, err := os.Open(filepath.Clean(file))
	if err != nil {
		return nil, folderFault(err)
	}
	defer func() { _ = f.Close() }()
	data, err := readFile(f)
	if err != nil {
		return nil, folderFault(err)
	}
	return data, nil
}

func folderFault(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EISDIR):
		return faultf(lag.NotFound, "%v", err)
	case errors.Is(err, fs.ErrPermission):
		return faultf(lag.Denied, "%v: let the exporter's user read the checkpoint", err)
	}
	return faultf(lag.ReasonOf(err), "%v", err)
}
