package notify

import (
	"maps"
	"slices"
	"time"

	"lag_exporter/internal/output"
	"lag_exporter/lag"
)

// Incident is a group's trouble, from its first status above OK to its next OK, as far as
// it outlasts the process. Its JSON is part of the state file's format.
//
// Every field only ever advances, so two copies can be merged in any order.
type Incident struct {
	output.Cluster
	Group  string     `json:"group"`
	Kind   lag.Kind   `json:"kind"`
	ID     string     `json:"id"`
	Start  lag.Millis `json:"start"`
	SeenAt lag.Millis `json:"seen_at"` // when the group was last evaluated, or the incident ended
	Ended  bool       `json:"ended,omitzero"`
	// Sent leaves out the messages that are still queued, so whoever takes over sends those.
	Sent map[string]progress `json:"sent,omitempty"` // by notifier
}

// progress is what one notifier has said about an incident.
type progress struct {
	OpenedAt lag.Millis `json:"opened_at"` // of the latest open; 0 if there was none
	Worst    lag.Status `json:"worst"`
	Closed   bool       `json:"closed,omitzero"`
}

func (p progress) merge(other progress) progress {
	return progress{max(p.OpenedAt, other.OpenedAt), max(p.Worst, other.Worst), p.Closed || other.Closed}
}

const (
	// keptUnseen is how long an incident waits for its cluster to be seen again.
	keptUnseen = 8 * 24 * time.Hour
	// keptClosed is how long peers have to learn that an incident was closed.
	keptClosed = time.Hour
)

func (i *Incident) expired(now time.Time) bool {
	closed := i.Ended
	for _, p := range i.Sent {
		closed = closed && p.Closed
	}
	age := now.Sub(i.SeenAt.Time())
	return age > keptUnseen || closed && (age > keptClosed || i.ID == "")
}

// Incidents returns a copy of the incidents that are open or have ended lately.
func (d *Dispatcher) Incidents() []Incident {
	d.mu.Lock()
	defer d.mu.Unlock()
	var all []Incident
	for _, incidents := range d.incidents {
		for _, i := range incidents {
			if saved := i.Incident; i.ID != "" {
				saved.Sent = maps.Clone(i.Sent)
				all = append(all, saved)
			}
		}
	}
	return all
}

// Restore merges in the incidents of a peer or of an earlier process. None of them
// leads to a message until its cluster has been seen, with the same id.
func (d *Dispatcher) Restore(incidents []Incident) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.notifiers) == 0 {
		return
	}
	for _, other := range incidents {
		if other.ID == "" || other.expired(time.Now()) {
			continue
		}
		k := other.key()
		if !slices.ContainsFunc(d.incidents[k], func(i *incident) bool { return i.ID == other.ID }) {
			d.incidents[k] = append(d.incidents[k], newIncident(other))
		}
		for _, i := range d.incidents[k] {
			if i.ID == other.ID {
				i.merge(other)
			}
		}
	}
}

func (i *Incident) merge(other Incident) {
	i.SeenAt, i.Ended = max(i.SeenAt, other.SeenAt), i.Ended || other.Ended
	for name, p := range other.Sent {
		i.Sent[name] = i.Sent[name].merge(p)
	}
}

// Changed receives when an incident has begun or ended, or a message about one has been sent.
func (d *Dispatcher) Changed() <-chan struct{} { return d.changed }

// Withdraw drops the queued messages about a cluster, because a peer has taken it over and
// will send them. The next snapshot of the cluster that has no error takes it back.
func (d *Dispatcher) Withdraw(c output.Cluster) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.duties[c] == nil {
		return
	}
	d.duties[c].cancel()
	delete(d.duties, c)
	for k, incidents := range d.incidents {
		for _, i := range incidents {
			if k.cluster == c {
				clear(i.queued)
				i.found = false
			}
		}
	}
}
