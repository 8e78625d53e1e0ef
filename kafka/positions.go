package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// readPositions sets Topics or Err of groups that b coordinates.
func (c *Cluster) readPositions(ctx context.Context, b *broker, groups []*group) {
	var committing, sharing []*group
	for _, g := range groups {
		if g.protocol == shareProtocol {
			sharing = append(sharing, g)
		} else {
			committing = append(committing, g)
		}
	}
	if len(committing) > 0 {
		c.readCommits(ctx, b, committing)
	}
	if len(sharing) > 0 {
		c.readShareGroups(ctx, b, sharing)
	}
}

// readCommits sends OffsetFetch without topics, which returns all commits of each group.
func (c *Cluster) readCommits(ctx context.Context, b *broker, groups []*group) {
	ids, find := idsOf(groups)
	req := &kmsg.OffsetFetchRequest{Group: ids[0], Groups: make([]kmsg.OffsetFetchRequestGroup, len(ids))}
	for i, id := range ids {
		req.Groups[i] = kmsg.OffsetFetchRequestGroup{Group: id, MemberEpoch: -1}
	}
	resp, err := req.RequestWith(ctx, b)
	if failAll(groups, cmp.Or(err, errLeftOut)); err != nil {
		return
	}
	if resp.Version >= 8 {
		for i := range resp.Groups {
			if g := find(i, resp.Groups[i].Group); g != nil {
				g.Topics, g.Err = c.commitsOf(&resp.Groups[i])
			}
		}
		return
	}
	_ = oneByOne(len(groups), func(i int) error { // each group keeps its own error
		g, resp := groups[i], resp
		if i > 0 {
			if resp, g.Err = (&kmsg.OffsetFetchRequest{Group: g.ID}).RequestWith(ctx, b); g.Err != nil {
				return nil
			}
		}
		g.Topics, g.Err = c.commitsOf(batchedForm(resp))
		return nil
	})
}

// batchedForm turns the one-group answer of an old broker into the newer form.
func batchedForm(resp *kmsg.OffsetFetchResponse) *kmsg.OffsetFetchResponseGroup {
	g := &kmsg.OffsetFetchResponseGroup{ErrorCode: resp.ErrorCode}
	for _, t := range resp.Topics {
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(p))
		}
		g.Topics = append(g.Topics, topic)
	}
	return g
}

func (c *Cluster) commitsOf(g *kmsg.OffsetFetchResponseGroup) ([]lag.Positions, error) {
	if g.ErrorCode != 0 {
		return nil, groupFault(g.ErrorCode)
	}
	topics := make([]lag.Positions, 0, len(g.Topics))
	for _, t := range g.Topics {
		if !c.keepTopic(t.Topic) {
			continue
		}
		positions := make([]lag.Position, 0, len(t.Partitions))
		for _, p := range t.Partitions {
			if err := partitionFault(p.ErrorCode); err != nil {
				return nil, err
			}
			if p.ErrorCode == 0 && p.Offset >= 0 {
				positions = append(positions, lag.Position{Partition: p.Partition, Offset: p.Offset})
			}
		}
		if len(positions) > 0 {
			topics = append(topics, lag.Positions{Topic: t.Topic, Partitions: positions})
		}
	}
	return topics, nil
}

// groupFault treats a group that does not exist as one without positions.
func groupFault(code int16) error {
	if code == kerr.GroupIDNotFound.Code {
		return nil
	}
	return codeFault(code)
}

// partitionFault passes over a topic that is deleted or hidden from us, as a
// broker does by itself. Any other error would leave a total short.
func partitionFault(code int16) error {
	switch code {
	case 0, kerr.UnknownTopicOrPartition.Code, kerr.UnknownTopicID.Code, kerr.TopicAuthorizationFailed.Code:
		return nil
	}
	return codeFault(code)
}

func (c *Cluster) readShareGroups(ctx context.Context, b *broker, groups []*group) {
	ids, find := idsOf(groups)
	req := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, id := range ids {
		req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: id})
	}
	resp, err := req.RequestWith(ctx, b)
	if failAll(groups, cmp.Or(err, errLeftOut)); err != nil {
		return
	}
	for i := range resp.Groups {
		if g := find(i, resp.Groups[i].GroupID); g != nil {
			g.Topics, g.Err = c.shareOffsetsOf(&resp.Groups[i], resp.Version >= 1)
		}
	}
}

func (c *Cluster) shareOffsetsOf(g *kmsg.DescribeShareGroupOffsetsResponseGroup, hasLag bool) ([]lag.Positions, error) {
	if g.ErrorCode != 0 {
		return nil, groupFault(g.ErrorCode)
	}
	var topics []lag.Positions
	for _, t := range g.Topics {
		var positions []lag.Position
		for _, p := range t.Partitions {
			if err := partitionFault(p.ErrorCode); err != nil {
				return nil, err
			}
			if p.ErrorCode != 0 || p.StartOffset < 0 {
				continue
			}
			position := lag.Position{Partition: p.Partition, Offset: p.StartOffset, Backlog: lag.Unknown}
			if hasLag && p.Lag >= 0 {
				position.Backlog = p.Lag
			}
			positions = append(positions, position)
		}
		if len(positions) > 0 && c.keepTopic(t.Topic) {
			topics = append(topics, lag.Positions{Topic: t.Topic, Partitions: positions})
		}
	}
	return topics, nil
}
