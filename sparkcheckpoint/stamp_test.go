package sparkcheckpoint_test

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/local"
)

// stampedStore is a folder whose stamp the test sets.
type stampedStore struct {
	sparkcheckpoint.Store
	stamp string
	err   error
}

func (s *stampedStore) Stamp(context.Context, string) (string, error) { return s.stamp, s.err }

func TestAStampSparesTheListingsOnlyAfterAGoodRead(t *testing.T) {
	dir := t.TempDir() + "/"
	var requests atomic.Int64
	store := &stampedStore{Store: local.Settings{}.Opener(func(string) { requests.Add(1) })(dir)}
	source := sparkcheckpoint.New([]sparkcheckpoint.Location{{Name: "q", URL: dir, Store: store, Dir: dir}}, sparkcheckpoint.Options{})
	defer source.Close()

	for _, step := range []struct {
		name   string
		write  files
		stamp  string
		err    error
		offset int64
		reason lag.Reason
		spared bool
	}{
		{name: "first read", write: committed("", 0, 1), stamp: "a", offset: 10},
		{name: "unchanged", stamp: "a", offset: 10, spared: true},
		{name: "a new batch", write: committed("", 2, 2), stamp: "b", offset: 20},
		{name: "no stamp to be had", err: sparkcheckpoint.Faultf(lag.Denied, "no"), reason: lag.Denied, spared: true},
		{name: "a half-written batch", write: files{"offsets/3": "", "commits/3": commit}, stamp: "c", reason: lag.Invalid},
		{name: "finished in place", write: files{"offsets/3": v1(at("t", 30))}, stamp: "c", offset: 30},
		{name: "unchanged again", stamp: "c", offset: 30, spared: true},
	} {
		for name, content := range step.write {
			must(t, os.MkdirAll(filepath.Dir(dir+name), 0o750))
			must(t, os.WriteFile(dir+name, []byte(content), 0o600))
		}
		store.stamp, store.err = step.stamp, step.err
		requests.Store(0)
		got := source.Read(t.Context())[0]
		right := got.Err != nil && lag.ReasonOf(got.Err) == step.reason || got.Err == nil && got.Topics[0].Partitions[0].Offset == step.offset
		if !right || (requests.Load() == 0) != step.spared {
			t.Fatalf("%s: read %+v in %d requests", step.name, got, requests.Load())
		}
	}
}
