package diagnosis

import (
	"slices"

	"lag_exporter/lag"
)

// Unplaced explains why a source of a Spark query counts on no cluster.
func Unplaced(s *lag.QuerySource) Finding {
	if s.Unplaced == lag.AmbiguousCluster {
		return finding("The query could read several clusters", "Give the checkpoint to one cluster only, or choose its sources or topics for each.",
			"Its source %s is not ruled out on another cluster that has this checkpoint.", s.ID)
	}
	return finding("The query reads another cluster, or the topic was recreated",
		"If it reads another cluster, give the checkpoint to that one. If the topic was recreated, the query has lost its place in it.",
		"Its source %s does not fit the topics of this cluster. %s", s.ID, s.Evidence)
}

func (s subject) explainUnplaced() Finding {
	sources := s.g.Query.Sources
	i := slices.IndexFunc(sources, func(source lag.QuerySource) bool {
		return s.t.Conditions.Has(source.Unplaced) && slices.ContainsFunc(source.Topics, func(p lag.Positions) bool { return p.Topic == s.t.Name })
	})
	return Unplaced(&sources[i])
}
