package cli

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/testcluster"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestScrapeOfAFixedClusterMatchesTheGoldenFile(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{Brokers: 2})
	f.CreateTopic("orders", 2)
	for p := range int32(2) {
		f.ProduceAt("orders", p, testcluster.Times(100, time.Now().Add(-2*time.Hour), time.Minute)...)
	}
	f.Commit("billing", "orders", testcluster.Offsets{0: 40, 1: 100})
	f.Commit("shipping", "orders", testcluster.Offsets{0: 100})
	f.Join(testcluster.MemberConfig{Group: "shipping", Topics: []string{"orders"}, ClientID: "shipper"})
	p := startProgram(t, []string{"LAG_EXPORTER_KAFKA_CLUSTER_NAME=shop"},
		"--kafka.server="+strings.Join(f.Addrs(), ", "), lakeFlag(t, 20*time.Minute), "--metrics.owners")

	// Left out or masked is what depends on the clock, the build or the machine.
	machine := regexp.MustCompile(`(?m)^(# \w+ )?(go_|process_|lag_exporter_build_info|lag_exporter_snapshot_age|lag_exporter_config_last_reload_success_t|lag_exporter_kafka_requests_total\{).*\n`)
	clock := regexp.MustCompile(`(?m)^(.*(TimeLag".*|_seconds\{.*|_total\{.*)\}) (0\.|[1-9])\S*$`)
	stable := func(body string) string { return clock.ReplaceAllString(machine.ReplaceAllString(body, ""), "$1 >0") }
	const golden = "testdata/metrics.txt"
	got := stable(p.get("/metrics"))
	if *update {
		f.Must(os.WriteFile(golden, []byte(got), 0o644))
	}
	text, err := os.ReadFile(golden)
	f.Must(err)
	want := string(text)

	// On a busy machine, the searches by timestamp, the tails and the retention may
	// be answered after the first scrape. Only the series that rest on them may differ until then.
	followUp := regexp.MustCompile(`(?m)^.*(TimeLag"|retention_headroom|tail_bytes|time_lookups|_status|_urgency|_cause|time_un).*\n`)
	rest := func(body string) string { return followUp.ReplaceAllString(body, "") }
	for deadline := time.Now().Add(30 * time.Second); rest(got) == rest(want) && got != want && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		got = stable(p.get("/metrics"))
	}
	if got != want {
		t.Errorf("the scrape differs from %s (go test ./internal/cli -run Golden -update rewrites it):\n%s", golden, got)
	}
	p.terminate()
}
