package kafkaexporter

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/collector"
	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
	"lag_exporter/lag"
)

// inZooKeeper is a source with one position on orders for each group.
type inZooKeeper map[string]int64

func (z inZooKeeper) Read(context.Context) (readers []lag.Reader) {
	for id, offset := range z {
		positions := lag.Positions{Topic: "orders", Partitions: []lag.Position{{Offset: offset}}}
		readers = append(readers, lag.Reader{ID: id, Kind: lag.ZooKeeper, Topics: []lag.Positions{positions}})
	}
	return readers
}

func (inZooKeeper) Close() {}

// scraper returns a func that scrapes f with these flags.
func scraper(t *testing.T, f *testcluster.Fixture, flags string, old inZooKeeper) func() string {
	t.Helper()
	c, _ := mustLoad(t, on+flags)
	cluster, err := collector.NewCluster(collector.ClusterConfig{
		Kafka: kafka.Config{Servers: f.Addrs()}, AllTopics: ShowsCluster(c), Policy: c.Policy(""), Logger: slog.New(slog.DiscardHandler),
		Sources: []collector.SourceConfig{{Kind: lag.ZooKeeper, Name: "zookeeper", Open: func(func(string)) (collector.Source, error) { return old, nil }}},
	})
	f.Must(err)
	t.Cleanup(cluster.Close)
	handler := collector.New(t.Context(), collector.Options{Families: Families(c)}, []*collector.Cluster{cluster})
	return func() string {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return w.Body.String()
	}
}

// expect takes one series a line. With "no" before it, no series may start that way.
func expect(t *testing.T, scrape, lines string) {
	t.Helper()
	for line := range strings.SplitSeq(strings.TrimSpace(lines), "\n") {
		series, absent := strings.CutPrefix(strings.TrimSpace(line), "no ")
		if absent && strings.Contains(scrape, "\n"+series) || !absent && strings.Count(scrape, "\n"+series+"\n") != 1 {
			t.Errorf("want %s", strings.TrimSpace(line))
		}
	}
}

// shop has a group that lags by 6 and 3 on orders, and has not committed on its third partition.
func shop(t *testing.T) *testcluster.Fixture {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("orders", 3)
	f.CreateTopic("dead-letters", 1)
	f.Produce("orders", 0, 10)
	f.Produce("orders", 1, 10)
	f.Produce("dead-letters", 0, 2)
	f.Commit("billing", "orders", testcluster.Offsets{0: 4, 1: 7})
	return f
}

func TestEverySeriesHasItsValueAndTheUsersLabels(t *testing.T) {
	f := shop(t)
	f.Commit("ahead", "orders", testcluster.Offsets{0: 15})
	f.Join(testcluster.MemberConfig{Group: "billing", Topics: []string{"orders", "dead-letters"}})
	expect(t, scraper(t, f, "--kafka.labels=env=prod", inZooKeeper{"billing": 1, "old": 2, "zookeeper:old": 3})(), fmt.Sprintf(`
		kafka_brokers{env="prod"} 1
		kafka_broker_info{address=%q,id="0",env="prod"} 1
		kafka_topic_partitions{topic="orders",env="prod"} 3
		kafka_topic_partition_current_offset{partition="0",topic="dead-letters",env="prod"} 2
		kafka_topic_partition_oldest_offset{partition="0",topic="orders",env="prod"} 0
		kafka_topic_partition_leader{partition="0",topic="orders",env="prod"} 0
		kafka_topic_partition_leader_is_preferred{partition="0",topic="orders",env="prod"} 1
		kafka_topic_partition_replicas{partition="0",topic="orders",env="prod"} 1
		kafka_topic_partition_in_sync_replica{partition="0",topic="orders",env="prod"} 1
		kafka_topic_partition_under_replicated_partition{partition="0",topic="orders",env="prod"} 0
		kafka_consumergroup_current_offset{consumergroup="billing",partition="1",topic="orders",env="prod"} 7
		kafka_consumergroup_current_offset_sum{consumergroup="billing",topic="orders",env="prod"} 11
		kafka_consumergroup_lag{consumergroup="billing",partition="1",topic="orders",env="prod"} 3
		kafka_consumergroup_lag_sum{consumergroup="billing",topic="orders",env="prod"} 9
		kafka_consumergroup_members{consumergroup="billing",env="prod"} 1
		kafka_consumergroup_lag{consumergroup="ahead",partition="0",topic="orders",env="prod"} 0
		kafka_consumergroupzookeeper_lag_zookeeper{consumergroup="billing",partition="0",topic="orders"} 9
		kafka_consumergroupzookeeper_lag_zookeeper{consumergroup="old",partition="0",topic="orders"} 8
		kafka_consumergroupzookeeper_lag_zookeeper{consumergroup="zookeeper:old",partition="0",topic="orders"} 7
		no kafka_consumergroup_lag{consumergroup="billing",partition="2"
		no kafka_consumergroup_lag_sum{consumergroup="billing",topic="dead-letters"
		no kafka_consumergroup_lag{consumergroup="old"
		no kafka_consumergroup_lag_sum{consumergroup="old"
		no kafka_consumergroup_members{consumergroup="old"`, f.Addrs()[0]))
}

