package burrow

import (
	"maps"
	"slices"
	"sync"
	"time"

	"lag_exporter/lag"
)

// Hidden is what has been deleted from one cluster through the API. Nothing
// changes in Kafka, so the next collection would find it again; it is therefore
// filtered out for as long as it stays as it was. The zero value hides nothing.
type Hidden struct {
	mu     sync.Mutex
	groups HiddenGroups
}

// HiddenGroups is the content of a [Hidden], by [lag.Group.Name]. Its JSON is part of the state file's format.
type HiddenGroups map[string]*hiddenGroup

type hiddenGroup struct {
	Whole  bool                       `json:"whole,omitzero"` // it stays hidden while it is unreadable
	Topics map[string]map[int32]int64 `json:"topics"`         // the positions in each

	awaitedUntil time.Time // after a restart, the first collections may not find the group
}

func (g *hiddenGroup) clone() *hiddenGroup {
	c := &hiddenGroup{Whole: g.Whole, Topics: map[string]map[int32]int64{}}
	maps.Copy(c.Topics, g.Topics) // a topic's positions are replaced, and never changed
	return c
}

// Groups returns a copy of what is hidden.
func (h *Hidden) Groups() HiddenGroups {
	h.mu.Lock()
	defer h.mu.Unlock()
	groups := HiddenGroups{}
	for name, g := range h.groups {
		groups[name] = g.clone()
	}
	return groups
}

// Restore hides these groups too.
func (h *Hidden) Restore(groups HiddenGroups) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.groups == nil {
		h.groups = HiddenGroups{}
	}
	for name, g := range groups {
		if g != nil && h.groups[name] == nil {
			h.groups[name] = g.clone()
			h.groups[name].awaitedUntil = time.Now().Add(time.Hour)
		}
	}
}

// Hide leaves some topics of a group out of later snapshots. Each comes back once
// a position in it moves or a member owns it. Hiding all of them hides the group.
func (h *Hidden) Hide(g *lag.Group, topics []lag.Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.groups == nil {
		h.groups = HiddenGroups{}
	}
	gone := h.groups[lag.Printable(g.ID)]
	if gone == nil {
		gone = &hiddenGroup{Topics: map[string]map[int32]int64{}}
		h.groups[lag.Printable(g.ID)] = gone
	}
	gone.Whole = len(topics) == len(g.Topics)
	for _, t := range topics {
		gone.Topics[t.Name] = map[int32]int64{}
		for _, p := range t.Partitions {
			gone.Topics[t.Name][p.ID] = p.Offset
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
	found, kept := map[string]bool{}, make([]lag.Reader, 0, len(readers))
	for _, r := range readers {
		name := lag.Printable(r.ID)
		gone := h.groups[name]
		if gone != nil {
			found[name], gone.awaitedUntil = true, time.Time{}
			if r.Err == nil {
				r.Topics = gone.without(&r)
			}
		}
		if gone == nil || !gone.Whole {
			kept = append(kept, r)
		}
	}
	maps.DeleteFunc(h.groups, func(name string, g *hiddenGroup) bool {
		return !found[name] && time.Now().After(g.awaitedUntil) || !g.Whole && len(g.Topics) == 0
	})
	return kept
}

// without returns the topics of r that are not hidden, or have come back.
func (g *hiddenGroup) without(r *lag.Reader) []lag.Positions {
	for _, m := range r.Members {
		for _, a := range m.Assigned {
			delete(g.Topics, a.Topic)
			g.Whole = false
		}
	}
	var kept []lag.Positions
	unmoved := map[string]bool{}
	for _, t := range r.Topics {
		was, gone := g.Topics[t.Topic]
		moved := func(p lag.Position) bool {
			offset, had := was[p.Partition]
			return p.Offset >= 0 && (!had || offset != p.Offset)
		}
		if unmoved[t.Topic] = gone && !slices.ContainsFunc(t.Partitions, moved); !unmoved[t.Topic] {
			kept, g.Whole = append(kept, t), false
		}
	}
	maps.DeleteFunc(g.Topics, func(topic string, _ map[int32]int64) bool { return !unmoved[topic] })
	return kept
}
