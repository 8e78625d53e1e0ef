package collector

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"lag_exporter/lag"
)

const (
	followUpWait    = time.Second      // how long a collection waits for answers
	followUpTimeout = 10 * time.Second // how long the requests may go on in the background

	// A search makes the broker read a batch, perhaps from remote storage, so
	// requests start small and follow how quickly they are answered.
	firstLookups, mostLookups = 32, 4096
	quickAnswer, slowAnswer   = 100 * time.Millisecond, 500 * time.Millisecond

	// A broker spends at most a tenth of its time on searches, measured by how long its answers
	// take. So they slow down when they come from disk. It may save up this much time for them.
	searchTimeShare, mostSearchTime = 10, 1500 * time.Millisecond

	tailsPerRequest = 1024
	tailRounds      = 8
	tailBytes       = 4 << 20 // per collection
)

// followUps sends the requests that the tracker needs beyond positions and log
// ends: stable offsets, tails, searches by timestamp and retention. Each broker
// gets one at a time. An answer that comes late serves the next collection.
type followUps struct {
	cluster    *Cluster
	maxLookups int

	lookupsLeft, bytesLeft atomic.Int64
	queues                 map[int32]*brokerQueue
	retentions             brokerQueue
}

// brokerQueue is the state of the follow-ups to one broker. Only the goroutine
// that set busy may use the other fields.
type brokerQueue struct {
	busy          atomic.Bool
	batch         int       // how many partitions the next search may name
	searchedUntil time.Time // the time whose share of searches has been used up
	slow          bool      // its last round timed out, so the next is not waited for
}

func newFollowUps(c *Cluster, maxLookups int) *followUps {
	return &followUps{cluster: c, maxLookups: maxLookups, queues: map[int32]*brokerQueue{}}
}

// run starts the pending follow-ups, and waits briefly for them.
func (f *followUps) run(ctx context.Context) {
	f.lookupsLeft.Store(int64(f.maxLookups))
	f.bytesLeft.Store(tailBytes)
	var awaited sync.WaitGroup
	for _, leader := range f.cluster.tracker.PendingLeaders() {
		queue := f.queues[leader]
		if queue == nil {
			queue = &brokerQueue{batch: firstLookups}
			f.queues[leader] = queue
		}
		f.start(queue, &awaited, fmt.Sprintf("time lag from broker %d", leader), func(ctx context.Context) error { return f.ask(ctx, leader, queue) })
	}
	f.start(&f.retentions, &awaited, "topic retention", f.askRetentions)

	answered := make(chan struct{})
	go func() {
		awaited.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-ctx.Done():
	case <-time.After(followUpWait):
	}
}

// start runs work in the background, unless the queue is still busy with that of an earlier collection.
func (f *followUps) start(queue *brokerQueue, awaited *sync.WaitGroup, subject string, work func(context.Context) error) {
	if !queue.busy.CompareAndSwap(false, true) {
		return
	}
	run := func() {
		defer queue.busy.Store(false)
		ctx, cancel := context.WithTimeout(f.cluster.life, followUpTimeout)
		defer cancel()
		err := work(ctx)
		queue.slow = ctx.Err() != nil
		// A call that the cluster does not offer costs only its own metrics.
		if err != nil && f.cluster.life.Err() == nil && lag.ReasonOf(err) != lag.Unsupported {
			f.cluster.errors.add(fromKafka, subject, err)
		}
	}
	if queue.slow {
		go run()
	} else {
		awaited.Go(run)
	}
}

func (f *followUps) askRetentions(ctx context.Context) error {
	topics := f.cluster.tracker.PendingRetentions()
	if len(topics) == 0 {
		return nil
	}
	retentions, err := f.cluster.kafka.Retentions(ctx, topics)
	f.cluster.tracker.ApplyRetentions(retentions)
	return err
}

// ask goes in this order because each answer can change which record is the oldest to wait.
func (f *followUps) ask(ctx context.Context, leader int32, queue *brokerQueue) error {
	if stables := f.cluster.tracker.PendingStableOffsets(leader); len(stables) > 0 {
		if err := f.cluster.kafka.StableOffsets(ctx, leader, stables); err != nil {
			return err
		}
		f.cluster.tracker.ApplyStableOffsets(stables)
	}
	tailsErr := f.askTails(ctx, leader)
	if err := f.search(ctx, leader, queue); err != nil {
		return err
	}
	return tailsErr
}

func (f *followUps) askTails(ctx context.Context, leader int32) error {
	for range tailRounds {
		if f.bytesLeft.Load() <= 0 {
			break
		}
		tails := f.cluster.tracker.PendingTails(leader, tailsPerRequest)
		if len(tails) == 0 {
			break
		}
		bytes, err := f.cluster.kafka.Tails(ctx, leader, tails)
		f.bytesLeft.Add(-int64(bytes))
		f.cluster.metrics.tailBytes.Add(float64(bytes))
		if !f.cluster.tracker.ApplyTails(tails) || err != nil {
			return err
		}
	}
	return nil
}

func (f *followUps) search(ctx context.Context, leader int32, queue *brokerQueue) error {
	// No request starts in the second half of the time, so that the last one can finish.
	for stop := time.Now().Add(followUpTimeout / 2); time.Now().Before(stop) && time.Now().After(queue.searchedUntil); {
		allowed := f.take(queue.batch)
		lookups := f.cluster.tracker.PendingLookups(leader, allowed)
		f.lookupsLeft.Add(int64(allowed - len(lookups)))
		if len(lookups) == 0 {
			return nil
		}
		asked := time.Now()
		err := f.cluster.kafka.Lookups(ctx, leader, lookups)
		f.cluster.metrics.lookups.Add(float64(len(lookups)))
		f.cluster.tracker.ApplyLookups(lookups, lag.MillisOf(time.Now()))
		took := time.Since(asked)
		saved := min(asked.Sub(queue.searchedUntil), searchTimeShare*mostSearchTime)
		queue.searchedUntil = asked.Add(searchTimeShare*took - saved)
		switch {
		case err != nil || took > slowAnswer:
			queue.batch = max(len(lookups)/2, 1)
			return err
		case took < quickAnswer && len(lookups) == queue.batch:
			queue.batch = min(2*queue.batch, mostLookups)
		}
	}
	return nil
}

// take draws up to n look-ups from the collection's budget.
func (f *followUps) take(n int) int {
	for {
		left := f.lookupsLeft.Load()
		if taken := min(int64(n), left); f.lookupsLeft.CompareAndSwap(left, left-taken) {
			return int(taken)
		}
	}
}
