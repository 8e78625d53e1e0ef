//go:build e2e

package memory

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
)

// duringAnIncident checks that the notifier and Alertmanager each tell of one beginning
// and one end, whatever disturb does between the consumer's failure and its recovery.
func (s *scene) duringAnIncident(fail, disturb, mend func()) {
	fail()
	s.want(s.messages, 1, "open")
	s.want(s.pages, 1, "firing")
	disturb()
	time.Sleep(2 * window) // as long as the rules hold a page and Alertmanager takes to tell of its end
	s.want(s.messages, 1, "open")
	s.want(s.pages, 1, "firing")
	mend()
	s.want(s.pages, 1, "firing", "resolved")
	s.want(s.messages, 1, "open", "close")
}

func aPageStandsThroughARestart(t *testing.T, s *scene) {
	addr, dir := <-s.scraped, "--state.dir="+t.TempDir()
	e := s.start(addr, dir)
	s.awaitRhythm(e)
	s.duringAnIncident(s.leave, func() {
		s.terminate(e)
		s.wantPaging(s.start(addr, dir))
	}, s.join)
}

func aPageStandsThroughAKill(t *testing.T, s *scene) {
	addr, dir := <-s.scraped, "--state.dir="+t.TempDir()
	e := s.start(addr, dir)
	s.awaitRhythm(e)
	s.duringAnIncident(func() { s.stuck.Store(true) }, func() {
		time.Sleep(time.Second) // an open that was sent just before a kill is sent again
		e.Kill()
		s.wantPaging(s.start(addr, dir))
	}, func() { s.stuck.Store(false) })
}

// startPair starts two replicas without a volume. roll replaces them as Kubernetes
// does: each new one is ready, at a new address, before an old one stops.
func (s *scene) startPair(addrs ...string) (pair []*rig.Exporter, roll func()) {
	flags := append(peerFlags(addrs...), "--state.dir=")
	pair = []*rig.Exporter{s.start(addrs[0], flags...), s.start(addrs[1], flags...)}
	return pair, func() {
		for i, old := range pair {
			pair[i] = s.start(addrs[2+i], flags...)
			s.terminate(old)
		}
	}
}

func aPageStandsThroughARollingUpdate(_ *testing.T, s *scene) {
	pair, roll := s.startPair(<-s.scraped, <-s.scraped, <-s.scraped, <-s.scraped)
	s.awaitRhythm(pair...)
	s.duringAnIncident(s.leave, func() {
		roll()
		s.wantPaging(pair[0])
		s.wantPaging(pair[1])
	}, s.join)
}

func aDeathJustBeforeARestartPagesInTime(t *testing.T, s *scene) {
	addr, dir := rig.FreeAddr(t), "--state.dir="+t.TempDir()
	undisturbed, lone := s.start(rig.FreeAddr(t)), s.start(addr, dir)
	pair, roll := s.startPair(rig.FreeAddr(t), rig.FreeAddr(t), rig.FreeAddr(t), rig.FreeAddr(t))
	s.awaitRhythm(undisturbed, lone, pair[0], pair[1])

	s.leave()
	died := time.Now()
	time.Sleep(window / 5)
	stopped := time.Now()
	s.terminate(lone)
	time.Sleep(window / 5)
	lone = s.start(addr, dir)
	lone.Scrape(t) // the restart lasts until its first collection
	took := time.Since(stopped)
	roll()

	paged := map[*rig.Exporter]time.Duration{}
	rig.Eventually(t, func() (err error) {
		for _, e := range []*rig.Exporter{undisturbed, lone, pair[1]} {
			if notYet := e.Scrape(t).Is(rig.Group("urgency", s.name), 2); notYet != nil {
				err = notYet
			} else if paged[e] == 0 {
				paged[e] = time.Since(died)
			}
		}
		return err
	})
	t.Logf("paged after %v undisturbed, %v with a restart of %v, and %v with a rolling update", paged[undisturbed], paged[lone], took, paged[pair[1]])
	// Each exporter collects at its own moments, so each may notice the death a little later.
	if limit := paged[undisturbed] + took + 1500*time.Millisecond; max(paged[lone], paged[pair[1]]) > limit {
		t.Errorf("that is later than %v", limit)
	}
}

func aDeadGroupIsAnErrorThoughNobodyHasAsked(t *testing.T, s *scene) {
	dir := t.TempDir()
	rig.Check(t, os.WriteFile(filepath.Join(dir, "burrow.toml"), fmt.Appendf(nil, `
[cluster.local]
class-name = "kafka"
servers = [%q]
[consumer.local]
class-name = "kafka"
cluster = "local"
group-allowlist = "^%s$"
`, s.kafka.Bootstrap(rig.Plaintext), s.name), 0o600))
	e := rig.StartExporter(t, "--config-dir="+dir, "--state.dir="+dir, "--status.window="+window.String(), "--collect.interval=500ms")
	// A request would cause a collection, so the test follows the exporter in its state file.
	awaitSaved := func(text string) {
		e.Until(t, func() error {
			if paths, _ := filepath.Glob(dir + "/*.json.gz"); len(paths) == 0 || !bytes.Contains(unzipped(t, paths[0]), []byte(text)) {
				return fmt.Errorf("%s is not saved", text)
			}
			return nil
		})
	}
	awaitSaved(`"established":true`)
	s.leave()
	awaitSaved(`"paging":true`)
	if status, err := rig.Get(t, "http://"+e.Addr+"/v3/kafka/local/consumer/"+s.name+"/status"); !strings.Contains(status, `"status":"ERR"`) {
		t.Errorf("got %s (%v)", status, err)
	}
}
