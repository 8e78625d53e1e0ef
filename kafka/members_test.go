package kafka_test

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
	"lag_exporter/lag"
)

func wantGroup(t *testing.T, f *testcluster.Fixture, want lag.Reader) {
	t.Helper()
	if got := open(t, f, kafka.Config{}).Read(false).Groups(t.Context()); !reflect.DeepEqual(got, []lag.Reader{want}) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func listAs(f *testcluster.Fixture, groupType string) {
	answer(f, &kmsg.ListGroupsResponse{Groups: []kmsg.ListGroupsResponseGroup{
		{Group: "g", GroupType: groupType, ProtocolType: groupType, GroupState: "Stable"},
	}})
}

func TestShareGroupHasStartOffsetsAndTheBrokersLag(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	listAs(f, "share")
	member := kmsg.ShareGroupDescribeResponseGroupMember{MemberID: "m"}
	member.Assignment.TopicPartitions = []kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition{{Topic: "t", Partitions: []int32{0, 1}}}
	answer(f, &kmsg.ShareGroupDescribeResponse{Groups: []kmsg.ShareGroupDescribeResponseGroup{
		{GroupID: "g", GroupState: "Stable", Members: []kmsg.ShareGroupDescribeResponseGroupMember{member}},
	}})
	answer(f, &kmsg.DescribeShareGroupOffsetsResponse{Groups: []kmsg.DescribeShareGroupOffsetsResponseGroup{{
		GroupID: "g", Topics: []kmsg.DescribeShareGroupOffsetsResponseGroupTopic{{
			Topic: "t", Partitions: []kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition{
				{Partition: 0, StartOffset: 4, Lag: 2}, {Partition: 1, StartOffset: 5, Lag: -1}, {Partition: 2, StartOffset: -1, Lag: -1},
			},
		}},
	}}})
	wantGroup(t, f, lag.Reader{
		ID: "g", Kind: lag.Share, State: "Stable", Described: true, EverJoined: true,
		Topics:  []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 4, Backlog: 2}, {Partition: 1, Offset: 5, Backlog: lag.Unknown}}}},
		Members: []lag.Member{{ID: "m", Assigned: []lag.Assignment{{Topic: "t", Partitions: []int32{0, 1}}}}},
	})
}

func TestMembersWithheldForATopicsSakeShowThatOneIsHidden(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", 1)
	f.Commit("g", "t", testcluster.Offsets{0: 4})
	listAs(f, "consumer")
	answer(f, &kmsg.ConsumerGroupDescribeResponse{Groups: []kmsg.ConsumerGroupDescribeResponseGroup{{Group: "g", ErrorCode: kerr.TopicAuthorizationFailed.Code}}})
	wantGroup(t, f, lag.Reader{
		ID: "g", Kind: lag.Consumer, State: "Stable", TopicsHidden: true, EverJoined: true,
		Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: 4}}}},
	})
}

func TestStreamsTaskOwnsItsPartitionOfEverySourceTopic(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", 2)
	f.Commit("g", "t", testcluster.Offsets{1: 4})
	listAs(f, "streams")
	// The simulated broker has no Streams groups, so it must be made to offer the call.
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(t.Context(), f.Kafka)
	f.Must(err)
	versions.ApiKeys = append(versions.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: kmsg.StreamsGroupDescribe.Int16()})
	answer(f, versions)
	member := kmsg.StreamsGroupDescribeResponseGroupMember{MemberID: "m"}
	member.Assignment.ActiveTasks = []kmsg.TaskIDs{{SubtopologyID: "0", Partitions: []int32{1}}}
	member.Assignment.StandbyTasks = []kmsg.TaskIDs{{SubtopologyID: "0", Partitions: []int32{0}}}
	answer(f, &kmsg.StreamsGroupDescribeResponse{Groups: []kmsg.StreamsGroupDescribeResponseGroup{{
		Group: "g", State: "Stable", Members: []kmsg.StreamsGroupDescribeResponseGroupMember{member},
		Topology: &kmsg.StreamsGroupDescribeResponseGroupTopology{Subtopologies: []kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{"t"}, RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "g-repartition"}}},
		}},
	}}})
	wantGroup(t, f, lag.Reader{
		ID: "g", Kind: lag.Streams, State: "Stable", Described: true, EverJoined: true,
		Topics:  []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Partition: 1, Offset: 4}}}},
		Members: []lag.Member{{ID: "m", Assigned: []lag.Assignment{{Topic: "t", Partitions: []int32{1}}, {Topic: "g-repartition", Partitions: []int32{1}}}}},
	})
}
