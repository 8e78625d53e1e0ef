//go:build e2e

package rig

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaRelease is the release that tests run unless they, or E2E_KAFKA, name another.
const KafkaRelease = "4.4.0"

// Plaintext is the listener that every broker has. Brokers talk to each other
// on it, and so does [Kafka.Client], as User:ANONYMOUS.
const Plaintext = "PLAINTEXT"

// KafkaOptions describes a cluster. The zero value is one plain broker.
type KafkaOptions struct {
	Release    string
	Brokers    int
	Properties map[string]string // server properties, which override the rig's
	Listeners  map[string]string // further listeners: name to security protocol

	// ACLs turns the authorizer on. Properties must then let User:ANONYMOUS in,
	// by super.users or allow.everyone.if.no.acl.found.
	ACLs bool

	JavaOptions []string // for each broker's JVM
	FormatArgs  []string // for kafka-storage.sh format, such as --add-scram
}

// Kafka is a running Apache Kafka cluster: KRaft from release 3 on, ZooKeeper before.
type Kafka struct {
	Release string
	Brokers []*Broker // by id, from 0
	Admin   *kadm.Client

	classpath string
	client    *kgo.Client
}

// Broker is one server of a cluster. It keeps its addresses and data over a restart.
type Broker struct {
	*Process
	ID    int32
	Addrs map[string]string // by listener name

	command Command
	owner   testing.TB
}

// StartKafka starts a cluster and waits until every broker serves.
func StartKafka(t testing.TB, options KafkaOptions) *Kafka {
	t.Helper()
	k := &Kafka{Release: cmp.Or(options.Release, os.Getenv("E2E_KAFKA"), KafkaRelease)}
	k.classpath = Maven(t,
		"org.slf4j:slf4j-simple:1.7.36",
		"org.slf4j:slf4j-api:1.7.36",
		"org.apache.kafka:kafka_2.13:"+k.Release,
		"org.apache.kafka:kafka-tools:"+k.Release)
	options.Brokers = max(options.Brokers, 1)

	quorum := FreeAddr(t)
	var nodes []map[string]string
	for id := range int32(options.Brokers) {
		broker := &Broker{ID: id, Addrs: map[string]string{Plaintext: FreeAddr(t)}, owner: t}
		for name := range options.Listeners {
			broker.Addrs[name] = FreeAddr(t)
		}
		k.Brokers = append(k.Brokers, broker)
		nodes = append(nodes, k.brokerProperties(broker, options, quorum))
	}
	switch {
	case !k.AtLeast(3, 0):
		k.startZooKeeper(t, quorum)
	case options.Brokers > 1:
		// A controller of its own, so that a fault costs a broker and never the quorum.
		nodes = append(nodes, k.controllerProperties(options, quorum))
	}

	for i, command := range k.format(t, nodes, options) {
		process := command.Start(t)
		if i < len(k.Brokers) {
			k.Brokers[i].command, k.Brokers[i].Process = command, process
		}
	}
	for _, broker := range k.Brokers {
		broker.Until(t, func() error { return accepts(t, broker.Addrs[Plaintext]) })
	}
	k.client = k.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	k.Admin = kadm.NewClient(k.client)
	k.AwaitHealthy(t)
	return k
}

// format gives each node a log folder, and returns the commands that run the nodes.
func (k *Kafka) format(t testing.TB, nodes []map[string]string, options KafkaOptions) []Command {
	t.Helper()
	var commands []Command
	var formatting []*Process
	for i, properties := range nodes {
		properties["log.dirs"] = t.TempDir()
		var text strings.Builder
		for key, value := range properties {
			fmt.Fprintf(&text, "%s=%s\n", key, value)
		}
		file := WriteFile(t, "server.properties", text.String())
		args := slices.Concat([]string{"-Dorg.slf4j.simpleLogger.showDateTime=true"}, options.JavaOptions, []string{"kafka.Kafka", file})
		commands = append(commands, Java("Kafka node "+strconv.Itoa(i), k.classpath, args...))
		if k.AtLeast(3, 0) {
			args := append([]string{"format", "--cluster-id", "bGFnLWV4cG9ydGVyLXJpZw", "--config", file}, options.FormatArgs...)
			formatting = append(formatting, k.Tool("kafka.tools.StorageTool", args...).Start(t))
		}
	}
	for _, process := range formatting {
		process.Succeed(t)
	}
	return commands
}

func (k *Kafka) startZooKeeper(t testing.TB, addr string) {
	t.Helper()
	host, port, err := net.SplitHostPort(addr)
	Check(t, err)
	config := WriteFile(t, "zoo.cfg",
		fmt.Sprintf("dataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\n", t.TempDir(), host, port))
	Java("ZooKeeper", k.classpath, "-Dzookeeper.jmx.log4j.disable=true", "org.apache.zookeeper.server.ZooKeeperServerMain", config).
		Start(t).Until(t, func() error { return accepts(t, addr) })
}

// AtLeast reports whether the cluster's release is major.minor or later.
func (k *Kafka) AtLeast(major, minor int) bool {
	release := make([]int, 2)
	_, err := fmt.Sscanf(k.Release, "%d.%d", &release[0], &release[1])
	return err == nil && slices.Compare(release, []int{major, minor}) >= 0
}

// Bootstrap returns the brokers' addresses on a listener, separated by commas.
func (k *Kafka) Bootstrap(listener string) string {
	var addrs []string
	for _, broker := range k.Brokers {
		addrs = append(addrs, broker.Addrs[listener])
	}
	return strings.Join(addrs, ",")
}

// Flag returns the exporter's flag for the cluster's [Plaintext] listener.
func (k *Kafka) Flag() string { return "--kafka.server=" + k.Bootstrap(Plaintext) }

// Client returns a new client, which is closed when the test ends.
func (k *Kafka) Client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(k.Bootstrap(Plaintext), ",")...),
		kgo.WithContext(t.Context()), // Or closing would try for minutes to leave a group whose brokers are gone.
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(pollInterval),
	}, options...)...)
	Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// AwaitHealthy waits until every broker is in the cluster and every replica is in sync.
func (k *Kafka) AwaitHealthy(t testing.TB) {
	t.Helper()
	Eventually(t, func() error {
		metadata, err := k.Admin.Metadata(t.Context())
		if err == nil && len(metadata.Brokers) != len(k.Brokers) {
			err = fmt.Errorf("%d of %d brokers are in the cluster", len(metadata.Brokers), len(k.Brokers))
		}
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Err != nil || len(p.ISR) < len(p.Replicas) {
				err = fmt.Errorf("partition is not in sync: %+v", p)
			}
		})
		return err
	})
}

// Start runs a stopped or killed broker again, for as long as the cluster lives.
// It returns at once; see [Kafka.AwaitHealthy].
func (b *Broker) Start() { b.Process = b.command.Start(b.owner) }
