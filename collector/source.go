package collector

import (
	"context"
	"strings"
	"sync"

	"lag_exporter/kafka"
	"lag_exporter/lag"
)

// Source gives positions that Kafka does not hold.
type Source interface {
	// Read returns what it has by the end of ctx, which may come at any time and says
	// nothing of the store. Calls do not overlap.
	Read(ctx context.Context) []lag.Reader
	Close()
}

// CheckpointSource is a [Source] of Spark queries.
type CheckpointSource interface {
	Source
	// Observe is given each snapshot, and never overlaps with Read.
	Observe(*lag.Snapshot)
	// Watches reports whether the checkpoint at that URL may be among those that it reads.
	Watches(location string) bool
}

// SourceConfig says how to open a source, and how to report on it.
type SourceConfig struct {
	Kind lag.Kind // of its readers
	Name string   // the label "source" of its errors, and the NAME of lag_exporter_NAME_requests_total
	Noun string   // what the log calls one of its readers
	// Open returns the source, which may call onRequest for each request that it sends.
	Open func(onRequest func(operation string)) (Source, error)
}

// Prefixed returns the id that a reader of a source gets if its own is taken, such as "spark:etl".
func Prefixed(kind lag.Kind, id string) string { return string(kind) + ":" + id }

// CutPrefix is the inverse of [Prefixed]. It returns any other id as it is.
func CutPrefix(kind lag.Kind, id string) (own string, found bool) {
	return strings.CutPrefix(id, Prefixed(kind, ""))
}

// readers reads Kafka's groups and all sources side by side.
func (c *Cluster) readers(ctx context.Context, reading *kafka.Reading) []lag.Reader {
	others := make([][]lag.Reader, len(c.sources))
	var sources sync.WaitGroup
	for i, source := range c.sources {
		sources.Go(func() { others[i] = source.Read(ctx) })
	}
	readers := reading.Groups(ctx)
	sources.Wait()
	return merge(readers, others)
}

// merge appends the readers of the sources, and makes their ids unique.
func merge(readers []lag.Reader, others [][]lag.Reader) []lag.Reader {
	if len(others) == 0 {
		return readers
	}
	taken := make(map[string]bool, len(readers))
	for i := range readers {
		taken[readers[i].ID] = true
	}
	for _, source := range others {
		for _, r := range source {
			for taken[r.ID] {
				r.ID = Prefixed(r.Kind, r.ID)
			}
			taken[r.ID], readers = true, append(readers, r)
		}
	}
	return readers
}