func TestWhatIsUnknownHasNoSeries(t *testing.T) {
	f := shop(t)
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: "orders", Partitions: []int32{0}, Err: kerr.UnknownServerError, Count: -1})
	scrape := scraper(t, f, "", nil)
	expect(t, scrape(), `
		kafka_topic_partition_replicas{partition="0",topic="orders"} 1
		kafka_consumergroup_lag{consumergroup="billing",partition="1",topic="orders"} 3
		kafka_consumergroup_current_offset_sum{consumergroup="billing",topic="orders"} 11
		no kafka_topic_partition_current_offset{partition="0",topic="orders"}
		no kafka_consumergroup_lag{consumergroup="billing",partition="0"
		no kafka_consumergroup_lag_sum`)
	f.Refuse(0)
	expect(t, scrape(), "no kafka_broker\nno kafka_topic_partition\nno kafka_consumergroup_")
}

func TestFlagsChooseAmongTheSeries(t *testing.T) {
	f := shop(t)
	f.Commit("billing", "dead-letters", testcluster.Offsets{0: 1})
	f.Commit("stopped", "orders", testcluster.Offsets{0: 1})
	f.Join(testcluster.MemberConfig{Group: "billing", Topics: []string{"orders"}})
	for flags, want := range map[string]string{
		"--offset.show-all": `kafka_consumergroup_lag_sum{consumergroup="billing",topic="dead-letters"} 1`,
		"--no-offset.show-all": `
			kafka_consumergroup_lag_sum{consumergroup="billing",topic="orders"} 9
			kafka_consumergroup_lag_sum{consumergroup="stopped",topic="orders"} 9
			no kafka_consumergroup_lag_sum{consumergroup="billing",topic="dead-letters"
			no kafka_consumergroup_lag{consumergroup="billing",partition="0",topic="dead-letters"`,
		"--metrics.partitions-exclude=billing": `
			kafka_consumergroup_lag_sum{consumergroup="billing",topic="orders"} 9
			no kafka_consumergroup_lag{consumergroup="billing"`,
	} {
		t.Run(flags, func(t *testing.T) { expect(t, scraper(t, f, flags, nil)(), want) })
	}
}

func TestRequestsDoNotGrowWithTopicsOrGroups(t *testing.T) {
	f := shop(t)
	scrape := scraper(t, f, "", nil)
	requests := func() (n int) {
		scrape()
		f.ResetRequests()
		scrape()
		for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.ListOffsets, kmsg.ListGroups, kmsg.OffsetFetch} {
			n += f.Requests()[key]
		}
		return n
	}
	f.Commit("billing", "orders", testcluster.Offsets{0: 10, 1: 10}) // without lag, nothing is followed up
	few := requests()
	for i := range 30 {
		f.CreateTopic(fmt.Sprint("unread-", i), 4)
		f.Commit(fmt.Sprint("group-", i), "orders", testcluster.Offsets{0: 10})
	}
	if many := requests(); many != few || few == 0 {
		t.Errorf("%d requests a scrape became %d", few, many)
	}
}
