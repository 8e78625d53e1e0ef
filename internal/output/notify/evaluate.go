package notify

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/output"
	"lag_exporter/lag"
)

// evaluate opens, repeats and closes incidents according to the snapshots.
func (d *Dispatcher) evaluate(snapshots []*lag.Snapshot, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.wake) > 0 {
		return // the snapshots may be from before a reload, and Run is about to get new ones
	}
	byName := map[string]*lag.Snapshot{}
	for _, s := range snapshots {
		if byName[s.Cluster] = s; s.Err != nil {
			continue
		}
		cluster := output.ClusterOf(s)
		if d.duties[cluster] == nil {
			ctx, cancel := context.WithCancel(d.life)
			d.duties[cluster] = &duty{ctx, cancel}
		}
		for i := range s.Groups {
			d.evaluateGroup(key{cluster, s.Groups[i].Name}, s, &s.Groups[i], now)
		}
	}
	for k, incidents := range d.incidents {
		for _, i := range incidents {
			if d.duties[k.cluster] != nil && i.gone(byName[k.cluster.Name], now) {
				d.end(i, nil, nil, now)
			}
		}
		if d.incidents[k] = slices.DeleteFunc(incidents, func(i *incident) bool { return i.expired(now) }); len(d.incidents[k]) == 0 {
			delete(d.incidents, k)
		}
	}
}

func (d *Dispatcher) evaluateGroup(k key, s *lag.Snapshot, g *lag.Group, now time.Time) {
	status := statusOf(g)
	// Replicas that could not see each other may each have opened an incident. All
	// of them are closed, and one that receivers know of gets the reminders.
	var current *incident
	for _, i := range d.incidents[k] {
		if i.found = true; i.Ended || i.endsAt(status) {
			d.end(i, s, g, now)
			continue
		}
		i.SeenAt = lag.MillisOf(now)
		if current == nil || len(current.Sent) == 0 && len(i.Sent) > 0 {
			current = i
		}
	}
	// A doubt that may last lets an incident end, but the group is not reported as healthy.
	if status == lag.Unjudged || status == lag.OK && g.Doubt != lag.NoDoubt {
		return
	}
	if current == nil && status > lag.OK {
		current = d.begin(k, g, uuid.NewString(), now)
	}
	for _, n := range d.notifiers {
		if int(status) < n.Threshold || !n.covers(burrow.ClusterName(s.Cluster), g.ID) {
			continue
		}
		if current == nil {
			current = d.begin(k, g, "", now)
		}
		if current.due(n, status, now, d.outboxes[n.Name].waiting(k)) {
			d.queue(n, current, current.message(opening, s, g), progress{OpenedAt: lag.MillisOf(now), Worst: status})
		}
	}
}

func (d *Dispatcher) begin(k key, g *lag.Group, id string, now time.Time) *incident {
	i := newIncident(Incident{Cluster: k.cluster, Group: k.group, Kind: g.Kind, ID: id, Start: lag.MillisOf(now), SeenAt: lag.MillisOf(now)})
	i.found, i.notBefore = true, now.Add(d.headStart)
	d.incidents[k] = append(d.incidents[k], i)
	d.noteChange(i)
	return i
}

// end closes an incident at each notifier that has opened it and not yet closed it.
func (d *Dispatcher) end(i *incident, s *lag.Snapshot, g *lag.Group, now time.Time) {
	if !i.Ended {
		i.Ended, i.SeenAt = true, lag.MillisOf(now)
		d.noteChange(i)
	}
	for _, n := range d.notifiers {
		switch p := i.progress(n); {
		case p.OpenedAt == 0 || p.Closed:
		case *n.SendClose && i.ID != "":
			d.queue(n, i, i.message(closing, s, g), progress{Closed: true})
		default:
			i.Sent[n.Name] = p.merge(progress{Closed: true})
		}
	}
}

// queue hands m to a notifier. step is what m adds to the notifier's progress.
func (d *Dispatcher) queue(n *notifier, i *incident, m message, step progress) {
	done := func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		i.Sent[n.Name] = i.Sent[n.Name].merge(step)
		d.noteChange(i)
	}
	if d.outboxes[n.Name].put(i.key(), delivery{m, d.duties[i.Cluster].ctx, i.notBefore, done}) {
		i.queued[n.Name] = i.queued[n.Name].merge(step)
	}
}

func (d *Dispatcher) noteChange(i *incident) {
	if i.ID != "" {
		signal(d.changed)
	}
}
