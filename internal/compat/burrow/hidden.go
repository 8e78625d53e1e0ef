package burrow

import (
	"maps"
	"slices"
	"sync"

	"lag_exporter/lag"
)

// Hidden is what has been deleted from one cluster through the API. Nothing
// changes in Kafka, so the next collection would find it again; it is therefore
// filtered out for as long as it stays as it was. The zero value hides nothing.
type Hidden struct {
	mu     sync.Mutex
	groups map[string]*hiddenGroup // by id
}

type hiddenGroup struct {
	whole  bool                       // it stays hidden while it is unreadable
	topics map[string]map[int32]int64 // the positions in each
}

// Hide leaves some topics of a group out of later snapshots. Each comes back once
// a position in it moves or a member owns it. Hiding all of them hides the group.
func (h *Hidden) Hide(g *lag.Group, topics []lag.Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.groups == nil {
		h.groups = map[string]*hiddenGroup{}
	}
	gone := h.groups[g.ID]
	if gone == nil {
		gone = &hiddenGroup{topics: map[string]map[int32]int64{}}
		h.groups[g.ID] = gone
	}
	gone.whole = len(topics) == len(g.Topics)
	for _, t := range topics {
		gone.topics[t.Name] = map[int32]int64{}
		for _, p := range t.Partitions {
			gone.topics[t.Name][p.ID] = p.Offset
		}
	}
}

// Filter takes what is hidden out of one collection's readers.
func (h *Hidden) Filter(readers []lag.Reader) []lag.Reader {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.groups) == 0 {
		return readers
	}
	still, kept := map[string]*hiddenGroup{}, make([]lag.Reader, 0, len(readers))
	for _, r := range readers {
		gone := h.groups[r.ID]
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
	h.groups = still
	return kept
}

// without returns the topics of r that are not hidden, or have come back.
func (g *hiddenGroup) without(r *lag.Reader) []lag.Positions {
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
