//go:build e2e

package burrow_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
)

// newestBatch returns the highest number among a folder's files, or -1.
func newestBatch(dir string) int {
	newest := -1
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if batch, err := strconv.Atoi(file.Name()); err == nil {
			newest = max(newest, batch)
		}
	}
	return newest
}

// scriptLag is what Spark's users compute with Burrow: the offsets in the third
// line of the newest offsets file, taken from those of the topic route.
func scriptLag(t *testing.T, addr, checkpoint string) int64 {
	t.Helper()
	offsets := filepath.Join(checkpoint, "offsets")
	file, err := os.ReadFile(filepath.Join(offsets, strconv.Itoa(newestBatch(offsets))))
	rig.Check(t, err)
	var topics map[string]map[int]int64
	rig.Check(t, json.Unmarshal([]byte(strings.Split(string(file), "\n")[2]), &topics))
	var total int64
	for topic, partitions := range topics {
		ends, err := getJSON[struct{ Offsets []int64 }](t, addr, "/v3/kafka/local/topic/"+topic)
		rig.Check(t, err)
		for partition, offset := range partitions {
			total += ends.Offsets[partition] - offset
		}
	}
	return total
}

func checkpointScript(t *testing.T, kafka *rig.Kafka) {
	kafka.CreateTopic(t, "events", 3)
	kafka.Produce(t, "events", 10, 20, 30)
	checkpoint := t.TempDir()
	spark := rig.StartSpark(t, rig.SparkOptions{Kafka: kafka, Topic: "events", Checkpoint: checkpoint})
	spark.Until(t, func() error {
		if batch := newestBatch(filepath.Join(checkpoint, "commits")); batch < 0 {
			return fmt.Errorf("no batch is committed in %s", checkpoint)
		}
		return nil
	})
	spark.Kill()

	// The consumer module's list must not hide the query.
	exporter := rig.StartExporter(t, "-config-dir", configDir(t, kafka, `group-allowlist="^billing$"`), "--spark.checkpoint="+checkpoint)
	exporter.Until(t, func() error { return lagIs(t, exporter.Addr, checkpoint, 0) })
	if got := scriptLag(t, exporter.Addr, checkpoint); got != 0 {
		t.Errorf("the script gives %d before anything waits", got)
	}
	kafka.Produce(t, "events", 1, 20, 300)
	if got := scriptLag(t, exporter.Addr, checkpoint); got != 321 {
		t.Errorf("the script gives %d right after 321 records were written", got)
	}
	rig.Check(t, exporter.Scrape(t).Is(rig.Lag("SumOffsetLag", checkpoint), 321))
	rig.Check(t, lagIs(t, exporter.Addr, url.PathEscape(checkpoint), 321))
}
