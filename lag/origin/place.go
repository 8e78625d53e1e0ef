package origin

import (
	"slices"

	"lag_exporter/lag"
)

// Place returns the readers of the last Observe, each Spark query with the positions
// that count on this cluster. A query whose sources all read other clusters is left
// out. The given readers are not changed.
func (t *Tracker) Place(readers []lag.Reader, others []*Tracker) []lag.Reader {
	placed := make([]lag.Reader, 0, len(readers))
	for _, r := range readers {
		if r.Err != nil || r.Query == nil || len(r.Query.Sources) == 0 {
			placed = append(placed, r)
		} else if r, here := t.placeQuery(r, others); here {
			placed = append(placed, r)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.logs = nil
	return placed
}

func (t *Tracker) placeQuery(r lag.Reader, others []*Tracker) (_ lag.Reader, here bool) {
	// The other trackers are asked first, so that no two locks are ever held.
	contested := make([]bool, len(r.Query.Sources))
	for i, in := range r.Query.Sources {
		key := sourceKey{r.Query.Location, in.ID}
		contested[i] = slices.ContainsFunc(others, func(other *Tracker) bool { return other != t && other.fitOf(key) != impossible })
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	query := *r.Query
	query.Sources = nil
	var added []lag.Positions
	for i, in := range r.Query.Sources {
		s := t.sources[sourceKey{query.Location, in.ID}]
		switch fit := s.fit(); {
		case fit == impossible && contested[i]:
			continue
		case fit == impossible && !s.noTopics: // a missing topic has a condition of its own
			in.Unplaced, in.Evidence = lag.OtherCluster, s.objection()
		case fit == possible && contested[i]:
			in.Unplaced = lag.AmbiguousCluster
		default:
			added = append(added, t.added(s, &query, &in)...)
		}
		query.Sources = append(query.Sources, in)
	}
	if len(added) > 0 || len(query.Sources) < len(r.Query.Sources) || slices.ContainsFunc(query.Sources, isUnplaced) {
		r.Query, r.Topics = &query, merge(query.Sources, added)
	}
	return r, len(query.Sources) > 0
}

func isUnplaced(s lag.QuerySource) bool { return s.Unplaced != 0 }

// merge leaves out the part of an impossible source in a topic that a possible one
// reads. That topic was not recreated, so the source is surely of another cluster.
func merge(sources []lag.QuerySource, all []lag.Positions) []lag.Positions {
	for _, s := range sources {
		for _, topic := range s.Topics {
			readsItHere := func(other lag.QuerySource) bool {
				return other.Unplaced != lag.OtherCluster && hasTopic(other.Topics, topic.Topic)
			}
			if topic.Unplaced = s.Unplaced; s.Unplaced != lag.OtherCluster || !slices.ContainsFunc(sources, readsItHere) {
				all = append(all, topic)
			}
		}
	}
	return lag.MergePositions(all)
}
