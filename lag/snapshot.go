package lag

import (
	"iter"
	"slices"
	"strings"
	"time"
)

// Millis is an instant in Unix milliseconds: a third the size of a time.Time,
// which counts when there is one per position. Zero means never.
type Millis int64

// MillisOf converts t.
func MillisOf(t time.Time) Millis { return Millis(t.UnixMilli()) }

// Time converts m.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)) }

// Sub returns the time from earlier to m.
func (m Millis) Sub(earlier Millis) time.Duration { return time.Duration(m-earlier) * time.Millisecond }

// Add returns the instant d after m.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }

// Snapshot is one cluster at one moment. It never changes. Every offset, count
// and duration in it is either right or [Unknown].
type Snapshot struct {
	Cluster string // empty if the cluster has no name
	At      Millis
	Err     error    // why no broker answered; nil if one did
	Brokers []Broker // by id
	Groups  []Group  // by Name
	Logs    []LogEnd // by Topic; the topics that Groups read
}

// Broker says whether one broker answered.
type Broker struct {
	ID  int32
	Err error
}

// LogEnd is the sum of a topic's log ends, or Unknown if one of them is.
type LogEnd struct {
	Topic string
	Sum   int64
	Ends  []int64 // by partition; nil unless the collection was asked for them
}

// Group returns the group of that Name, or failing that of that ID, or nil.
func (s *Snapshot) Group(name string) *Group {
	for _, name := range []string{name, Printable(name)} {
		i, ok := slices.BinarySearchFunc(s.Groups, name, func(g Group, name string) int { return strings.Compare(g.Name, name) })
		if ok {
			return &s.Groups[i]
		}
	}
	return nil
}

// Group is a consumer group or a Spark query.
type Group struct {
	ID       string // as the source has it: any bytes
	Name     string // Printable(ID); unique in the snapshot
	Kind     Kind
	State    string
	Err      error // why the positions could not be read; there are then no Topics
	Settings *Settings
	Query    *Query // only for Spark

	Members     int      // Unknown if they could not be read, or the kind has none
	Owners      []Member // the members, or during a rebalance the last ones
	Rebalancing bool
	Rebalances  int // seen within the last three windows

	Status   Status        // OK, Warn or Error; Unjudged if Err is set
	Judged   bool          // every partition has a status
	Patience time.Duration // how long records may wait on an unmoved position
	Topics   []Topic       // by Name

	rhythmKnown bool // Patience is more than a first guess
}

// Lag returns the group's total lag, or Unknown if that lacks a part.
func (g *Group) Lag() int64 {
	var sum int64
	known := false
	for i := range g.Topics {
		switch t := &g.Topics[i]; {
		case t.Lag != Unknown:
			sum, known = sum+t.Lag, true
		case t.Conditions.Has(UnknownEnd | MissingTopic):
			return Unknown
		}
	}
	if !known {
		return Unknown
	}
	return sum
}

// SureStatus returns the group's status, but never OK while its total lag is not known.
func (g *Group) SureStatus() Status {
	if g.Status == OK && g.Lag() == Unknown {
		return Unjudged
	}
	return g.Status
}

// TimeLag returns the largest time lag of the group's topics, or Unknown.
func (g *Group) TimeLag() time.Duration {
	largest, partial := time.Duration(Unknown), false
	for i := range g.Topics {
		t := &g.Topics[i]
		largest = max(largest, t.MaxTimeLag)
		partial = partial || t.Conditions.Has(TimeUnknown|UnknownEnd|MissingTopic)
	}
	if partial && largest == 0 {
		return Unknown
	}
	return largest
}

// Owner returns the member that owns p, or nil.
func (g *Group) Owner(p *Partition) *Member {
	if p.Owner == Unknown {
		return nil
	}
	return &g.Owners[p.Owner]
}

// Topic is one group's standing in one topic.
type Topic struct {
	Name       string
	Partitions []Partition // by ID; those that have a position or an owner
	Width      int         // how many partitions the topic has; 0 if not known
	Conditions Condition   // all that its partitions are in
	Status     Status      // the highest of its partitions; Unjudged rather than OK if one is

	Offsets    int64         // sum of positions
	Lag        int64         // sum
	MaxLag     int64         // the largest of a partition
	MaxTimeLag time.Duration // the largest known time lag or proven lower bound
	Expired    int64         // offsets deleted unread; 0 if none is known to be
	InFlight   int64         // Spark: offsets in the batch in flight
	CatchUp    time.Duration // until the lag is gone; Unknown unless it shrinks
	Headroom   time.Duration // until retention deletes an unread record

	History History
}

// Count returns how many of the topic's partitions are in condition c.
func (t *Topic) Count(c Condition) int {
	n := 0
	for i := range t.Partitions {
		if t.Partitions[i].Conditions.Has(c) {
			n++
		}
	}
	return n
}

// Partition is one group's standing in one partition.
type Partition struct {
	Offset  int64 // the position
	End     int64 // the high watermark
	Lag     int64
	TimeLag time.Duration // how long the oldest unread record has waited
	MovedAt Millis        // when the position was first seen at Offset
	Before  Commit        // the position before that; At is 0 if none was seen

	ID         int32
	Owner      int32 // index in Group.Owners, or Unknown
	Conditions Condition
	Status     Status
}

// Commit is a position that has been left.
type Commit struct {
	Offset int64
	Lag    int64  // when it was last seen
	At     Millis // when it was first seen
}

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
)

var conditionNames = [...]string{
	"ahead_of_log", "uncommitted", "stale_end", "unknown_end", "missing_topic",
	"only_markers", "maybe_marker", "open_transaction", "unowned", "time_unknown",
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
