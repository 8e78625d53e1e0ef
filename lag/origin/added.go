package origin

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lag_exporter/lag"
)

// A topic may have more partitions than a source lists. If they came after its newest
// batch, a restart reads them from their start. If they came before, the source uses
// "assign" and has left them out. Kafka does not say when a partition was made, so
// that is told from what was seen and from the partition's first record.

// planningTime is how long before its file is written a batch may have listed the partitions.
const planningTime = 10 * time.Second

// width is what is known of the partitions of one topic that a source does not list.
type width struct {
	listed     int        // how many it lists
	seenAbsent bool       // the topic was seen without others
	presentAt  lag.Millis // when it was first seen with others
	batch      int64      // the newest batch at that time
	asked      bool
	firstStamp lag.Millis // the earliest of their first records, as far as known
}

func (t *Tracker) observeWidths(s *source, q *lag.Query, in *lag.QuerySource) {
	for _, topic := range in.Topics {
		w, log := s.widths[topic.Topic], t.logs[topic.Topic]
		if w == nil || w.listed != len(topic.Partitions) {
			w = &width{listed: len(topic.Partitions)}
			s.widths[topic.Topic] = w
		}
		switch {
		case log == nil || len(log.Partitions) == 0 || in.Assigned || !listsFirstPartitions(topic):
		case len(log.Partitions) <= w.listed:
			*w = width{listed: w.listed, seenAbsent: true}
		default:
			t.observeUnlisted(w, q, log)
		}
	}
	if len(s.widths) > len(in.Topics) {
		maps.DeleteFunc(s.widths, func(topic string, _ *width) bool { return !hasTopic(in.Topics, topic) })
	}
}

// listsFirstPartitions reports whether there is no gap, as there cannot be without "assign".
func listsFirstPartitions(topic lag.Positions) bool {
	return int(topic.Partitions[len(topic.Partitions)-1].Partition) == len(topic.Partitions)-1
}

func (t *Tracker) observeUnlisted(w *width, q *lag.Query, log *lag.Log) {
	unlisted := log.Partitions[w.listed:]
	if slices.ContainsFunc(unlisted, func(r lag.OffsetRange) bool { return r.At == 0 }) {
		return
	}
	hasRecords := slices.ContainsFunc(unlisted, func(r lag.OffsetRange) bool { return r.End > 0 })
	if w.presentAt == 0 {
		w.presentAt, w.batch = t.now, q.Planned
		// Empty partitions that are there just after a batch were hardly made in between.
		w.asked = !hasRecords && t.now.Sub(lag.MillisOf(q.PlannedAt)) < clockSlack
	}
	if w.asked || !hasRecords || w.seenAbsent {
		return
	}
	// Where records have been deleted, the first one cannot be dated.
	if w.asked = true; slices.ContainsFunc(unlisted, func(r lag.OffsetRange) bool { return r.Start > 0 }) {
		return
	}
	for i, r := range unlisted {
		if r.End > 0 {
			t.ask(log.Topic, int32(w.listed+i), 1, func(offset int64, stamp lag.Millis) {
				if offset >= 0 {
					w.firstStamp = min(cmp.Or(w.firstStamp, stamp), stamp)
				}
			})
		}
	}
}

// areNew reports whether the unlisted partitions came after the query's newest batch.
func (w *width) areNew(q *lag.Query) bool {
	planned := lag.MillisOf(q.PlannedAt)
	leftOut := q.Planned > w.batch+1 || q.Planned > w.batch && planned.Sub(w.presentAt) > planningTime
	if w.presentAt == 0 || q.Planned == lag.Unknown || leftOut {
		return false
	}
	// Some stores round a file's time down to the second.
	return w.seenAbsent || w.firstStamp.Sub(planned) > time.Second
}

// added returns the partitions that a restart would add to a source.
func (t *Tracker) added(s *source, q *lag.Query, in *lag.QuerySource) (all []lag.Positions) {
	for _, topic := range in.Topics {
		if w := s.widths[topic.Topic]; w != nil && (in.Subscribes != nil || w.areNew(q)) {
			all = appendFromStart(all, t.logs[topic.Topic], len(topic.Partitions))
		}
	}
	if in.Subscribes != nil {
		for topic, log := range t.logs {
			if in.Subscribes(topic) && !hasTopic(in.Topics, topic) {
				all = appendFromStart(all, log, 0)
			}
		}
	}
	return all
}

// appendFromStart adds a position at the log start for each partition from first on. log may be nil.
func appendFromStart(all []lag.Positions, log *lag.Log, first int) []lag.Positions {
	if log == nil || len(log.Partitions) <= first {
		return all
	}
	topic := lag.Positions{Topic: log.Topic}
	for i := first; i < len(log.Partitions); i++ {
		topic.Partitions = append(topic.Partitions, lag.Position{Partition: int32(i), Offset: lag.LogStart, Planned: lag.LogStart, Backlog: lag.Unknown})
	}
	return append(all, topic)
}

func hasTopic(topics []lag.Positions, name string) bool {
	_, found := slices.BinarySearchFunc(topics, name, func(p lag.Positions, name string) int { return cmp.Compare(p.Topic, name) })
	return found
}
