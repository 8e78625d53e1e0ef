package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"lag_exporter/collector"
	"lag_exporter/internal/server"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// Group says whether a group or Spark query has lag in the metrics, and if not,
// why. Among several clusters one that has it is enough, and only those are reported.
func Group(ctx context.Context, clusters []server.Cluster, timeout time.Duration, name string) Report {
	id := lag.IDOf(name)
	reports := eachCluster(clusters, timeout, func(c *clusterCheck) { c.group(ctx, id) })
	if found := slices.DeleteFunc(slices.Clone(reports), Report.Failed); len(found) > 0 {
		reports = found
	}
	return slices.Concat(reports...)
}

func (c *clusterCheck) group(ctx context.Context, id string) {
	subject := fmt.Sprintf("group %q", id)
	// A query with the id of a group has a prefix in the metrics. Filters and shards see the id without it.
	query, prefixed := collector.CutPrefix(lag.Spark, id)
	chosen := id
	if prefixed && len(c.Checkpoints) > 0 {
		chosen = query
	}
	if why := excluded("group", c.Settings.Groups, chosen); why != "" {
		c.add(Fail, subject, why, "")
		return
	}
	if !c.Shard.Keep(chosen) {
		c.add(Fail, subject, fmt.Sprintf("it belongs to shard %s, and this is shard %s", c.Shard.Of(chosen), c.Shard), "")
		return
	}

	// Without the topic filters, to see whether they are the reason.
	c.Kafka.Only, c.Kafka.KeepTopic = []string{id}, nil
	readers, connected := c.connect(ctx)
	if !connected {
		return
	}
	others := c.otherReaders(ctx, chosen)
	named := slices.DeleteFunc(slices.Clone(others), func(r lag.Reader) bool { return r.ID != chosen })
	// A broker may deny a group that does not exist, so a query of this name wins over a group without commits.
	if len(named) > 0 && (prefixed || len(topicsOf(readers)) == 0) {
		readers = named
	}
	switch keep := c.Kafka.KeepGroup; {
	case len(named) == 0 && keep != nil && !keep(chosen):
		c.add(Fail, subject, "the group lists of Burrow's consumer modules leave it out", "")
	case len(readers) == 0:
		c.add(Fail, subject, "it has no members and no visible commits, and no checkpoint has this id",
			"check the spelling; a job that assigns its own partitions, such as Flink, is invisible until it commits, which Flink does only when a checkpoint completes; "+
				"commits expire a week after the last member left (offsets.retention.minutes); if it has some, "+grantTopics)
	case readers[0].Err != nil:
		c.add(Fail, subject, readers[0].Err.Error(), "")
	case len(readers[0].Topics) == 0 && readers[0].Kind == lag.Spark:
		c.add(Fail, subject, "its checkpoint holds no position in Kafka yet", "")
	case len(readers[0].Topics) == 0:
		c.add(Fail, subject, "it has members but no visible commits",
			"have it commit offsets; for Spark, which commits none, give --spark.checkpoint; if it has some, "+grantTopics)
	default:
		if placed := c.place(ctx, readers[:1]); len(placed) == 0 {
			c.add(Fail, subject, "it has no lag on this cluster", "")
		} else {
			c.positions(ctx, subject, placed[0])
		}
		return
	}
	// The query may be in a location that could not be searched.
	c.unreadable("checkpoint", slices.DeleteFunc(others, func(r lag.Reader) bool { return r.ID == chosen || r.Kind != lag.Spark }))
}

func (c *clusterCheck) otherReaders(ctx context.Context, id string) []lag.Reader {
	var readers []lag.Reader
	c.KeepQuery = func(query string) bool { return query == id }
	for _, l := range c.Checkpoints {
		readers = append(readers, c.read(ctx, c.Spark(l))...)
	}
	for _, source := range c.Sources {
		readers = append(readers, c.read(ctx, source)...)
	}
	return readers
}

// positions checks that the log ends of the topics that r reads are known.
func (c *clusterCheck) positions(ctx context.Context, subject string, r lag.Reader) {
	var kept []lag.Positions
	for _, topic := range topicsOf([]lag.Reader{r}) {
		if why := excluded("topic", c.Settings.Topics, topic); why != "" {
			c.add(Note, fmt.Sprintf("topic %q", topic), why, "")
		} else {
			kept = append(kept, lag.Positions{Topic: topic})
		}
	}
	if r.Topics, r.Members = kept, nil; len(kept) == 0 {
		c.add(Fail, subject, "the topic filters leave out all that it reads", "")
		return
	}
	logs := c.topics(ctx, []lag.Reader{r})
	if len(logs) == 0 {
		c.add(Fail, subject, "the log ends of its topics are not known", "")
		return
	}
	text := "its lag on " + words.Plural(len(logs), "topic") + " is in the metrics"
	if settings := c.Policy.Settings; settings != nil && settings(r.ID).TotalsOnly {
		text += ", as totals only"
	}
	c.add(OK, subject, text, "")
}

// excluded says why a filter leaves name out, or is empty.
func excluded(what string, f setting.Filter, name string) string {
	switch {
	case f.Keep(name):
		return ""
	case (setting.Filter{Include: f.Include}).Keep(name):
		return fmt.Sprintf("it matches the %s exclude pattern %s", what, f.Exclude)
	}
	return fmt.Sprintf("it does not match the %s filter %s", what, f.Include)
}
