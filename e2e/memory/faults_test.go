//go:build e2e

package memory

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
)

// wantLagWithoutMemory checks that e exports the group, and has not learned its rhythm.
func (s *scene) wantLagWithoutMemory(e *rig.Exporter) {
	s.t.Helper()
	scrape := e.Scrape(s.t)
	rig.Check(s.t, scrape.Between(rig.Lag("SumOffsetLag", s.name), 0, 1000))
	rig.Check(s.t, scrape.Lacks(rig.Group("time_lag_limit_seconds", s.name)))
}

func unzipped(t *testing.T, path string) []byte {
	file, err := os.ReadFile(path)
	rig.Check(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(file))
	rig.Check(t, err)
	text, err := io.ReadAll(reader)
	rig.Check(t, err)
	return text
}

// edited returns a state file with a piece of its JSON replaced.
func edited(t *testing.T, path, old, replacement string) []byte {
	var result bytes.Buffer
	writer := gzip.NewWriter(&result)
	_, _ = writer.Write(bytes.ReplaceAll(unzipped(t, path), []byte(old), []byte(replacement))) // a buffer takes all
	rig.Check(t, writer.Close())
	return result.Bytes()
}

func aBadFileCostsOnlyTheMemory(t *testing.T, s *scene) {
	addr, dir := rig.FreeAddr(t), t.TempDir()
	e := s.start(addr, "--state.dir="+dir)
	s.awaitRhythm(e)
	s.terminate(e)
	paths, _ := filepath.Glob(dir + "/*.json.gz")
	if len(paths) != 1 {
		t.Fatalf("the state files are %v", paths)
	}
	good, err := os.ReadFile(paths[0])
	rig.Check(t, err)
	corrupt := bytes.Clone(good)
	corrupt[len(good)/2] ^= 0xff

	for _, test := range []struct {
		file         []byte
		reason, says string
	}{
		{good[:len(good)/2], "damaged", "cut short or damaged"},
		{corrupt, "damaged", "cut short or damaged"},
		{edited(t, paths[0], `"version":1`, `"version":2`), "too_new", "a later release"},
		{edited(t, paths[0], `"cluster_id":"`, `"cluster_id":"other`), "foreign", "another Kafka cluster"},
	} {
		rig.Check(t, os.WriteFile(paths[0], test.file, 0o600))
		e := s.start(addr, "--state.dir="+dir)
		s.wantLagWithoutMemory(e)
		s.await(e, rig.Metric("lag_exporter_state_discarded_total").With("reason", test.reason), 1)
		e.AwaitLog(t, test.says)
		s.terminate(e)
	}
	if aside, _ := filepath.Glob(paths[0] + ".*"); len(aside) != 3 {
		t.Errorf("set aside: %v", aside)
	}
	rig.Check(t, os.WriteFile(paths[0], good, 0o600))
	rig.Check(t, s.start(addr, "--state.dir="+dir).Scrape(t).Between(rig.Group("time_lag_limit_seconds", s.name), 10, 60))
}

func aFullDiskCostsOnlyTheMemory(t *testing.T, s *scene) {
	addr, dir := rig.FreeAddr(t), t.TempDir()
	command := s.command(addr, s.kafka.Bootstrap(rig.Plaintext), "--state.dir="+dir)
	// The disk is one page of memory, in a mount namespace of the exporter's own.
	command.Args = append([]string{
		"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=1 tmpfs "$0" && echo >"$0/filler" && exec "$@"`, dir, command.Path,
	}, command.Args...)
	command.Path = "unshare"
	e := s.run(addr, command)
	e.AwaitLog(t, "no space left on device")
	s.awaitRhythm(e)
	rig.Check(t, e.Scrape(t).Is(rig.Metric("lag_exporter_state_last_save_successful"), 0))
	s.leave()
	s.want(s.messages, 1, "open")
	s.terminate(e)
}

func aBadPeerCostsOnlyTheMemory(t *testing.T, s *scene) {
	serve := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	elsewhere := serve(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	peers := []string{
		serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
		serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }),
		serve(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+elsewhere, http.StatusFound)
		}),
	}
	addr := rig.FreeAddr(t)
	command := s.command(addr, s.kafka.Bootstrap(rig.Plaintext), peerFlags(peers...)...)
	began := time.Now()
	e := s.run(addr, command)
	t.Logf("ready after %v", time.Since(began))
	if time.Since(began) > 10*time.Second {
		t.Error("that is too long")
	}
	s.awaitRhythm(e)
	for _, peer := range peers {
		rig.Check(t, e.Scrape(t).Is(rig.Metric("lag_exporter_peer_up").With("peer", peer), 0))
		e.AwaitLog(t, `"A peer does not answer" peer=`+peer)
	}
	s.leave()
	s.want(s.messages, 1, "open")
	s.terminate(e)
}
