package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

const (
	// How many calls of one API may wait for a broker. Only callers who keep
	// giving up on a slow broker reach this.
	mostCalls = 8
	// The shortest time between two tries of a call that gets no answer.
	repeatGap = time.Second
)

// broker is the connections to one address, and how it answers.
type broker struct {
	cluster *Cluster
	addr    string
	life    context.Context // ends when the broker is no longer used
	end     context.CancelFunc

	throttledUntil instant

	mu    sync.Mutex
	idle  []*conn // in the order in which they were returned
	apis  map[kmsg.Key]*apiState
	tried bool  // a call has ended, with or without an answer
	err   error // of the last call that ended
}

// apiState is how a broker answers one API. One that it hangs on does not keep it from the others.
type apiState struct {
	calls     int   // under way
	repeating bool  // one of them is repeated until the silence ends
	silent    error // set from a call that got no answer, until one gets an answer or a refusal

	answeredAt time.Time     // of the last call that was answered
	took       time.Duration // by that call

	partSize atomic.Int64 // how many groups one answer can hold; 0 until one has been too large
}

func newBroker(c *Cluster, addr string) *broker {
	b := &broker{cluster: c, addr: addr, apis: map[kmsg.Key]*apiState{}}
	b.life, b.end = context.WithCancel(c.life)
	context.AfterFunc(b.life, b.closeIdle)
	return b
}

// api needs b.mu.
func (b *broker) api(key kmsg.Key) *apiState {
	if b.apis[key] == nil {
		b.apis[key] = &apiState{}
	}
	return b.apis[key]
}

// ask runs work, which sends requests of one API, on a connection of its own.
//
// No caller can cancel it. If the broker is silent for too long, it is down, and
// calls of that API are no longer waited for. They are still sent, and one is
// repeated, so that the broker's first answer brings it back.
func ask[T any](b *broker, api kmsg.Key, work func(context.Context, *conn) (T, error)) *call[T] {
	var none T
	silent := b.silentOn(api)
	if !b.admit(api) {
		return finished(none, cmp.Or(silent, b.late(api)))
	}
	c := newCall[T](func() error { return b.late(api) })
	go func() {
		began := time.Now()
		result, err := use(b, api, work)
		again := b.record(api, began, err, false)
		c.finish(result, err)
		for again && pause(b.life, repeatGap-time.Since(began)) {
			began = time.Now()
			_, err = use(b, api, work)
			again = b.record(api, began, err, true)
		}
	}()
	if silent != nil {
		return finished(none, silent)
	}
	return c
}

// admit counts a new call, unless there are too many.
func (b *broker) admit(api kmsg.Key) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	state := b.api(api)
	if state.calls == mostCalls {
		return false
	}
	state.calls++
	return true
}

// record takes in how a call or its repeat ended, and reports whether to repeat it.
func (b *broker) record(api kmsg.Key, began time.Time, err error, wasRepeat bool) (again bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	state := b.api(api)
	switch b.tried = true; {
	case !brokerFailed(err):
		b.err, state.silent, state.answeredAt, state.took = nil, nil, time.Now(), time.Since(began)
	case lag.ReasonOf(err) != lag.Timeout:
		b.err, state.silent = err, nil
	case state.answeredAt.Before(began): // else only this connection was silent
		state.silent = err
	}
	if wasRepeat || !state.repeating {
		again = state.silent != nil
		state.repeating = again
	}
	if !again {
		state.calls--
	}
	return again
}

// use lends work a connection, and ends it if the broker is silent for too long.
func use[T any](b *broker, api kmsg.Key, work func(context.Context, *conn) (T, error)) (T, error) {
	conn := b.takeConn(api)
	ctx, cancel := context.WithCancelCause(b.life)
	defer cancel(nil)
	go func() {
		// Each answer, and a longer time-out, put off the end.
		for left := b.cluster.timeout(); left > 0; left = b.cluster.timeout() - time.Since(conn.silentSince.get()) {
			if !pause(ctx, left) {
				return
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	result, err := work(ctx, conn)
	b.returnConn(conn, err)
	return result, err
}

// Request implements kmsg.Requestor, for requests that may be slow on a healthy
// broker. They end with ctx, and say nothing of the broker's health.
func (b *broker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	conn := b.takeConn(kmsg.Key(req.Key()))
	resp, err := conn.Request(ctx, req)
	if b.returnConn(conn, err); err != nil && ctx.Err() != nil {
		return nil, b.late(kmsg.Key(req.Key()))
	}
	return resp, err
}

// late explains why a call has no answer yet.
func (b *broker) late(api kmsg.Key) error {
	if time.Since(b.throttledUntil.get()) < b.cluster.timeout() {
		return &lag.Fault{Reason: lag.Throttled, Err: fmt.Errorf("%s did not answer %s in time, because a client quota holds back our requests", b.addr, api.Name())}
	}
	return transportFault(b.addr, api, context.DeadlineExceeded)
}

// health returns why the broker is down, or nil. One that has been asked is not
// up before its first answer.
func (b *broker) health() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, api := range slices.Sorted(maps.Keys(b.apis)) {
		if state := b.apis[api]; state.silent != nil {
			return state.silent
		} else if state.calls > 0 && !b.tried {
			return b.late(api)
		}
	}
	return b.err
}

// took returns how long a call of each of these APIs, one after the other, took
// the last time. An API that is not waited for takes no time.
func (b *broker) took(apis ...kmsg.Key) (sum time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, api := range apis {
		if state := b.api(api); state.silent == nil {
			sum += state.took
		}
	}
	return sum
}

// silentOn returns an error while the broker hangs on this API.
func (b *broker) silentOn(api kmsg.Key) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.api(api).silent
}
