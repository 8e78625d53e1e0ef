// Package notify tells people when a group needs attention, by HTTP or email.
//
// A [config.Notifier] is one notifier. A [Dispatcher] evaluates snapshots, keeps
// the open incidents, and hands messages to each notifier's own queue. A delivery
// that fails is retried, counted and logged; no error or log line holds a secret.
package notify

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// longestInterval limits the time between two requests for snapshots. Statuses need
// regular collections, and those go on only for a while after each request.
const longestInterval = 10 * time.Minute

// Dispatcher runs the notifiers.
type Dispatcher struct {
	life      context.Context // of the deliveries; it ends with the context of Run
	stop      context.CancelFunc
	snapshots output.Snapshots
	results   *prometheus.CounterVec
	logger    *slog.Logger
	replaced  chan struct{} // holds a token if Run has yet to notice new notifiers

	mu        sync.Mutex
	notifiers []*notifier
	outboxes  map[string]*outbox // by name; that of a removed notifier stays, to deliver what it holds
	incidents map[key]*incident
}

// New returns a dispatcher without notifiers.
func New(snapshots output.Snapshots, registerer prometheus.Registerer, logger *slog.Logger) *Dispatcher {
	d := &Dispatcher{
		snapshots: snapshots, logger: logger, replaced: make(chan struct{}, 1),
		outboxes: map[string]*outbox{}, incidents: map[key]*incident{},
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
	for _, i := range d.incidents {
		i.trustAbsenceAt = time.Now().Add(rediscoveryTime)
		maps.DeleteFunc(i.sent, func(name string, _ lastSent) bool { return !kept[name] })
	}
	select {
	case d.replaced <- struct{}{}:
	default:
	}
}

// Run evaluates the groups at the shortest interval of any notifier, and asks for
// no snapshot while there is none. It returns when the context has ended and
// deliveries have stopped.
func (d *Dispatcher) Run(ctx context.Context) {
	context.AfterFunc(ctx, d.stop)
	var tick <-chan time.Time
	for d.life.Err() == nil {
		select {
		case <-tick:
		case <-d.replaced:
		case <-d.life.Done():
			continue
		}
		if interval, ok := d.interval(); ok {
			tick = time.After(interval)
			if snapshots, err := d.snapshots(d.life); err == nil {
				d.evaluate(snapshots, time.Now())
			}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, o := range d.outboxes {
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

// evaluate opens, repeats and closes incidents according to the snapshots.
func (d *Dispatcher) evaluate(snapshots []*lag.Snapshot, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.replaced) > 0 {
		return // the snapshots may be from before a reload, and Run is about to get new ones
	}
	clusters := map[string]*lag.Snapshot{}
	for _, s := range snapshots {
		cluster := burrow.ClusterName(s.Cluster)
		if clusters[cluster] = s; s.Err != nil {
			continue
		}
		for i := range s.Groups {
			d.evaluateGroup(key{cluster, s.Groups[i].Name}, s, &s.Groups[i], now)
		}
	}
	for k, i := range d.incidents {
		s, configured := clusters[k.cluster]
		if !configured || s.Err == nil && s.Group(k.group) == nil && i.gone(s, k.group, now) {
			d.end(k, i, nil, nil)
		}
	}
}

func (d *Dispatcher) evaluateGroup(k key, s *lag.Snapshot, g *lag.Group, now time.Time) {
	status, i := statusOf(g), d.incidents[k]
	if i != nil {
		i.trustAbsenceAt = time.Time{}
	}
	switch {
	case status == lag.Unjudged:
		return
	case status == lag.OK && i != nil && i.id != "":
		d.end(k, i, s, g)
		return
	case status > lag.OK && (i == nil || i.id == ""):
		i = &incident{id: uuid.NewString(), start: now, kind: g.Kind, sent: map[string]lastSent{}}
		d.incidents[k] = i
	}
	for _, n := range d.notifiers {
		if int(status) < n.Threshold || !n.covers(k.cluster, g.ID) {
			continue
		}
		if i == nil {
			i = &incident{kind: g.Kind, sent: map[string]lastSent{}}
			d.incidents[k] = i
		}
		if o := d.outboxes[n.Name]; i.due(n, status, now, o.waiting(k)) && o.put(k, i.message(opening, k, s, g)) {
			i.sent[n.Name] = lastSent{now, max(status, i.sent[n.Name].worst)}
		}
	}
}

// end closes an incident at each notifier that has sent an open for it.
func (d *Dispatcher) end(k key, i *incident, s *lag.Snapshot, g *lag.Group) {
	delete(d.incidents, k)
	for _, n := range d.notifiers {
		if _, opened := i.sent[n.Name]; opened && *n.SendClose && i.id != "" {
			d.outboxes[n.Name].put(k, i.message(closing, k, s, g))
		}
	}
}
