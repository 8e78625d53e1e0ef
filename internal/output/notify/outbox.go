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

// outbox delivers one notifier's messages. Each group has a lane, so that its
// messages keep their order and its retries hold up no other group.
type outbox struct {
	life    context.Context
	results *prometheus.CounterVec // by result
	logger  *slog.Logger
	slots   chan struct{}
	working sync.WaitGroup

	mu        sync.Mutex
	notifier  *notifier
	lanes     map[key][]message // each has a goroutine, at work on its first message
	queued    int
	complaint string // the last reason for a retry that was logged
}

func newOutbox(life context.Context, n *notifier, results *prometheus.CounterVec, logger *slog.Logger) *outbox {
	o := &outbox{
		life: life, notifier: n, results: results.MustCurryWith(prometheus.Labels{"notifier": n.Name}),
		logger: logger.With("notifier", n.Name), slots: make(chan struct{}, parallelism), lanes: map[key][]message{},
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
	return len(o.lanes[k]) > 0
}

// put reports whether there was room. There always is for a close, since each
// follows an open for which there was.
func (o *outbox) put(k key, m message) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued >= maxQueued && m.Event != closing {
		o.results.WithLabelValues(deferred).Inc()
		return false
	}
	o.queued++
	if o.lanes[k] = append(o.lanes[k], m); len(o.lanes[k]) == 1 {
		o.working.Go(func() {
			for more := true; more; m, more = o.next(k) {
				o.deliver(m)
			}
		})
	}
	return true
}

// next ends the first message of a lane, and returns the one after it.
func (o *outbox) next(k key) (message, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queued--
	if o.lanes[k] = o.lanes[k][1:]; len(o.lanes[k]) == 0 {
		delete(o.lanes, k)
		return message{}, false
	}
	return o.lanes[k][0], true
}

func (o *outbox) deliver(m message) {
	for attempt, wait := 1, firstWait; ; attempt, wait = attempt+1, 2*wait {
		err := o.attempt(m)
		switch {
		case err == nil:
			o.results.WithLabelValues(sent).Inc()
			o.complain("")
			return
		case o.life.Err() != nil:
			return
		case is[*refusal](err) || attempt == maxAttempts:
			o.results.WithLabelValues(failed).Inc()
			o.logger.Error("Notification failed", "cluster", m.Cluster, "group", m.Group, "event", m.Event, "attempts", attempt, "err", err)
			return
		}
		o.results.WithLabelValues(retried).Inc()
		o.complain(err.Error())
		if asked, ok := errors.AsType[*busy](err); ok {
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

// complain logs a reason once, however many groups it holds up.
func (o *outbox) complain(reason string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if reason != "" && reason != o.complaint {
		o.logger.Warn("Notifications will be retried", "err", reason)
	}
	o.complaint = reason
}
