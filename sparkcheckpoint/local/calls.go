package local

import (
	"context"
	"sync"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// maxCalls is how many calls to one volume may be under way. Each holds a thread.
const maxCalls = 256

// calls lets a caller stop waiting for the file system, whose calls cannot be
// interrupted. On a mount that hangs they would pile up, so each path has one at a time.
type calls struct {
	threads chan struct{}
	byPath  sync.Map // of the path to a channel that is closed when its call returns
}

// call returns the result of work, or a timeout once ctx has ended.
func call[T any](ctx context.Context, c *calls, path string, work func() (T, error)) (T, error) {
	var result, none T
	var err error
	timeout := func() error {
		return sparkcheckpoint.Faultf(lag.Timeout, "read %s: the file system did not answer in time", path)
	}
	done := make(chan struct{})
	for {
		earlier, busy := c.byPath.LoadOrStore(path, done)
		if !busy {
			break
		}
		if !await(ctx, earlier.(chan struct{})) {
			return none, timeout()
		}
	}
	go func() {
		defer close(done)
		defer c.byPath.Delete(path)
		select {
		case c.threads <- struct{}{}:
			result, err = work()
			<-c.threads
		case <-ctx.Done():
			err = timeout()
		}
	}()
	if !await(ctx, done) {
		return none, timeout()
	}
	return result, err
}

func await(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
