package kafka

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Brokers close idle connections after ten minutes; ours go just before.
const idleTimeout = 9 * time.Minute

// conn is a client that talks to only one address. A client that knew
// the whole cluster would route some requests to any broker, even one that hangs.
type conn struct {
	cluster *Cluster
	addr    string
	role    connRole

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
	var err error
	if c.role == listConn {
		if options, err = withoutDiscovery(options); err != nil {
			return nil, err
		}
	}
	c.client, err = kgo.NewClient(options...)
	return c.client, err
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
