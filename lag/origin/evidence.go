package origin

import (
	"fmt"
	"slices"
	"time"

	"lag_exporter/lag"
)

const (
	// clockSlack is how much later than its batch's plan a record may be stamped, since the
	// producer and the checkpoint's store have different clocks.
	clockSlack = 5 * time.Minute
	// datedPartitions is how many of a source's partitions are asked for timestamps. Most
	// must agree, so that one stray timestamp decides nothing.
	datedPartitions = 3
)

// fit says whether a source can have read a cluster.
type fit uint8

const (
	undecided fit = iota // none of its logs has been read
	possible
	impossible
)

// evidence is what speaks against a source having read this cluster.
type evidence struct {
	// These hold as of the last collection that could tell.
	noTopics bool
	tooWide  string

	// These are of the positions as first seen. Later, a position beyond the log end
	// has the ordinary causes, and a log that outgrows a position proves nothing.
	first       []lag.Positions
	beyondEnd   string
	asked, late int // partitions that were asked, and those whose records came too late
}

func (e *evidence) fit() fit {
	switch {
	case e.noTopics || e.objection() != "":
		return impossible
	case e.first == nil:
		return undecided
	}
	return possible
}

// objection is a sentence, or empty.
func (e *evidence) objection() string {
	switch {
	case e.tooWide != "":
		return e.tooWide
	case e.beyondEnd != "":
		return e.beyondEnd
	case 2*e.late > e.asked:
		return "The records at the offsets that it has read were written well after its last batch."
	}
	return ""
}

// wentBack reports whether a source that did not fit has a lower position than it
// had. With failOnDataLoss=false, Spark begins again in a recreated topic.
func (e *evidence) wentBack(in *lag.QuerySource) bool {
	if e.objection() == "" {
		return false
	}
	for _, was := range e.first {
		i := slices.IndexFunc(in.Topics, func(p lag.Positions) bool { return p.Topic == was.Topic })
		if i < 0 || len(in.Topics[i].Partitions) < len(was.Partitions) {
			return true
		}
		for j, p := range was.Partitions {
			if in.Topics[i].Partitions[j].Planned < p.Planned {
				return true
			}
		}
	}
	return false
}

func (t *Tracker) weigh(e *evidence, q *lag.Query, in *lag.QuerySource) {
	missing, known, tooWide := 0, false, ""
	for _, topic := range in.Topics {
		switch log := t.logs[topic.Topic]; {
		case log == nil:
		case log.Missing:
			missing++
		case len(log.Partitions) > 0:
			known = true
			if last := topic.Partitions[len(topic.Partitions)-1].Partition; int(last) >= len(log.Partitions) {
				tooWide = fmt.Sprintf("It has read partition %d of %s, which this cluster lacks.", last, topic.Topic)
			}
		}
	}
	if missing > 0 || known {
		e.noTopics, e.tooWide = missing == len(in.Topics), tooWide
	}
	if e.first == nil && known {
		t.weighFirstSight(e, q, in)
	}
}

func (t *Tracker) weighFirstSight(e *evidence, q *lag.Query, in *lag.QuerySource) {
	tooLate := lag.MillisOf(q.PlannedAt.Add(clockSlack))
	for _, topic := range in.Topics {
		for _, p := range topic.Partitions {
			log, ok := t.rangeOf(topic.Topic, p.Partition)
			if !ok {
				continue
			}
			e.first = in.Topics
			switch {
			case p.Planned > log.End:
				e.beyondEnd = fmt.Sprintf("It has read partition %d of %s up to %d, and the log here ended at %d.", p.Partition, topic.Topic, p.Planned, log.End)
			case e.asked < datedPartitions && p.Planned > log.Start && q.Planned != lag.Unknown && tooLate < t.now:
				e.asked++
				t.ask(topic.Topic, p.Partition, tooLate, func(offset int64, stamp lag.Millis) {
					// A stamp that lies in the future is no time of arrival.
					if offset >= 0 && offset < p.Planned && stamp <= t.now.Add(time.Minute) {
						e.late++
					}
				})
			}
		}
	}
}

// rangeOf returns a partition's offsets, if this collection has read them.
func (t *Tracker) rangeOf(topic string, partition int32) (lag.OffsetRange, bool) {
	log := t.logs[topic]
	if log == nil || int(partition) >= len(log.Partitions) {
		return lag.OffsetRange{}, false
	}
	return log.Partitions[partition], log.Partitions[partition].At != 0
}
