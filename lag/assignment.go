package lag

import (
	"cmp"
	"slices"
	"strings"
)

// topicInput is all that a reader has in one topic: positions and assignments.
type topicInput struct {
	topic     string
	positions []Position
	owned     []ownership
	unplaced  Condition
	// subscribed says that members subscribe to the topic, whether or not they own a part of it.
	subscribed bool
}

// ownership is the partitions of one topic that the owner of that index has.
type ownership struct {
	owner      int32
	partitions []int32
}

// partitionInput is one partition that a reader has a position in, or an owner for.
type partitionInput struct {
	Position
	owner int32
}

// joinByTopic joins positions, assignments and the subscribed topics that have no
// assignment, in the order of the topics' names.
func joinByTopic(topics []Positions, owners []Member, unassigned []string) []topicInput {
	inputs := make([]topicInput, len(topics))
	for i, t := range topics {
		inputs[i] = topicInput{topic: t.Topic, positions: t.Partitions, unplaced: t.Unplaced}
	}
	if len(owners) > 0 {
		index := make(map[string]int, len(inputs))
		for i := range inputs {
			index[inputs[i].topic] = i
		}
		subscribe := func(topic string) *topicInput {
			i, ok := index[topic]
			if !ok {
				i, index[topic] = len(inputs), len(inputs)
				inputs = append(inputs, topicInput{topic: topic})
			}
			inputs[i].subscribed = true
			return &inputs[i]
		}
		for owner := range owners {
			for _, a := range owners[owner].Assigned {
				in := subscribe(a.Topic)
				in.owned = append(in.owned, ownership{int32(owner), a.Partitions})
			}
		}
		for _, topic := range unassigned {
			subscribe(topic)
		}
	}
	slices.SortFunc(inputs, func(a, b topicInput) int { return strings.Compare(a.topic, b.topic) })
	return inputs
}

// partitions returns the topic's partitions in order and each once, in buffer's memory.
// Beside those with a position or an owner, it has every one below width.
func (in *topicInput) partitions(buffer []partitionInput, width int) []partitionInput {
	all := slices.Grow(buffer[:0], len(in.positions))[:len(in.positions)]
	if !placeByPartition(all, in.positions) {
		for i, p := range in.positions {
			all[i] = partitionInput{p, Unknown}
		}
		slices.SortFunc(all, byPartition)
		all = slices.CompactFunc(all, samePartition)
	}
	sorted := len(all)
	find := func(partition int32) (int, bool) {
		if i := int(partition); i >= 0 && i < sorted && all[i].Partition == partition {
			return i, true
		}
		return slices.BinarySearchFunc(all[:sorted], partition, func(p partitionInput, id int32) int { return cmp.Compare(p.Partition, id) })
	}
	add := func(partition, owner int32) {
		all = append(all, partitionInput{Position{Partition: partition, Offset: Unknown}, owner})
	}
	for _, o := range in.owned {
		for _, partition := range o.partitions {
			if i, ok := find(partition); ok {
				all[i].owner = o.owner
			} else {
				add(partition, o.owner)
			}
		}
	}
	for partition := range int32(width) {
		if _, ok := find(partition); !ok {
			add(partition, Unknown)
		}
	}
	if len(all) == sorted {
		return all
	}
	slices.SortStableFunc(all, byPartition) // stable, so that of two entries for a partition the one with an owner stays
	return slices.CompactFunc(all, samePartition)
}

func byPartition(a, b partitionInput) int { return cmp.Compare(a.Partition, b.Partition) }

func samePartition(a, b partitionInput) bool { return a.Partition == b.Partition }

// placeByPartition sorts positions without comparing them, and reports whether it could.
// It can if they are those of partitions 0 to n-1, as most readers' are.
func placeByPartition(sorted []partitionInput, positions []Position) bool {
	clear(sorted) // an entry's owner becomes Unknown once it is filled
	for _, p := range positions {
		if p.Partition < 0 || int(p.Partition) >= len(sorted) || sorted[p.Partition].owner == Unknown {
			return false
		}
		sorted[p.Partition] = partitionInput{p, Unknown}
	}
	return true
}
