// Package storetest holds the test that every [sparkcheckpoint.Store] must pass.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// Fixture is a store with an empty folder that the test may fill.
type Fixture struct {
	Store sparkcheckpoint.Store
	Dir   string
	// Write creates or replaces a file below Dir, and any folders above it.
	Write func(name, content string)
}

// Run tests the promises of [sparkcheckpoint.Store]. It calls open for each case,
// with the function that the store must tell of its requests.
func Run(t *testing.T, open func(t *testing.T, onRequest func(operation string)) Fixture) {
	for name, test := range map[string]func(*testing.T, *counted){
		"List shows one level":             listShowsOneLevel,
		"List stops at its limit":          listStopsAtItsLimit,
		"Scan is ordered and one request":  scanIsOrdered,
		"a repeated scan is not parsed":    repeatedScanIsNotParsed,
		"names stay text":                  namesStayText,
		"what is missing is not found":     missingIsNotFound,
		"a changed file has a new entry":   changedFileHasANewEntry,
		"a file that is too large":         largeFileIsRefused,
		"requests are counted in parallel": requestsAreCounted,
		"a checkpoint is found and read":   checkpointIsRead,
		"a call ends with its context":     callEndsWithItsContext,
	} {
		t.Run(name, func(t *testing.T) {
			f := &counted{}
			f.Fixture = open(t, func(operation string) {
				map[string]*atomic.Int64{sparkcheckpoint.OpList: &f.lists, sparkcheckpoint.OpGet: &f.gets}[operation].Add(1)
			})
			defer f.Store.Close()
			test(t, f)
		})
	}
}

type counted struct {
	Fixture
	lists, gets atomic.Int64
}

func (f *counted) create(names ...string) {
	for _, name := range names {
		f.Write(name, name)
	}
}

func (f *counted) list(t *testing.T, dir string) []sparkcheckpoint.Entry {
	t.Helper()
	entries, more, err := f.Store.List(t.Context(), f.Dir+dir, 10_000)
	if err != nil || more {
		t.Fatalf("List(%q): more is %t, %v", dir, more, err)
	}
	return entries
}

// scan scans the checkpoint q, and skips the test if the store cannot.
func (f *counted) scan(t *testing.T, limit int, known sparkcheckpoint.Digest) sparkcheckpoint.Scanned {
	t.Helper()
	scanner, ok := f.Store.(sparkcheckpoint.Scanner)
	if !ok {
		t.Skip("the store is no Scanner")
	}
	scanned, err := scanner.Scan(t.Context(), f.Dir+"q/", "commit", limit, known)
	if err != nil {
		t.Fatal(err)
	}
	return scanned
}

// names puts a slash after each folder's name.
func names(entries []sparkcheckpoint.Entry) (all []string) {
	for _, e := range entries {
		if e.IsDir {
			e.Name += "/"
		}
		all = append(all, e.Name)
	}
	return all
}

func expectNames(t *testing.T, entries []sparkcheckpoint.Entry, want ...string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(names(entries))); !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

func expectFault(t *testing.T, err error, want lag.Reason) {
	t.Helper()
	if fault, ok := errors.AsType[*lag.Fault](err); !ok || fault.Reason != want || strings.Contains(err.Error(), "\n") {
		t.Errorf("the error is %q, want a fault of one line with the reason %s", err, want)
	}
}

func listShowsOneLevel(t *testing.T, f *counted) {
	f.create("q/metadata", "q/offsets/0", "q/offsets/1", "q/state/0/0/1.delta", "q2/metadata")
	expectNames(t, f.list(t, ""), "q/", "q2/")
	expectNames(t, f.list(t, "q/"), "metadata", "offsets/", "state/")
}

func listStopsAtItsLimit(t *testing.T, f *counted) {
	const n = 1100 // more than one page of most stores
	for i := range n {
		f.Write(fmt.Sprint(i), "")
	}
	if all := slices.Compact(slices.Sorted(slices.Values(names(f.list(t, ""))))); len(all) != n {
		t.Errorf("listed %d names, want %d", len(all), n)
	}
	if entries, more, err := f.Store.List(t.Context(), f.Dir, 10); err != nil || len(entries) < 10 || more != (len(entries) < n) {
		t.Errorf("listed %d of %d with a limit of 10: more is %t, %v", len(entries), n, more, err)
	}
}

func scanIsOrdered(t *testing.T, f *counted) {
	want := []string{"commits/10", "commits/9", "metadata", "offsets/10", "sources/0/0"}
	f.create("q/a", "q2/metadata")
	for _, name := range slices.Backward(want) {
		f.create("q/" + name)
	}
	for _, limit := range []int{3, 100} {
		f.lists.Store(0)
		got := f.scan(t, limit, 0)
		if !slices.Equal(names(got.Files), want[:min(limit, len(want))]) || got.More != (limit < len(want)) || f.lists.Load() != 1 {
			t.Errorf("limit %d: scanned %q in %d requests: more is %t", limit, names(got.Files), f.lists.Load(), got.More)
		}
	}
}

