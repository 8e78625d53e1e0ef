package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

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

// hedgeAfter is how much longer than usual a broker may take before the next is asked as well.
const hedgeAfter = 500 * time.Millisecond

// askAny returns the first answer that any broker gives.
func askAny[T any](c *Cluster, api kmsg.Key, work func(context.Context, *conn) (T, error)) (T, error) {
	var none T
	waiting := c.candidates()
	if len(waiting) == 0 {
		return none, errNoSeeds
	}
	type answer struct {
		from   *broker
		result T
		err    error
	}
	answers := make(chan answer, len(waiting))
	hedge := time.NewTicker(hedgeAfter + min(2*waiting[0].took(api), hedgeAfter))
	defer hedge.Stop()
	var err error
	for asked := 0; asked > 0 || len(waiting) > 0; {
		if len(waiting) > 0 {
			b := waiting[0]
			waiting, asked = waiting[1:], asked+1
			go func() {
				result, err := ask(b, api, work).wait(c.life)
				answers <- answer{b, result, err}
			}()
		}
		select {
		case <-hedge.C:
		case a := <-answers:
			if a.err == nil {
				c.mu.Lock()
				c.answered = a.from
				c.mu.Unlock()
				return a.result, nil
			}
			asked, err = asked-1, cmp.Or(err, a.err)
		}
	}
	return none, cmp.Or(c.refusedLogin(), err)
}

var errNoSeeds = errors.New("no bootstrap broker is known")

// startAny runs work, which uses [askAny], as a call.
func startAny[T any](c *Cluster, api kmsg.Key, work func() (T, error)) *call[T] {
	return start(func() error {
		if asked := c.candidates(); len(asked) > 0 {
			return cmp.Or(c.refusedLogin(), asked[0].late(api))
		}
		return &lag.Fault{Reason: lag.Timeout, Err: errors.New("the bootstrap brokers were not found in time")}
	}, work)
}

// refusedLogin returns a broker's refusal of our credentials, if there is one. It
// tells the user more than another broker that is down.
func (c *Cluster) refusedLogin() error {
	for _, b := range c.candidates() {
		if err := b.health(); lag.ReasonOf(err) == lag.Unauthenticated {
			return err
		}
	}
	return nil
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
