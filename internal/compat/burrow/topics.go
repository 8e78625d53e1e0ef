package burrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"lag_exporter/lag"
)

// readGap is the least time between two reads of topics in one cluster.
// Requests that arrive within it share the next read.
const readGap = 5 * time.Millisecond

func (a *API) topicList(r *http.Request, path []string) reply {
	c := a.cluster(path[0])
	if c == nil {
		return notFound("cluster")
	}
	names, err := c.TopicNames(r.Context())
	if err != nil {
		return unreadable("topics", err)
	}
	return answer("topic list returned", "topics", append([]string{}, names...))
}

// topicOffsets reads a topic's log end offsets from Kafka, never from a snapshot.
// Scripts subtract a fresh checkpoint from them, so old ones would hide lag.
func (a *API) topicOffsets(r *http.Request, path []string) reply {
	c := a.cluster(path[0])
	if c == nil {
		return notFound("cluster or topic")
	}
	b, _ := a.batchers.LoadOrStore(c.Name, new(batcher))
	log, err := b.(*batcher).read(r.Context(), c, path[1])
	if log.Missing {
		return notFound("cluster or topic")
	}
	// Clients index by partition, so none may be left out.
	ends := log.Ends()
	if i := slices.Index(ends, lag.Unknown); i >= 0 {
		return unreadable("topic offsets", fmt.Errorf("the leader of partition %d gave no end", i))
	}
	if len(ends) == 0 {
		return unreadable("topic offsets", cmp.Or(err, errors.New("the cluster does not describe the topic; is Describe allowed on it?")))
	}
	return answer("topic offsets returned", "offsets", ends)
}

// batcher combines requests for topics into one read from Kafka, which starts after
// all of them have arrived. Reads may overlap, so a hung one delays no later request.
type batcher struct {
	mu    sync.Mutex
	next  *batch
	began time.Time // when the latest read started
}

type batch struct {
	names []string
	index map[string]int
	done  chan struct{}

	// Set before done is closed:
	logs []lag.Log
	err  error
}

func (b *batcher) read(ctx context.Context, c *Cluster, topic string) (lag.Log, error) {
	b.mu.Lock()
	if b.next == nil {
		b.next = &batch{index: map[string]int{}, done: make(chan struct{})}
		time.AfterFunc(readGap-time.Since(b.began), func() { b.run(c) })
	}
	joined := b.next
	i, ok := joined.index[topic]
	if !ok {
		i = len(joined.names)
		joined.index[topic], joined.names = i, append(joined.names, topic)
	}
	b.mu.Unlock()
	select {
	case <-ctx.Done():
		return lag.Log{}, ctx.Err()
	case <-joined.done:
	}
	if i >= len(joined.logs) {
		return lag.Log{}, joined.err
	}
	return joined.logs[i], joined.err
}

func (b *batcher) run(c *Cluster) {
	b.mu.Lock()
	run := b.next
	b.next, b.began = nil, time.Now()
	b.mu.Unlock()
	run.logs, run.err = c.Topics(context.Background(), run.names...)
	close(run.done)
}
