//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/e2e/rig"
)

const (
	topic            = "traffic"
	partitions       = 6
	backlog          = 10000 // in each partition; more than a consumer reads during the test
	groupsOfEachSort = 3     // names that differ by one fall to different coordinators
	scrapeTimeout    = 6 * time.Second
	scrapePause      = 500 * time.Millisecond
)

// cluster is three brokers under traffic, and a record of every scrape.
type cluster struct {
	*rig.Kafka
	groups       []string
	exporter     *rig.Exporter
	stopScraping func()

	mu      sync.Mutex
	scrapes []rig.Scrape
}

func isIdle(group string) bool { return strings.HasPrefix(group, "idle") }

func startCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{Kafka: rig.StartKafka(t, rig.KafkaOptions{Brokers: 3, Properties: map[string]string{
		"auto.leader.rebalance.enable": "false",
		"broker.session.timeout.ms":    "15000", // A silent broker keeps its partitions for several scrapes.
		"broker.heartbeat.interval.ms": "500",
	}})}
	c.CreateTopic(t, topic, partitions)
	c.Produce(t, topic, slices.Repeat([]int{backlog}, partitions)...)
	c.ProduceEvery(t, 100*time.Millisecond, topic, partitions)
	for i := range groupsOfEachSort {
		c.groups = append(c.groups, fmt.Sprint("idle-", i), fmt.Sprint("live-", i))
	}
	for _, group := range c.groups {
		c.Commit(t, group, topic, slices.Repeat([]int64{1}, partitions)...)
		if !isIdle(group) {
			c.ConsumeEvery(t, 200*time.Millisecond, 1, group, topic)
		}
	}

	c.exporter = rig.StartExporter(t, c.Flag(), "--collect.timeout="+scrapeTimeout.String())
	c.exporter.Timeout = scrapeTimeout
	c.exporter.Await(t, c.checkWhole)
	c.stopScraping = rig.Every(t, 0, func(ctx context.Context) {
		scrape, err := c.exporter.TryScrape(t)
		if err == nil {
			c.mu.Lock()
			c.scrapes = append(c.scrapes, scrape)
			c.mu.Unlock()
		} else if ctx.Err() == nil {
			t.Error(err)
		}
		time.Sleep(scrapePause)
	})
	return c
}

// between returns the finished scrapes that began in the given time.
func (c *cluster) between(from, to time.Time) []rig.Scrape {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.scrapes), func(s rig.Scrape) bool {
		return s.Began.Before(from) || s.Began.After(to)
	})
}

// awaitScrapes returns the scrapes that began after from, once there are count.
func (c *cluster) awaitScrapes(t *testing.T, from time.Time, count int) (scrapes []rig.Scrape) {
	t.Helper()
	c.exporter.Until(t, func() error {
		if scrapes = c.between(from, time.Now()); len(scrapes) < count {
			return fmt.Errorf("%d of %d scrapes", len(scrapes), count)
		}
		return nil
	})
	return scrapes
}

// settle gives each broker its share of partitions and groups back, waits until
// records are produced and consumed, and returns the groups that do not depend
// on the victim.
func (c *cluster) settle(t *testing.T, victim *rig.Broker) (unaffected []string) {
	t.Helper()
	rig.Eventually(t, func() error {
		_, electErr := c.Admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, nil)
		metadata, err := c.Admin.Metadata(t.Context())
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Leader != p.Replicas[0] {
				err = fmt.Errorf("not on its preferred leader: %+v", p)
			}
		})
		return errors.Join(electErr, err)
	})
	c.awaitRecovery(t)

	before := c.exporter.Await(t, c.checkWhole)
	c.exporter.Await(t, func(s rig.Scrape) error {
		errs := []error{c.checkWhole(s), rose(before, s, rig.Metric("kafka_topic_end_offsets"))}
		for _, group := range c.groups {
			if !isIdle(group) {
				errs = append(errs, rose(before, s, rig.Group("offsets", group)))
			}
		}
		return errors.Join(errs...)
	})

	coordinators := c.freshAdmin(t).FindGroupCoordinators(t.Context(), c.groups...)
	rig.Check(t, coordinators.Error())
	for group, coordinator := range coordinators {
		if coordinator.NodeID != victim.ID {
			unaffected = append(unaffected, group)
		}
	}
	if len(unaffected) != len(c.groups)*2/3 {
		t.Fatalf("groups are not spread evenly: %v", coordinators)
	}
	return unaffected
}

func rose(before, after rig.Scrape, selector rig.Selector) error {
	was, err := before.Value(selector)
	return errors.Join(err, after.Between(selector, was+1, math.Inf(1)))
}

// awaitFailover waits until the cluster has given the victim up and the exporter
// has seen that too. It returns the time of the former.
func (c *cluster) awaitFailover(t *testing.T, victim *rig.Broker) time.Time {
	t.Helper()
	witness := c.Brokers[(int(victim.ID)+1)%len(c.Brokers)]
	seed := c.Client(t, kgo.SeedBrokers(witness.Addrs[rig.Plaintext])).SeedBrokers()[0]
	rig.Eventually(t, func() error {
		metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), seed)
		if err == nil && len(metadata.Brokers) == len(c.Brokers) {
			return fmt.Errorf("broker %d is still in the cluster", victim.ID)
		}
		return err
	})
	fenced := time.Now()

	// The survivors now hold everything, so nothing may stay missing.
	c.exporter.Await(t, c.checkGroups)
	return fenced
}

// awaitRecovery waits until a new client can read every commit and log end from
// a whole cluster.
func (c *cluster) awaitRecovery(t *testing.T) {
	t.Helper()
	c.AwaitHealthy(t)
	admin := c.freshAdmin(t)
	rig.Eventually(t, func() error {
		_, listErr := admin.ListGroups(t.Context())
		ends, err := admin.ListEndOffsets(t.Context(), topic)
		return errors.Join(listErr, err, ends.Error(), admin.FetchManyOffsets(t.Context(), c.groups...).Error())
	})
}

// freshAdmin returns a client that remembers no leader or coordinator.
func (c *cluster) freshAdmin(t *testing.T) *kadm.Client {
	t.Helper()
	return kadm.NewClient(c.Client(t))
}
