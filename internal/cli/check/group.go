package check

import (
	"context"
	"fmt"
	"slices"

	"lag_exporter/collector"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// Group says whether a group or Spark query has lag in the metrics, and if not,
// why. Among several clusters one that has it is enough, and only those are reported.
func Group(ctx context.Context, targets []Target, name string) Report {
	id := lag.IDOf(name)
	reports := sideBySide(targets, func(t *trial) { t.group(ctx, id) })
	if found := slices.DeleteFunc(slices.Clone(reports), Report.Failed); len(found) > 0 {
		reports = found
	}
	return slices.Concat(reports...)
}

func (t *trial) group(ctx context.Context, id string) {
	subject := fmt.Sprintf("group %q", id)
	// A query that shares its id with a group has a prefix in the metrics alone.
	query, prefixed := collector.CutPrefix(lag.Spark, id)
	chosen := id
	if prefixed && len(t.Collected.Checkpoints) > 0 {
		chosen = query
	}
	if why := excluded("group", t.Settings.Groups, chosen); why != "" {
		t.add(Fail, subject, why, "")
		return
	}
	if !t.Shard.Keep(chosen) {
		t.add(Fail, subject, fmt.Sprintf("it belongs to shard %s, and this is shard %s", t.Shard.Of(chosen), t.Shard), "")
		return
	}

	// Without the topic filters, to see whether they are the reason.
	t.Collected.Kafka.Only, t.Collected.Kafka.KeepTopic = []string{id}, nil
	readers, connected := t.connect(ctx)
	if !connected {
		return
	}
	others := t.otherReaders(ctx, chosen)
	named := slices.DeleteFunc(slices.Clone(others), func(r lag.Reader) bool { return r.ID != chosen })
	// A broker denies a group whether or not it exists.
	if len(named) > 0 && (prefixed || len(topicsOf(readers)) == 0) {
		readers = named
	}
	switch keep := t.Collected.Kafka.KeepGroup; {
	case len(named) == 0 && keep != nil && !keep(chosen):
		t.add(Fail, subject, "the group lists of Burrow's consumer modules leave it out", "")
	case len(readers) == 0:
		t.add(Fail, subject, "it has no members and no visible commits, and no checkpoint has this id",
			"check the spelling; commits expire a week after the last member left (offsets.retention.minutes); if it has some, "+grantTopics)
	case readers[0].Err != nil:
		t.add(Fail, subject, readers[0].Err.Error(), "")
	case len(readers[0].Topics) == 0 && readers[0].Kind == lag.Spark:
		t.add(Fail, subject, "its checkpoint holds no position in Kafka yet", "")
	case len(readers[0].Topics) == 0:
		t.add(Fail, subject, "it has members but no visible commits",
			"have it commit offsets; for Spark, which commits none, give --spark.checkpoint; if it has some, "+grantTopics)
	default:
		t.positions(ctx, subject, readers[0])
		return
	}
	// It may lie in a location that could not be searched.
	t.unreadable("checkpoint", slices.DeleteFunc(others, func(r lag.Reader) bool { return r.ID == chosen || r.Kind != lag.Spark }))
}

func (t *trial) otherReaders(ctx context.Context, id string) []lag.Reader {
	var readers []lag.Reader
	for _, l := range t.Collected.Checkpoints {
		readers = append(readers, t.queries(ctx, l, func(query string) bool { return query == id })...)
	}
	for _, source := range t.Collected.Sources {
		readers = append(readers, t.read(ctx, source)...)
	}
	return readers
}

// positions follows a reader that has some to its logs.
func (t *trial) positions(ctx context.Context, subject string, r lag.Reader) {
	var kept []lag.Positions
	for _, p := range r.Topics {
		if why := excluded("topic", t.Settings.Topics, p.Topic); why != "" {
			t.add(Note, fmt.Sprintf("topic %q", p.Topic), why, "")
		} else {
			kept = append(kept, p)
		}
	}
	if r.Topics = kept; len(kept) == 0 {
		t.add(Fail, subject, "the topic filters leave out all that it reads", "")
		return
	}
	logs := t.topics(ctx, []lag.Reader{r})
	if len(logs) == 0 {
		t.add(Fail, subject, "the log ends of its topics are not known", "")
		return
	}
	text := "its lag on " + words.Plural(len(logs), "topic") + " is in the metrics"
	if settings := t.Collected.Policy.Settings; settings != nil && settings(r.ID).TotalsOnly {
		text += ", as totals only"
	}
	t.add(OK, subject, text, "")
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
