package cli

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

// billingBehind returns a cluster on which the group billing has a lag of 7.
func billingBehind(t *testing.T, config testcluster.Config) *testcluster.Fixture {
	f := testcluster.New(t, config)
	f.CreateTopic("orders", 1)
	f.Produce("orders", 0, 10)
	f.Commit("billing", "orders", testcluster.Offsets{0: 3})
	return f
}

// lagOf matches the total lag of billing on a cluster.
func lagOf(cluster string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^.*\{cluster_name="` + cluster + `",.*SumOffsetLag.*billing.* 7$`)
}

// await scrapes until the metrics match.
func (p *process) await(want *regexp.Regexp) string {
	p.t.Helper()
	body := p.metricsWith(want.MatchString)
	if !want.MatchString(body) {
		p.t.Fatalf("no %s in:\n%s", want, body)
	}
	return body
}

// keepScraping wants every scrape to match, until the result is called.
func (p *process) keepScraping(want *regexp.Regexp) (stop func()) {
	var scraper sync.WaitGroup
	done := make(chan struct{})
	scraper.Go(func() {
		for {
			resp, err := http.Get(p.url + "/metrics")
			if err != nil {
				p.t.Error(err)
				return
			}
			body, _ := io.ReadAll(resp.Body)
			if _ = resp.Body.Close(); !want.Match(body) {
				p.t.Errorf("a scrape lacks %s:\n%s", want, body)
				return
			}
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		scraper.Wait()
	})
}

func TestReloadIsAllOrNothingAndKeepsTheHistoryOfUnchangedClusters(t *testing.T) {
	f := billingBehind(t, testcluster.Config{})
	yaml := func(team, second string) string {
		return fmt.Sprintf(`
clusters:
  - {name: kept, servers: %q, groups: {filter: ^bill}}
  - {name: changed, servers: %[1]q, %s}
group_settings: [{match: billing, labels: {team: %s}}]`, f.Addrs()[0], second, team)
	}
	file := testauth.File(t, yaml("first", ""))
	p := startProgram(t, nil, "--config.file="+file)
	reload := func(text string, want string) string {
		t.Helper()
		testauth.Rewrite(t, file, text)
		if err := p.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		return p.await(regexp.MustCompile(want))
	}
	// Only history gives a lagging group a time to catch up.
	catchUp := func(cluster string) *regexp.Regexp {
		return regexp.MustCompile(`kafka_consumer_group_catchup_seconds\{.*cluster_name="` + cluster + `"`)
	}
	f.Commit("billing", "orders", testcluster.Offsets{0: 2})
	p.await(regexp.MustCompile(`team="first"`))
	f.Commit("billing", "orders", testcluster.Offsets{0: 3})
	p.await(catchUp("kept"))
	p.await(catchUp("changed"))

	stopKept, stopChanged := p.keepScraping(lagOf("kept")), p.keepScraping(lagOf("changed"))
	defer stopKept()
	defer stopChanged()
	if body := reload(yaml("broken", "tls: {ca_file: missing}"), `last_reload_successful 0`); strings.Contains(body, "broken") {
		t.Error("part of a broken file was applied")
	}
	for i := range 10 {
		reload(yaml(fmt.Sprint("team", i), fmt.Sprint("client_id: c", i)), fmt.Sprintf(`(?s)team="team%d"`, i))
	}
	body := p.await(regexp.MustCompile(`last_reload_successful 1`))
	if kept, changed := catchUp("kept").MatchString(body), catchUp("changed").MatchString(body); !kept || changed {
		t.Errorf("history of the unchanged cluster: %v; of the changed one: %v", kept, changed)
	}
	stopKept()
	stopChanged()
	p.terminate()
}
