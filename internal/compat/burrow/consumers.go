package burrow

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"lag_exporter/lag"
)

// isConsumer leaves out groups that read no topic, such as Kafka Connect's workers.
func isConsumer(g *lag.Group) bool {
	return g != nil && (len(g.Topics) > 0 || g.Err != nil || g.Kind == lag.Spark)
}

// consumerList lists a cluster's consumers, or with a second wildcard a topic's.
func (a *API) consumerList(r *http.Request, wildcards []string) reply {
	c := a.cluster(wildcards[0])
	if c == nil {
		return notFound("cluster")
	}
	s, err := c.Snapshot(r.Context())
	if err != nil {
		return unreadable("consumers", err)
	}
	message, keep := "consumer list returned", isConsumer
	if len(wildcards) > 1 {
		message, keep = "consumers of topic returned", func(g *lag.Group) bool { return len(topicOf(g, wildcards[1])) > 0 }
	}
	names := []string{}
	for i := range s.Groups {
		if keep(&s.Groups[i]) {
			names = append(names, s.Groups[i].Name)
		}
	}
	if len(names) == 0 && s.Err != nil {
		return unreadable("consumers", s.Err)
	}
	return answer(message, "consumers", names)
}

// topicOf returns the group's topic of that name, as a list of one or none.
func topicOf(g *lag.Group, name string) []lag.Topic {
	if i, ok := slices.BinarySearchFunc(g.Topics, name, func(t lag.Topic, name string) int { return strings.Compare(t.Name, name) }); ok {
		return g.Topics[i : i+1]
	}
	return nil
}

// The views of a consumer, by the last segment of their paths.
const (
	detailView = ""
	lagView    = "lag"
	statusView = "status"
)

// consumer serves GROUP, GROUP/lag and GROUP/status, where GROUP may hold slashes.
func (a *API) consumer(r *http.Request, wildcards []string) reply {
	cluster, rest := wildcards[0], wildcards[1:]
	whole := strings.Join(rest, "/")
	id, view := whole, detailView
	if last := strings.ToLower(rest[len(rest)-1]); len(rest) > 1 && (last == lagView || last == statusView) {
		id, view = strings.Join(rest[:len(rest)-1], "/"), last
	}
	c := a.cluster(cluster)
	if c == nil {
		return noConsumer(cluster, id, view)
	}
	s, err := c.Snapshot(r.Context())
	if err != nil {
		return unreadable("consumer", err)
	}
	g := find(s, id)
	if g == nil && isConsumer(s.Group(whole)) {
		g, view = s.Group(whole), detailView
	}
	switch {
	case g == nil && s.Err != nil:
		return unreadable("consumer", s.Err)
	case g == nil:
		return noConsumer(cluster, id, view)
	case g.Err != nil:
		return unreadable("consumer", g.Err)
	case view == detailView:
		return detail(g, a.options.Settings().Intervals)
	}
	return statusReply(StatusOf(s, g, view == lagView))
}

// find returns the group with this id, even if a client has altered the id: Telegraf
// escapes it twice, and others collapse the slashes of a checkpoint's location.
func find(s *lag.Snapshot, id string) *lag.Group {
	if g := s.Group(id); isConsumer(g) {
		return g
	}
	if unescaped, err := url.PathUnescape(id); err == nil && isConsumer(s.Group(unescaped)) {
		return s.Group(unescaped)
	}
	var found *lag.Group
	for i := range s.Groups {
		if g := &s.Groups[i]; g.Kind == lag.Spark && path.Clean("/"+g.Name) == "/"+id {
			if found != nil {
				return nil
			}
			found = g
		}
	}
	return found
}

func noConsumer(cluster, id, view string) reply {
	if view == detailView {
		return notFound("cluster or consumer")
	}
	out := statusReply(GroupStatus{Cluster: cluster, Group: id, Status: NotFound, Complete: 1, Partitions: []*PartitionStatus{}})
	out.code = http.StatusNotFound
	return out
}

func statusReply(status GroupStatus) reply {
	return answer("consumer status returned", "status", status)
}

// detail returns a group's commits. Burrow's format cannot mark a lag as unknown or stale,
// so a group with such a lag is answered with an error.
func detail(g *lag.Group, intervals int) reply {
	topics := make(map[string][]PartitionDetail, len(g.Topics))
	for i := range g.Topics {
		t := &g.Topics[i]
		if t.Conditions.Has(lag.UnknownEnd | lag.MissingTopic | lag.StaleEnd) {
			return unreadable("consumer", errors.New("a log end of "+t.Name+" is not known"))
		}
		partitions := make([]PartitionDetail, 0, t.Width)
		for p := range everyPartition(t) {
			status := partitionStatus(g, t, p)
			commits := []*Commit{}
			if p.Offset != lag.Unknown || p.Owner != lag.Unknown {
				commits = make([]*Commit, intervals)
				commits[intervals-1] = status.End
			}
			if status.Start != status.End && intervals > 1 {
				commits[intervals-2] = status.Start
			}
			partitions = append(partitions, PartitionDetail{commits, status.Owner, status.ClientID, status.CurrentLag})
		}
		topics[t.Name] = partitions
	}
	return answer("consumer detail returned", "topics", topics)
}

// deleteConsumer serves GROUP and GROUP/topic/TOPIC. Like Burrow's, it succeeds
// whether or not there is anything to delete.
func (a *API) deleteConsumer(r *http.Request, wildcards []string) reply {
	removed := reply{code: http.StatusOK, message: "consumer group removed"}
	c, rest := a.cluster(wildcards[0]), wildcards[1:]
	if c == nil {
		return removed
	}
	s, err := c.Snapshot(r.Context())
	if err != nil {
		return unreadable("consumer", err)
	}
	if n := len(rest); n > 2 && strings.EqualFold(rest[n-2], "topic") {
		if g := s.Group(strings.Join(rest[:n-2], "/")); g != nil {
			if g.Err != nil {
				return unreadable("consumer", g.Err)
			}
			if topic := topicOf(g, rest[n-1]); topic != nil {
				c.Forget(g, topic)
			}
			return removed
		}
	}
	if g := s.Group(strings.Join(rest, "/")); g != nil {
		c.Forget(g, g.Topics)
	}
	return removed
}
