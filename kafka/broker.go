package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lag_exporter/lag"
)

const (
	// A broker that hangs is probed with this time-out until it answers or refuses.
	probeTimeout = 3 * time.Second
	// How long a request is waited for if the last of its kind timed out.
	briefWait = 500 * time.Millisecond
	// Brokers close idle connections after ten minutes; ours go just before.
	idleTimeout = 9 * time.Minute
)

// broker is the connections to one address. Each has a client of its own,
// because a client that knows the whole cluster routes some of its requests to
// any broker, the one that hangs included.
type broker struct {
	cluster *Cluster
	addr    string
	main    line // for what a scrape must have
	ahead   line // for describing topics while main reads groups; a broker serves a connection in order
	side    line // for what may be slow: searches, tails, configuration

	mu    sync.Mutex
	err   error          // of the last request on main or ahead
	hung  bool           // requests fail at once until a probe is answered
	stuck map[int16]bool // the kinds of request of which the last timed out
}

func newBroker(c *Cluster, addr string) *broker {
	open := func() line { return line{cluster: c, addr: addr} }
	return &broker{cluster: c, addr: addr, main: open(), ahead: open(), side: open(), stuck: map[int16]bool{}}
}

func (b *broker) close() {
	b.main.close()
	b.ahead.close()
	b.side.close()
}

func (b *broker) lastErr() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

// Request implements kmsg.Requestor, on the main line.
func (b *broker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	return b.requestOn(ctx, &b.main, req)
}

// requestOn keeps track of the broker's health, and does not wait for one that hangs.
func (b *broker) requestOn(ctx context.Context, l *line, req kmsg.Request) (kmsg.Response, error) {
	b.mu.Lock()
	hung, err, stuck := b.hung, b.err, b.stuck[req.Key()]
	b.mu.Unlock()
	switch {
	case hung:
		return nil, err
	case ctx.Err() != nil: // not this broker's fault
		return nil, &lag.Fault{Reason: lag.Timeout, Err: fmt.Errorf("no time was left to ask %s", b.addr)}
	case !stuck:
		return b.send(ctx, l, req)
	}
	// The broker answers probes, but perhaps not this. So the request may go on without its caller.
	var resp kmsg.Response
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		ctx, cancel := context.WithDeadline(b.cluster.life, deadlineOf(ctx))
		defer cancel()
		resp, err = b.send(ctx, l, req)
	}()
	select {
	case <-answered:
		return resp, err
	case <-time.After(briefWait):
		return nil, transportFault(b.addr, req, context.DeadlineExceeded)
	}
}

func (b *broker) send(ctx context.Context, l *line, req kmsg.Request) (kmsg.Response, error) {
	resp, err := l.Request(ctx, req)
	b.mu.Lock()
	defer b.mu.Unlock()
	timedOut := err != nil && lag.ReasonOf(err) == lag.Timeout
	b.stuck[req.Key()] = timedOut
	if !b.hung && (err == nil || lag.ReasonOf(err) != lag.Unsupported) {
		if b.err, b.hung = err, timedOut; timedOut {
			go b.probe()
		}
	}
	return resp, err
}

func (b *broker) probe() {
	for silent := true; silent; {
		ctx, cancel := context.WithTimeout(b.cluster.life, probeTimeout)
		_, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, &b.main)
		silent = err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
		cancel()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hung = false
}

// line is a client that talks to one address, made on first use.
type line struct {
	cluster *Cluster
	addr    string

	mu     sync.Mutex
	client *kgo.Client
	closed bool
}

var maxVersions = sync.OnceValue(func() *kversion.Versions {
	v := kversion.Stable()
	// Later versions name topics by id alone.
	v.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	v.SetMaxKeyVersion(kmsg.Fetch.Int16(), 12)
	return v
})

func (l *line) open() (*kgo.Broker, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || l.cluster.life.Err() != nil {
		return nil, kgo.ErrClientClosed
	}
	if l.client == nil {
		client, err := kgo.NewClient(append([]kgo.Opt{
			kgo.SeedBrokers(l.addr),
			kgo.ClientID("lag_exporter"),
			kgo.MaxVersions(maxVersions()),
			kgo.ConnIdleTimeout(idleTimeout),
			kgo.RequestTimeoutOverhead(time.Minute), // contexts set the deadlines
			kgo.MetadataMaxAge(time.Hour),
			kgo.DisableClientMetrics(),
		}, l.cluster.config.Options...)...)
		if err != nil {
			return nil, err
		}
		l.client = client
	}
	return l.client.SeedBrokers()[0], nil
}

func (l *line) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.client != nil {
		l.client.Close()
	}
}

// Request implements kmsg.Requestor. Its errors are of type *lag.Fault.
func (l *line) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	conn, err := l.open()
	if err != nil {
		return nil, transportFault(l.addr, req, err)
	}
	l.cluster.config.OnRequest(kmsg.NameForKey(req.Key()))
	resp, err := conn.Request(ctx, req)
	// A connection that the broker has closed is found out by using it.
	if ctx.Err() == nil && kgo.IsRetryableBrokerErr(err) {
		resp, err = conn.Request(ctx, req)
	}
	if err != nil {
		return nil, transportFault(l.addr, req, cmp.Or(ctx.Err(), err))
	}
	return resp, nil
}
