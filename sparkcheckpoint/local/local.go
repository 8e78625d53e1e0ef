// Package local reads checkpoints from the file system.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// Settings is empty, since a folder needs none.
type Settings struct{}

// Validate finds nothing wrong.
func (Settings) Validate() error { return nil }

// Resolve makes the path absolute. Each location is a volume, since it may be a
// mount that hangs while the others answer.
func (Settings) Resolve(_, host, path string) (sparkcheckpoint.Address, error) {
	if host != "" && host != "localhost" {
		return sparkcheckpoint.Address{}, errors.New("a file: location cannot name a host: write file:///FOLDER, with three slashes")
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return sparkcheckpoint.Address{}, fmt.Errorf("the location %q cannot be resolved, so give an absolute path: %w", path, err)
	}
	return sparkcheckpoint.Address{Volume: abs, Dir: sparkcheckpoint.AsDir(filepath.ToSlash(abs))}, nil
}

// Opener returns a function that opens the store of a volume.
func (Settings) Opener(onRequest func(operation string)) func(volume string) sparkcheckpoint.Store {
	return func(string) sparkcheckpoint.Store {
		return &store{onRequest: onRequest, calls: calls{threads: make(chan struct{}, maxCalls)}}
	}
}

type store struct {
	onRequest func(operation string)
	calls     calls
}

func (*store) Parallelism() int { return 8 }

func (*store) Close() {}

func (s *store) List(ctx context.Context, dir string, limit int) ([]sparkcheckpoint.Entry, bool, error) {
	s.onRequest(sparkcheckpoint.OpList)
	l, err := call(ctx, &s.calls, dir, func() (listing, error) { return list(dir, limit) })
	return l.entries, l.more, err
}

type listing struct {
	entries []sparkcheckpoint.Entry
	more    bool
}

func list(dir string, limit int) (listing, error) {
	found, err := os.ReadDir(dir)
	if err != nil {
		return listing{}, fault(err)
	}
	entries := make([]sparkcheckpoint.Entry, 0, min(len(found), limit))
	for _, f := range found[:cap(entries)] {
		e := sparkcheckpoint.Entry{Name: f.Name(), IsDir: f.IsDir()}
		// Only a batch file's size and time matter, and each costs a system call.
		if sparkcheckpoint.IsBatchFile(e) || f.Type() == fs.ModeSymlink {
			info, err := os.Stat(dir + e.Name)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
				continue // purged since, or a link to nothing
			}
			if err != nil {
				return listing{}, fault(err)
			}
			if info.IsDir() && leadsBack(dir, e.Name) {
				continue
			}
			e.IsDir, e.Size, e.Modified = info.IsDir(), info.Size(), info.ModTime().UnixNano()
		}
		entries = append(entries, e)
	}
	return listing{entries, len(found) > limit}, nil
}

// leadsBack reports whether a link in dir points to dir or above it, which
// would make a search find the same checkpoints again and again.
func leadsBack(dir, link string) bool {
	from, fromErr := filepath.EvalSymlinks(dir)
	to, toErr := filepath.EvalSymlinks(dir + link)
	return fromErr == nil && toErr == nil && strings.HasPrefix(sparkcheckpoint.AsDir(filepath.ToSlash(from)), sparkcheckpoint.AsDir(filepath.ToSlash(to)))
}

func (s *store) Get(ctx context.Context, file string) ([]byte, error) {
	s.onRequest(sparkcheckpoint.OpGet)
	return call(ctx, &s.calls, file, func() ([]byte, error) { return get(file) })
}

func get(file string) ([]byte, error) {
	// Opening a named pipe would wait for a writer, even after the pipe is deleted.
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, sparkcheckpoint.Faultf(lag.Invalid, "%s is not a regular file", file)
	}
	f, err := os.Open(filepath.Clean(file))
	if err != nil {
		return nil, fault(err)
	}
	defer func() { _ = f.Close() }()
	data, err := sparkcheckpoint.ReadFile(f)
	if err != nil {
		return nil, fault(err)
	}
	return data, nil
}

func fault(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EISDIR):
		return sparkcheckpoint.Faultf(lag.NotFound, "%v", err)
	case errors.Is(err, fs.ErrPermission):
		return sparkcheckpoint.Faultf(lag.Denied, "%v: let the exporter's user read the checkpoint", err)
	}
	return sparkcheckpoint.Faultf(lag.ReasonOf(err), "%v", err)
}
