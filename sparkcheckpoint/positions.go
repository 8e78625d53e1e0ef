package sparkcheckpoint

import (
	"maps"
	"slices"
	"strings"

	"lag_exporter/lag"
)

// span is the stretch of one Kafka source that the batch in flight covers.
type span struct {
	id        string       // of the source
	processed kafkaOffsets // nil if unknown
	planned   kafkaOffsets
}

// pair gives each Kafka source of the planned batch its processed offsets: from
// the processed batch or, if it had none there, from where it began.
func pair(planned, processed, initial map[string]kafkaOffsets) []span {
	var spans []span
	for id, to := range planned {
		if to == nil {
			continue
		}
		if from, started := processed[id]; started {
			spans = append(spans, span{id, from, to})
			continue
		}
		for _, from := range beginnings(id, to, initial) {
			spans = append(spans, span{id, from, to})
		}
	}
	return spans
}

// beginnings returns the initial offsets that may belong to a source, or one nil
// if none do. It matches by topics, and takes the source's id only as a hint: a
// source that a query uses twice has two ids but one folder in sources/.
func beginnings(id string, planned kafkaOffsets, initial map[string]kafkaOffsets) []kafkaOffsets {
	var best []kafkaOffsets
	for folder, offsets := range initial {
		if !hasTopicsOf(planned, offsets) {
			continue
		}
		if len(offsets) == len(planned) && folder == id {
			return []kafkaOffsets{offsets}
		}
		if len(best) == 0 || len(offsets) > len(best[0]) {
			best = []kafkaOffsets{offsets}
		} else if len(offsets) == len(best[0]) {
			best = append(best, offsets)
		}
	}
	if len(best) == 0 {
		return []kafkaOffsets{nil}
	}
	return best
}

func hasTopicsOf(all, some kafkaOffsets) bool {
	for topic := range some {
		if all[topic] == nil {
			return false
		}
	}
	return true
}

// sources returns the Kafka sources that l selects, by id.
func (l Location) sources(spans []span) []lag.QuerySource {
	byID := map[string][]lag.Positions{}
	for _, s := range spans {
		if len(l.Sources) == 0 || slices.Contains(l.Sources, s.id) {
			byID[s.id] = append(byID[s.id], s.positions()...)
		}
	}
	var sources []lag.QuerySource
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		source := lag.QuerySource{ID: id, Topics: lag.MergePositions(byID[id]), Assigned: l.Assigned}
		// A source with a topic that does not match has another subscription.
		if pattern := l.SubscribePattern; pattern != nil && !slices.ContainsFunc(source.Topics, func(p lag.Positions) bool { return !pattern.MatchString(p.Topic) }) {
			// Spark passes over Kafka's internal topics.
			source.Subscribes = func(topic string) bool {
				return pattern.MatchString(topic) && l.KeepTopic(topic) && !strings.HasPrefix(topic, "__")
			}
		}
		source.Topics = slices.DeleteFunc(source.Topics, func(p lag.Positions) bool { return !l.KeepTopic(p.Topic) })
		if len(source.Topics) > 0 || source.Subscribes != nil {
			sources = append(sources, source)
		}
	}
	return sources
}

func (s span) positions() (all []lag.Positions) {
	for topic, partitions := range s.planned {
		positions := make([]lag.Position, 0, len(partitions))
		for partition, planned := range partitions {
			offset, known := s.processed[topic][partition]
			if s.processed == nil {
				offset = lag.Unknown
			} else if !known {
				offset = lag.LogStart
			}
			positions = append(positions, lag.Position{Partition: partition, Offset: offset, Planned: planned, Backlog: lag.Unknown})
		}
		all = append(all, lag.Positions{Topic: topic, Partitions: positions})
	}
	return all
}

// topicsOf merges the positions of the sources.
func topicsOf(sources []lag.QuerySource) []lag.Positions {
	if len(sources) == 1 {
		return sources[0].Topics
	}
	var all []lag.Positions
	for _, s := range sources {
		all = append(all, s.Topics...)
	}
	return lag.MergePositions(all)
}
