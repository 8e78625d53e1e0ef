package kafka

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// description is one group in the answer to any of the four describe calls.
type description struct {
	id, state string
	code      int16
	members   []lag.Member

	// The topics that the members subscribe to, perhaps repeated. Only a classic group has them,
	// since its clients assign the partitions and may leave a topic out. A broker never does.
	subscribed []string
	everJoined bool // members have joined the group at some time
}

type describer func(context.Context, kmsg.Requestor, []string) ([]description, error)

var describers = [...]describer{
	classicProtocol:  describeClassic,
	consumerProtocol: describeConsumer,
	streamsProtocol:  describeStreams,
	shareProtocol:    describeShare,
}

// membership is the state and members of one group. Without them, its positions are still good.
type membership struct {
	described bool
	protocol  protocol
	state     string
	members   []lag.Member
	err       error

	unassigned []string // the topics that are subscribed to and have no owner
	everJoined bool
}

// askMembers describes groups that b coordinates. The results are in their order.
func (c *Cluster) askMembers(b *broker, groups []group) *call[[]membership] {
	if !slices.ContainsFunc(groups, func(g group) bool { return g.state != stateEmpty }) {
		return finished[[]membership](nil, nil)
	}
	return ask(b, kmsg.DescribeGroups, func(ctx context.Context, conn *conn) ([]membership, error) {
		results := make([]membership, len(groups))
		for p := classicProtocol; p <= shareProtocol; p++ {
			asked := batchOf(groups, func(i int, g *group) bool {
				return g.state != stateEmpty && !results[i].described && (g.protocol == p || g.protocol == unknownProtocol)
			})
			err := asked.inParts(b, kmsg.DescribeGroups, func(part batch) error {
				descriptions, err := describers[p](ctx, conn, part.ids)
				for i, d := range part.match(len(descriptions), func(j int) string { return descriptions[j].id }) {
					c.takeDescription(&results[i], &groups[i], p, &descriptions[d])
				}
				return err
			}, func(i int, err error) {
				if groups[i].protocol == p { // else the protocol was only a guess
					results[i].err = err
				}
			})
			if err != nil {
				return nil, err
			}
		}
		return results, nil
	})
}

func (c *Cluster) takeDescription(result *membership, g *group, p protocol, d *description) {
	switch {
	case d.code != 0 || d.state == stateDead: // a group of another protocol is dead or not found
		result.err = cmp.Or(groupFault(d.code), result.err)
	case g.protocol == unknownProtocol && p == classicProtocol && d.state == stateStable && len(d.members) == 0:
		// Some servers answer the classic call for any group, without its members.
	default:
		for i := range d.members {
			m := &d.members[i]
			m.Assigned = slices.DeleteFunc(m.Assigned, func(a lag.Assignment) bool { return len(a.Partitions) == 0 || !c.keepTopic(a.Topic) })
		}
		*result = membership{
			described: true, protocol: p, state: d.state, members: d.members,
			unassigned: c.unassignedTopics(d), everJoined: d.everJoined || p != classicProtocol,
		}
	}
}

// unassignedTopics returns the topics that a stable group subscribes to, and of which no member owns a part.
func (c *Cluster) unassignedTopics(d *description) (unassigned []string) {
	if d.state != stateStable {
		return nil
	}
	seen := map[string]bool{}
	for i := range d.members {
		for _, a := range d.members[i].Assigned {
			seen[a.Topic] = true
		}
	}
	for _, topic := range d.subscribed {
		if !seen[topic] && c.keepTopic(topic) {
			unassigned = append(unassigned, topic)
		}
		seen[topic] = true
	}
	return unassigned
}

func describeClassic(ctx context.Context, b kmsg.Requestor, ids []string) ([]description, error) {
	resp, err := (&kmsg.DescribeGroupsRequest{Groups: ids}).RequestWith(ctx, b)
	if err != nil {
		return nil, err
	}
	return mapped(resp.Groups, func(g *kmsg.DescribeGroupsResponseGroup) description {
		d := description{id: g.Group, state: g.State, code: g.ErrorCode, everJoined: g.ProtocolType != ""}
		d.members = mapped(g.Members, func(m *kmsg.DescribeGroupsResponseGroupMember) lag.Member {
			var subscription kmsg.ConsumerMemberMetadata
			if g.ProtocolType == "consumer" && subscription.ReadFrom(m.ProtocolMetadata) == nil {
				d.subscribed = append(d.subscribed, subscription.Topics...)
			}
			// An assignment is empty during a rebalance, and its tail is the client's own.
			var assignment kmsg.ConsumerMemberAssignment
			if g.ProtocolType != "consumer" || assignment.ReadFrom(m.MemberAssignment) != nil {
				assignment.Topics = nil
			}
			return lag.Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Assigned: mapped(assignment.Topics,
				func(t *kmsg.ConsumerMemberAssignmentTopic) lag.Assignment {
					return lag.Assignment{Topic: t.Topic, Partitions: t.Partitions}
				})}
		})
		return d
	}), nil
}

