package lag

// Verdict is how a reader stands, as a whole or in one topic. Package verdict
// computes it. Outputs show it, and none derives its own.
type Verdict struct {
	Status Status
	Doubt  Doubt // with any, Status is never OK
}

// Status is what is seen of a reader, in Burrow's words and codes.
type Status uint8

// A partition or topic has any of these but Error. A group is Unjudged, OK, Warn or Error.
const (
	Unjudged Status = iota // too little is known
	OK
	Warn
	Error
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
	NoDoubt    Doubt = iota
	TopicGone        // the cluster has no such topic
	TooEarly         // the reader has not been watched for long enough
	Stale            // an earlier log end stands in for one that cannot be read
	Unreadable       // a position or a log end is not known
)
