//go:build e2e

// Package kafkaexporter_test runs --compat=kafka_exporter against three real
// brokers. No package registry has kafka_exporter or its dashboard, so the parts
// that need them run only if E2E_KAFKA_EXPORTER and E2E_KAFKA_EXPORTER_DASHBOARD
// give their absolute paths.
package kafkaexporter_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

// stopped is the broker that the test stops.
const stopped = 2

// shop is a cluster at rest, with a reader of each kind on which the two programs could disagree.
type shop struct {
	kafka     *rig.Kafka
	zookeeper rig.ZooKeeper
	lost      int // the partition of fragile whose only replica is on the stopped broker
}

func TestKafkaExporter(t *testing.T) {
	s := startShop(t)
	all, assigned := s.startPair(t, "--offset.show-all"), s.startPair(t, "--no-offset.show-all")

	t.Run("AllReplicasAreInSync", func(t *testing.T) { s.expectReplicas(t, all.ours, 3) })
	t.Run("SeriesEqualThePeers", func(t *testing.T) { all.compare(t, always, uncommitted) })
	t.Run("AssignedSeriesEqualThePeers", func(t *testing.T) { assigned.compare(t, always, unfiltered) })
	t.Run("EveryDashboardQueryReturnsData", func(t *testing.T) { queryDashboard(t, all.ours) })

	s.kafka.Brokers[stopped].Stop(t)
	t.Run("AStoppedBrokerShowsInTheReplicas", func(t *testing.T) { s.expectReplicas(t, all.ours, 2) })
	t.Run("SeriesEqualThePeersWithABrokerStopped", func(t *testing.T) { all.compare(t, always, uncommitted, leaderless(s.lost)) })
}

func startShop(t *testing.T) *shop {
	k := rig.StartKafka(t, rig.KafkaOptions{Release: rig.KafkaRelease, Brokers: 3})
	s := &shop{kafka: k, zookeeper: rig.StartZooKeeper(t)}
	for _, topic := range []string{"orders", "dead-letters", "secret"} {
		k.CreateTopic(t, topic, 3)
		k.Produce(t, topic, 100, 200, 300)
	}
	var starts kadm.Offsets
	starts.AddOffset("dead-letters", 1, 50, -1)
	_, err := k.Admin.DeleteRecords(t.Context(), starts)
	rig.Check(t, err)

	_, err = k.Admin.CreateTopic(t.Context(), 3, 1, nil, "fragile")
	rig.Check(t, err)
	k.Produce(t, "fragile", 10, 10, 10)
	topics, err := k.Admin.ListTopics(t.Context(), "fragile")
	rig.Check(t, err)
	topics.EachPartition(func(p kadm.PartitionDetail) {
		if p.Leader == stopped {
			s.lost = int(p.Partition)
		}
	})

	k.Commit(t, "billing", "orders", 90, 150, 300)
	k.Commit(t, "billing", "fragile", 4, 4, 4)
	k.Commit(t, "billing", "secret", 1)
	k.Commit(t, "test-1", "orders", 1, 1, 1)
	k.Commit(t, "partly", "orders", 10, 20)
	k.Commit(t, "ahead", "orders", 105, 190, 300)
	k.Commit(t, "live", "orders", 1, 2, 3)
	k.Commit(t, "live", "dead-letters", 60, 60, 60) // no member owns these
	k.Member(t, "live", "orders")
	k.Commit(t, "modern", "orders", 100, 200, 299)
	k.Member(t, "modern", "orders", kgo.ServerSideBalancer())
	s.zookeeper.Write(t, map[string]string{
		"/consumers/old/offsets/orders/0": "70", "/consumers/old/offsets/orders/1": "0", "/consumers/billing/offsets/orders/2": "1",
	})
	return s
}

// pair is the two programs, started from one command line.
type pair struct {
	ours, theirs *rig.Exporter // theirs is nil without its path
}

func (s *shop) startPair(t *testing.T, flag string) pair {
	args := []string{
		"--kafka.server=" + s.kafka.Brokers[0].Addrs[rig.Plaintext], "--kafka.server=" + s.kafka.Brokers[1].Addrs[rig.Plaintext],
		"--kafka.version=3.6.0", "--refresh.metadata=1s", "--verbosity=0", "--kafka.labels=env=test", "--topic.exclude=^secret$",
		"--group.exclude=^test-", "--use.consumelag.zookeeper", "--zookeeper.server=" + s.zookeeper.Addr, flag,
		"--concurrent.enable", // without it, kafka_exporter now and then loses the last series of a scrape
	}
	// The short window ends the time in which lag is measured against a stale log end.
	p := pair{ours: rig.StartExporterEnv(t, []string{"LAG_EXPORTER_COMPAT=kafka_exporter", "LAG_EXPORTER_STATUS_WINDOW=2s"}, args...)}
	if path := os.Getenv("E2E_KAFKA_EXPORTER"); path != "" {
		p.theirs = &rig.Exporter{Addr: rig.FreeAddr(t)}
		p.theirs.Process = rig.Command{Path: path, Args: append(args, "--web.listen-address="+p.theirs.Addr)}.Start(t)
	}
	return p
}

// expectReplicas waits for what alerts on brokers and replicas should see when so many brokers run.
func (s *shop) expectReplicas(t *testing.T, ours *rig.Exporter, brokers float64) {
	partition := func(name, topic string, id int) rig.Selector {
		return rig.Metric("kafka_topic_partition_"+name).With("topic", topic).Partition(id)
	}
	ours.Await(t, func(scrape rig.Scrape) error {
		var preferred float64
		for _, series := range scrape.Select(rig.Metric("kafka_topic_partition_leader_is_preferred").With("topic", "dead-letters")) {
			preferred += float64(series.Value)
		}
		if preferred != brokers {
			return fmt.Errorf("%v partitions have their preferred leader, want %v", preferred, brokers)
		}
		leader := scrape.Is(partition("leader", "fragile", s.lost), stopped)
		if brokers < 3 {
			leader = scrape.Lacks(partition("leader", "fragile", s.lost))
		}
		return errors.Join(leader,
			scrape.Is(rig.Metric("kafka_brokers"), brokers),
			scrape.Is(partition("replicas", "dead-letters", 1), 3),
			scrape.Is(partition("in_sync_replica", "dead-letters", 1), brokers),
			scrape.Is(partition("under_replicated_partition", "dead-letters", 1), 3-brokers),
			scrape.Is(partition("oldest_offset", "dead-letters", 1), 50),
			scrape.Is(partition("current_offset", "dead-letters", 1), 200),
			scrape.Is(rig.Metric("kafka_consumergroupzookeeper_lag_zookeeper").With("consumergroup", "billing"), 299),
		)
	})
}
