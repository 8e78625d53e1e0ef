package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"lag_exporter/collector"
	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
	"lag_exporter/lag/origin"
	"lag_exporter/lag/words"
	"lag_exporter/sparkcheckpoint"
)

// billedInterval is the scrape interval that the bill assumes.
const billedInterval = 30 * time.Second

func (c *clusterCheck) checkpoints(ctx context.Context) []lag.Reader {
	var all []lag.Reader
	for _, l := range c.Checkpoints {
		readers, source := c.readSource(ctx, c.Spark(l))
		subject := fmt.Sprintf("checkpoint %q", l.URL)
		if readable := len(readers) - c.unreadable("checkpoint", readers); readable > 0 {
			c.add(OK, subject, "read "+words.Plural(readable, "query"), "")
		} else if len(readers) == 0 {
			c.add(Note, subject, "the filters or the shard leave none of its queries", "")
		}
		if source, ok := source.(*sparkcheckpoint.Source); ok {
			if bill, ok := source.Bill(strings.TrimSpace(l.URL), billedInterval); ok && bill.Searching.Lists > 0 {
				c.add(Note, subject, describeBill(bill), "")
			}
		}
		all = append(all, readers...)
	}
	return all
}

func describeBill(b sparkcheckpoint.Bill) string {
	cost := func(c sparkcheckpoint.Cost) string {
		if c.Dollars == 0 {
			return humanize.Comma(c.Lists+c.Gets) + " requests"
		}
		return fmt.Sprintf("%s requests ($%.2f)", humanize.Comma(c.Lists+c.Gets), c.Dollars)
	}
	return fmt.Sprintf("a month takes %s to search every %s, and about %s to read every %s",
		cost(b.Searching), words.Brief(b.SearchInterval), cost(b.Reading), words.Brief(billedInterval))
}

// place reports the sources of Spark queries that count on no cluster, and returns the
// readers with the positions that count on this one. It waits for the other clusters.
func (c *clusterCheck) place(ctx context.Context, readers []lag.Reader) []lag.Reader {
	if !slices.ContainsFunc(readers, func(r lag.Reader) bool { return r.Query != nil }) {
		c.doneObserving()
		return readers
	}
	logs := within(ctx, c, func(ctx context.Context) []lag.Log { return c.reading.Logs(ctx, topicsOf(readers)) })
	c.origins.Observe(lag.MillisOf(time.Now()), readers, logs)
	if err := collector.AskOrigins(ctx, c.kafka, &c.origins, c.MaxLookups); err != nil {
		c.add(Note, "timestamps for Spark queries", err.Error(), "")
	}
	c.doneObserving()

	var all []*origin.Tracker
	for _, other := range c.all {
		<-other.observed
		all = append(all, &other.origins)
	}
	return slices.DeleteFunc(c.origins.Place(readers, all), func(r lag.Reader) bool { return r.Query != nil && c.reportSources(r) })
}

// reportSources reports whether the query has sources, and none of them counts.
func (c *clusterCheck) reportSources(r lag.Reader) (noneCounts bool) {
	subject, counting := fmt.Sprintf("query %q", r.ID), 0
	firstReader := map[string]lag.Positions{}
	for _, source := range r.Query.Sources {
		if source.Unplaced != 0 {
			f := diagnosis.Unplaced(&source)
			c.add(Fail, subject, f.Summary+". "+f.Evidence, f.Next)
			continue
		}
		counting++
		for _, topic := range source.Topics {
			if first, ok := firstReader[topic.Topic]; !ok {
				firstReader[topic.Topic] = topic
			} else if !slices.Equal(first.Partitions, topic.Partitions) {
				c.add(Warn, subject, fmt.Sprintf("two of its sources read %q at different positions, and the lower counts", topic.Topic),
					"if they read different clusters, choose this cluster's with --spark.source")
			}
		}
	}
	return counting == 0 && len(r.Query.Sources) > 0
}
