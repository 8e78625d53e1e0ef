package collector

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
)

func total(group string) string { return "SumOffsetLag " + group + " orders" }

func TestClusterThatIsDownIsReportedAndRecovers(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.Commit("g", "t", testcluster.Offsets{0: 0})
	f.Refuse(0)
	e := watch(t, f, func(c *ClusterConfig, _ *Options) { c.Kafka.Servers = append(c.Kafka.Servers, "127.0.0.1:1") })
	e.expect(samples{"lag_exporter_cluster_up": 0, "lag_exporter_last_success_timestamp_seconds": 0, "lag_exporter_errors_total unreachable kafka": 1})
	f.Heal(0)
	e.expect(samples{"lag_exporter_cluster_up": 1, "SumOffsetLag g t": 0})
	f.Refuse(0)
	e.expect(samples{"lag_exporter_cluster_up": 0, "lag_exporter_broker_up 0": 0, "up g": 0, "SumOffsetLag g t": absent})
}

func TestRestartedBrokerLeavesNoGap(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	e := watch(t, f)
	for broker := range int32(3) {
		e.warmUp()
		f.Refuse(broker)
		f.Heal(broker)
		e.expect(samples{total(groups[broker]): 18, "partition_conditions stale_end " + groups[broker] + " orders": absent})
	}
}

func TestMovingLeaderAndCoordinatorAreFollowedWithinTheCollection(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	e := watch(t, f)
	e.warmUp()
	f.Produce("orders", 0, 1)
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: "orders", Partitions: []int32{0}, Err: kerr.NotLeaderForPartition})
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Group: groups[1], Err: kerr.NotCoordinator})
	e.expect(samples{total(groups[0]): 19, total(groups[1]): 19, "partition_conditions stale_end " + groups[0] + " orders": absent})
	if log := e.log.String(); log != "" {
		t.Errorf("logged: %s", log)
	}
}

func TestPartitionThatCannotBeReadCostsOnlyItsTotals(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	f.Commit("partial", "orders", testcluster.Offsets{0: 9})
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: "orders", Partitions: []int32{1}, Err: kerr.LeaderNotAvailable, Count: -1})
	watch(t, f).expect(samples{
		"OffsetLag " + groups[0] + " 0 orders": 6, "OffsetLag " + groups[0] + " 1 orders": absent, total(groups[0]): absent,
		"partition_conditions unknown_end " + groups[0] + " orders": 1, total("partial"): 1, "kafka_topic_end_offsets orders": absent,
	})
}

// listing makes every broker list these groups and no others.
func listing(f *testcluster.Fixture, groups ...kmsg.ListGroupsResponseGroup) {
	f.Fake.ControlKey(kmsg.ListGroups.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		return &kmsg.ListGroupsResponse{Version: req.GetVersion(), Groups: groups}, nil, true
	})
}

func TestGroupLeftOutOfTheListingIsNotForgotten(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	e := watch(t, f)
	e.warmUp()
	listing(f)
	fault := f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Group: groups[0], Err: kerr.CoordinatorNotAvailable, Count: -1})
	e.expect(samples{"up " + groups[0]: 0, total(groups[0]): absent, total(groups[1]): 18})
	fault.Remove()
	e.expect(samples{total(groups[0]): 18})
}

func TestGroupListedTwiceIsExportedOnceAndOtherProtocolsNotAtAll(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	listing(f,
		kmsg.ListGroupsResponseGroup{Group: groups[0], ProtocolType: "consumer", GroupState: "Empty"},
		kmsg.ListGroupsResponseGroup{Group: "workers", ProtocolType: "connect", GroupState: "Stable"},
		kmsg.ListGroupsResponseGroup{Group: "schema-registry", ProtocolType: "sr", GroupState: "Stable"})
	e := watch(t, f)
	if e.expect(samples{total(groups[0]): 18, "lag_exporter_groups": 1}); e.log.String() != "" {
		t.Errorf("logged: %s", e.log)
	}
}

func TestGroupThatCannotBeDescribedKeepsItsLag(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	f.Join(testcluster.MemberConfig{Group: groups[0], Topics: []string{"orders"}})
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups}, Group: groups[0], Err: kerr.UnknownServerError, Count: -1})
	watch(t, f).expect(samples{total(groups[0]): 18, "up " + groups[0]: 1, "members " + groups[0]: absent})
}

func TestDenialCostsOnlyWhatIsDeniedAndNamesThePermission(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	f.CreateTopic("hidden", 1)
	f.Commit(groups[1], "hidden", testcluster.Offsets{0: 0})
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Group: groups[0], Err: kerr.GroupAuthorizationFailed, Count: -1})
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "hidden", Err: kerr.TopicAuthorizationFailed, Count: -1})
	e := watch(t, f)
	for i := range 3 {
		e.expect(samples{
			"up " + groups[0]: 0, total(groups[1]): 18, "partition_conditions unknown_end " + groups[1] + " hidden": 1,
			"lag_exporter_errors_total denied kafka": float64(2 * (i + 1)),
		})
	}
	log := e.log.String()
	if strings.Count(log, "\n") != 2 || !strings.Contains(log, groups[0]) || !strings.Contains(log, "Describe on the group") || !strings.Contains(log, "Describe on the topic") {
		t.Errorf("want one line each, with the permission; got: %s", log)
	}
}

