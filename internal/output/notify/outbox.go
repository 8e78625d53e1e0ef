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
	queues          map[key][]message // each has a goroutine that delivers its first message
	queued          int
	lastRetryReason string
}

func newOutbox(life context.Context, n *notifier, results *prometheus.CounterVec, logger *slog.Logger) *outbox {
	o := &outbox{
		life: life, notifier: n, results: results.MustCurryWith(prometheus.Labels{"notifier": n.Name}),
		logger: logger.With("notifier", n.Name), slots: make(chan struct{}, parallelism), queues: map[key][]message{},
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
}

// waiting reports whether a message about this group is still to be delivered.
func (o *outbox) waiting(k key) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queues[k]) > 0
}

// put queues a message, and reports whether there was room. A close is always
// queued: there is at most one for each open that was.
func (o *outbox) put(k key, m message) bool {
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
func (o *outbox) next(k key) (message, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queued--
	if o.queues[k] = o.queues[k][1:]; len(o.queues[k]) == 0 {
		delete(o.queues, k)
		return message{}, false
	}
	return o.queues[k][0], true
}

func (o *outbox) deliver(m message) {
	for attempt, wait := 1, firstWait; ; attempt, wait = attempt+1, 2*wait {
		err := o.attempt(m)
		switch {
		case err == nil:
			o.results.WithLabelValues(sent).Inc()
			o.logRetry("")
			return
		case o.life.Err() != nil:
			return
		case errors.As(err, new(*refusal)) || attempt == maxAttempts:
			o.results.WithLabelValues(failed).Inc()
			o.logger.Error("Notification failed", "cluster", m.Cluster, "group", m.Group, "event", m.Event, "attempts", attempt, "err", err)
			return
		}
		o.results.WithLabelValues(retried).Inc()
		o.logRetry(err.Error())
		if asked, ok := errors.AsType[*retryAfter](err); ok {
			wait = max(wait, asked.wait)
		}
		wait = min(wait, longestWait)
		select {
		case <-time.After(wait):
		case <-o.life.Done():
			return
		}
	}
}

func (o *outbox) attempt(m message) error {
	o.slots <- struct{}{}
	defer func() { <-o.slots }()
	o.mu.Lock()
	n := o.notifier
	o.mu.Unlock()
	switch {
	case o.life.Err() != nil:
		return o.life.Err()
	case m.Event == closing && !*n.SendClose:
		return &refusal{errors.New("send_close has been turned off")}
	}
	return n.attempt(o.life, m)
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
