package sparkcheckpoint

import "context"

// A task is work that may outlast the Read that began it. A file system call
// cannot be interrupted, so Read waits for a task and never does the work itself.
type task[T any] struct {
	done   chan struct{}
	result T // set before done is closed
}

func startTask[T any](work func() T) *task[T] {
	t := &task[T]{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.result = work()
	}()
	return t
}

func (t *task[T]) finished() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// wait returns when the task or ctx ends.
func (t *task[T]) wait(ctx context.Context) {
	select {
	case <-t.done:
	case <-ctx.Done():
	}
}

// semaphore bounds how much runs at once.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s semaphore) release() { <-s }