func TestWithoutReadPermissionTheTailIsAskedForOnce(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.Must(f.Begin("t", 0, 5).Commit(t.Context()))
	f.Commit("g", "t", testcluster.Offsets{0: 5})
	f.Join(testcluster.MemberConfig{Group: "g", Topics: []string{"t"}})
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t", Err: kerr.TopicAuthorizationFailed, Count: -1})
	e := watch(t, f)
	e.warmUp()
	e.expect(samples{
		"OffsetLag g 0 t": 1, "EstimatedTimeLag g 0 t": absent, "partition_conditions maybe_marker g t": 1, "lag_exporter_kafka_requests_total Fetch": 1,
	})
}

func TestSearchThatHangsDoesNotHoldBackOffsetLag(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.ProduceAt("t", 0, time.Now().Add(-time.Hour))
	f.Commit("g", "t", testcluster.Offsets{0: 0})
	release := make(chan struct{})
	f.Fake.ControlKey(kmsg.ListOffsets.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if f.Fake.KeepControl(); req.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp > 0 {
			f.Fake.SleepControl(func() { <-release })
		}
		return nil, nil, false
	})
	e := watch(t, f)
	for range 2 {
		e.expect(samples{"OffsetLag g 0 t": 1, "EstimatedTimeLag g 0 t": absent, "partition_conditions time_unknown g t": 1})
	}
	close(release)
	e.await(samples{"partition_conditions time_unknown g t": absent})
}

func TestOnlyReadingRequestsAreSentAndNoneNamesAPartitionOfAGroup(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	f.Fake.ControlKey(kmsg.OffsetFetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		for _, g := range req.(*kmsg.OffsetFetchRequest).Groups {
			if g.Topics != nil && g.Group == groups[2] { // the members of the others name their own
				t.Errorf("the request for %s names topics", g.Group)
			}
		}
		return nil, nil, false
	})
	f.Join(testcluster.MemberConfig{Group: groups[0], Topics: []string{"orders"}})
	f.Join(testcluster.MemberConfig{Group: groups[1], Topics: []string{"orders"}, KIP848: true})
	f.ResetRequests()
	e := watch(t, f)
	e.warmUp()
	e.expect(samples{total(groups[0]): 18})
	reading := []kmsg.Key{
		kmsg.ApiVersions, kmsg.Metadata, kmsg.ListGroups, kmsg.OffsetFetch, kmsg.ListOffsets, kmsg.Fetch, kmsg.DescribeConfigs,
		kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe,
	}
	fromMembers := []kmsg.Key{kmsg.Heartbeat, kmsg.ConsumerGroupHeartbeat, kmsg.FindCoordinator}
	sent := f.Requests()
	for key := range sent {
		if !slices.Contains(reading, key) && !slices.Contains(fromMembers, key) {
			t.Errorf("%s was sent", key.Name())
		}
	}
	if sent[kmsg.DescribeGroups] == 0 || sent[kmsg.ConsumerGroupDescribe] == 0 {
		t.Errorf("members were not described: %v", sent)
	}
}

func TestTopicThatTheFullListingLeavesOutIsAskedForByName(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	described, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), f.Kafka)
	f.Must(err)
	brokers := described.Brokers
	f.Fake.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		return &kmsg.MetadataResponse{Version: req.GetVersion(), Brokers: brokers}, nil, req.(*kmsg.MetadataRequest).Topics == nil
	})
	watch(t, f, func(c *ClusterConfig, _ *Options) { c.AllTopics = true }).expect(samples{total(groups[0]): 18})
}

func TestRebalanceLeavesLagAndItsSeriesAsTheyWere(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	g := groups[0]
	f.Join(testcluster.MemberConfig{Group: g, Topics: []string{"orders"}})
	e := watch(t, f)
	e.warmUp()
	before := e.await(samples{"info " + g + " consumer Stable": 1, "members " + g: 1})
	f.Fake.ControlKey(kmsg.DescribeGroups.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		return &kmsg.DescribeGroupsResponse{Version: req.GetVersion(), Groups: []kmsg.DescribeGroupsResponseGroup{{
			Group: g, State: "PreparingRebalance", ProtocolType: "consumer",
			Members: []kmsg.DescribeGroupsResponseGroupMember{{MemberID: "new-1"}, {MemberID: "new-2"}},
		}}}, nil, true
	})
	state := "info " + g + " consumer PreparingRebalance"
	for name := range e.expect(samples{state: 1, "members " + g: 2, total(g): 18}) {
		if _, had := before[name]; !had && name != state && strings.Contains(name, g) {
			t.Errorf("a new series: %s", name)
		}
	}
	if log := e.log.String(); log != "" {
		t.Errorf("logged: %s", log)
	}
}

// Until its controller has spoken, a broker that has just started knows no broker and no topic.
func TestBrokerThatKnowsNothingYetIsNotBelieved(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	e := watch(t, f)
	e.warmUp()
	starting := int32(-1)
	f.Fake.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if f.Fake.KeepControl(); starting < 0 {
			starting = f.Fake.CurrentNode()
		}
		unknown := kmsg.MetadataResponseTopic{Topic: new("orders"), ErrorCode: kerr.UnknownTopicOrPartition.Code}
		return &kmsg.MetadataResponse{Version: req.GetVersion(), Topics: []kmsg.MetadataResponseTopic{unknown}}, nil, f.Fake.CurrentNode() == starting
	})
	e.expect(samples{total(groups[0]): 18, "partition_conditions missing_topic " + groups[0] + " orders": absent})
}
