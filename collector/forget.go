package collector

import (
	"maps"
	"slices"
	"sync"

	"lag_exporter/lag"
)

// Forget leaves some topics of a group, as a snapshot showed it, out of all
// later snapshots. Nothing changes in Kafka. Each topic comes back once a
// position in it moves or a member owns it. With all of its topics goes the group.
func (c *Collector) Forget(cluster *Cluster, g *lag.Group, topics []lag.Topic) {
	cluster.forgotten.add(g, topics)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.recent = nil, nil
}

// forgotten is what has been deleted through Burrow's API. A poller would find
// it again at once, so it is remembered for as long as it stays as it was.
type forgotten struct {
	mu     sync.Mutex
	groups map[string]*forgottenGroup // by id
}

type forgottenGroup struct {
	whole  bool                       // it stays hidden while it is unreadable
	topics map[string]map[int32]int64 // the positions in each
}

func (f *forgotten) add(g *lag.Group, topics []lag.Topic) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.groups == nil {
		f.groups = map[string]*forgottenGroup{}
	}
	gone := f.groups[g.ID]
	if gone == nil {
		gone = &forgottenGroup{topics: map[string]map[int32]int64{}}
		f.groups[g.ID] = gone
	}
	gone.whole = len(topics) == len(g.Topics)
	for _, t := range topics {
		gone.topics[t.Name] = map[int32]int64{}
		for _, p := range t.Partitions {
			gone.topics[t.Name][p.ID] = p.Offset
		}
	}
}

// without takes what is forgotten out of one collection's readers.
func (f *forgotten) without(readers []lag.Reader) []lag.Reader {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.groups) == 0 {
		return readers
	}
	still, kept := map[string]*forgottenGroup{}, make([]lag.Reader, 0, len(readers))
	for _, r := range readers {
		gone := f.groups[r.ID]
		if gone != nil && r.Err == nil {
			r.Topics = gone.without(&r)
		}
		if gone != nil && (gone.whole || len(gone.topics) > 0) {
			still[r.ID] = gone
		}
		if gone == nil || !gone.whole {
			kept = append(kept, r)
		}
	}
	f.groups = still
	return kept
}

// without returns the topics of r that are not forgotten, or have come back.
func (g *forgottenGroup) without(r *lag.Reader) []lag.Positions {
	for _, m := range r.Members {
		for _, a := range m.Assigned {
			delete(g.topics, a.Topic)
			g.whole = false
		}
	}
	var kept []lag.Positions
	unmoved := map[string]bool{}
	for _, t := range r.Topics {
		was, gone := g.topics[t.Topic]
		moved := func(p lag.Position) bool {
			offset, had := was[p.Partition]
			return p.Offset >= 0 && (!had || offset != p.Offset)
		}
		if unmoved[t.Topic] = gone && !slices.ContainsFunc(t.Partitions, moved); !unmoved[t.Topic] {
			kept, g.whole = append(kept, t), false
		}
	}
	maps.DeleteFunc(g.topics, func(topic string, _ map[int32]int64) bool { return !unmoved[topic] })
	return kept
}
