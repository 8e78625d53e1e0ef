package testcluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// JoinAlone gives an empty classic group a member that sends no heartbeats, and so stays for
// one session. It subscribes to each topic of owned, and assigns itself so many of its first partitions.
func JoinAlone(ctx context.Context, client kmsg.Requestor, group string, session time.Duration, owned map[string]int32) (member string, generation int32, err error) {
	subscription := kmsg.ConsumerMemberMetadata{Topics: slices.Sorted(maps.Keys(owned))}
	var assignment kmsg.ConsumerMemberAssignment
	for _, topic := range subscription.Topics {
		part := kmsg.ConsumerMemberAssignmentTopic{Topic: topic}
		for partition := range owned[topic] {
			part.Partitions = append(part.Partitions, partition)
		}
		assignment.Topics = append(assignment.Topics, part)
	}

	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType = group, "consumer"
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = int32(session.Milliseconds()), 60_000
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
	joined, err := join.RequestWith(ctx, client)
	if err == nil && joined.ErrorCode == kerr.MemberIDRequired.Code {
		join.MemberID = joined.MemberID
		joined, err = join.RequestWith(ctx, client)
	}
	if err != nil {
		return "", 0, fmt.Errorf("join %s: %w", group, err)
	}

	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.MemberID, sync.Generation = group, joined.MemberID, joined.Generation
	sync.ProtocolType, sync.Protocol = &join.ProtocolType, joined.Protocol
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: assignment.AppendTo(nil)}}
	synced, err := sync.RequestWith(ctx, client)
	if err != nil {
		return "", 0, fmt.Errorf("sync %s: %w", group, err)
	}
	return joined.MemberID, joined.Generation, cmp.Or(kerr.ErrorForCode(joined.ErrorCode), kerr.ErrorForCode(synced.ErrorCode))
}
