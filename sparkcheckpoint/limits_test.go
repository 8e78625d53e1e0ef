package sparkcheckpoint

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"lag_exporter/lag"
)

// madeUpFolders is a store that can only list.
type madeUpFolders struct {
	Store
	in func(dir string) []Entry
}

func (f madeUpFolders) List(_ context.Context, dir string, limit int) ([]Entry, bool, error) {
	entries := f.in(dir)
	return entries[:min(len(entries), limit)], len(entries) > limit, nil
}

func TestSearchRefusesPastItsLimits(t *testing.T) {
	many := func(n int, isDir bool) []Entry {
		entries := make([]Entry, n)
		for i := range entries {
			entries[i] = Entry{Name: fmt.Sprint("n", i), IsDir: isDir}
		}
		return entries
	}
	for want, in := range map[string]func(string) []Entry{
		"12 levels of folders": func(string) []Entry { return many(1, true) },
		"20000 folders": func(dir string) []Entry {
			if strings.Count(dir, "/") == 3 {
				return nil
			}
			return many(30, true)
		},
		"10000 entries": func(string) []Entry { return many(maxFolderEntries+1, false) },
		"5000 checkpoints": func(dir string) []Entry {
			if dir == "" {
				return many(maxCheckpoints+1, true)
			}
			return []Entry{{Name: "offsets", IsDir: true}, {Name: "metadata"}}
		},
	} {
		w := search{store: madeUpFolders{in: in}, limit: make(semaphore, 4), url: "/top"}
		w.run(t.Context())
		if expectMessage(t, w.err, "/top has more than the limit of "+want); lag.ReasonOf(w.err) != lag.Invalid {
			t.Errorf("the reason for %q is %s", want, lag.ReasonOf(w.err))
		}
	}
}