func describeConsumer(ctx context.Context, b kmsg.Requestor, ids []string) ([]description, error) {
	resp, err := (&kmsg.ConsumerGroupDescribeRequest{Groups: ids}).RequestWith(ctx, b)
	if err == nil {
		err = nameAssignedTopics(ctx, b, resp.Groups)
	}
	if err != nil {
		return nil, err
	}
	return mapped(resp.Groups, func(g *kmsg.ConsumerGroupDescribeResponseGroup) description {
		return description{id: g.Group, state: g.State, code: g.ErrorCode, members: mapped(g.Members, func(m *kmsg.ConsumerGroupDescribeResponseGroupMember) lag.Member {
			return lag.Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Assigned: mapped(m.Assignment.TopicPartitions,
				func(t *kmsg.AssignmentTopicPartition) lag.Assignment {
					return lag.Assignment{Topic: t.Topic, Partitions: t.Partitions}
				})}
		})}
	}), nil
}

// nameAssignedTopics serves brokers that, unlike Apache Kafka, give an assigned topic by its id alone.
func nameAssignedTopics(ctx context.Context, b kmsg.Requestor, groups []kmsg.ConsumerGroupDescribeResponseGroup) error {
	nameless := map[[16]byte][]*string{}
	req := kmsg.NewPtrMetadataRequest()
	for _, g := range groups {
		for _, m := range g.Members {
			for i := range m.Assignment.TopicPartitions {
				if t := &m.Assignment.TopicPartitions[i]; t.Topic == "" {
					if nameless[t.TopicID] = append(nameless[t.TopicID], &t.Topic); len(nameless[t.TopicID]) == 1 {
						req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{TopicID: t.TopicID})
					}
				}
			}
		}
	}
	if len(nameless) == 0 {
		return nil
	}
	resp, err := req.RequestWith(ctx, b)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, name := range nameless[t.TopicID] {
			if t.Topic != nil {
				*name = *t.Topic
			}
		}
	}
	return nil
}

func describeShare(ctx context.Context, b kmsg.Requestor, ids []string) ([]description, error) {
	resp, err := (&kmsg.ShareGroupDescribeRequest{GroupIDs: ids}).RequestWith(ctx, b)
	if err != nil {
		return nil, err
	}
	return mapped(resp.Groups, func(g *kmsg.ShareGroupDescribeResponseGroup) description {
		return description{id: g.GroupID, state: g.GroupState, code: g.ErrorCode, members: mapped(g.Members, func(m *kmsg.ShareGroupDescribeResponseGroupMember) lag.Member {
			return lag.Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Assigned: mapped(m.Assignment.TopicPartitions,
				func(t *kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition) lag.Assignment {
					return lag.Assignment{Topic: t.Topic, Partitions: t.Partitions}
				})}
		})}
	}), nil
}

func describeStreams(ctx context.Context, b kmsg.Requestor, ids []string) ([]description, error) {
	resp, err := (&kmsg.StreamsGroupDescribeRequest{Groups: ids}).RequestWith(ctx, b)
	if err != nil {
		return nil, err
	}
	return mapped(resp.Groups, func(g *kmsg.StreamsGroupDescribeResponseGroup) description {
		// A task reads its partition of every source topic of its subtopology.
		sources := map[string][]string{}
		if g.Topology != nil {
			for _, s := range g.Topology.Subtopologies {
				repartitioned := mapped(s.RepartitionSourceTopics, func(t *kmsg.TopicInfo) string { return t.Topic })
				sources[s.SubtopologyID] = slices.Concat(s.SourceTopics, repartitioned)
			}
		}
		return description{id: g.Group, state: g.State, code: g.ErrorCode, members: mapped(g.Members, func(m *kmsg.StreamsGroupDescribeResponseGroupMember) lag.Member {
			member := lag.Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
			for _, tasks := range m.Assignment.ActiveTasks {
				for _, topic := range sources[tasks.SubtopologyID] {
					member.Assigned = append(member.Assigned, lag.Assignment{Topic: topic, Partitions: tasks.Partitions})
				}
			}
			return member
		})}
	}), nil
}

func mapped[A, B any](from []A, convert func(*A) B) []B {
	to := make([]B, len(from))
	for i := range from {
		to[i] = convert(&from[i])
	}
	return to
}
