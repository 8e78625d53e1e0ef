// Package lag is the model, and works out its numbers. Like its sub-packages, it
// does no I/O and reads no clock.
//
// Sources describe each consumer group or Spark query as a [Reader], and the
// cluster describes each topic as a [Log]. A [Tracker] joins the two, remembers
// what it saw, and yields a [Snapshot]. Package verdict adds each reader's [Verdict].
// From then on the snapshot never changes, and every output is a view of it.
//
// Failure is a value: a reader or a partition that could not be read says so
// itself, and costs no other its numbers.
package lag

import "time"

// Kind says what sort of reader a group is.
type Kind string

// The kinds of reader.
const (
	Consumer  Kind = "consumer"
	Share     Kind = "share"
	Streams   Kind = "streams"
	Spark     Kind = "spark"
	ZooKeeper Kind = "zookeeper"
)

// Unknown stands in an offset or a count that is not known. Outputs never
// publish it as a number.
const Unknown = -1

// LogStart is the position of a reader that will begin at the oldest record.
const LogStart = -2

// Reader is what a source knows about one consumer group or Spark query.
// Nothing that it refers to may change once a [Tracker] has it.
type Reader struct {
	ID    string
	Kind  Kind
	State string // Kafka's word for a group; for a Spark query, one of the Query states
	Err   error  // why the positions could not be read; Topics is then ignored

	Topics []Positions // each topic once, in any order

	Described   bool // Members is known
	Rebalancing bool // assignments are in flux, so the last owners stand
	Members     []Member
	Unassigned  []string // topics that the members subscribe to, and of which none owns a part
	// EverJoined says that members have joined the group at some time, although it may have none now.
	EverJoined bool

	TopicsHidden bool // Kafka withholds the members, because they read a topic that may not be described

	Query *Query // only for Spark
}

// HiddenTopic stands for the topics that a group is known to read, and that Kafka does
// not name. It is no valid name, so no real topic has it.
const HiddenTopic = "(hidden)"

// Positions is where a reader stands in one topic.
type Positions struct {
	Topic      string
	Partitions []Position // each partition once, in any order
	Unplaced   Condition  // Spark only: why the topic of this name in this cluster is not theirs; see [QuerySource]
}

// Position is where a reader stands in one partition.
type Position struct {
	Partition int32
	Offset    int64 // the next offset to read, LogStart or Unknown
	Planned   int64 // Spark only: where the batch in flight ends; Offset or less if there is none
	Backlog   int64 // share groups only: the lag that the broker reports, or Unknown
}

// Member is a live member of a group.
type Member struct {
	ID       string
	ClientID string
	Host     string
	Assigned []Assignment
}

// Assignment is the part of one topic that a member owns.
type Assignment struct {
	Topic      string
	Partitions []int32
}

// The states of a Spark query. A checkpoint does not tell whether its query runs.
const (
	QueryNotStarted = "NotStarted" // no batch is planned yet
	QueryInFlight   = "InFlight"   // the newest batch is planned and not committed
	QueryCommitted  = "Committed"  // every planned batch is committed
	QueryRetired    = "Retired"    // only in a snapshot: it was abandoned long ago, and has no Topics
)

// Query is the progress of a Spark query.
type Query struct {
	ID          string    // changes when the checkpoint is wiped; empty if not recorded
	Location    string    // the checkpoint's URL or path
	Planned     int64     // newest planned batch, or Unknown
	Committed   int64     // newest committed batch, or Unknown
	PlannedAt   time.Time // zero if Planned is Unknown
	CommittedAt time.Time // zero if Committed is Unknown

	Sources []QuerySource // by ID; Reader.Topics is their merged positions

	// AsyncProgress says that the query records only some of its batches, so that
	// it may have read beyond its position and have no cause to record that.
	AsyncProgress bool

	// RetiresAfter is how long the query must go without a commit before it may count as
	// retired. It is 0 for one that never does, because the user has named its checkpoint.
	RetiresAfter time.Duration
	// WasRetired says that the last snapshot had it retired, and that it has not committed since.
	WasRetired bool
}

// InFlight reports whether a batch is planned and not committed.
func (q *Query) InFlight() bool { return q != nil && q.Planned > q.Committed }
