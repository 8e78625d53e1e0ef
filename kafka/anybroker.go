package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"lag_exporter/lag"
)

// candidates returns the brokers to try for a request that any can answer: the
// one that answered last, the others, and then the bootstrap brokers.
func (c *Cluster) candidates() []*broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Collect(maps.Values(c.byID))
	if i := slices.Index(all, c.answered); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	for _, addr := range c.seeds {
		if b := c.brokerAt(addr); !slices.Contains(all, b) {
			all = append(all, b)
		}
	}
	return all
}

// hedgeAfter is how long one broker may take before the next is asked as well.
const hedgeAfter = time.Second

// askAny returns the first answer that any broker gives.
func askAny[R any](ctx context.Context, c *Cluster, ask func(context.Context, *broker) (R, error)) (R, error) {
	type result struct {
		from   *broker
		answer R
		err    error
	}
	var none R
	waiting := c.candidates()
	results := make(chan result, len(waiting))
	deadline := deadlineOf(ctx)
	hedge := time.NewTicker(max(min(hedgeAfter, time.Until(deadline)/4), time.Millisecond))
	defer hedge.Stop()
	var err error
	for asked := 0; asked > 0 || len(waiting) > 0; {
		if len(waiting) > 0 {
			b := waiting[0]
			waiting, asked = waiting[1:], asked+1
			go func() {
				// Cancelling the losers would close connections that others share.
				ctx, cancel := context.WithDeadline(c.life, deadline)
				defer cancel()
				answer, err := ask(ctx, b)
				results <- result{b, answer, err}
			}()
		}
		select {
		case <-hedge.C:
		case r := <-results:
			if r.err == nil {
				c.mu.Lock()
				c.answered = r.from
				c.mu.Unlock()
				return r.answer, nil
			}
			// A failed login tells the user more than a broker that is down.
			if asked--; err == nil || lag.ReasonOf(r.err) == lag.Unauthenticated {
				err = r.err
			}
		}
	}
	return none, cmp.Or(err, errors.New("no bootstrap broker is known"))
}

// defaultTimeout bounds a call whose context has no deadline.
const defaultTimeout = 10 * time.Second

func deadlineOf(ctx context.Context) time.Time {
	if deadline, ok := ctx.Deadline(); ok {
		return deadline
	}
	return time.Now().Add(defaultTimeout)
}

// WithBudget returns a context that has this fraction of the time that ctx has left,
// so that a step that hangs leaves time for the next.
func WithBudget(ctx context.Context, fraction float64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(fraction*float64(time.Until(deadlineOf(ctx)))))
}
