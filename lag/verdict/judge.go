// Package verdict judges each reader, in each topic, by its time lag against its
// own usual time lag. It is the only place that judges. docs/status.md explains
// the rule, and package trial measures it.
//
// A [Judge] keeps one small record for each reader and topic. At each collection
// it reduces the topic's partitions to a reading (reading.go), advances the
// record by it (record.go), decides whether to page (page.go) or to raise a
// ticket (ticket.go), and gives each partition its status (status.go).
package verdict

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"lag_exporter/lag"
)

// Judge judges the readers of one cluster. Its zero value knows none of them.
// It is safe for concurrent use.
type Judge struct {
	mu      sync.Mutex
	readers map[string]*reader // by lag.Group.Name
}

// reader is what is remembered of one consumer group or Spark query.
type reader struct {
	SeenAt     lag.Millis `json:"seen_at"`
	HadMembers bool       `json:"had_members,omitzero"`
	Topics     []record   `json:"topics"` // by name
}

// Judge sets every verdict in s. It is called once for each snapshot, in order.
func (j *Judge) Judge(s *lag.Snapshot) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.readers == nil {
		j.readers = map[string]*reader{}
	}
	for i := range s.Groups {
		g := &s.Groups[i]
		r := j.readers[g.Name]
		if r == nil {
			r = &reader{SeenAt: s.At}
			j.readers[g.Name] = r
		}
		r.judge(g, s.At)
	}
	if len(j.readers) > len(s.Groups) && s.Err == nil && !slices.ContainsFunc(s.Brokers, func(b lag.Broker) bool { return b.Err != nil }) {
		maps.DeleteFunc(j.readers, func(_ string, r *reader) bool { return r.SeenAt != s.At && !r.worthKeeping(s.At) })
	}
}

// keptUnseen is how long a rhythm is kept for a reader that has disappeared. It
// may only be hidden, by a permission or by a search that has not found it yet.
const keptUnseen = 24 * time.Hour

func (r *reader) worthKeeping(now lag.Millis) bool {
	return now.Sub(r.SeenAt) < keptUnseen && slices.ContainsFunc(r.Topics, func(t record) bool { return t.Established || t.Paging })
}

func (r *reader) judge(g *lag.Group, now lag.Millis) {
	r.SeenAt, r.HadMembers = now, r.HadMembers || g.Members > 0
	g.HadMembers = r.HadMembers
	ceiling := maxUrgency(g)
	if g.Err != nil {
		g.Verdict = capped(lag.Verdict{Doubt: lag.Unreadable, Unconfirmed: true}, ceiling)
		r.recall(g)
		return
	}
	r.alignTopics(g.Topics)
	if len(g.Topics) == 0 {
		g.Doubt = lag.Undecidable
	}
	for i := range g.Topics {
		t := &g.Topics[i]
		failing := r.Topics[i].judge(g, t, now, ceiling)
		status := min(t.Status, lag.Error)
		if t.Status == lag.Error && !failing { // it is late, and has an excuse
			status = lag.Warn
		}
		g.Verdict = lag.Verdict{
			Status: max(g.Status, status), Doubt: max(g.Doubt, t.Doubt),
			Urgency: max(g.Urgency, t.Urgency), Unconfirmed: g.Unconfirmed || t.Unconfirmed,
		}
	}
	g.Verdict = capped(g.Verdict, ceiling)
	if isRetired(g, now) {
		g.State, g.Topics, g.Verdict = lag.QueryRetired, nil, lag.Verdict{}
	}
}

// recall adds limits and incidents to the past of a group that cannot be read. After a
// restart, only the records know its topics.
func (r *reader) recall(g *lag.Group) {
	for i := range r.Topics {
		s := step{record: &r.Topics[i], group: g, window: secondsOf(g.Settings.Window)}
		at, ok := slices.BinarySearchFunc(g.Past, s.Topic, func(p lag.Past, name string) int { return strings.Compare(p.Topic, name) })
		if !ok {
			g.Past = slices.Insert(g.Past, at, lag.Past{Topic: s.Topic, Limit: lag.Unknown})
		}
		if g.Past[at].Incidents = s.Incidents; s.Established || s.declared() {
			g.Past[at].Limit = s.limit().duration()
		}
	}
}

// alignTopics leaves one record for each of these topics, in their order.
func (r *reader) alignTopics(topics []lag.Topic) {
	aligned := len(r.Topics) == len(topics)
	for i := 0; aligned && i < len(topics); i++ {
		aligned = r.Topics[i].Topic == topics[i].Name
	}
	if aligned {
		return
	}
	known := r.Topics
	r.Topics = make([]record, len(topics))
	for i := range topics {
		r.Topics[i].Topic = topics[i].Name
		if at, ok := slices.BinarySearchFunc(known, topics[i].Name, func(r record, name string) int { return strings.Compare(r.Topic, name) }); ok {
			r.Topics[i] = known[at]
		}
	}
}

// throwaway matches the groups that Kafka's console tools and Spark make for their own use.
var throwaway = regexp.MustCompile(`^(console-consumer-\d+$|console-share-consumer$|spark-kafka-(source|relation)-)`)

func maxUrgency(g *lag.Group) lag.Urgency {
	switch {
	case g.Settings.MaxUrgency != nil:
		return *g.Settings.MaxUrgency
	case g.Kind != lag.Spark && throwaway.MatchString(g.ID):
		return lag.NoAction
	}
	return lag.Page
}

// capped applies the user's ceiling on urgency, and withholds an OK that is in doubt.
func capped(v lag.Verdict, ceiling lag.Urgency) lag.Verdict {
	v.Urgency = min(v.Urgency, ceiling)
	// At the ceiling, there is nothing higher that could be standing.
	v.Unconfirmed = v.Unconfirmed && v.Urgency < ceiling
	if v.Status == lag.OK && v.Doubt != lag.NoDoubt {
		v.Status = lag.Unjudged
	}
	return v
}
