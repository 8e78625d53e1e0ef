// Package simcluster runs a simulated Kafka cluster on loopback, and fills it with
// topics, records, group members and commits. It is part of the product, for the
// demo. What only tests need, such as faults, belongs in package testcluster.
package simcluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Config describes a cluster.
type Config struct {
	Brokers int                                                 // 1 if zero; their ids count from 0
	Listen  func(network, address string) (net.Listener, error) // opens each broker's port, as net.Listen does
	Fake    []kfake.Opt                                         // anything but TLS, ListenFn and NumBrokers
	Client  []kgo.Opt                                           // for the cluster's own clients
}

// Cluster is a running simulated cluster, and a client of it. Its own clients
// connect inside the process and not through the brokers' ports, which lets each
// member appear to run on another host.
type Cluster struct {
	*Client

	Fake *kfake.Cluster

	clientOpts []kgo.Opt
	brokers    []*listener

	mu      sync.Mutex
	clients map[*Client]bool // made by NewClient, and not yet released
}

// Start starts a cluster.
func Start(config Config) (*Cluster, error) {
	c := &Cluster{clientOpts: config.Client, clients: map[*Client]bool{}}
	listen := func(network, address string) (net.Listener, error) {
		port, err := config.Listen(network, address)
		if err != nil {
			return nil, err
		}
		l := newListener(port)
		c.brokers = append(c.brokers, l)
		return l, nil
	}
	var err error
	c.Fake, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(cmp.Or(config.Brokers, 1)), kfake.ListenFn(listen)}, config.Fake...)...)
	if err != nil {
		return nil, fmt.Errorf("start simulated cluster: %w", err)
	}
	if c.Client, err = Connect(c.options("")...); err != nil {
		c.Fake.Close()
		return nil, err
	}
	return c, nil
}

// Close stops the cluster and its clients.
func (c *Cluster) Close() {
	c.mu.Lock()
	clients := slices.Collect(maps.Keys(c.clients))
	c.mu.Unlock()
	var wg sync.WaitGroup
	for _, client := range clients {
		wg.Go(func() { c.Release(client) })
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

// options connects a client inside the process. Brokers see it come from host.
func (c *Cluster) options(host string) []kgo.Opt {
	dial := func(_ context.Context, _, address string) (net.Conn, error) {
		i := slices.Index(c.Addrs(), address)
		if i < 0 {
			return nil, fmt.Errorf("no broker at %s", address)
		}
		return c.brokers[i].dial(clientHost(cmp.Or(host, "127.0.0.1")))
	}
	return append([]kgo.Opt{kgo.SeedBrokers(c.Addrs()...), kgo.Dialer(dial)}, c.clientOpts...)
}

// NewClient returns a client that brokers see at the IP address host, or at
// 127.0.0.1. It lives until it is released or the cluster closes.
func (c *Cluster) NewClient(host string, opts ...kgo.Opt) (*Client, error) {
	client, err := Connect(append(c.options(host), opts...)...)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clients[client] = true
	return client, nil
}

// Release closes a client that [Cluster.NewClient] returned, unless it is closed already.
func (c *Cluster) Release(client *Client) {
	c.mu.Lock()
	held := c.clients[client]
	delete(c.clients, client)
	c.mu.Unlock()
	if held {
		client.Close()
	}
}
