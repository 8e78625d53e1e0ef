package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/colinmarc/hdfs/v2"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

const (
	parallelism     = 8
	maxStampEntries = 1000 // a checkpoint's own folder has about five
)

// store is one name service, or one NameNode.
type store struct {
	pool      pool
	onRequest func(operation string)
	first     atomic.Int64 // the index of the NameNode to ask first
}

func (*store) Parallelism() int { return parallelism }

func (s *store) Close() {
	s.pool.closeIdle()
	s.pool.forget()
}

func (s *store) List(ctx context.Context, dir string, limit int) ([]sparkcheckpoint.Entry, bool, error) {
	found, err := s.readDir(ctx, dir, limit+1)
	entries := make([]sparkcheckpoint.Entry, min(len(found), limit))
	for i := range entries {
		f := found[i]
		entries[i] = sparkcheckpoint.Entry{Name: f.Name(), IsDir: f.IsDir(), Size: f.Size(), Modified: f.ModTime().UnixNano()}
	}
	return entries, len(found) > limit, err
}

// Stamp relies on a folder's time, which moves whenever a file is created, renamed
// or deleted in it. Spark writes each file under another name and then renames it.
func (s *store) Stamp(ctx context.Context, dir string) (string, error) {
	found, err := s.readDir(ctx, dir, maxStampEntries)
	var stamp strings.Builder
	for _, f := range found {
		status := f.Sys().(*hdfs.FileStatus)
		fmt.Fprintln(&stamp, status.GetFileId(), status.GetModificationTime(), status.GetChildrenNum())
	}
	return stamp.String(), err
}

func (s *store) readDir(ctx context.Context, dir string, limit int) (found []os.FileInfo, err error) {
	err = s.call(ctx, sparkcheckpoint.OpList, dir, func(client *hdfs.Client) error {
		folder, err := client.Open(path.Clean(dir))
		if err != nil {
			return err
		}
		if !folder.Stat().IsDir() {
			return fs.ErrNotExist
		}
		if found, err = folder.Readdir(limit); errors.Is(err, io.EOF) && !errors.As(err, new(*fs.PathError)) {
			return nil // it is empty; within a PathError, EOF is a lost connection
		}
		return err
	})
	return found, err
}

func (s *store) Get(ctx context.Context, file string) (data []byte, err error) {
	// A fault names the folder, so that it reads the same from batch to batch.
	dir, _ := path.Split(file)
	err = s.call(ctx, sparkcheckpoint.OpGet, dir, func(client *hdfs.Client) error {
		f, err := client.Open(file)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		if f.Stat().IsDir() {
			return fs.ErrNotExist
		}
		data, err = sparkcheckpoint.ReadFile(f)
		return err
	})
	return data, err
}

func (s *store) call(ctx context.Context, operation, dir string, request func(*hdfs.Client) error) error {
	err := s.failOver(ctx, func(client *hdfs.Client) error {
		s.onRequest(operation)
		return request(client)
	})
	if err != nil {
		return sparkcheckpoint.Faultf(lag.ReasonOf(err), "%s hdfs://%s%s: %v", operation, s.pool.host, dir, err)
	}
	return nil
}

// failOver asks the NameNodes in turn until one answers. The next request begins
// with the one that answered, or after the one that used up the time.
func (s *store) failOver(ctx context.Context, request func(*hdfs.Client) error) error {
	addresses, err := s.pool.addresses()
	if err != nil {
		return err
	}
	var reason lag.Reason
	var causes []string
	first := int(s.first.Load())
	for i := first; i < first+len(addresses); i++ {
		address := addresses[i%len(addresses)]
		err := s.pool.use(ctx, address, request)
		if isAnswer(err) {
			s.first.Store(int64(i % len(addresses)))
			return answerFault(err)
		}
		if ctx.Err() != nil {
			s.first.CompareAndSwap(int64(first), int64(i+1))
			return sparkcheckpoint.Faultf(lag.Timeout, "no answer in time")
		}
		err = nameNodeFault(err)
		causes = append(causes, address+": "+err.Error())
		// A standby is no cause for concern, so another NameNode's reason is the better one.
		if reason == "" || !errors.Is(err, errStandby) {
			reason = lag.ReasonOf(err)
		}
	}
	s.pool.forget() // the NameNodes may have moved
	slices.Sort(causes)
	return sparkcheckpoint.Faultf(reason, "%s", strings.Join(causes, "; "))
}
