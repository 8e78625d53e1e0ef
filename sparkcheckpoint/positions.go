package sparkcheckpoint

import (
	"cmp"
	"maps"
	"slices"

	"lag_exporter/lag"
)

// span is the stretch of one Kafka source that the batch in flight covers.
type span struct {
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
			spans = append(spans, span{from, to})
			continue
		}
		for _, from := range beginnings(id, to, initial) {
			spans = append(spans, span{from, to})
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

// positions merges the sources. Where two read one partition, the lower position
// counts. LogStart sorts below Unknown, and Unknown below any offset.
func positions(spans []span, keepTopic func(string) bool) []lag.Positions {
	topics := map[string][]lag.Position{}
	for _, s := range spans {
		for topic, partitions := range s.planned {
			if !keepTopic(topic) {
				continue
			}
			all := slices.Grow(topics[topic], len(partitions))
			for partition, planned := range partitions {
				offset, known := s.processed[topic][partition]
				if s.processed == nil {
					offset = lag.Unknown
				} else if !known {
					offset = lag.LogStart
				}
				all = append(all, lag.Position{Partition: partition, Offset: offset, Planned: planned, Backlog: lag.Unknown})
			}
			topics[topic] = all
		}
	}

	var merged []lag.Positions
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		all := topics[topic]
		slices.SortFunc(all, func(a, b lag.Position) int {
			return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Planned, a.Planned))
		})
		all = slices.CompactFunc(all, func(a, b lag.Position) bool { return a.Partition == b.Partition })
		merged = append(merged, lag.Positions{Topic: topic, Partitions: all})
	}
	return merged
}
