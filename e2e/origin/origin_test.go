//go:build e2e && slow

// Package origin checks, on two real clusters and with real Spark, what the exporter
// makes of all that a checkpoint leaves unsaid.
package origin

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

// site is two clusters, and a folder of checkpoints that the jobs have written once.
type site struct {
	a, b *rig.Kafka
	top  string
	jobs map[string]rig.Job
}

func TestSlowWhatACheckpointLeavesUnsaid(t *testing.T) {
	s := &site{a: rig.StartKafka(t, rig.KafkaOptions{}), b: rig.StartKafka(t, rig.KafkaOptions{}), top: t.TempDir(), jobs: map[string]rig.Job{}}
	for kafka, topics := range map[*rig.Kafka]map[string][]int{
		s.a: {"grows": {10, 10}, "shared": {10, 10, 10}, "logs-1": {10}, "equal": {50, 5}, "left": {10}, "ahead": {100}, "wide": {5, 5}, "late": {10}, "either": {10}},
		s.b: {"equal": {5, 80}, "right": {20}, "ahead": {20}, "wide": {50}, "late": {5000}, "either": {30}},
	} {
		for topic, counts := range topics {
			kafka.CreateTopic(t, topic, int32(len(counts)))
			kafka.Produce(t, topic, counts...)
		}
	}
	on := func(kafka *rig.Kafka, topic string) rig.JobSource {
		return rig.JobSource{Kafka: kafka, Option: "subscribe", Value: topic}
	}
	var all []rig.Job
	for name, sources := range map[string][]rig.JobSource{
		"grows":   {on(s.a, "grows")},
		"assign":  {{Kafka: s.a, Option: "assign", Value: `{"shared":[0,1]}`}},
		"pattern": {{Kafka: s.a, Option: "subscribePattern", Value: "logs-.*"}},
		"equal":   {on(s.a, "equal"), on(s.b, "equal")},
		"join":    {on(s.a, "left"), on(s.b, "right")},
		"either":  {on(s.a, "either"), on(s.b, "either")},
		"ahead":   {on(s.a, "ahead")},
		"wide":    {on(s.a, "wide")},
		"late":    {on(s.a, "late")},
	} {
		s.jobs[name] = rig.Job{Checkpoint: filepath.Join(s.top, name), Sources: sources}
		all = append(all, s.jobs[name])
	}
	rig.RunJobs(t, all...)

	t.Run("LagIsWhatARestartReads", s.lagIsWhatARestartReads)
	t.Run("CheckpointOfAnotherClusterHasNoLag", s.checkpointOfAnotherClusterHasNoLag)
	t.Run("EachSourceCountsOnItsOwnCluster", s.eachSourceCountsOnItsOwnCluster)
	t.Run("AbandonedCheckpointRetires", s.abandonedCheckpointRetires)
}

func (s *site) flag(job string) string {
	return "--spark.checkpoint=" + job + "=" + s.jobs[job].Checkpoint
}

func sum(job, topic string) rig.Selector { return rig.Lag("SumOffsetLag", job).With("topic", topic) }

func (s *site) lagIsWhatARestartReads(t *testing.T) {
	flags := []string{s.a.Flag(), s.flag("grows"), s.flag("assign"), s.flag("pattern"), "--spark.subscribe-pattern=logs-.*"}
	watching := rig.StartExporter(t, flags...)
	watching.Await(t, func(scrape rig.Scrape) error { return scrape.Is(sum("grows", "grows"), 0) })

	added, err := s.a.Admin.CreatePartitions(t.Context(), 2, "grows")
	rig.Check(t, errors.Join(err, added.Error()))
	rig.Eventually(t, func() error { // only a new client knows of them
		producer := s.a.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		return producer.ProduceSync(t.Context(), rig.Records("grows", 0, 0, 1000, 1000)...).FirstErr()
	})
	s.a.Produce(t, "grows", 1000, 1000)
	s.a.Produce(t, "shared", 0, 0, 500)
	s.a.CreateTopic(t, "logs-2", 2)
	s.a.Produce(t, "logs-2", 30, 40)

	for _, exporter := range []*rig.Exporter{watching, rig.StartExporter(t, flags...)} {
		exporter.Await(t, func(scrape rig.Scrape) error {
			rig.Check(t, errors.Join(scrape.Is(sum("assign", "shared"), 0), scrape.Is(rig.Group("status", "assign"), 1), scrape.Lacks(rig.Group("cause", "assign"))))
			return errors.Join(scrape.Is(sum("grows", "grows"), 4000), scrape.Is(sum("pattern", "logs-2"), 70))
		})
	}
	read := rig.RunJobs(t, s.jobs["grows"], s.jobs["assign"], s.jobs["pattern"])
	if want := map[string]int{"grows": 4000, "pattern": 70}; !maps.Equal(read, want) {
		t.Errorf("a restart read %v, want %v", read, want)
	}
	watching.Await(t, func(scrape rig.Scrape) error {
		return errors.Join(scrape.Is(sum("grows", "grows"), 0), scrape.Is(sum("pattern", "logs-2"), 0))
	})
}

