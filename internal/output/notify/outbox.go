package notify

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	parallelism = 4      // attempts in flight to one receiver
	maxQueued   = 10_000 // messages of one notifier
	maxAttempts = 20     // which span about an hour
	firstWait   = time.Second
	longestWait = 5 * time.Minute
)

// The values of the label "result".
const (
	sent     = "sent"
	retried  = "retried"
	failed   = "failed"
	deferred = "deferred" // the queue was full
)

// delivery is a message in a queue.
type delivery struct {
	message
	wanted    context.Context // once it ends, no further attempt starts
	notBefore time.Time
	done      func() // called when the message has been sent, or given up
}

// outbox delivers one notifier's messages. Each group has its own queue, so that its
// messages keep their order and its retries hold up no other group.
type outbox struct {
	life    context.Context
	results *prometheus.CounterVec // by result
	logger  *slog.Logger
	slots   chan struct{} // limits the attempts in flight
	working sync.WaitGroup

	mu              sync.Mutex
	notifier        *notifier
	queues          map[key][]delivery // each has a goroutine that delivers its first message
	queued          int
	notBefore       time.Time // no attempt starts earlier, whichever group it is about
	lastRetryReason string
}

func newOutbox(life context.Context, n *notifier, results *prometheus.CounterVec, logger *slog.Logger) *outbox {
	o := &outbox{
		life: life, notifier: n, results: results.MustCurryWith(prometheus.Labels{"notifier": n.Name}),
		logger: logger.With("notifier", n.Name), slots: make(chan struct{}, parallelism), queues: map[key][]delivery{},
	}
	for _, result := range []string{sent, retried, failed, deferred} {
		o.results.WithLabelValues(result)
	}
	return o
}

// use applies new settings, to the messages that wait as well.
func (o *outbox) use(n *notifier) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.notifier = n
	if n.trial != nil {
		o.logger.Error("A template fails on a made-up message, so notifications may be lost", "err", n.trial)
	}
}

// waiting reports whether a message about this group is still to be delivered.
func (o *outbox) waiting(k key) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queues[k]) > 0
}

// put queues a message, and reports whether there was room. A close is always
// queued: there is at most one for each open that was.
func (o *outbox) put(k key, m delivery) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued >= maxQueued && m.Event != closing {
		o.results.WithLabelValues(deferred).Inc()
		return false
	}
	o.queued++
	if o.queues[k] = append(o.queues[k], m); len(o.queues[k]) == 1 {
		o.working.Go(func() {
			for more := true; more; m, more = o.next(k) {
				o.deliver(m)
			}
		})
	}
	return true
}

// next removes the first message of a group's queue, and returns the one after it.
func (o *outbox) next(k key) (delivery, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queued--
	if o.queues[k] = o.queues[k][1:]; len(o.queues[k]) == 0 {
		delete(o.queues, k)
		return delivery{}, false
	}
	return o.queues[k][0], true
}

func (o *outbox) deliver(m delivery) {
	m.sleep(time.Until(m.notBefore))
	for attempt, wait := 1, firstWait; ; attempt, wait = attempt+1, 2*wait {
		err := o.attempt(m)
		switch {
		case err == nil:
			o.results.WithLabelValues(sent).Inc()
			o.logRetry("")
			m.done()
			return
		case m.wanted.Err() != nil:
			return
		case errors.As(err, new(*refusal)) || attempt == maxAttempts:
			o.results.WithLabelValues(failed).Inc()
			o.logger.Error("Notification failed", "cluster", m.Cluster, "group", m.Group, "event", m.Event, "attempts", attempt, "err", err)
			m.done()
			return
		}
		o.results.WithLabelValues(retried).Inc()
		o.logRetry(err.Error())
		wait = min(wait, longestWait)
		m.sleep(wait)
	}
}

func (m delivery) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-m.wanted.Done():
	}
}

func (o *outbox) attempt(m delivery) error {
	o.slots <- struct{}{}
	defer func() { <-o.slots }()
	n, wait := o.takeTurn()
	for ; wait > 0 && m.wanted.Err() == nil; n, wait = o.takeTurn() {
		m.sleep(wait)
	}
	switch {
	case m.wanted.Err() != nil:
		return m.wanted.Err()
	case m.Event == closing && !*n.SendClose:
		return &refusal{errors.New("send_close has been turned off")}
	}
	err := n.attempt(o.life, m.message)
	if asked, ok := errors.AsType[*retryAfter](err); ok {
		o.pause(min(asked.wait, longestWait))
	}
	return err
}

// takeTurn returns the notifier if an attempt may start now, and otherwise how long to wait.
func (o *outbox) takeTurn() (*notifier, time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if wait := time.Until(o.notBefore); wait > 0 {
		return nil, wait
	}
	o.notBefore = time.Now().Add(o.notifier.gap)
	return o.notifier, 0
}

// pause holds back every attempt for at least d.
func (o *outbox) pause(d time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if until := time.Now().Add(d); until.After(o.notBefore) {
		o.notBefore = until
	}
}

// logRetry logs a reason only when it changes, since one outage delays many groups.
func (o *outbox) logRetry(reason string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if reason != "" && reason != o.lastRetryReason {
		o.logger.Warn("Notifications will be retried", "err", reason)
	}
	o.lastRetryReason = reason
}
