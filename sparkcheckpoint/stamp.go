package sparkcheckpoint

import (
	"context"
	"time"

	"lag_exporter/lag"
)

// stampTick is longer than a tick of the clock behind any stamp.
const stampTick = 2 * time.Millisecond

// Stamper is a [Store] that is no [Scanner], but can tell in one request that a
// checkpoint has not changed.
type Stamper interface {
	// Stamp returns a text that changes whenever a batch is added to or removed from
	// offsets/ or commits/ in dir. Changes within a millisecond may count as one.
	Stamp(ctx context.Context, dir string) (string, error)
}

// read returns the query's progress, without its id.
func (c *checkpoint) read(ctx context.Context) (lag.Reader, error) {
	stamper, ok := c.store.(Stamper)
	if !ok {
		return c.readLogs(ctx)
	}
	stamp, err := stamper.Stamp(ctx, c.dir)
	if err != nil && lag.ReasonOf(err) != lag.NotFound {
		return lag.Reader{}, err
	}
	// Before the first batch, the position comes from deeper folders.
	if stamp != "" && stamp == c.stamp && c.last.planned.exists() {
		return c.unchanged()
	}
	// After this pause, any change that the listings miss gives a new stamp.
	time.Sleep(stampTick)
	reader, err := c.readLogs(ctx)
	if c.stamp = ""; err == nil {
		c.stamp = stamp
	}
	return reader, err
}