// age makes a job's files as old as if it had run that long ago.
func (s *site) age(t *testing.T, job string, age time.Duration) {
	at := time.Now().Add(-age)
	rig.Check(t, filepath.WalkDir(s.jobs[job].Checkpoint, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, at, at))
	}))
}

func (s *site) checkpointOfAnotherClusterHasNoLag(t *testing.T) {
	s.age(t, "late", time.Hour)
	for job, evidence := range map[string]string{"ahead": "the log here ended at 20", "wide": "which this cluster lacks", "late": "well after its last batch"} {
		rig.StartExporter(t, s.b.Flag(), s.flag(job)).Await(t, func(scrape rig.Scrape) error {
			return errors.Join(
				scrape.Lacks(rig.Metric(rig.MSKFamily)), scrape.Lacks(rig.Group("status", job)),
				scrape.Between(rig.Condition("other_cluster", job), 1, 2), scrape.Is(rig.Group("cause", job).With("cause", "other_cluster"), 1))
		})
		check := rig.Command{Path: rig.Binary(t), Args: []string{"check", s.b.Flag(), s.flag(job)}}.Start(t)
		if code, text := check.Wait(t), check.Log(t); code != 2 || !strings.Contains(text, evidence) || strings.Contains(text, "reset") {
			t.Errorf("check of %s exited with %d:\n%s", job, code, text)
		}
	}
}

func (s *site) eachSourceCountsOnItsOwnCluster(t *testing.T) {
	s.a.Produce(t, "equal", 1, 2)
	s.b.Produce(t, "equal", 4, 8)
	s.a.Produce(t, "left", 5)
	s.b.Produce(t, "right", 6)
	s.a.Produce(t, "either", 7)
	s.b.Produce(t, "either", 9)
	config := "clusters:\n"
	for i, kafka := range []*rig.Kafka{s.a, s.b} {
		config += fmt.Sprintf("- {name: %c, servers: %q, checkpoints: [%q, {name: chosen, url: %q, sources: [%d]}]}\n",
			'a'+i, kafka.Bootstrap(rig.Plaintext), "all="+s.top, "file:"+s.jobs["either"].Checkpoint, i)
	}
	a := func(selector rig.Selector) rig.Selector { return selector.With("cluster_name", "a") }
	b := func(selector rig.Selector) rig.Selector { return selector.With("cluster_name", "b") }
	rig.StartExporter(t, "--config.file="+rig.WriteFile(t, "config.yml", config)).Await(t, func(scrape rig.Scrape) error {
		return errors.Join(
			scrape.Is(a(sum("all/equal", "equal")), 3), scrape.Is(b(sum("all/equal", "equal")), 12),
			scrape.Is(a(sum("all/join", "left")), 5), scrape.Is(b(sum("all/join", "right")), 6), scrape.Lacks(rig.Condition("missing_topic", "all/join")),
			scrape.Is(a(sum("all/ahead", "ahead")), 0), scrape.Lacks(b(rig.Group("up", "all/ahead"))),
			scrape.Lacks(sum("all/either", "either")), scrape.Is(a(rig.Condition("ambiguous_cluster", "all/either")), 1),
			scrape.Is(a(sum("chosen", "either")), 7), scrape.Is(b(sum("chosen", "either")), 9))
	})
}

// Deleting what the query had read as well leaves no record whose time would betray the aged files.
func (s *site) abandonedCheckpointRetires(t *testing.T) {
	s.age(t, "late", 40*24*time.Hour)
	s.a.Produce(t, "late", 10)
	ends, err := s.a.Admin.ListEndOffsets(t.Context(), "late")
	rig.Check(t, err)
	deleted, err := s.a.Admin.DeleteRecords(t.Context(), ends.Offsets())
	rig.Check(t, errors.Join(err, deleted.Error()))
	rig.StartExporter(t, s.a.Flag(), "--spark.checkpoint=all="+s.top, s.flag("late")).Await(t, func(scrape rig.Scrape) error {
		return errors.Join(
			scrape.Is(rig.Group("info", "all/late").With("state", "Retired"), 1), scrape.Lacks(sum("all/late", "late")),
			scrape.Lacks(rig.Group("urgency", "all/late")), scrape.Is(rig.Group("expired_records", "late"), 10))
	})
}
