// Package notify tells people when a group needs attention, by HTTP or email.
//
// A [config.Notifier] is one notifier. A [Dispatcher] evaluates snapshots, keeps
// the open incidents, and hands messages to each notifier's own queue. A delivery
// that fails is retried, counted and logged; no error or log line holds a secret.
//
// Each [Incident] records what has been sent about it. A process that is given the
// incidents of another (memory.go) carries on where that one stopped.
package notify

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/setting"
)

const (
	// longestInterval limits the time between two looks at the groups, whatever the notifiers ask for.
	longestInterval = 10 * time.Minute
	// When the process stops, attempts begin for so long, and are broken off after so long.
	// A peer or the next process sends what is left.
	lastAttemptTime, drainTime = 300 * time.Millisecond, 800 * time.Millisecond
)

// Dispatcher runs the notifiers.
type Dispatcher struct {
	life      context.Context // of the deliveries; it ends shortly after the context of Run
	stop      context.CancelFunc
	snapshots output.Snapshots
	headStart time.Duration
	results   *prometheus.CounterVec
	logger    *slog.Logger
	wake      chan struct{} // holds a token if Run has yet to notice new notifiers or a new duty
	changed   chan struct{}

	mu        sync.Mutex
	notifiers []*notifier
	outboxes  map[string]*outbox // by name; that of a removed notifier stays, to deliver what it holds
	incidents map[key][]*incident
	duties    map[output.Cluster]*duty // the clusters that this process notifies for
}

// duty is the time during which this process notifies for a cluster. Its queued messages end with it.
type duty struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// New returns a dispatcher without notifiers. An incident's first message waits for headStart,
// so that its id has been saved, and is known to peers, before any receiver sees it.
func New(snapshots output.Snapshots, headStart time.Duration, registerer prometheus.Registerer, logger *slog.Logger) *Dispatcher {
	d := &Dispatcher{
		snapshots: snapshots, headStart: headStart, logger: logger, wake: make(chan struct{}, 1), changed: make(chan struct{}, 1),
		outboxes: map[string]*outbox{}, incidents: map[key][]*incident{}, duties: map[output.Cluster]*duty{},
		results: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "lag_exporter_notifications_total",
			Help: "Notifications by result: sent, failed for good, an attempt that is retried, or deferred by a full queue.",
		}, []string{"notifier", "result"}),
	}
	d.life, d.stop = context.WithCancel(context.Background())
	registerer.MustRegister(d.results)
	return d
}

// Prepare builds the notifiers of c, and commit swaps them in. Incidents stay open,
// and a notifier that keeps its name keeps its queue and its record of what it has sent.
func (d *Dispatcher) Prepare(c *config.Config) (commit func(), err error) {
	notifiers, err := newNotifiers(c.Notifiers, d.logger)
	if err != nil {
		return nil, setting.WithKey("notifiers", err)
	}
	return func() { d.replace(notifiers) }, nil
}

func (d *Dispatcher) replace(notifiers []*notifier) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notifiers = notifiers
	kept := map[string]bool{}
	for _, n := range notifiers {
		if kept[n.Name] = true; d.outboxes[n.Name] == nil {
			d.outboxes[n.Name] = newOutbox(d.life, n, d.results, d.logger)
		}
		d.outboxes[n.Name].use(n)
	}
	if len(notifiers) == 0 {
		clear(d.incidents) // without notifiers there are no evaluations to close them
	}
	removed := func(name string, _ progress) bool { return !kept[name] }
	for _, incidents := range d.incidents {
		for _, i := range incidents {
			i.found, i.missingSince = false, time.Time{}
			maps.DeleteFunc(i.Sent, removed)
			maps.DeleteFunc(i.queued, removed)
		}
	}
	d.Wake()
}

// Wake makes [Dispatcher.Run] evaluate the groups now.
func (d *Dispatcher) Wake() { signal(d.wake) }

// Run evaluates the groups at the shortest interval of any notifier, and asks for
// no snapshot while there is none. It returns when the context has ended and
// deliveries have stopped.
func (d *Dispatcher) Run(ctx context.Context) {
	var tick <-chan time.Time
	for ctx.Err() == nil {
		select {
		case <-tick:
		case <-d.wake:
		case <-ctx.Done():
			continue
		}
		if interval, ok := d.interval(); ok {
			tick = time.After(interval)
			if snapshots, err := d.snapshots(ctx); err == nil {
				d.evaluate(snapshots, time.Now())
			}
		}
	}
	d.drain()
}

func (d *Dispatcher) drain() {
	d.mu.Lock()
	outboxes := maps.Clone(d.outboxes)
	for _, duty := range d.duties {
		time.AfterFunc(lastAttemptTime, duty.cancel)
	}
	d.mu.Unlock()
	time.AfterFunc(drainTime, d.stop)
	for _, o := range outboxes {
		o.working.Wait()
	}
}

func (d *Dispatcher) interval() (time.Duration, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	shortest := longestInterval
	for _, n := range d.notifiers {
		shortest = min(shortest, n.Interval)
	}
	return shortest, len(d.notifiers) > 0
}

// signal leaves a token in c, unless one is there already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
