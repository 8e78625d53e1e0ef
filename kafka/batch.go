package kafka

import (
	"iter"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"lag_exporter/lag"
)

// batch is some of a list of groups, to be named in one request.
type batch struct {
	ids     []string
	indexes []int // of each in the list
}

func batchOf(groups []group, keep func(i int, g *group) bool) (b batch) {
	for i := range groups {
		if keep(i, &groups[i]) {
			if b.ids == nil { // most batches hold all groups or none
				b = batch{make([]string, 0, len(groups)-i), make([]int, 0, len(groups)-i)}
			}
			b.ids, b.indexes = append(b.ids, groups[i].id), append(b.indexes, i)
		}
	}
	return b
}

// match yields, for each of n answers that was asked for, the index of its group
// and its own. Brokers mostly answer in order, which saves building a map.
func (b batch) match(n int, idOf func(answer int) string) iter.Seq2[int, int] {
	return func(yield func(group, answer int) bool) {
		var byID map[string]int
		for answer := range n {
			at, asked := answer, true
			if id := idOf(answer); at >= len(b.ids) || b.ids[at] != id {
				if byID == nil {
					byID = make(map[string]int, len(b.ids))
					for i, id := range b.ids {
						byID[id] = i
					}
				}
				at, asked = byID[id]
			}
			if asked && !yield(b.indexes[at], answer) {
				return
			}
		}
	}
}

// inParts asks for the whole batch at once, unless the broker's answer is too
// large to take. From then on it asks for half as many groups at a time. It
// returns a failure of the broker, and passes any other to fail for each group.
func (b batch) inParts(to *broker, api kmsg.Key, request func(part batch) error, fail func(group int, err error)) error {
	to.mu.Lock()
	partSize := &to.api(api).partSize
	to.mu.Unlock()
	for len(b.ids) > 0 {
		n := len(b.ids)
		if size := int(partSize.Load()); size > 0 {
			n = min(n, size)
		}
		err := request(batch{b.ids[:n], b.indexes[:n]})
		switch {
		case tooLarge(err) && n > 1:
			partSize.Store(int64(n+1) / 2)
			continue
		case tooLarge(err):
			fail(b.indexes[0], &lag.Fault{Reason: lag.Invalid, Err: err})
		case brokerFailed(err):
			return err
		case err != nil:
			for _, i := range b.indexes[:n] {
				fail(i, err)
			}
		}
		b = batch{b.ids[n:], b.indexes[n:]}
	}
	return nil
}

// pipelined is how many requests wait on a connection to a broker that cannot batch.
const pipelined = 64

// oneByOne makes n requests that a newer broker would take as one.
func oneByOne(n int, request func(i int) error) error {
	var requests errgroup.Group
	requests.SetLimit(pipelined)
	for i := range n {
		requests.Go(func() error { return request(i) })
	}
	return requests.Wait()
}
