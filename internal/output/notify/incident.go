package notify

import (
	"slices"
	"strings"
	"time"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/output"
	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
)

// key names a group.
type key struct {
	cluster output.Cluster
	group   string
}

func (i *Incident) key() key { return key{i.Cluster, i.Group} }

// incident is an [Incident], and what only this process knows of it. One without
// an id is a healthy group, for notifiers that report those too.
type incident struct {
	Incident
	queued    map[string]progress // by notifier; it includes what has been sent since
	notBefore time.Time           // for its messages

	// After a restart or a reload, a group may be missing only because it has not been found
	// yet. Until it has been, it is gone only after rediscoveryTime in which all could be read.
	found        bool
	missingSince time.Time
}

const rediscoveryTime = 5 * time.Minute

func newIncident(i Incident) *incident {
	i.Sent = map[string]progress{}
	return &incident{Incident: i, queued: map[string]progress{}}
}

// progress returns what n has sent or queued.
func (i *incident) progress(n *notifier) progress { return i.Sent[n.Name].merge(i.queued[n.Name]) }

// endsAt reports whether this status of the group ends i.
func (i *incident) endsAt(status lag.Status) bool {
	if i.ID == "" {
		return status > lag.OK
	}
	return status == lag.OK
}

// due reports whether n is to send an open now. waiting says that an earlier
// message about the group is still in its queue.
func (i *incident) due(n *notifier, status lag.Status, now time.Time, waiting bool) bool {
	last := i.progress(n)
	switch {
	case last.OpenedAt == 0:
		return true
	case n.SendOnce:
		return false
	}
	return status > last.Worst || !waiting && now.Sub(last.OpenedAt.Time()) >= n.SendInterval
}

// statusOf returns the status to send for a group's urgency: ERR for a page, WARN for
// a ticket, and OK for nothing. It is Unjudged while an incident may not be called over.
func statusOf(g *lag.Group) lag.Status {
	switch {
	case g.Urgency == lag.Page:
		return lag.Error
	case g.Urgency == lag.Ticket:
		return lag.Warn
	// The other doubts may last for ever. The judge itself holds an urgency whose partition cannot be seen.
	case g.Unconfirmed || g.Doubt == lag.TooEarly || g.Doubt == lag.Stale:
		return lag.Unjudged
	}
	return lag.OK
}

// gone reports whether the group is known to exist no more. s is the snapshot of
// the cluster that has the name of the group's, or nil if none has.
func (i *incident) gone(s *lag.Snapshot, now time.Time) bool {
	switch {
	case s == nil || s.ClusterID != "" && s.ClusterID != i.Cluster.ID:
		return true
	case s.Err != nil || s.Group(i.Group) != nil:
		i.missingSince = time.Time{}
		return false
	case i.found || i.Ended:
		return true
	}
	brokerDown := slices.ContainsFunc(s.Brokers, func(b lag.Broker) bool { return b.Err != nil })
	// A source that cannot be listed shows as one unreadable group.
	sourceDown := (i.Kind == lag.Spark || i.Kind == lag.ZooKeeper) && slices.ContainsFunc(s.Groups, func(g lag.Group) bool {
		return g.Err != nil && g.Kind == i.Kind && lag.ReasonOf(g.Err) != lag.NotFound &&
			(g.Kind == lag.ZooKeeper || strings.HasPrefix(i.Group, g.Name+"/"))
	})
	if brokerDown || sourceDown || i.missingSince.IsZero() {
		i.missingSince = now
	}
	return now.Sub(i.missingSince) >= rediscoveryTime
}

// message describes the group, which is gone if g is nil.
func (i *incident) message(event string, s *lag.Snapshot, g *lag.Group) message {
	cluster := burrow.ClusterName(i.Name)
	m := message{Cluster: cluster, Group: i.Group, ID: i.ID, Event: event, Kind: i.Kind}
	if i.ID != "" {
		m.Start = i.Start.Time()
	}
	m.Result = burrow.GroupStatus{Cluster: cluster, Group: i.Group, Status: burrow.NotFound, Complete: 1, Partitions: []*burrow.PartitionStatus{}}
	if g == nil {
		return m
	}
	m.Result = burrow.StatusOf(s, g, false)
	// A template could not tell a lower bound from an exact number. The evidence gives it as a bound.
	if total := g.Lag(); total != lag.Unknown && !g.Conditions().Has(lag.BoundsLag) {
		m.Lag = &burrow.Lag{Value: uint64(total)}
	}
	if timeLag := g.TimeLag(); timeLag != lag.Unknown && !g.Conditions().Has(lag.BoundsTimeLag) {
		m.TimeLag = &timeLag
	}
	if event == closing { // the group may be in new trouble by now, but this one is over
		if m.Result.Partitions = m.Result.Partitions[:0]; g.Status != lag.Unjudged {
			m.Result.Status = burrow.OK
		}
		return m
	}
	m.Result.Status, m.Urgency = burrow.Status(statusOf(g)), g.Urgency
	if g.Urgency != lag.NoAction {
		if findings := diagnosis.Of(g, s.At); len(findings) > 0 {
			m.Finding = findings[0]
		}
	}
	return m
}
