package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// offsets is the positions of one group, or why they are not known.
type offsets struct {
	topics []lag.Positions
	err    error
}

// askOffsets reads the positions of groups that b coordinates. The results are in their order.
func (c *Cluster) askOffsets(b *broker, groups []group) *call[[]offsets] {
	if len(groups) == 0 {
		return finished[[]offsets](nil, nil)
	}
	return ask(b, kmsg.OffsetFetch, func(ctx context.Context, conn *conn) ([]offsets, error) {
		results := slices.Repeat([]offsets{{err: errLeftOut}}, len(groups))
		fail := func(i int, err error) { results[i].err = err }
		committing := batchOf(groups, func(_ int, g *group) bool { return g.protocol != shareProtocol })
		if err := committing.inParts(b, kmsg.OffsetFetch, func(part batch) error { return c.readCommits(ctx, conn, part, results) }, fail); err != nil {
			return nil, err
		}
		sharing := batchOf(groups, func(_ int, g *group) bool { return g.protocol == shareProtocol })
		return results, sharing.inParts(b, kmsg.OffsetFetch, func(part batch) error { return c.readShareGroups(ctx, conn, part, results) }, fail)
	})
}

// readCommits sends OffsetFetch without topics, which returns all commits of each group.
func (c *Cluster) readCommits(ctx context.Context, conn *conn, groups batch, results []offsets) error {
	req := &kmsg.OffsetFetchRequest{Group: groups.ids[0], Groups: mapped(groups.ids, func(id *string) kmsg.OffsetFetchRequestGroup {
		return kmsg.OffsetFetchRequestGroup{Group: *id, MemberEpoch: -1}
	})}
	resp, err := req.RequestWith(ctx, conn)
	if err != nil {
		return err
	}
	if resp.Version >= 8 {
		for i, j := range groups.match(len(resp.Groups), func(j int) string { return resp.Groups[j].Group }) {
			results[i].topics, results[i].err = c.commitsOf(&resp.Groups[j])
		}
		return nil
	}
	return oneByOne(len(groups.ids), func(j int) (err error) {
		resp, result := resp, &results[groups.indexes[j]]
		if j > 0 {
			if resp, err = (&kmsg.OffsetFetchRequest{Group: groups.ids[j]}).RequestWith(ctx, conn); err != nil {
				return err
			}
		}
		result.topics, result.err = c.commitsOf(batchedForm(resp))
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

func (c *Cluster) readShareGroups(ctx context.Context, conn *conn, groups batch, results []offsets) error {
	req := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, id := range groups.ids {
		req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: id})
	}
	resp, err := req.RequestWith(ctx, conn)
	if err != nil {
		return err
	}
	for i, j := range groups.match(len(resp.Groups), func(j int) string { return resp.Groups[j].GroupID }) {
		results[i].topics, results[i].err = c.shareOffsetsOf(&resp.Groups[j], resp.Version >= 1)
	}
	return nil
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
