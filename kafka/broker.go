package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

const (
	// An unresponsive broker is probed with this time-out until it answers or refuses.
	probeTimeout = 3 * time.Second
	// How long a request is waited for if the last request of its API timed out.
	briefWait = 500 * time.Millisecond
)

// connRole says what a connection is used for. A broker serves the requests of
// one connection in order, so work that must not wait gets its own.
type connRole int

const (
	scrapeConn     connRole = iota // what a scrape must have
	listConn                       // listing groups, through kadm
	metadataConn                   // describing topics while the scrape connection reads groups
	backgroundConn                 // what may be slow, and says nothing of the broker's health
)

// broker is the connections to one address, and how it last answered.
type broker struct {
	cluster *Cluster
	addr    string
	conns   [backgroundConn + 1]conn
	listing sync.Mutex // held during a listing, since [noDiscovery] takes one request at a time

	mu           sync.Mutex
	err          error             // of the last request that was not in the background
	unresponsive bool              // requests fail at once until a probe is answered
	timedOutAPIs map[kmsg.Key]bool // those of which the last request timed out
}

func newBroker(c *Cluster, addr string) *broker {
	b := &broker{cluster: c, addr: addr, timedOutAPIs: map[kmsg.Key]bool{}}
	for role := range b.conns {
		b.conns[role] = conn{cluster: c, addr: addr, role: connRole(role)}
	}
	return b
}

func (b *broker) close() {
	for role := range b.conns {
		b.conns[role].close()
	}
}

func (b *broker) lastErr() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

// Request implements kmsg.Requestor, on the scrape connection.
func (b *broker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	return b.requestOn(ctx, scrapeConn, req)
}

func (b *broker) requestOn(ctx context.Context, role connRole, req kmsg.Request) (kmsg.Response, error) {
	send := func(ctx context.Context) (kmsg.Response, error) { return b.conns[role].Request(ctx, req) }
	if role == backgroundConn {
		return send(ctx)
	}
	return ifResponsive(ctx, b, kmsg.Key(req.Key()), send)
}

// ifResponsive sends a request unless the broker is known to hang, and takes
// the outcome as the broker's health.
func ifResponsive[R any](ctx context.Context, b *broker, api kmsg.Key, send func(context.Context) (R, error)) (R, error) {
	b.mu.Lock()
	unresponsive, err, timedOut := b.unresponsive, b.err, b.timedOutAPIs[api]
	b.mu.Unlock()
	var resp, none R
	switch {
	case unresponsive:
		return none, err
	case ctx.Err() != nil: // not this broker's fault
		return none, &lag.Fault{Reason: lag.Timeout, Err: fmt.Errorf("no time was left to ask %s", b.addr)}
	case !timedOut:
		resp, err = send(ctx)
		b.record(api, err)
		return resp, err
	}
	// The broker answers probes, but may still hang on this API. The caller waits
	// briefly, and the request goes on without it to find out.
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		ctx, cancel := context.WithDeadline(b.cluster.life, deadlineOf(ctx))
		defer cancel()
		resp, err = send(ctx)
		b.record(api, err)
	}()
	select {
	case <-answered:
		return resp, err
	case <-time.After(briefWait):
		return none, transportFault(b.addr, api, context.DeadlineExceeded)
	}
}

func (b *broker) record(api kmsg.Key, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	timedOut := err != nil && lag.ReasonOf(err) == lag.Timeout
	b.timedOutAPIs[api] = timedOut
	if !b.unresponsive && (err == nil || lag.ReasonOf(err) != lag.Unsupported) {
		if b.err, b.unresponsive = err, timedOut; timedOut {
			go b.probe()
		}
	}
}

func (b *broker) probe() {
	for silent := true; silent; {
		ctx, cancel := context.WithTimeout(b.cluster.life, probeTimeout)
		_, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, &b.conns[scrapeConn])
		silent = err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
		cancel()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unresponsive = false
}
