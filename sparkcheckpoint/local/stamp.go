package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// newestStamped is how many batches of a log the positions can depend on.
const newestStamped = 2

// Stamp reads the names in both logs, and the size and time of only their newest batches.
// It does not rely on a folder's own time, which a mounted bucket never moves.
func (s *store) Stamp(ctx context.Context, dir string) (string, error) {
	s.onRequest(sparkcheckpoint.OpList)
	return call(ctx, &s.calls, dir, func() (string, error) {
		var stamp strings.Builder
		for _, log := range []string{"commits/", "offsets/"} {
			stamp.WriteString(log)
			if err := stampLog(&stamp, dir+log); err != nil && lag.ReasonOf(err) != lag.NotFound {
				return "", err
			}
		}
		return stamp.String(), nil
	})
}

func stampLog(stamp *strings.Builder, dir string) error {
	// The final slash makes this fail on a named pipe, which it would otherwise wait for.
	folder, err := os.Open(dir)
	if err != nil {
		return fault(err)
	}
	defer func() { _ = folder.Close() }()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return fault(err)
	}
	type batch struct {
		id   int64
		name string
	}
	batches := make([]batch, 0, len(names))
	var sum int64
	for _, name := range names {
		if id, ok := sparkcheckpoint.BatchID(name); ok {
			batches, sum = append(batches, batch{id, name}), sum+id
		}
	}
	slices.SortFunc(batches, func(a, b batch) int { return cmp.Compare(b.id, a.id) })
	fmt.Fprintln(stamp, len(batches), sum)
	for _, b := range batches[:min(len(batches), newestStamped)] {
		if info, err := os.Stat(dir + b.name); err == nil {
			fmt.Fprintln(stamp, b.name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return nil
}
