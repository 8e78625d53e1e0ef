// Package burrow shows snapshots as LinkedIn's Burrow would: its objects, which
// notifier templates address by their Go names, and its HTTP API. What is not
// known is [Unknown] or an error, never a healthy zero.
package burrow

import "strconv"

// Status is a verdict. It prints and encodes as its name, and compares with numbers.
type Status int

// Burrow's codes, and Unknown, which is how Burrow prints any other code.
const (
	Unknown Status = iota - 1
	NotFound
	OK
	Warn
	Error
	Stop
	Stall
	Rewind
)

var statusNames = [...]string{"NOTFOUND", "OK", "WARN", "ERR", "STOP", "STALL", "REWIND"}

func (s Status) String() string {
	if s < NotFound || s > Rewind {
		return "UNKNOWN"
	}
	return statusNames[s]
}

// MarshalText encodes the name.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Lag is a lag that may be absent. It encodes as a bare number.
type Lag struct{ Value uint64 }

// MarshalJSON encodes the value.
func (l Lag) MarshalJSON() ([]byte, error) { return strconv.AppendUint(nil, l.Value, 10), nil }

// Commit is a position, and when it was first seen, in Unix milliseconds.
type Commit struct {
	Offset            int64 `json:"offset"`
	Order             int64 `json:"-"`
	Timestamp         int64 `json:"timestamp"`
	ObservedTimestamp int64 `json:"observedAt"`
	Lag               *Lag  `json:"lag"`
}

// PartitionDetail is the recent positions in one partition, oldest first.
type PartitionDetail struct {
	Offsets    []*Commit `json:"offsets"`
	Owner      string    `json:"owner"`
	ClientID   string    `json:"client_id"`
	CurrentLag uint64    `json:"current-lag"`
}

// PartitionStatus is the verdict on one partition.
type PartitionStatus struct {
	Topic      string  `json:"topic"`
	Partition  int32   `json:"partition"`
	Owner      string  `json:"owner"`
	ClientID   string  `json:"client_id"`
	Status     Status  `json:"status"`
	Start      *Commit `json:"start"` // nil without a position, as is End
	End        *Commit `json:"end"`
	CurrentLag uint64  `json:"current_lag"`
	Complete   float32 `json:"complete"` // 1 if it has a verdict on fresh numbers, else 0
}

// GroupStatus is the verdict on a group or Spark query.
type GroupStatus struct {
	Cluster         string             `json:"cluster"`
	Group           string             `json:"group"`
	Status          Status             `json:"status"`
	Complete        float32            `json:"complete"` // the fraction of complete partitions
	Partitions      []*PartitionStatus `json:"partitions"`
	TotalPartitions int                `json:"partition_count"`
	Maxlag          *PartitionStatus   `json:"maxlag"` // nil without partitions
	TotalLag        uint64             `json:"totallag"`
}
