// Package testcluster runs a simulated Kafka cluster on loopback, for quick
// tests, the demo and the benchmark.
//
// [Start] returns a [Cluster], whose methods return errors. [New] returns a
// [Fixture], whose methods fail the test. What they send takes a path of its own
// inside the process: it is never counted or delayed, and it still reaches a
// broker that hangs or refuses.
package testcluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Config describes a cluster. The zero value is one plain broker.
type Config struct {
	Brokers   int           // their ids count from 0
	RoundTrip time.Duration // added to every request; pipelined requests wait side by side
	TLS       *tls.Config   // in place of kfake.TLS, which would hide requests from the count
	Fake      []kfake.Opt   // anything but TLS, ListenFn and NumBrokers
	Client    []kgo.Opt     // for the cluster's own clients: their credentials, if SASL is on
}

// Cluster is a running simulated cluster, and a client of it.
type Cluster struct {
	*Client

	// Fake gives access to faults, controls, leaders and coordinators.
	Fake *kfake.Cluster

	config  Config
	brokers []*listener

	mu       sync.Mutex
	requests map[kmsg.Key]int
	clients  map[*kgo.Client]bool // of members and transactions
}

// Start starts a cluster.
func Start(config Config) (*Cluster, error) {
	c := &Cluster{config: config, requests: map[kmsg.Key]int{}, clients: map[*kgo.Client]bool{}}
	listen := func(_, address string) (net.Listener, error) {
		l := newListener(c)
		c.brokers = append(c.brokers, l)
		return l, l.open(address)
	}
	var err error
	c.Fake, err = kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(cmp.Or(config.Brokers, 1)), kfake.ListenFn(listen),
		kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "50"}), // for quick rebalances
	}, config.Fake...)...)
	if err != nil {
		return nil, fmt.Errorf("start simulated cluster: %w", err)
	}
	if c.Client, err = Connect(c.options("")...); err != nil {
		c.Fake.Close()
		return nil, err
	}
	return c, nil
}

// Close stops the cluster, its members and its open transactions.
func (c *Cluster) Close() {
	c.mu.Lock()
	clients := slices.Collect(maps.Keys(c.clients))
	c.mu.Unlock()
	var wg sync.WaitGroup
	for _, client := range clients {
		wg.Go(func() { c.release(client) })
	}
	wg.Wait()
	c.Client.Close()
	c.Fake.Close()
}

// Addrs returns the address of each broker, in the order of their ids.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.brokers))
	for i, l := range c.brokers {
		addrs[i] = l.Addr().String()
	}
	return addrs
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

// Heal undoes [Cluster.Hang] and [Cluster.Refuse].
func (c *Cluster) Heal(broker int32) error { return c.brokers[broker].heal() }

// options connects a client by the inner path. Brokers see it come from host.
func (c *Cluster) options(host string) []kgo.Opt {
	dial := func(_ context.Context, _, address string) (net.Conn, error) {
		i := slices.Index(c.Addrs(), address)
		if i < 0 {
			return nil, fmt.Errorf("no broker at %s", address)
		}
		return c.brokers[i].dial(clientHost(cmp.Or(host, "127.0.0.1")))
	}
	return append([]kgo.Opt{kgo.SeedBrokers(c.Addrs()...), kgo.Dialer(dial)}, c.config.Client...)
}

// connect returns one more client, which lives until it is released or the
// cluster closes.
func (c *Cluster) connect(host string, opts ...kgo.Opt) (*Client, error) {
	client, err := Connect(append(c.options(host), opts...)...)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clients[client.Kafka] = true
	return client, nil
}

func (c *Cluster) release(client *kgo.Client) {
	c.mu.Lock()
	held := c.clients[client]
	delete(c.clients, client)
	c.mu.Unlock()
	if held {
		client.Close()
	}
}
