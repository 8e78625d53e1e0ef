package lag

import (
	"iter"
	"strings"
)

// Condition is a set of reasons to read a partition's numbers with care.
type Condition uint16

// The conditions; docs/conditions.md explains each.
const (
	AheadOfLog Condition = 1 << iota
	Uncommitted
	StaleEnd
	UnknownEnd
	MissingTopic
	OnlyMarkers
	MaybeMarker
	OpenTransaction
	Unowned
	TimeUnknown
	TimeUnchecked
	Unassigned
	UncountedRecords
	MaybeExpired
	// These two come with UnknownEnd.
	OtherCluster
	AmbiguousCluster
)

// In these conditions a number that is known is only a lower bound. An output marks it, or leaves it out.
const (
	BoundsLag     = StaleEnd | UncountedRecords
	BoundsTimeLag = BoundsLag | UnknownEnd | MissingTopic | TimeUnknown
)

var conditionNames = [...]string{
	"ahead_of_log", "uncommitted", "stale_end", "unknown_end", "missing_topic",
	"only_markers", "maybe_marker", "open_transaction", "unowned", "time_unknown",
	"time_unchecked", "unassigned", "uncounted_records", "maybe_expired",
	"other_cluster", "ambiguous_cluster",
}

// Has reports whether c holds any of some.
func (c Condition) Has(some Condition) bool { return c&some != 0 }

// All yields each condition in c with its name.
func (c Condition) All() iter.Seq2[Condition, string] {
	return func(yield func(Condition, string) bool) {
		for i, name := range conditionNames {
			if one := Condition(1 << i); c.Has(one) && !yield(one, name) {
				return
			}
		}
	}
}

func (c Condition) String() string {
	var names []string
	for _, name := range c.All() {
		names = append(names, name)
	}
	return strings.Join(names, ",")
}
