package sparkcheckpoint

import (
	"context"

	"lag_exporter/lag"
)

// query reads one checkpoint in the background.
type query struct {
	foundCheckpoint
	id         string
	checkpoint *checkpoint
	reading    *task[readResult]
	timedOut   bool // the last reading ran out of time
}

type readResult struct {
	reader lag.Reader
	err    error
	hung   bool // it ran out of time in the store, not in the queue
}

// start begins a fresh reading, unless the last is still under way.
func (q *query) start(w waits, queues *queues) {
	queue := queues.reads
	if q.reading != nil {
		if q.timedOut = !q.reading.finished(); q.timedOut {
			return
		}
		q.timedOut = lag.ReasonOf(q.reading.result.err) == lag.Timeout
		if q.reading.result.hung {
			queue = queues.probes
		}
	}
	q.reading = startTask(func() readResult {
		if q.dstream {
			return readResult{err: Faultf(lag.Unsupported, "%s is a DStream checkpoint: only Structured Streaming is supported", q.checkpoint.url)}
		}
		ctx, cancel := context.WithDeadline(w.life, w.deadline)
		defer cancel()
		if !queue.acquire(ctx) {
			return readResult{err: q.timeout(), hung: queue == queues.probes}
		}
		defer queue.release()
		reader, err := q.checkpoint.read(ctx)
		if lag.ReasonOf(err) == lag.Timeout {
			return readResult{err: q.timeout(), hung: true}
		}
		return readResult{reader: reader, err: err}
	})
}

func (q *query) reader() lag.Reader {
	var result readResult
	if q.reading.finished() {
		result = q.reading.result
	} else {
		result.err = q.timeout()
	}
	reader := result.reader
	reader.ID, reader.Kind, reader.Err = q.id, lag.Spark, result.err
	return reader
}

func (q *query) timeout() error {
	return Faultf(lag.Timeout, "read %s: the store did not answer in time", q.checkpoint.url)
}
