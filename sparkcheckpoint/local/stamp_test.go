package local

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"lag_exporter/sparkcheckpoint"
)

// No change here moves a folder's time, as none does on a mounted bucket.
func TestTheStampChangesWithWhatPositionsDependOn(t *testing.T) {
	dir, at := t.TempDir()+"/", time.Unix(1_700_000_000, 0)
	write := func(name, content string, modified time.Time) error {
		return errors.Join(os.WriteFile(dir+name, []byte(content), 0o600), os.Chtimes(dir+name, modified, modified))
	}
	fill := func(log string, modified time.Time) error {
		err := errors.Join(os.RemoveAll(dir+log), os.Mkdir(dir+log, 0o750))
		for id := 8; id <= 11; id++ {
			err = errors.Join(err, write(fmt.Sprint(log, id), "v1", modified))
		}
		return errors.Join(err, os.Chtimes(dir+log, at, at))
	}
	stamper := Settings{}.Opener(func(string) {})(dir).(sparkcheckpoint.Stamper)
	for _, log := range []string{"offsets/", "commits/"} {
		for _, c := range []struct {
			name   string
			change func() error
			same   bool
		}{
			{"nothing", func() error { return nil }, true},
			{"a temporary file", func() error { return write(log+".12.tmp", "", at) }, true},
			{"a new batch", func() error { return write(log+"12", "v1", at) }, false},
			{"an old batch is purged", func() error { return os.Remove(dir + log + "8") }, false},
			{"the newest is removed", func() error { return os.Remove(dir + log + "11") }, false},
			{"the newest grows in place", func() error { return write(log+"11", "v1\n{}", at) }, false},
			{"the one before is edited in place", func() error { return write(log+"10", "v2", at.Add(time.Second)) }, false},
			{"the same batches after a wipe", func() error { return fill(log, at.Add(time.Second)) }, false},
		} {
			if err := errors.Join(fill("offsets/", at), fill("commits/", at)); err != nil {
				t.Fatal(err)
			}
			before, errBefore := stamper.Stamp(t.Context(), dir)
			err := errors.Join(errBefore, c.change(), os.Chtimes(dir+log, at, at))
			after, errAfter := stamper.Stamp(t.Context(), dir)
			if err = errors.Join(err, errAfter); err != nil || (before == after) != c.same {
				t.Errorf("%s in %s: %q, then %q; %v", c.name, log, before, after, err)
			}
		}
	}
}
