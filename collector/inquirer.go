package collector

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"lag_exporter/kafka"
	"lag_exporter/lag"
)

const (
	inquiryWait    = time.Second      // how long a collection waits for answers
	inquiryTimeout = 10 * time.Second // how long the asking goes on without it

	// A search makes the broker read a batch, perhaps from remote storage, so
	// requests start small and follow how quickly they are answered.
	firstLookups, mostLookups = 32, 4096
	quickAnswer, slowAnswer   = 100 * time.Millisecond, 500 * time.Millisecond

	tailsPerRequest = 1024
	tailRounds      = 8
	tailBytes       = 4 << 20 // per collection
)

// inquirer takes the tracker's questions to the brokers, one request at a time
// for each. An answer that comes late serves the next collection.
type inquirer struct {
	cluster    *Cluster
	maxLookups int
	life       context.Context
	cancel     context.CancelFunc

	lookupsLeft, bytesLeft atomic.Int64
	desks                  map[int32]*desk
	retentions             desk
}

// desk is one line of questions. Its other fields belong to whoever made it busy.
type desk struct {
	busy  atomic.Bool
	batch int
	slow  bool // its last round timed out, so the next is not waited for
}

func newInquirer(c *Cluster, maxLookups int) *inquirer {
	q := &inquirer{cluster: c, maxLookups: maxLookups, desks: map[int32]*desk{}}
	q.life, q.cancel = context.WithCancel(context.Background())
	return q
}

func (q *inquirer) close() { q.cancel() }

func (q *inquirer) inquire(ctx context.Context) {
	q.lookupsLeft.Store(int64(q.maxLookups))
	q.bytesLeft.Store(tailBytes)
	var awaited sync.WaitGroup
	for _, leader := range q.cluster.tracker.PendingLeaders() {
		d := q.desks[leader]
		if d == nil {
			d = &desk{batch: firstLookups}
			q.desks[leader] = d
		}
		q.open(d, &awaited, fmt.Sprintf("time lag from broker %d", leader), func(ctx context.Context) error { return q.ask(ctx, leader, d) })
	}
	q.open(&q.retentions, &awaited, "topic retention", q.askRetentions)

	ctx, cancel := kafka.Share(ctx, 0.5)
	defer cancel()
	answered := make(chan struct{})
	go func() {
		awaited.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-ctx.Done():
	case <-time.After(inquiryWait):
	}
}

// open starts work at a desk, unless an earlier collection's is still under way.
func (q *inquirer) open(d *desk, awaited *sync.WaitGroup, subject string, work func(context.Context) error) {
	if !d.busy.CompareAndSwap(false, true) {
		return
	}
	run := func() {
		defer d.busy.Store(false)
		ctx, cancel := context.WithTimeout(q.life, inquiryTimeout)
		defer cancel()
		err := work(ctx)
		d.slow = err != nil && lag.ReasonOf(err) == lag.Timeout
		// A call that the cluster does not offer costs only its own metrics.
		if err != nil && q.life.Err() == nil && lag.ReasonOf(err) != lag.Unsupported {
			q.cluster.faults.add(fromKafka, subject, err)
		}
	}
	if d.slow {
		go run()
	} else {
		awaited.Go(run)
	}
}

func (q *inquirer) askRetentions(ctx context.Context) error {
	topics := q.cluster.tracker.PendingRetentions()
	if len(topics) == 0 {
		return nil
	}
	retentions, err := q.cluster.kafka.Retentions(ctx, topics)
	q.cluster.tracker.ApplyRetentions(retentions)
	return err
}

// ask goes in this order because each answer can change which record is the oldest to wait.
func (q *inquirer) ask(ctx context.Context, leader int32, d *desk) error {
	if stables := q.cluster.tracker.PendingStableOffsets(leader); len(stables) > 0 {
		if err := q.cluster.kafka.Stables(ctx, leader, stables); err != nil {
			return err
		}
		q.cluster.tracker.ApplyStableOffsets(stables)
	}
	tailsErr := q.askTails(ctx, leader)
	if err := q.search(ctx, leader, d); err != nil {
		return err
	}
	return tailsErr
}

func (q *inquirer) askTails(ctx context.Context, leader int32) error {
	for range tailRounds {
		if q.bytesLeft.Load() <= 0 {
			break
		}
		tails := q.cluster.tracker.PendingTails(leader, tailsPerRequest)
		if len(tails) == 0 {
			break
		}
		bytes, err := q.cluster.kafka.Tails(ctx, leader, tails)
		q.bytesLeft.Add(-int64(bytes))
		q.cluster.metrics.tailBytes.Add(float64(bytes))
		if !q.cluster.tracker.ApplyTails(tails) || err != nil {
			return err
		}
	}
	return nil
}

func (q *inquirer) search(ctx context.Context, leader int32, d *desk) error {
	// The last request gets the other half of the time, rather than being cut off.
	for stop := time.Now().Add(inquiryTimeout / 2); time.Now().Before(stop); {
		allowed := q.take(d.batch)
		lookups := q.cluster.tracker.PendingLookups(leader, allowed)
		q.lookupsLeft.Add(int64(allowed - len(lookups)))
		if len(lookups) == 0 {
			return nil
		}
		asked := time.Now()
		err := q.cluster.kafka.Lookups(ctx, leader, lookups)
		q.cluster.metrics.lookups.Add(float64(len(lookups)))
		q.cluster.tracker.ApplyLookups(lookups, lag.MillisOf(time.Now()))
		switch took := time.Since(asked); {
		case err != nil || took > slowAnswer:
			d.batch = max(len(lookups)/2, 1)
			return err
		case took < quickAnswer && len(lookups) == d.batch:
			d.batch = min(2*d.batch, mostLookups)
		}
	}
	return nil
}

// take draws up to n look-ups from the collection's budget.
func (q *inquirer) take(n int) int {
	for {
		left := q.lookupsLeft.Load()
		if taken := min(int64(n), left); q.lookupsLeft.CompareAndSwap(left, left-taken) {
			return int(taken)
		}
	}
}
