package burrow

import (
	"cmp"
	"iter"

	"lag_exporter/lag"
)

// ClusterName returns the name under which Burrow's clients know a cluster.
func ClusterName(name string) string { return cmp.Or(name, lag.UnnamedCluster) }

// StatusOf returns the verdict on a group, with all its partitions or only those
// that are not OK. A group whose total lag is not known is never OK but [Unknown].
func StatusOf(s *lag.Snapshot, g *lag.Group, allPartitions bool) GroupStatus {
	out := GroupStatus{Cluster: ClusterName(s.Cluster), Group: g.Name, Status: GroupVerdict(g), Partitions: []*PartitionStatus{}}
	complete := 0
	for i := range g.Topics {
		t := &g.Topics[i]
		for p := range everyPartition(t) {
			out.TotalPartitions++
			out.TotalLag += knownLag(p)
			if isComplete(p) {
				complete++
			}
			listed := allPartitions || partitionVerdict(p) != OK
			largest := out.Maxlag == nil || knownLag(p) > out.Maxlag.CurrentLag
			if !listed && !largest {
				continue
			}
			status := partitionStatus(g, t, p)
			if listed {
				out.Partitions = append(out.Partitions, status)
			}
			if largest {
				out.Maxlag = status
			}
		}
	}
	if out.TotalPartitions > 0 {
		out.Complete = float32(complete) / float32(out.TotalPartitions)
	}
	return out
}

// GroupVerdict returns OK, Warn, Error or Unknown.
func GroupVerdict(g *lag.Group) Status { return cmp.Or(Status(g.Status), Unknown) }

func partitionVerdict(p *lag.Partition) Status {
	return cmp.Or(burrowStatus(p), Unknown)
}

// burrowStatus gives WARN for a partition that is late though it moves, since Burrow has ERR only for groups.
func burrowStatus(p *lag.Partition) Status {
	if p.Status == lag.Error {
		return Warn
	}
	return Status(p.Status)
}

func isComplete(p *lag.Partition) bool {
	return p.Status != lag.Unjudged && p.Lag != lag.Unknown && !p.Conditions.Has(lag.StaleEnd)
}

func knownLag(p *lag.Partition) uint64 { return uint64(max(p.Lag, 0)) }

// everyPartition fills in the partitions that the group has nothing in, since
// clients index by partition number.
func everyPartition(t *lag.Topic) iter.Seq[*lag.Partition] {
	return func(yield func(*lag.Partition) bool) {
		rest := t.Partitions
		for id := int32(0); int(id) < t.Width || len(rest) > 0; id++ {
			var p *lag.Partition
			// Past the topic's width, a stray partition number must not size the answer.
			if len(rest) > 0 && (rest[0].ID <= id || int(id) >= t.Width) {
				p, rest = &rest[0], rest[1:]
			} else {
				p = &lag.Partition{ID: id, Offset: lag.Unknown, Lag: lag.Unknown, Owner: lag.Unknown, Status: lag.OK}
			}
			if !yield(p) {
				return
			}
		}
	}
}

func partitionStatus(g *lag.Group, t *lag.Topic, p *lag.Partition) *PartitionStatus {
	out := &PartitionStatus{Topic: t.Name, Partition: p.ID, Status: partitionVerdict(p), CurrentLag: knownLag(p)}
	if m := g.Owner(p); m != nil {
		out.Owner, out.ClientID = m.Host, m.ClientID
	}
	if isComplete(p) {
		out.Complete = 1
	}
	if p.Offset != lag.Unknown {
		out.End = commitOf(lag.Commit{Offset: p.Offset, Lag: p.Lag, At: p.MovedAt})
		out.Start = out.End
		if p.Before.At != 0 {
			out.Start = commitOf(p.Before)
		}
	}
	return out
}

func commitOf(c lag.Commit) *Commit {
	at := int64(c.At)
	out := &Commit{Offset: c.Offset, Order: at, Timestamp: at, ObservedTimestamp: at - at%1000}
	if c.Lag != lag.Unknown {
		out.Lag = &Lag{uint64(c.Lag)}
	}
	return out
}
