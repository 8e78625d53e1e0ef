//go:build e2e

package rig

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Root returns the folder of the module under test.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	Check(t, err)
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the module")
	return ""
}

var binary struct {
	sync.Mutex
	path string
}

// Binary returns the path of the exporter, built from the working tree once per
// test binary.
func Binary(t testing.TB) string {
	t.Helper()
	binary.Lock()
	defer binary.Unlock()
	if binary.path == "" {
		name := "build-" + digest(Root(t))
		defer lock(t, name)()
		path := filepath.Join(cacheRoot(t), name, "lag_exporter")
		fetch(t, Root(t), "go", "build", "-o", path, ".")
		binary.path = path
	}
	return binary.path
}

// Exporter is the built binary, serving.
type Exporter struct {
	*Process
	Addr string // host:port

	// Timeout is the scrape timeout that is sent as Prometheus sends it.
	Timeout time.Duration
}

// StartExporter serves on a free port with the given flags. They must name every
// server, so that no default address is tried.
func StartExporter(t testing.TB, flags ...string) *Exporter {
	t.Helper()
	return StartExporterEnv(t, nil, flags...)
}

// StartExporterEnv is [StartExporter] with environment variables, as NAME=value.
func StartExporterEnv(t testing.TB, env []string, flags ...string) *Exporter {
	t.Helper()
	e := &Exporter{Addr: FreeAddr(t), Timeout: 10 * time.Second}
	env = append([]string{"LAG_EXPORTER_STATE_DIR=" + t.TempDir()}, env...)
	e.Process = Command{Path: Binary(t), Args: append([]string{"--web.listen-address=" + e.Addr}, flags...), Env: env}.Start(t)
	e.Until(t, func() error { return accepts(t, e.Addr) })
	return e
}

// Scrape reads /metrics. Anything but 200 with a valid body fails the test.
func (e *Exporter) Scrape(t testing.TB) Scrape {
	t.Helper()
	scrape, err := e.TryScrape(t)
	Check(t, err)
	return scrape
}

// TryScrape is [Exporter.Scrape] for a goroutine that may not end the test.
func (e *Exporter) TryScrape(t testing.TB) (Scrape, error) {
	began := time.Now()
	body, err := get(t, "http://"+e.Addr+"/metrics", http.Header{
		"X-Prometheus-Scrape-Timeout-Seconds": {strconv.FormatFloat(e.Timeout.Seconds(), 'f', -1, 64)},
	})
	if err != nil {
		return Scrape{}, err
	}
	scrape := Scrape{Began: began, Took: time.Since(began), Text: body}
	scrape.Series, err = parse(body)
	return scrape, err
}

// Await scrapes until check returns nil, and returns that scrape.
func (e *Exporter) Await(t testing.TB, check func(Scrape) error) Scrape {
	t.Helper()
	var scrape Scrape
	e.Until(t, func() error {
		t.Helper()
		scrape = e.Scrape(t)
		return check(scrape)
	})
	return scrape
}
