package lag

import (
	"cmp"
	"maps"
	"slices"
)

// QuerySource is one Kafka source of a Spark query. It reads a single cluster, but
// the checkpoint does not say which: package origin works that out.
type QuerySource struct {
	ID     string      // its name, or its place in the query's plan
	Topics []Positions // by topic, and each by partition

	// The user may say how the source chooses its partitions, since the checkpoint does not.
	Assigned   bool                    // it reads only those that it lists
	Subscribes func(topic string) bool // it reads all topics that match; may be nil

	// Unplaced is OtherCluster or AmbiguousCluster if the source counts on no cluster.
	Unplaced Condition
	Evidence string // for OtherCluster, a sentence that says why it cannot be this one
}

// unplacedLogs stand in for the log of a topic that may not be this cluster's.
var unplacedLogs = map[Condition]*topicState{OtherCluster: {unplaced: OtherCluster}, AmbiguousCluster: {unplaced: AmbiguousCluster}}

// MergePositions returns the positions by topic, and each by partition. Of two in one
// partition the lower counts. LogStart is lower than Unknown, and that than any offset.
func MergePositions(all []Positions) []Positions {
	topics := map[string]Positions{}
	for _, p := range all {
		merged := topics[p.Topic]
		topics[p.Topic] = Positions{Topic: p.Topic, Partitions: append(merged.Partitions, p.Partitions...), Unplaced: merged.Unplaced | p.Unplaced}
	}
	var merged []Positions
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		p := topics[topic]
		slices.SortFunc(p.Partitions, func(a, b Position) int {
			return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Planned, a.Planned))
		})
		p.Partitions = slices.CompactFunc(p.Partitions, func(a, b Position) bool { return a.Partition == b.Partition })
		merged = append(merged, p)
	}
	return merged
}
