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

func (madeUpFolders) Parallelism() int { return 4 }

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
		source := New([]Location{{URL: "/top", Store: &madeUpFolders{in: in}}}, Options{KeepQuery: func(string) bool { return false }})
		err := source.Read(t.Context())[0].Err
		if expectMessage(t, err, "/top has more than the limit of "+want); lag.ReasonOf(err) != lag.Invalid {
			t.Errorf("the reason for %q is %s", want, lag.ReasonOf(err))
		}
	}
}
