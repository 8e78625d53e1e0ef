package lag

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict is how a reader stands, as a whole or in one topic. Package verdict
// computes it. Outputs show it, and none derives its own.
type Verdict struct {
	Status  Status
	Doubt   Doubt // with any, Status is never OK
	Urgency Urgency
	// Unconfirmed says that a page may be standing which this process can neither
	// confirm nor end. Urgency is then only what it has seen for itself.
	Unconfirmed bool
}

// Status is what is seen of a reader, in Burrow's words and codes.
type Status uint8

// A group is Unjudged, OK, Warn or Error. A topic or partition may be any.
const (
	Unjudged Status = iota // too little is known
	OK
	Warn
	Error // of a topic or partition: it is late, though it moves
	Stop
	Stall
	Rewind
)

func (s Status) String() string {
	return [...]string{"UNKNOWN", "OK", "WARN", "ERR", "STOP", "STALL", "REWIND"}[s]
}

// Doubt is why a verdict may be better than the truth. A graver one is larger.
type Doubt uint8

// The doubts.
const (
	NoDoubt     Doubt = iota
	TopicGone         // the cluster has no such topic
	Undecidable       // Kafka does not tell whether some records have been read
	TooEarly          // a waiting record is not dated yet
	Stale             // an earlier log end stands in for one that cannot be read
	Unreadable        // a position or a log end is not known
)

// Urgency is what a person should do about a reader.
type Urgency uint8

// The urgencies.
const (
	NoAction Urgency = iota
	Ticket           // look at it in working hours
	Page             // look at it now
)

var urgencyNames = []string{"none", "ticket", "page"}

func (u Urgency) String() string { return urgencyNames[u] }

// MarshalText returns "none", "ticket" or "page".
func (u Urgency) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText reads those words in any letter case.
func (u *Urgency) UnmarshalText(text []byte) error {
	i := slices.Index(urgencyNames, strings.ToLower(strings.TrimSpace(string(text))))
	if i < 0 {
		return fmt.Errorf("give one of %s", strings.Join(urgencyNames, ", "))
	}
	*u = Urgency(i)
	return nil
}

// Incident is a time during which a reader called for a ticket or a page in one topic.
type Incident struct {
	Start   Millis  `json:"start"`
	End     Millis  `json:"end,omitzero"` // 0 while it lasts
	Urgency Urgency `json:"urgency"`      // the highest that it reached
	Cause   Cause   `json:"cause"`        // when it reached that
}

// Cause is why a reader is in trouble, as a word for scripts. It is empty if there is no trouble.
type Cause string

// The causes; docs/diagnosis.md says when each is named.
const (
	CauseUnreadable  Cause = "unreadable"
	WrongCluster     Cause = "other_cluster"
	ClusterUnknown   Cause = "ambiguous_cluster"
	DataExpiring     Cause = "data_expiring"
	Rewound          Cause = "rewound"
	TransactionOpen  Cause = "open_transaction"
	BatchStuck       Cause = "batch_stuck"
	QueryNotRunning  Cause = "query_not_running"
	ProgressUnknown  Cause = "progress_not_recorded"
	Rebalancing      Cause = "rebalancing"
	NoConsumers      Cause = "no_consumers"
	DroppedTopic     Cause = "dropped_topic"
	NotAssigned      Cause = "unassigned_partition"
	NeverCommits     Cause = "never_commits"
	StuckMember      Cause = "stuck_member"
	CatchingUp       Cause = "catching_up"
	HotPartition     Cause = "hot_partition"
	SlowMember       Cause = "slow_member"
	ProductionRose   Cause = "production_rose"
	ConsumptionFell  Cause = "consumption_fell"
	TooFewConsumers  Cause = "too_few_consumers"
	SteadyBacklog    Cause = "steady_backlog"
	ProducerSilent   Cause = "producer_silent"
	RecordsSkipped   Cause = "records_skipped"
	NotEnoughHistory Cause = "not_enough_history"
)
