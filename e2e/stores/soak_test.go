//go:build e2e && slow

package stores

import (
	"fmt"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
)

// The soak in internal/cli has the other stores. HDFS has no stand-in.
func TestSlowHDFSSoakEndsWhereItBegan(t *testing.T) {
	const topic, queries = "soak", 10
	kafka, cluster := rig.StartKafka(t, rig.KafkaOptions{}), rig.StartHDFS(t, false)
	kafka.CreateTopic(t, topic, 1)
	kafka.Produce(t, topic, 10_000)
	batches := make([]int, queries)
	runBatch := func(query int) {
		batch := batches[query]
		cluster.Put(t, fmt.Sprintf("/jobs/%d/offsets/%d", query, batch), fmt.Sprintf("v1\n{}\n"+`{%q:{"0":%d}}`, topic, batch))
		cluster.Put(t, fmt.Sprintf("/jobs/%d/commits/%d", query, batch), "v1\n{}")
		batches[query]++
	}
	for query := range queries {
		runBatch(query)
	}
	exporter := export(t, kafka, nil, "--hdfs.conf-dir="+cluster.ConfDir, "--hdfs.user=lag", "--spark.checkpoint=jobs=hdfs:///jobs", "--spark.search-interval=1s")

	// soak runs batches among faults, and returns the least of each gauge once all is quiet.
	active := 0
	slack := map[string]float64{"go_memstats_next_gc_bytes": 2 << 20, "go_goroutines": 12, "process_open_fds": 8}
	soak := func(collections int) map[string]float64 {
		for i := range collections {
			switch {
			case i%200 == 50:
				cluster.Standby(t, active)
				exporter.Scrape(t)
				active = 1 - active
				cluster.Activate(t, active)
			case i%50 == 20:
				cluster.Chmod(t, "/jobs/0", "700")
				exporter.Scrape(t)
				cluster.Chmod(t, "/jobs/0", "755")
			case i%50 == 40:
				time.Sleep(time.Second) // idle connections close
			case i%4 == 0:
				runBatch(i / 4 % queries)
			}
			exporter.Scrape(t)
		}
		for query, next := range batches {
			exporter.Await(t, isAt(fmt.Sprint("jobs/", query), float64(next-1), float64(10_000-next+1)))
		}
		least := map[string]float64{}
		for i := range 10 {
			time.Sleep(time.Second)
			scrape := exporter.Scrape(t)
			for name := range slack {
				value, err := scrape.Value(rig.Metric(name))
				if rig.Check(t, err); i == 0 || value < least[name] {
					least[name] = value
				}
			}
		}
		return least
	}
	before, after := soak(200), soak(3000)
	for name := range slack {
		if t.Logf("%s: %.0f before, %.0f after", name, before[name], after[name]); after[name] > before[name]+slack[name] {
			t.Errorf("%s grew", name)
		}
	}
}
