package sparkcheckpoint_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// forever is longer than any test.
const forever = 1000 * 24 * time.Hour

// response is how a memoryStore treats one request. The zero value answers at once.
type response struct {
	delay   time.Duration
	refusal lag.Reason
	missing bool // answer as if the store were empty
}

// memoryStore is a store for tests that run on the clock of testing/synctest.
type memoryStore struct {
	parallelism int
	prices      sparkcheckpoint.Prices
	lists, gets atomic.Int64

	mu      sync.Mutex
	folders map[string]map[string]sparkcheckpoint.Entry
	content files
	respond func(path string) response
}

func newMemoryStore(all ...files) *memoryStore {
	m := &memoryStore{parallelism: 8, folders: map[string]map[string]sparkcheckpoint.Entry{}, content: files{}}
	m.heal()
	m.put(all...)
	return m
}

func (m *memoryStore) put(all ...files) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for path, content := range join(all...) {
		m.content[path] = content
		for dir, rest, isDir := "", path, true; isDir; {
			var e sparkcheckpoint.Entry
			if e.Name, rest, isDir = strings.Cut(rest, "/"); !isDir {
				e.Size, e.Modified = int64(len(content)), time.Now().UnixNano()
			}
			if m.folders[dir] == nil {
				m.folders[dir] = map[string]sparkcheckpoint.Entry{}
			}
			e.IsDir = isDir
			m.folders[dir][e.Name] = e
			dir += e.Name + "/"
		}
	}
}

// remove deletes a folder at the top.
func (m *memoryStore) remove(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.folders[""], name)
	maps.DeleteFunc(m.folders, func(dir string, _ map[string]sparkcheckpoint.Entry) bool { return strings.HasPrefix(dir, name+"/") })
	maps.DeleteFunc(m.content, func(path, _ string) bool { return strings.HasPrefix(path, name+"/") })
}

func (m *memoryStore) respondBy(respond func(path string) response) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.respond = respond
}

// treat gives the response to the paths that begin with prefix, and answers the others at once.
func (m *memoryStore) treat(prefix string, r response) {
	m.respondBy(func(path string) response {
		if strings.HasPrefix(path, prefix) {
			return r
		}
		return response{}
	})
}

// heal changes nothing for the requests under way.
func (m *memoryStore) heal() { m.treat("", response{}) }

func (m *memoryStore) request(ctx context.Context, path string) (missing bool, err error) {
	m.mu.Lock()
	r := m.respond(path)
	m.mu.Unlock()
	if r.delay > 0 {
		select {
		case <-time.After(r.delay):
		case <-ctx.Done():
			r.refusal = lag.Timeout
		}
	}
	if r.refusal != "" {
		err = sparkcheckpoint.Faultf(r.refusal, "%s: %s", path, r.refusal)
	}
	return r.missing, err
}

func (m *memoryStore) List(ctx context.Context, dir string, _ int) ([]sparkcheckpoint.Entry, bool, error) {
	m.lists.Add(1)
	if missing, err := m.request(ctx, dir); missing || err != nil {
		return nil, false, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.folders[dir])), false, nil
}

func (m *memoryStore) Get(ctx context.Context, file string) ([]byte, error) {
	m.gets.Add(1)
	missing, err := m.request(ctx, file)
	m.mu.Lock()
	defer m.mu.Unlock()
	content, exists := m.content[file]
	if err == nil && (missing || !exists) {
		err = sparkcheckpoint.Faultf(lag.NotFound, "%s: no such file", file)
	}
	return []byte(content), err
}

func (m *memoryStore) Parallelism() int               { return m.parallelism }
func (m *memoryStore) Prices() sparkcheckpoint.Prices { return m.prices }
func (*memoryStore) Close()                           {}

func (m *memoryStore) location(name string) sparkcheckpoint.Location {
	return sparkcheckpoint.Location{Name: name, URL: "memory://" + name, Store: m}
}

// source returns a source of the whole store, as the location "q", and of any others.
func (m *memoryStore) source(t *testing.T, others ...sparkcheckpoint.Location) *sparkcheckpoint.Source {
	return sourceOf(t, append([]sparkcheckpoint.Location{m.location("q")}, others...)...)
}

func sourceOf(t *testing.T, locations ...sparkcheckpoint.Location) *sparkcheckpoint.Source {
	s := sparkcheckpoint.New(locations, sparkcheckpoint.Options{})
	t.Cleanup(s.Close)
	return s
}

const scrapeTimeout, scrapeInterval = 9 * time.Second, 30 * time.Second

// scrape reads as Prometheus has it read, and returns when the next scrape is due.
func scrape(t *testing.T, s *sparkcheckpoint.Source) (readers []lag.Reader, took time.Duration) {
	t.Helper()
	readers, took = readWithin(t, s, scrapeTimeout)
	time.Sleep(scrapeInterval - took)
	return readers, took
}

func readWithin(t *testing.T, s *sparkcheckpoint.Source, timeout time.Duration) (readers []lag.Reader, took time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	began := time.Now()
	readers = s.Read(ctx)
	if took = time.Since(began); took > timeout {
		t.Fatalf("a read with %v took %v", timeout, took)
	}
	synctest.Wait()
	return readers, took
}

// expectScrapes checks one scrape for each wanted result.
func expectScrapes(t *testing.T, s *sparkcheckpoint.Source, wants ...string) (lastTook time.Duration) {
	t.Helper()
	for i, want := range wants {
		var readers []lag.Reader
		if readers, lastTook = scrape(t, s); render(readers) != want {
			t.Fatalf("scrape %d read %q, want %q", i+1, render(readers), want)
		}
	}
	return lastTook
}

// manyQueries is n checkpoints, in folders whose names begin with prefix.
func manyQueries(prefix string, n int) files {
	f := files{}
	for i := range n {
		maps.Copy(f, queriesIn(fmt.Sprintf("%s%04d", prefix, i)))
	}
	return f
}

func countUp(readers []lag.Reader) (up int) {
	for _, r := range readers {
		if r.Err == nil {
			up++
		}
	}
	return up
}
