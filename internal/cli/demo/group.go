package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"lag_exporter/internal/simcluster"
)

// group is the consumer group of a scenario.
type group struct {
	*stream
	joined    []*simcluster.Member
	positions simcluster.Offsets
}

// startGroup joins the members, commits where the past has left them, and
// returns the function that advances them by one tick.
func (s *stream) startGroup(ctx context.Context, subnet int) (func(context.Context, time.Time) error, error) {
	g := &group{stream: s, positions: simcluster.Offsets{}}
	for i := range s.members {
		member, err := s.cluster.Join(ctx, simcluster.MemberConfig{
			Group: s.reader, Topics: []string{s.topic}, KIP848: s.kip848, Heartbeat: heartbeat,
			ClientID: fmt.Sprintf("%s-%d", s.reader, i+1), Host: fmt.Sprintf("10.0.%d.%d", subnet, 11+i),
		})
		if err != nil {
			return nil, err
		}
		g.joined = append(g.joined, member)
	}
	for partition, rate := range s.partitions {
		g.positions[partition] = rate*int64(leadIn/tick) + min(rate, g.reads(partition))*int64(s.since/tick)
	}
	return g.advance, g.commit(ctx)
}

// reads returns how many records of a partition the group can read in a tick.
func (g *group) reads(partition int32) int64 {
	switch {
	case g.suffers(stops), g.suffers(memberHangs) && slices.Contains(g.joined[g.members-1].Assigned(g.topic), partition):
		return 0
	case g.suffers(slowsDown):
		return g.capacity
	}
	return plenty
}

func (g *group) advance(ctx context.Context, _ time.Time) error {
	if g.suffers(stops) {
		for _, member := range g.joined {
			member.Leave()
		}
		g.joined = nil
		return nil
	}
	if g.every > 0 && g.played%g.every != 0 {
		return nil
	}
	for _, log := range g.cluster.Fake.PartitionInfos(g.topic) {
		// It leaves the last few records for the next tick, so that a healthy group has a small lag.
		p, end := log.Partition, log.HighWatermark-g.random.Int64N(3)
		if most := g.reads(p); most > 0 {
			g.positions[p] = min(max(g.positions[p], log.LogStartOffset)+most, end)
		}
	}
	return g.commit(ctx)
}

func (g *group) commit(ctx context.Context) error {
	if len(g.joined) == 0 {
		return g.cluster.Commit(ctx, g.reader, g.topic, g.positions)
	}
	return g.joined[len(g.joined)-1].Commit(ctx, g.topic, g.positions)
}
