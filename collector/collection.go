package collector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"lag_exporter/kafka"
	"lag_exporter/lag"
)

// A cluster has one collection at a time, for all who wait for a snapshot. It
// works to the earliest of their deadlines. If it is not complete by then, that
// caller gets what has arrived, and it goes on for those who have more time.

// waiter is a caller who waits for a snapshot.
type waiter struct {
	came, deadline time.Time
	hasty          bool // it has less time than the exporter gives its own collections
	answer         chan published
}

func (w *waiter) allowed() time.Duration { return w.deadline.Sub(w.came) }

// published is a snapshot that has been handed out.
type published struct {
	*lag.Snapshot
	hurried bool // it may lack what a caller who is not hasty would have got
}

var errInterrupted = errors.New("the collection has a new deadline or filter")

// collect returns a snapshot within timeout, or at once when ctx ends.
func (c *Cluster) collect(ctx context.Context, timeout time.Duration, hasty bool) published {
	now := time.Now()
	w := &waiter{came: now, deadline: now.Add(timeout), hasty: hasty, answer: make(chan published, 1)}
	c.mu.Lock()
	at, _ := slices.BinarySearchFunc(c.waiters, w, func(a, b *waiter) int { return a.deadline.Compare(b.deadline) })
	c.waiters = slices.Insert(c.waiters, at, w)
	if len(c.waiters) == 1 && c.life.Err() == nil {
		c.collecting.Go(c.serveWaiters)
	} else if at == 0 {
		c.interrupt(errInterrupted)
	}
	c.mu.Unlock()
	select {
	case p := <-w.answer:
		return p
	case <-ctx.Done():
	case <-c.life.Done():
	}
	// A shutdown must not look like an outage.
	stopped := &lag.Snapshot{Cluster: c.Name(), At: lag.MillisOf(time.Now()), Err: errStopped}
	return published{cmp.Or(c.lastPublished().Snapshot, stopped), true}
}

var errStopped = &lag.Fault{Reason: lag.Timeout, Err: errors.New("the collection was stopped")}

// progress is what a collection has read so far.
type progress struct {
	began   time.Time
	reading *kafka.Reading

	readers       []lag.Reader
	positionsRead bool // none of them was cut off by a deadline

	filtered []lag.Reader
	logs     []lag.Log
	complete bool
}

// serveWaiters runs collections until nobody waits.
func (c *Cluster) serveWaiters() {
	var p *progress
	for more := true; more && c.life.Err() == nil; {
		if p == nil || p.complete {
			p = &progress{began: time.Now(), reading: c.kafka.Read(c.config.AllTopics)}
		}
		more = c.serveEarliest(p)
	}
}

// serveEarliest reads until the earliest deadline, and answers all who would gain
// nothing from more time. It reports whether anyone still waits.
func (c *Cluster) serveEarliest(p *progress) (more bool) {
	c.mu.Lock()
	first := c.waiters[0]
	interruptible, interrupt := context.WithCancelCause(c.life)
	c.interrupt = interrupt
	c.mu.Unlock()
	defer interrupt(nil)
	ctx, cancel := context.WithDeadline(interruptible, first.deadline)
	defer cancel()

	c.read(ctx, p)
	c.mu.Lock()
	served := slices.Clone(c.waiters) // whoever comes later may expect a newer filter
	c.mu.Unlock()
	if interruptible.Err() != nil {
		p.complete = false
		return true
	}

	var answer published
	if !p.complete && !p.hasLag() {
		answer = published{c.standIn(first), true}
	}
	if answer.Snapshot == nil {
		answer = c.conclude(ctx, p, first.hasty && !p.complete)
	} else {
		c.errors.add(fromKafka, "any lag within a scrape's time-out", p.whyNoLag())
		c.errors.flush()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range served {
		if p.complete || w.allowed() <= first.allowed() {
			w.answer <- answer
			c.waiters = slices.DeleteFunc(c.waiters, func(other *waiter) bool { return other == w })
		}
	}
	return len(c.waiters) > 0
}

// standIn returns what a waiter gets in place of a snapshot without any lag, or
// nil. If it is not hasty, the cluster is at fault, and no older snapshot may hide that.
func (c *Cluster) standIn(w *waiter) *lag.Snapshot {
	if last := c.lastPublished().Snapshot; last != nil && (w.hasty || last.At > lag.MillisOf(w.came)) {
		return last
	}
	return nil
}

// read adds to p what arrives by the end of ctx.
func (c *Cluster) read(ctx context.Context, p *progress) {
	// Positions are read first. Read after the log ends, they could be beyond them.
	if !p.positionsRead {
		deadline, _ := ctx.Deadline()
		positions, cancel := context.WithDeadline(ctx, deadline.Add(-c.kafka.TimeForLogs(time.Until(deadline))))
		defer cancel()
		p.readers = c.readers(positions, p.reading)
		if p.positionsRead = positions.Err() == nil; p.positionsRead {
			p.reading.EndGroups()
		}
	}
	if errors.Is(context.Cause(ctx), errInterrupted) {
		return
	}
	if p.filtered = p.readers; c.config.Filter != nil {
		p.filtered = c.config.Filter(p.readers)
	}
	p.logs = p.reading.Logs(ctx, c.withSubscribed(ctx, p.filtered, c.tracker.Wanted(p.filtered)))
	p.complete = p.positionsRead && ctx.Err() == nil
}

// hasLag reports whether both a position and a log end have arrived.
func (p *progress) hasLag() bool {
	return slices.ContainsFunc(p.filtered, func(r lag.Reader) bool { return r.Err == nil }) &&
		slices.ContainsFunc(p.logs, func(log lag.Log) bool {
			return slices.ContainsFunc(log.Partitions, func(offsets lag.OffsetRange) bool { return offsets.At != 0 })
		})
}

func (p *progress) whyNoLag() error {
	if i := slices.IndexFunc(p.filtered, func(r lag.Reader) bool { return r.Err != nil }); i >= 0 {
		return p.filtered[i].Err
	}
	if faults := p.reading.Faults(); len(faults) > 0 {
		return faults[0].Err
	}
	return cmp.Or(p.reading.Err(), context.DeadlineExceeded)
}
