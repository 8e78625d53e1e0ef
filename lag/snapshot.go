package lag

import (
	"slices"
	"strings"
	"time"

	"lag_exporter/lag/instant"
	"lag_exporter/lag/trend"
)

// Millis is an instant in Unix milliseconds. Zero means never.
type Millis = instant.Millis

// MillisOf converts t.
func MillisOf(t time.Time) Millis { return Millis(t.UnixMilli()) }

// Snapshot is one cluster at one moment. It never changes. Every offset, count
// and duration in it is right, [Unknown], or a lower bound with a [Condition] that says so.
type Snapshot struct {
	Cluster   string // empty if the cluster has no name
	ClusterID string // as Kafka reports it; empty until a broker has done so
	At        Millis
	Err       error    // why no broker answered; nil if one did
	Brokers   []Broker // by id
	Groups    []Group  // by Name
	Logs      []LogEnd // by Topic; the topics that Groups read

	Topics []TopicInfo // by Name; nil unless the collection was asked to read all topics
}

// UnnamedCluster is what outputs that need a name call a cluster that has none.
const UnnamedCluster = "default"

// LogEnd is the sum of a topic's log ends, or Unknown if one of them is.
type LogEnd struct {
	Topic string
	Sum   int64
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
	Rebalances  []Millis // the latest in which members joined, oldest first

	Topics []Topic // by Name
	Past   []Past  // by Topic; only with Err, in place of Topics

	Verdict         // its Status is OK, Warn, Error or Unjudged
	HadMembers bool // it has been seen with a member
}

// Past is what is remembered of a group in one topic. The fields are those of [Topic].
type Past struct {
	Topic     string
	Trend     trend.Trend
	Limit     time.Duration
	Incidents []Incident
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

// Conditions returns all that the group's partitions are in.
func (g *Group) Conditions() (all Condition) {
	for i := range g.Topics {
		all |= g.Topics[i].Conditions
	}
	return all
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
	Misplaced  []Misplaced // by partition

	Offsets    int64         // sum of positions
	Lag        int64         // sum
	MaxLag     int64         // the largest of a partition
	MaxTimeLag time.Duration // the largest known time lag or proven lower bound
	Expired    int64         // offsets deleted unread; 0 if none is known to be
	InFlight   int64         // Spark: offsets in the batch in flight
	CatchUp    time.Duration // until the lag is gone; Unknown unless it shrinks
	Headroom   time.Duration // until retention deletes an unread record

	History History     // the last few windows, exactly, for rates
	Trend   trend.Trend // the last hours, roughly, for charts

	// Package verdict sets these.
	Verdict   // its Status is the highest of its partitions
	Cause     Cause
	Usual     time.Duration // the longest wait that is usual; Unknown until it is learned
	Limit     time.Duration // the wait beyond which the reader is late; Unknown until it is learned or declared
	Incidents []Incident    // the latest few, oldest first
}

// ExpiresWithin reports whether retention will delete an unread record within d, over half of
// the retention is used up, and the reader will not catch up in time.
func (t *Topic) ExpiresWithin(d time.Duration) bool {
	inTime := t.CatchUp != Unknown && t.CatchUp < t.Headroom
	return t.Headroom != Unknown && t.Headroom <= min(t.MaxTimeLag, d) && !inTime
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
	Expired    bool // records were deleted before they were read
	Status     Status

	waitedSeconds uint32 // a lower bound, where TimeLag is Unknown
}

// MinTimeLag returns the time lag, or a proven lower bound if that is not known. Where nothing
// is committed, it is how long records have been seen to wait.
func (p *Partition) MinTimeLag() time.Duration {
	return max(p.TimeLag, time.Duration(p.waitedSeconds)*time.Second)
}

// Waiting reports whether a record waits to be read. Transaction markers do not count.
func (p *Partition) Waiting() bool { return p.Lag > 0 && !p.Conditions.Has(OnlyMarkers|MaybeMarker) }

// Commit is a position that has been left.
type Commit struct {
	Offset int64
	Lag    int64  // when it was last seen
	At     Millis // when it was first seen
}

// Misplaced is a position that lies beyond the log end, or went back and has not regained its place.
type Misplaced struct {
	Partition int32
	Since     Millis
}
