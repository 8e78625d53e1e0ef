package lag

// The types in this file describe the cluster itself. They hold what one
// collection read, and no history.

// Broker is one broker, and whether it answered.
type Broker struct {
	ID   int32
	Addr string // host:port as advertised; empty if the broker has left the cluster
	Err  error
}

// TopicInfo is one topic, whether or not a group reads it.
type TopicInfo struct {
	Name       string
	Partitions []PartitionInfo // by partition number; empty if the topic could not be described
}

// EndSum returns the sum of the topic's log ends, or Unknown if one of them is.
func (t *TopicInfo) EndSum() int64 {
	if len(t.Partitions) == 0 {
		return Unknown
	}
	var sum int64
	for _, p := range t.Partitions {
		if p.End == Unknown {
			return Unknown
		}
		sum += p.End
	}
	return sum
}

// PartitionInfo says where a partition is stored, and which offsets it holds.
type PartitionInfo struct {
	Leader        int32   // Unknown if it has none
	Replicas, ISR []int32 // broker ids; the first replica is the preferred leader
	Start, End    int64   // Unknown if they could not be read
}
