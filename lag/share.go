package lag

import (
	"cmp"
	"slices"
	"strings"
)

// share is all that a reader has in one topic: positions and assignments.
type share struct {
	topic     string
	positions []Position
	owned     []ownership
}

type ownership struct {
	owner      int32
	partitions []int32
}

// sharesOf joins positions and assignments by topic, in order.
func sharesOf(topics []Positions, owners []Member) []share {
	shares := make([]share, len(topics))
	for i, t := range topics {
		shares[i] = share{topic: t.Topic, positions: t.Partitions}
	}
	if len(owners) > 0 {
		index := make(map[string]int, len(shares))
		for i := range shares {
			index[shares[i].topic] = i
		}
		for owner := range owners {
			for _, a := range owners[owner].Assigned {
				i, ok := index[a.Topic]
				if !ok {
					i, index[a.Topic] = len(shares), len(shares)
					shares = append(shares, share{topic: a.Topic})
				}
				shares[i].owned = append(shares[i].owned, ownership{int32(owner), a.Partitions})
			}
		}
	}
	slices.SortFunc(shares, func(a, b share) int { return strings.Compare(a.topic, b.topic) })
	return shares
}

// seats appends the share's partitions, in order and each once. A Spark query
// has no owners to say what it should read, so it gets all of the topic's.
func (s *share) seats(seats []seat, kind Kind, log *topicLog) []seat {
	for _, p := range s.positions {
		seats = append(seats, seat{p, Unknown})
	}
	// Brokers answer in any order, and mostly for all partitions, so each is put
	// where it would then belong. That mostly saves the sort.
	sorted := true
	for i := range seats {
		for p := int(seats[i].Partition); p >= 0 && p < len(seats) && seats[p].Partition != int32(p); p = int(seats[i].Partition) {
			seats[i], seats[p] = seats[p], seats[i]
		}
		sorted = sorted && seats[i].Partition == int32(i)
	}
	byPartition := func(a, b seat) int { return cmp.Compare(a.Partition, b.Partition) }
	if !sorted {
		slices.SortFunc(seats, byPartition)
	}
	placed := len(seats)
	claim := func(partition, owner int32) {
		vacant := seat{Position{Partition: partition, Offset: Unknown}, owner}
		if i, ok := slices.BinarySearchFunc(seats[:placed], vacant, byPartition); ok {
			seats[i].owner = owner
		} else {
			seats = append(seats, vacant)
		}
	}
	for _, o := range s.owned {
		for _, partition := range o.partitions {
			claim(partition, o.owner)
		}
	}
	if kind == Spark && log != nil {
		for partition := range log.partitions {
			claim(int32(partition), Unknown)
		}
	}
	if len(seats) > placed {
		slices.SortFunc(seats, byPartition)
	}
	return slices.CompactFunc(seats, func(a, b seat) bool { return a.Partition == b.Partition })
}
