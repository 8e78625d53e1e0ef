package simcluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// MemberConfig describes a member of a consumer group.
type MemberConfig struct {
	Group     string
	Topics    []string
	ClientID  string        // "member" if empty
	Host      string        // the IP address that brokers report, after a slash; 127.0.0.1 if empty
	KIP848    bool          // the broker assigns partitions; otherwise the group is classic
	Heartbeat time.Duration // of a classic member; 50 ms if zero, for quick rebalances
}

// Member is a live member of a group. It owns partitions, never reads them,
// and commits only when told to.
type Member struct {
	cluster *Cluster
	client  *Client
	group   string
}

// Join adds a member to a group, and waits until the group is stable with it.
func (c *Cluster) Join(ctx context.Context, config MemberConfig) (*Member, error) {
	type fetchOffsets = map[string]map[int32]kgo.Offset
	opts := []kgo.Opt{
		kgo.ClientID(cmp.Or(config.ClientID, "member")),
		kgo.ConsumerGroup(config.Group),
		kgo.ConsumeTopics(config.Topics...),
		kgo.Balancers(kgo.RangeBalancer()),
		kgo.HeartbeatInterval(cmp.Or(config.Heartbeat, 50*time.Millisecond)),
		kgo.DisableAutoCommit(),
		kgo.AdjustFetchOffsetsFn(func(context.Context, fetchOffsets) (fetchOffsets, error) { return fetchOffsets{}, nil }),
	}
	if config.KIP848 {
		opts = append(opts, kgo.ServerSideBalancer())
	}
	client, err := c.NewClient(config.Host, opts...)
	if err != nil {
		return nil, err
	}
	m := &Member{cluster: c, client: client, group: config.Group}
	_, err = c.Fake.WaitGroupInfo(ctx, config.Group, func(g *kfake.GroupInfo) bool {
		_, generation := client.Kafka.GroupMetadata()
		return m.find(g) != nil && g.State == "Stable" && g.Epoch == generation
	})
	if err != nil {
		m.Leave()
		return nil, wrap("join", config.Group, err)
	}
	return m, nil
}

// ID returns the id by which the group knows the member.
func (m *Member) ID() string {
	id, _ := m.client.Kafka.GroupMetadata()
	return id
}

// Assigned returns the partitions of a topic that the member owns now, in order.
func (m *Member) Assigned(topic string) []int32 {
	self := m.find(m.cluster.Fake.GroupInfo(m.group))
	if self == nil {
		return nil
	}
	return slices.Sorted(slices.Values(self.Assignment[topic]))
}

func (m *Member) find(g *kfake.GroupInfo) *kfake.GroupMember {
	if g != nil {
		for i := range g.Members {
			if g.Members[i].MemberID == m.ID() {
				return &g.Members[i]
			}
		}
	}
	return nil
}

// Commit commits offsets for the member's group, in any partitions.
func (m *Member) Commit(ctx context.Context, topic string, offsets Offsets) error {
	id, generation := m.client.Kafka.GroupMetadata()
	return m.client.CommitAs(ctx, m.group, id, generation, topic, offsets)
}

// Leave takes the member out of its group.
func (m *Member) Leave() { m.cluster.Release(m.client) }
