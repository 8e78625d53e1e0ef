// Package testcluster adds faults, delays and request counts to the simulated
// cluster of package simcluster, for tests and the benchmark. The product does
// not link it.
//
// [Start] returns a [Cluster], whose methods return errors. [New] returns a
// [Fixture], whose methods fail the test. What they send stays inside the
// process: it is never counted or delayed, and it still reaches a
// broker that hangs or refuses.
package testcluster

import (
	"context"
	"crypto/tls"
	"maps"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/simcluster"
)

// Config describes a cluster. The zero value is one plain broker.
type Config struct {
	Brokers   int           // their ids count from 0
	RoundTrip time.Duration // added to every request; pipelined requests wait side by side
	InMemory  bool          // no port is opened, so it can run in a synctest bubble; clients use [Cluster.Dial]
	TLS       *tls.Config   // in place of kfake.TLS, which would hide requests from the count
	Fake      []kfake.Opt   // anything but TLS, ListenFn and NumBrokers
	Client    []kgo.Opt     // for the cluster's own clients: their credentials, if SASL is on
}

// Cluster is a running simulated cluster, and a client of it.
type Cluster struct {
	*Client

	// Fake gives access to faults, controls, leaders and coordinators.
	Fake *kfake.Cluster

	sim     *simcluster.Cluster
	config  Config
	brokers []*listener

	mu       sync.Mutex
	requests map[kmsg.Key]int
}

// Start starts a cluster.
func Start(config Config) (*Cluster, error) {
	c := &Cluster{config: config, requests: map[kmsg.Key]int{}}
	listen := func(_, address string) (net.Listener, error) {
		l := newListener(c, len(c.brokers))
		c.brokers = append(c.brokers, l)
		return l, l.open(address)
	}
	quickRebalances := kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "50"})
	sim, err := simcluster.Start(simcluster.Config{
		Brokers: config.Brokers, Listen: listen, Fake: append([]kfake.Opt{quickRebalances}, config.Fake...), Client: config.Client,
	})
	if err != nil {
		return nil, err
	}
	c.sim, c.Fake, c.Client = sim, sim.Fake, &Client{sim.Client}
	return c, nil
}

// Close stops the cluster, its members and its open transactions.
func (c *Cluster) Close() { c.sim.Close() }

// Addrs returns the address of each broker, in the order of their ids.
func (c *Cluster) Addrs() []string { return c.sim.Addrs() }

// Join adds a member to a group, and waits until the group is stable with it.
func (c *Cluster) Join(ctx context.Context, config MemberConfig) (*Member, error) {
	return c.sim.Join(ctx, config)
}

// Requests returns how many requests of each kind have arrived since the start
// or the last [Cluster.ResetRequests].
func (c *Cluster) Requests() map[kmsg.Key]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.requests)
}

// ResetRequests sets every count to zero.
func (c *Cluster) ResetRequests() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.requests)
}

func (c *Cluster) count(key kmsg.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests[key]++
}

// Hang makes a broker accept connections and requests but answer nothing until
// it is healed. It stays in the metadata, with its partitions and groups.
func (c *Cluster) Hang(broker int32) { c.brokers[broker].hang() }

// Refuse closes a broker's connections and its port. It stays in the metadata,
// with its partitions and groups.
func (c *Cluster) Refuse(broker int32) { c.brokers[broker].refuse() }

// Delay makes a broker take this long over each request of one API. Delaying
// ApiVersions slows the handshake of each new connection.
func (c *Cluster) Delay(broker int32, api kmsg.Key, d time.Duration) {
	c.brokers[broker].change(func(f *faults) { f.delays[api] = d })
}

// Throttle makes a broker tell each client to wait this long after each answer, as a quota does.
func (c *Cluster) Throttle(broker int32, d time.Duration) {
	c.brokers[broker].change(func(f *faults) { f.throttle = d })
}

// Swallow makes the broker's open connections lose all further requests, even
// after it is healed, as a firewall does that has forgotten them. New ones work.
func (c *Cluster) Swallow(broker int32) {
	c.brokers[broker].change(func(f *faults) { f.swallowed++ })
}

// Heal undoes [Cluster.Hang], [Cluster.Refuse], [Cluster.Delay] and [Cluster.Throttle].
func (c *Cluster) Heal(broker int32) error { return c.brokers[broker].heal() }

// Dial connects to a broker inside the process, with all of its faults.
func (c *Cluster) Dial(_ context.Context, _, address string) (net.Conn, error) {
	for _, l := range c.brokers {
		if l.addr.String() == address {
			return l.connect()
		}
	}
	return nil, syscall.ECONNREFUSED
}
