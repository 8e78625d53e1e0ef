//go:build e2e

// Package cloudwatch reads what the exporter publishes back from moto, through
// the AWS SDK. Kafka is simulated: package core checks the numbers themselves.
package cloudwatch

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// width is a number of partitions whose series do not fit in one request.
const width = 505

// world is what the cases share. Each has a namespace and an exporter of its own.
type world struct{ moto, kafka string }

func TestMoto(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("orders", 2)
	for p := range int32(2) {
		f.ProduceAt("orders", p, testcluster.Times(100, time.Now().Add(-2*time.Hour), time.Minute)...)
	}
	f.Commit("billing", "orders", testcluster.Offsets{0: 40, 1: 100})
	f.Commit("café", "orders", testcluster.Offsets{0: 1})
	f.Commit("unwanted", "orders", testcluster.Offsets{0: 1})
	wide := testcluster.Offsets{}
	for p := range int32(width) {
		wide[p] = 0
	}
	f.CreateTopic("wide", int32(len(wide)))
	f.Commit("wide", "wide", wide)
	w := world{moto: startMoto(t), kafka: f.Addrs()[0]}

	for name, test := range map[string]func(*testing.T){
		"TotalsOfGroupsAndQueriesHaveMSKsNames":   w.totalsOfGroupsAndQueriesHaveMSKsNames,
		"AReloadTurnsItOnInAnotherAccountThenOff": w.aReloadTurnsItOnInAnotherAccountThenOff,
		"MoreSeriesThanOneRequestTakesAllArrive":  w.moreSeriesThanOneRequestTakesAllArrive,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (w world) export(t *testing.T, flags ...string) *rig.Exporter {
	return rig.StartExporterEnv(t, []string{"AWS_ENDPOINT_URL_STS=" + w.moto}, append(flags, "--kafka.server="+w.kafka)...)
}

func points(result string) rig.Selector {
	return rig.Metric("lag_exporter_cloudwatch_points_total").With("result", result)
}

// awaitSent waits for the first round, and fails if a point of it did.
func awaitSent(t *testing.T, e *rig.Exporter) rig.Scrape {
	t.Helper()
	return e.Await(t, func(s rig.Scrape) error {
		if failed, _ := s.Value(points("failed")); failed > 0 {
			t.Fatalf("%v points failed", failed)
		}
		return s.Between(points("sent"), 1, math.Inf(1))
	})
}

// wantValues takes the range of each value that must be there. A time lag that
// is above 0 may be missing: on a loaded machine the first round has none yet.
func wantValues(t *testing.T, got map[string]float64, want map[string][2]float64) {
	t.Helper()
	for name, span := range want {
		value, ok := got[name]
		delete(got, name)
		if ok && (value < span[0] || value > span[1]) || !ok && span[0] == span[1] {
			t.Errorf("%s: got %v (%v), want %v", name, value, ok, span)
		}
	}
	if len(got) > 0 {
		t.Errorf("not wanted: %v", got)
	}
}

// The oldest record that billing has not read is 80 minutes old.
var eightyMinutes = [2]float64{3600, 6000}

func (w world) totalsOfGroupsAndQueriesHaveMSKsNames(t *testing.T) {
	checkpoint := t.TempDir()
	rig.Check(t, os.CopyFS(checkpoint, os.DirFS(filepath.Join(rig.Root(t), "internal", "cli", "testdata", "checkpoint"))))
	e := w.export(t, "--spark.checkpoint=lake="+checkpoint,
		"--cloudwatch.namespace=Kafka/Totals", "--cloudwatch.endpoint="+w.moto, "--cloudwatch.cluster-name=shop", "--cloudwatch.group-exclude=unwanted|wide")
	scrape := awaitSent(t, e)
	rig.Check(t, scrape.Between(points("left_out"), 2, math.Inf(1)))
	if n := strings.Count(e.Log(t), "café"); n != 1 {
		t.Errorf("the group that is left out is logged %d times", n)
	}

	const billing, lake = ", Cluster Name=shop, Consumer Group=billing, Topic=orders", ", Cluster Name=shop, Consumer Group=lake, Topic=orders"
	want := map[string][2]float64{
		"SumOffsetLag" + billing: {60, 60}, "MaxOffsetLag" + billing: {60, 60}, "EstimatedMaxTimeLag" + billing: eightyMinutes,
		"EstimatedMaxTimeLag" + lake: {1, 7200},
	}
	for _, name := range []string{"SumOffsetLag", "MaxOffsetLag"} {
		value, err := scrape.Value(rig.Lag(name, "lake"))
		rig.Check(t, err)
		want[name+lake] = [2]float64{value, value}
	}
	wantValues(t, openAccount(w.moto, rig.Region, "").values(t, "Kafka/Totals"), want)
}

func (w world) aReloadTurnsItOnInAnotherAccountThenOff(t *testing.T) {
	const off, role = "status_window: 5m\n", "arn:aws:iam::111122223333:role/lag"
	file := rig.WriteFile(t, "config.yml", off)
	e := w.export(t, "--config.file="+file, "--kafka.cluster-name=shop")
	reload := func(text string) {
		rig.Check(t, os.WriteFile(file, []byte(text), 0o600))
		e.Signal(t, syscall.SIGHUP)
	}
	scrape := e.Await(t, func(s rig.Scrape) error {
		return s.Between(rig.Lag("EstimatedTimeLag", "billing").Partition(0), 1, math.Inf(1))
	})
	rig.Check(t, scrape.Lacks(points("sent")))

	reload(fmt.Sprintf(`cloudwatch:
  namespace: Kafka/Partitions
  groups: {filter: ^billing$}
  partitions: true
  region: eu-west-1
  endpoint: %s
  role_arn: %s
`, w.moto, role))
	awaitSent(t, e)
	const billing = ", Cluster Name=shop, Consumer Group=billing, Topic=orders"
	got := openAccount(w.moto, "eu-west-1", role).values(t, "Kafka/Partitions")
	if len(got) != 7 {
		t.Errorf("got %v, want 7 series", got)
	}
	wantValues(t, got, map[string][2]float64{
		"SumOffsetLag" + billing: {60, 60}, "MaxOffsetLag" + billing: {60, 60}, "EstimatedMaxTimeLag" + billing: eightyMinutes,
		"OffsetLag" + billing + ", Partition=0": {60, 60}, "EstimatedTimeLag" + billing + ", Partition=0": eightyMinutes,
		"OffsetLag" + billing + ", Partition=1": {0, 0}, "EstimatedTimeLag" + billing + ", Partition=1": {0, 0},
	})
	wantValues(t, openAccount(w.moto, "eu-west-1", "").values(t, "Kafka/Partitions"), nil)

	reload(off)
	e.Await(t, func(s rig.Scrape) error { return s.Lacks(points("sent")) })
}

// This one has a region to itself, since moto searches all of a region's points for each answer.
func (w world) moreSeriesThanOneRequestTakesAllArrive(t *testing.T) {
	e := w.export(t, "--cloudwatch.namespace=Kafka/Wide", "--cloudwatch.endpoint="+w.moto, "--cloudwatch.region=us-west-2",
		"--cloudwatch.partitions", "--cloudwatch.group-filter=wide")
	awaitSent(t, e)
	e.Stop(t)
	if got := len(openAccount(w.moto, "us-west-2", "").list(t, "Kafka/Wide")); got != 3+2*width {
		t.Errorf("%d series, want %d", got, 3+2*width)
	}
}
