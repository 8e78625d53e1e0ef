package kafka

import (
	"context"
	"time"
)

// call is work that goes on in the background. Any number of callers may wait
// for it, and one that stops waiting changes nothing for the others.
type call[T any] struct {
	began time.Time
	late  func() error // explains to a caller who stops waiting why there is no result
	done  chan struct{}

	// Set before done is closed:
	result T
	err    error
}

func newCall[T any](late func() error) *call[T] {
	return &call[T]{began: time.Now(), late: late, done: make(chan struct{})}
}

// finished returns a call that needed no work.
func finished[T any](result T, err error) *call[T] {
	c := newCall[T](nil)
	c.finish(result, err)
	return c
}

// start runs work as a call.
func start[T any](late func() error, work func() (T, error)) *call[T] {
	c := newCall[T](late)
	go func() { c.finish(work()) }()
	return c
}

func (c *call[T]) finish(result T, err error) {
	c.result, c.err = result, err
	close(c.done)
}

func (c *call[T]) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// wait returns the result, or an error if ctx ends before there is one.
func (c *call[T]) wait(ctx context.Context) (T, error) {
	select {
	case <-c.done:
	case <-ctx.Done():
	}
	if !c.finished() {
		var none T
		return none, c.late()
	}
	return c.result, c.err
}