func repeatedScanIsNotParsed(t *testing.T, f *counted) {
	f.Write("q/offsets/0", "old")
	known := f.scan(t, 10, 0).Digest
	if got := f.scan(t, 10, known); known == 0 || got.Digest != known || len(got.Files) > 0 {
		t.Errorf("scanned %+v after the digest %d", got, known)
	}
	f.Write("q/offsets/0", "new")
	if got := f.scan(t, 10, known); got.Digest == known || len(got.Files) != 1 {
		t.Errorf("after a change, scanned %+v", got)
	}
}

func namesStayText(t *testing.T, f *counted) {
	for i, name := range []string{"a b+c%2F", `x&<y>'"`, "é", "day=1#?"} {
		dir := fmt.Sprint(i, "/")
		f.Write(dir+name+"/"+name, "content")
		expectNames(t, f.list(t, dir), name+"/")
		expectNames(t, f.list(t, dir+name+"/"), name)
		if data, err := f.Store.Get(t.Context(), f.Dir+dir+name+"/"+name); err != nil || string(data) != "content" {
			t.Errorf("Get(%q) = %q, %v", name, data, err)
		}
	}
}

func missingIsNotFound(t *testing.T, f *counted) {
	f.create("q/metadata")
	_, err := f.Store.Get(t.Context(), f.Dir+"q/offsets/0")
	expectFault(t, err, lag.NotFound)
	entries, _, err := f.Store.List(t.Context(), f.Dir+"q/offsets/", 10)
	if expectNames(t, entries); err != nil {
		expectFault(t, err, lag.NotFound)
	}
}

func changedFileHasANewEntry(t *testing.T, f *counted) {
	f.Write("7", "old")
	before := f.list(t, "")
	if len(before) != 1 || before[0].Size != 3 || before[0].Modified <= 0 || !slices.Equal(before, f.list(t, "")) {
		t.Fatalf("listed %+v, and then %+v", before, f.list(t, ""))
	}
	f.Write("7", "new")
	if slices.Equal(before, f.list(t, "")) {
		t.Errorf("the entry is still %+v", before)
	}
}

func largeFileIsRefused(t *testing.T, f *counted) {
	f.Write("0", strings.Repeat(" ", sparkcheckpoint.MaxFileSize+1))
	_, err := f.Store.Get(t.Context(), f.Dir+"0")
	expectFault(t, err, lag.Invalid)
}

func requestsAreCounted(t *testing.T, f *counted) {
	f.create("0")
	// A store's first call may take more requests, as when it asks a standby NameNode first.
	if _, _, err := f.Store.List(t.Context(), f.Dir, 10); err != nil {
		t.Fatal(err)
	}
	f.lists.Store(0)
	n := int64(f.Store.Parallelism())
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			_, _, listErr := f.Store.List(t.Context(), f.Dir, 10)
			_, getErr := f.Store.Get(t.Context(), f.Dir+"0")
			if err := errors.Join(listErr, getErr); err != nil {
				t.Error(err)
			}
		})
	}
	if wg.Wait(); n < 2 || f.lists.Load() != n || f.gets.Load() != n {
		t.Errorf("a parallelism of %d counted %d lists and %d gets", n, f.lists.Load(), f.gets.Load())
	}
}

func callEndsWithItsContext(t *testing.T, f *counted) {
	f.create("0")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := f.Store.List(ctx, f.Dir, 10)
	expectFault(t, err, lag.Timeout)
	_, err = f.Store.Get(ctx, f.Dir+"0")
	expectFault(t, err, lag.Timeout)
	expectNames(t, f.list(t, ""), "0")
}

func checkpointIsRead(t *testing.T, f *counted) {
	f.Write("job/offsets/0", "v1\n{}\n"+`{"t":{"0":42}}`)
	f.Write("job/commits/0", "v1\n{}")
	source := sparkcheckpoint.New([]sparkcheckpoint.Location{{Name: "q", URL: "url", Store: f.Store, Dir: f.Dir}}, sparkcheckpoint.Options{})
	defer source.Close()
	got := source.Read(t.Context())
	if len(got) != 1 || got[0].ID != "q/job" || len(got[0].Topics) != 1 || got[0].Topics[0].Partitions[0].Offset != 42 {
		t.Fatalf("read %+v, want q/job at 42", got)
	}

	_, stamps := f.Store.(sparkcheckpoint.Stamper)
	_, scans := f.Store.(sparkcheckpoint.Scanner)
	f.lists.Store(0)
	f.gets.Store(0)
	source.Read(t.Context())
	if lists := f.lists.Load(); f.gets.Load() != 0 || lists != 1 && (scans || stamps) {
		t.Errorf("an unchanged checkpoint cost %d lists and %d gets", lists, f.gets.Load())
	}

	f.Write("job/offsets/1", "v1\n{}\n"+`{"t":{"0":50}}`)
	source.Read(t.Context())
	f.Write("job/commits/1", "v1\n{}")
	if got := source.Read(t.Context()); len(got) != 1 || len(got[0].Topics) != 1 || got[0].Topics[0].Partitions[0].Offset != 50 {
		t.Errorf("after a commit, read %+v, want q/job at 50", got)
	}
}
