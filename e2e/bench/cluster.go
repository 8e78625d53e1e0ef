//go:build e2e

package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

const (
	roundTrip = 2 * time.Millisecond

	// serveVariable makes this program the kfake process, with so many brokers.
	serveVariable = "BENCH_SERVE_KFAKE"

	// sessionTimeout outlasts a run, so that members need no heartbeats.
	sessionTimeout = 6 * time.Hour
)

// cluster is a running cluster and what it holds.
type cluster struct {
	*workload

	brokers []string
	process *rig.Process
	kafka   *rig.Kafka // nil for kfake
}

func startCluster(t *testing.T, s shape) *cluster {
	c := new(cluster)
	if s.real {
		c.kafka = rig.StartKafka(t, rig.KafkaOptions{
			// The rig's JVM is set for a quick start, which would overstate the broker's CPU.
			JavaOptions: []string{"-Xmx2g", "-XX:TieredStopAtLevel=4"},
			Properties:  map[string]string{"group.max.session.timeout.ms": fmt.Sprint(sessionTimeout.Milliseconds())},
		})
		c.process, c.brokers = c.kafka.Brokers[0].Process, []string{c.kafka.Bootstrap(rig.Plaintext)}
	} else {
		self, err := os.Executable()
		rig.Check(t, err)
		c.process = rig.Command{Name: "kfake", Path: self, Env: []string{fmt.Sprint(serveVariable, "=", s.fakeBrokers())}}.Start(t)
		c.process.AwaitLog(t, "\n")
		c.brokers = strings.Fields(c.process.Log(t))
	}
	client, err := testcluster.Connect(kgo.SeedBrokers(c.brokers...), kgo.MaxBufferedRecords(1<<20),
		kgo.RequestTimeoutOverhead(rig.Patience), kgo.ProduceRequestTimeout(rig.Patience), kgo.UnknownTopicRetries(-1))
	rig.Check(t, err)
	t.Cleanup(client.Close)
	c.workload = newWorkload(s, client)
	rig.Check(t, c.seed(t.Context()))
	return c
}

func (c *cluster) flag() string { return "--kafka.server=" + strings.Join(c.brokers, ",") }

// serveFake prints the addresses of a new cluster and serves until it is killed.
func serveFake(brokers int) {
	fake, err := testcluster.Start(testcluster.Config{
		Brokers: brokers, RoundTrip: roundTrip,
		Fake: []kfake.Opt{kfake.GroupMaxSessionTimeout(sessionTimeout)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(fake.Addrs(), " "))
	select {}
}
