package collector

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
)

func total(group string) string { return "SumOffsetLag " + group + " orders" }

func TestUnwellBrokerCostsOnlyItsOwnDataAndHeals(t *testing.T) {
	for name, strike := range map[string]func(*testcluster.Cluster, int32){"hangs": (*testcluster.Cluster).Hang, "refuses": (*testcluster.Cluster).Refuse} {
		for ill := range int32(3) {
			t.Run(fmt.Sprint("broker ", ill, " ", name), func(t *testing.T) {
				t.Parallel()
				f, groups := orders(t, testcluster.Config{})
				well := (ill + 1) % 3
				e := watch(t, f)
				e.settle()
				strike(f.Cluster, ill)
				f.Produce("orders", well, 100)
				during := samples{
					fmt.Sprint("lag_exporter_broker_up ", ill): 0, fmt.Sprint("lag_exporter_broker_up ", well): 1, "lag_exporter_cluster_up": 1,
					"up " + groups[ill]: 0, total(groups[ill]): absent,
					total(groups[well]): 118, "partition_conditions stale_end " + groups[well] + " orders": 1,
				}
				e.timeout = "6"
				e.expect(during)

				// Once it is known to hang, a scrape does not wait for its share of this.
				e.timeout = "120"
				began := time.Now()
				for range 3 {
					e.expect(during)
				}
				if took := time.Since(began); took > 30*time.Second {
					t.Errorf("later scrapes took %v", took)
				}
				if n := strings.Count(e.log.String(), fmt.Sprintf(`what="broker %d"`, ill)); n != 1 {
					t.Errorf("logged %d times: %s", n, &e.log)
				}

				f.Heal(ill)
				e.await(samples{total(groups[ill]): 118, fmt.Sprint("lag_exporter_broker_up ", ill): 1, "partition_conditions stale_end " + groups[well] + " orders": absent})
			})
		}
	}
}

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
		e.settle()
		f.Refuse(broker)
		f.Heal(broker)
		e.expect(samples{total(groups[broker]): 18, "partition_conditions stale_end " + groups[broker] + " orders": absent})
	}
}

func TestMovingLeaderAndCoordinatorAreFollowedWithinTheCollection(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	e := watch(t, f)
	e.settle()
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
	e.settle()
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
		t.Errorf("logged: %s", &e.log)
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
	e.settle()
	e.expect(samples{
		"OffsetLag g 0 t": 1, "EstimatedTimeLag g 0 t": 0, "partition_conditions maybe_marker g t": 1, "lag_exporter_kafka_requests_total Fetch": 1,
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
