package notify

import (
	"slices"
	"strings"
	"time"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/lag"
)

// key names a group.
type key struct{ cluster, group string }

// incident is a group's trouble, from its first status above OK to its next OK.
// One without an id is a healthy group, for notifiers that report those too.
type incident struct {
	id    string
	start time.Time
	kind  lag.Kind
	sent  map[string]lastSent // by notifier

	// After a reload, a group may be missing only because the new connection has not
	// found it yet. Until this time, a missing group does not count as deleted.
	trustAbsenceAt time.Time
}

// rediscoveryTime is how long a new connection is given to find a group again.
const rediscoveryTime = 5 * time.Minute

// lastSent is when one notifier last sent an open for an incident, and the worst
// status that it has sent.
type lastSent struct {
	at    time.Time
	worst lag.Status
}

// due reports whether n is to send an open now. waiting says that an earlier
// message about the group is still in its queue.
func (i *incident) due(n *notifier, status lag.Status, now time.Time, waiting bool) bool {
	last, opened := i.sent[n.Name]
	switch {
	case !opened:
		return true
	case n.SendOnce:
		return false
	}
	return status > last.worst || !waiting && now.Sub(last.at) >= n.SendInterval
}

// statusOf returns the status to send for a group's urgency: ERR for a page, WARN for
// a ticket, and OK for nothing. It is Unjudged while an incident may not be called over.
func statusOf(g *lag.Group) lag.Status {
	switch {
	case g.Urgency == lag.Page:
		return lag.Error
	case g.Urgency == lag.Ticket:
		return lag.Warn
	case g.Unconfirmed || g.Doubt > lag.TopicGone: // a topic that is gone will never be known again
		return lag.Unjudged
	}
	return lag.OK
}

// gone reports whether a group that a reachable cluster lacks is known to be gone.
func (i *incident) gone(s *lag.Snapshot, name string, now time.Time) bool {
	if i.trustAbsenceAt.IsZero() {
		return true
	}
	brokerDown := slices.ContainsFunc(s.Brokers, func(b lag.Broker) bool { return b.Err != nil })
	// A source that cannot be listed shows as one unreadable group.
	sourceDown := (i.kind == lag.Spark || i.kind == lag.ZooKeeper) && slices.ContainsFunc(s.Groups, func(g lag.Group) bool {
		return g.Err != nil && g.Kind == i.kind && lag.ReasonOf(g.Err) != lag.NotFound &&
			(g.Kind == lag.ZooKeeper || strings.HasPrefix(name, g.Name+"/"))
	})
	if brokerDown || sourceDown {
		i.trustAbsenceAt = now.Add(rediscoveryTime)
	}
	return now.After(i.trustAbsenceAt)
}

// message describes the group, which is gone if g is nil.
func (i *incident) message(event string, k key, s *lag.Snapshot, g *lag.Group) message {
	m := message{Cluster: k.cluster, Group: k.group, ID: i.id, Start: i.start, Event: event, Kind: i.kind}
	m.Result = burrow.GroupStatus{Cluster: k.cluster, Group: k.group, Status: burrow.NotFound, Complete: 1, Partitions: []*burrow.PartitionStatus{}}
	if g == nil {
		return m
	}
	m.Result = burrow.StatusOf(s, g, false)
	m.Result.Status = burrow.Status(statusOf(g))
	if total := g.Lag(); total != lag.Unknown {
		m.Lag = &burrow.Lag{Value: uint64(total)}
	}
	if event == closing {
		m.Result.Partitions = m.Result.Partitions[:0]
	}
	return m
}
