package kafka

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Brokers close idle connections after ten minutes; ours go just before.
const idleTimeout = 9 * time.Minute

// conn is a client that can reach only one address. A client that could reach
// the whole cluster would route some requests to any broker, even one that hangs.
type conn struct {
	cluster *Cluster
	addr    string

	mu     sync.Mutex
	client *kgo.Client // made on first use
	closed bool
}

var maxVersions = sync.OnceValue(func() *kversion.Versions {
	v := kversion.Stable()
	// Later versions name topics by id alone.
	v.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	v.SetMaxKeyVersion(kmsg.Fetch.Int16(), 12)
	return v
})

func (c *conn) open() (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.cluster.life.Err() != nil {
		return nil, kgo.ErrClientClosed
	}
	if c.client != nil {
		return c.client, nil
	}
	dial, err := c.cluster.dialer()
	if err != nil {
		return nil, err
	}
	options := append([]kgo.Opt{
		kgo.SeedBrokers(c.addr),
		kgo.ClientID("lag_exporter"),
		kgo.MaxVersions(maxVersions()),
		kgo.ConnIdleTimeout(idleTimeout),
		kgo.RequestTimeoutOverhead(time.Minute), // contexts set the deadlines
		kgo.RequestRetries(0),
		kgo.MetadataMaxAge(time.Hour),
		kgo.DisableClientMetrics(),
	}, c.cluster.config.Options...)
	c.client, err = kgo.NewClient(append(options, kgo.DialTLSConfig(nil), kgo.Dialer(onlySeed(dial)))...)
	return c.client, err
}

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// dialerOf returns the dialer that these options give a client, TLS included.
func dialerOf(options []kgo.Opt) (dialFunc, error) {
	client, err := kgo.NewClient(options...) // it connects to nothing
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.OptValue(kgo.Dialer).(dialFunc), nil
}

var errOtherBroker = errors.New("this client is for another broker")

// onlySeed refuses every address but the first that is dialled, which is the
// client's one seed as kgo spells it.
func onlySeed(dial dialFunc) dialFunc {
	var seed atomic.Pointer[string]
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if seed.CompareAndSwap(nil, &addr); *seed.Load() != addr {
			return nil, errOtherBroker
		}
		return dial(ctx, network, addr)
	}
}

// reset ends all requests that are under way. The next one connects anew.
func (c *conn) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}

func (c *conn) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.reset()
}

// Request implements kmsg.Requestor. Its errors are of type *lag.Fault.
func (c *conn) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	api := kmsg.Key(req.Key())
	client, err := c.open()
	if err != nil {
		return nil, transportFault(c.addr, api, err)
	}
	c.cluster.config.OnRequest(api.Name())
	seed := client.SeedBrokers()[0]
	resp, err := seed.Request(ctx, req)
	// Only a request finds out that the broker has closed the connection.
	if ctx.Err() == nil && kgo.IsRetryableBrokerErr(err) {
		resp, err = seed.Request(ctx, req)
	}
	if err != nil {
		return nil, transportFault(c.addr, api, cmp.Or(ctx.Err(), err))
	}
	return resp, nil
}
