//go:build unix

package sparkcheckpoint_test

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestNamedPipeIsRefusedAndNotWaitedFor(t *testing.T) {
	f := folderFixture(t).put(queriesIn("a", "b"))
	must(t, syscall.Mkfifo(filepath.Join(f.location.URL, "a/offsets/2"), 0o600))
	s := f.source(t)
	expectMessage(t, expect(t, s, "q/a !invalid; q/b t/0=10")[0].Err, "a/offsets/2 is not a regular file")
	f.remove("a/offsets/2")
	expect(t, s, "q/a t/0=10; q/b t/0=10")
}

func TestNamedPipeInPlaceOfALogIsNotWaitedFor(t *testing.T) {
	f := folderFixture(t).put(files{"offsets/0": v1(at("t", 9)), "sources/0/0": began(at("t", 5))})
	must(t, syscall.Mkfifo(filepath.Join(f.location.URL, "commits"), 0o600))
	expect(t, f.source(t), "q t/0=5>9")
}
