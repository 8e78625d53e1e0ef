//go:build e2e

// Package shipping runs the exporter in each form that it ships in, outside the
// checkout, and checks the files that cannot be run without a container engine.
package shipping

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// groups is how many groups laggingCluster has.
const groups = 12

func group(i int) string { return fmt.Sprint("group-", i) }

func lagOf(i int) float64 { return float64(100 - i) }

// laggingCluster has one topic, "orders", on which group(i) lags by lagOf(i).
func laggingCluster(t *testing.T, config testcluster.Config) *testcluster.Fixture {
	t.Helper()
	f := testcluster.New(t, config)
	f.CreateTopic("orders", 1)
	f.Produce("orders", 0, 100)
	for i := range groups {
		f.Commit(group(i), "orders", testcluster.Offsets{0: int64(i)})
	}
	return f
}

// serve runs a command that is to listen on addr.
func serve(t *testing.T, command rig.Command, addr string) *rig.Exporter {
	t.Helper()
	e := &rig.Exporter{Process: command.Start(t), Addr: addr, Timeout: 10 * time.Second}
	e.AwaitLog(t, "Listening on")
	return e
}

// awaitLag is the main job: the lag of a group, in a scrape.
func awaitLag(t *testing.T, e *rig.Exporter) rig.Scrape {
	t.Helper()
	return e.Await(t, func(s rig.Scrape) error { return s.Is(rig.Lag("SumOffsetLag", group(7)), lagOf(7)) })
}

// tool is a command that builds or fetches. It gets the user's environment, which
// says where packages and caches are.
func tool(path string, args ...string) rig.Command {
	return rig.Command{Path: path, Args: args, Env: append(os.Environ(), "MAKEFLAGS=", "AWS_EC2_METADATA_DISABLED=true")}
}

func inRepo(t *testing.T, path string) string { return filepath.Join(rig.Root(t), path) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Check(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	rig.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Check(t, os.WriteFile(path, []byte(text), 0o640))
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	rig.Check(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// only returns the one file that matches.
func only(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %v (%v), want one file", pattern, paths, err)
	}
	return paths[0]
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}
