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

// joinByTopic joins positions and assignments, in the order of the topics' names.
func joinByTopic(topics []Positions, owners []Member) []topicInput {
	inputs := make([]topicInput, len(topics))
	for i, t := range topics {
		inputs[i] = topicInput{topic: t.Topic, positions: t.Partitions}
	}
	if len(owners) > 0 {
		index := make(map[string]int, len(inputs))
		for i := range inputs {
			index[inputs[i].topic] = i
		}
		for owner := range owners {
			for _, a := range owners[owner].Assigned {
				i, ok := index[a.Topic]
				if !ok {
					i, index[a.Topic] = len(inputs), len(inputs)
					inputs = append(inputs, topicInput{topic: a.Topic})
				}
				inputs[i].owned = append(inputs[i].owned, ownership{int32(owner), a.Partitions})
			}
		}
	}
	slices.SortFunc(inputs, func(a, b topicInput) int { return strings.Compare(a.topic, b.topic) })
	return inputs
}

// partitions returns the topic's partitions in order and each once, in buffer's memory.
// A Spark query has no owners to say what it should read, so it gets all of the topic's.
func (in *topicInput) partitions(buffer []partitionInput, kind Kind, log *topicState) []partitionInput {
	all := buffer[:0]
	for _, p := range in.positions {
		all = append(all, partitionInput{p, Unknown})
	}
	byPartition := func(a, b partitionInput) int { return cmp.Compare(a.Partition, b.Partition) }
	slices.SortFunc(all, byPartition)
	positioned := len(all)
	assign := func(partition, owner int32) {
		uncommitted := partitionInput{Position{Partition: partition, Offset: Unknown}, owner}
		if i, ok := slices.BinarySearchFunc(all[:positioned], uncommitted, byPartition); ok {
			all[i].owner = owner
		} else {
			all = append(all, uncommitted)
		}
	}
	for _, o := range in.owned {
		for _, partition := range o.partitions {
			assign(partition, o.owner)
		}
	}
	if kind == Spark && log != nil {
		for partition := range log.partitions {
			assign(int32(partition), Unknown)
		}
	}
	if len(all) > positioned {
		slices.SortFunc(all, byPartition)
	}
	return slices.CompactFunc(all, func(a, b partitionInput) bool { return a.Partition == b.Partition })
}
