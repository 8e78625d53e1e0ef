package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lag_exporter/lag"
)

const (
	// Brokers close idle connections after ten minutes; ours go just before.
	idleTimeout = 9 * time.Minute
	// A connection that goes unused for this long, while others are used, is left over from a slow spell.
	surplusAfter = 5 * time.Minute
)

// conn is a client that talks to only one address. A client that knew
// the whole cluster would route some requests to any broker, even one that hangs.
type conn struct {
	broker      *broker
	forListing  bool      // see [noDiscovery]
	silentSince instant   // when it was taken, last got an answer, or was let go by a quota
	returnedAt  time.Time // guarded by broker.mu

	open   sync.Once
	client *kgo.Client
	err    error // why there is no client
}

// takeConn returns an idle connection, or a new one. A broker serves the requests
// of a connection in order, so on a busy one a request would wait for the others.
func (b *broker) takeConn(api kmsg.Key) *conn {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := &conn{broker: b, forListing: api == kmsg.ListGroups}
	for i, idle := range slices.Backward(b.idle) {
		if idle.forListing == taken.forListing {
			taken, b.idle = idle, slices.Delete(b.idle, i, i+1)
			break
		}
	}
	taken.silentSince.raise(time.Now())
	return taken
}

// returnConn keeps a connection for the next request, unless the last one got no
// answer. Whatever swallowed that may have done the same to the idle connections.
func (b *broker) returnConn(c *conn, err error) {
	if err != nil && lag.ReasonOf(err) == lag.Timeout {
		c.close()
		b.closeIdle()
		return
	}
	b.mu.Lock()
	c.returnedAt, b.idle = time.Now(), append(b.idle, c)
	b.mu.Unlock()
	if b.closeIdleFor(surplusAfter); b.life.Err() != nil {
		b.closeIdle()
	}
}

func (b *broker) closeIdle() { b.closeIdleFor(0) }

// closeIdleFor closes the connections that have been idle for at least d.
func (b *broker) closeIdleFor(d time.Duration) {
	b.mu.Lock()
	n := 0
	for n < len(b.idle) && time.Since(b.idle[n].returnedAt) >= d {
		n++
	}
	unused := slices.Clone(b.idle[:n])
	b.idle = slices.Delete(b.idle, 0, n)
	b.mu.Unlock()
	for _, c := range unused {
		c.close()
	}
}

var maxVersions = sync.OnceValue(func() *kversion.Versions {
	v := kversion.Stable()
	// Later versions name topics by id alone.
	v.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	v.SetMaxKeyVersion(kmsg.Fetch.Int16(), 12)
	return v
})

func (c *conn) newClient() (*kgo.Client, error) {
	options := append([]kgo.Opt{
		kgo.SeedBrokers(c.broker.addr),
		kgo.ClientID("lag_exporter"),
		kgo.MaxVersions(maxVersions()),
		kgo.ConnIdleTimeout(idleTimeout),
		kgo.RequestTimeoutOverhead(15 * time.Minute), // the most that it allows; contexts set the deadlines
		kgo.RequestRetries(0),
		kgo.MetadataMaxAge(time.Hour),
		kgo.DisableClientMetrics(),
		kgo.WithHooks(c),
	}, c.broker.cluster.config.Options...)
	if c.forListing {
		var err error
		if options, err = withoutDiscovery(options); err != nil {
			return nil, err
		}
	}
	return kgo.NewClient(options...)
}

func (c *conn) close() {
	if c.client != nil {
		c.client.Close()
	}
}

// OnBrokerThrottle implements kgo.HookBrokerThrottle. The client waits out a
// quota before its next request, and that time is not the broker's silence.
func (c *conn) OnBrokerThrottle(_ kgo.BrokerMetadata, wait time.Duration, _ bool) {
	c.silentSince.raise(time.Now().Add(wait))
	c.broker.throttledUntil.raise(time.Now().Add(wait))
}

// Request implements kmsg.Requestor.
func (c *conn) Request(ctx context.Context, req kmsg.Request) (resp kmsg.Response, err error) {
	err = c.send(ctx, kmsg.Key(req.Key()), func(client *kgo.Client) (err error) {
		resp, err = client.SeedBrokers()[0].Request(ctx, req)
		return err
	})
	return resp, err
}

// send makes one request with the client. Its errors are of type *lag.Fault.
func (c *conn) send(ctx context.Context, api kmsg.Key, request func(*kgo.Client) error) error {
	c.open.Do(func() { c.client, c.err = c.newClient() })
	if err := cmp.Or(c.err, c.broker.life.Err()); err != nil {
		return transportFault(c.broker.addr, api, err)
	}
	c.broker.cluster.config.OnRequest(api.Name())
	err := request(c.client)
	// Only a request finds out that the broker has closed the connection.
	if ctx.Err() == nil && kgo.IsRetryableBrokerErr(err) {
		err = request(c.client)
	}
	if err != nil {
		return transportFault(c.broker.addr, api, cmp.Or(context.Cause(ctx), err))
	}
	c.silentSince.raise(time.Now())
	return nil
}

// instant is a time that several goroutines move forward.
type instant struct {
	mu sync.Mutex
	at time.Time
}

func (i *instant) get() time.Time {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.at
}

func (i *instant) raise(to time.Time) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if to.After(i.at) {
		i.at = to
	}
}
