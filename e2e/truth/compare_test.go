//go:build e2e

package truth

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"lag_exporter/e2e/rig"
)

// comparison holds one scrape against the truth.
type comparison struct {
	*watcher
	rig.Scrape
	wrong   []string // what no scrape may say
	lacking []string // what can be known, and a later scrape has to say
}

func (c *comparison) compareGroup(g *group) {
	if c.Is(rig.Group("up", g.id), 0) == nil {
		c.lacking = append(c.lacking, g.id+" was not read")
		return
	}
	for _, to := range g.topics {
		r := reading{comparison: c, group: g, topic: to, label: to.topic.name, marksNeeded: map[string]int{}}
		if strings.HasPrefix(r.label, hidden) {
			r.label = shownAs(r.label, g.protocol)
			r.compareHidden()
		} else {
			r.compareTopic()
		}
	}
}

// reading is the comparison for one group in one topic.
type reading struct {
	*comparison
	group *group
	topic *randomTopic
	label string

	// The truth, summed over the partitions:
	commits, offsets, lag, maxLag int64
	deleted, lostRecords          int64   // offsets and records that were deleted unread
	leastTime, mostTime           float64 // the range of the largest time lag
	late, inDoubt                 bool    // a record has waited past the limit; it may not be OK
	marksNeeded                   map[string]int
}

func (r *reading) series(suffix string) rig.Selector {
	return rig.Group(suffix, r.group.id).With("topic", r.label)
}

func (r *reading) lagSeries(name string) rig.Selector {
	return rig.Lag(name, r.group.id).With("topic", r.label)
}

// marked returns how many partitions are in the condition.
func (r *reading) marked(condition string) int {
	count, _ := r.Value(r.series("partition_conditions").With("condition", condition))
	return int(count)
}

// note adds err, if there is one, to a list, with all that the scrape says of the group and topic.
func (r *reading) note(list *[]string, err error) {
	if err != nil {
		*list = append(*list, fmt.Sprintf("%v\n  a group of the protocol %s, at %v; conditions: %v",
			err, r.group.protocol, r.group.commits[r.label], r.Select(r.series("partition_conditions"))))
	}
}

// want takes a value outside the range for wrong, and a missing one for lacking.
func (r *reading) want(series rig.Selector, low, high float64) {
	if r.Lacks(series) == nil {
		r.note(&r.lacking, r.Between(series, low, high))
	} else {
		r.note(&r.wrong, r.Between(series, low, high))
	}
}

// allow is want for a series that may be left out.
func (r *reading) allow(series rig.Selector, low, high float64) {
	if r.Lacks(series) != nil {
		r.want(series, low, high)
	}
}

func (r *reading) wantExactly(series rig.Selector, value int64) {
	r.want(series, float64(value), float64(value))
}

// compareHidden allows that a group without members lacks the topic, since Kafka shows no trace of it.
func (r *reading) compareHidden() {
	r.note(&r.wrong, r.Lacks(rig.Metric(rig.MSKFamily).With("topic", r.label)))
	r.note(&r.wrong, r.Lacks(r.series("status")))
	if r.group.member != nil && r.marked("unknown_end") == 0 {
		r.note(&r.wrong, fmt.Errorf("%s: nothing shows that it reads %s", r.group.id, r.label))
	}
}

func (r *reading) compareTopic() {
	if r.marked("stale_end")+r.marked("unknown_end") > 0 {
		r.note(&r.lacking, fmt.Errorf("%s was not read in time", r.label))
		return
	}
	// Of a KIP-848 group that reads a hidden topic, Kafka shows the commits and nothing else.
	onlyCommitsShow := r.group.protocol == kip848 &&
		slices.ContainsFunc(r.group.topics, func(to *randomTopic) bool { return strings.HasPrefix(to.topic.name, hidden) })
	showsTopic := len(r.group.commits[r.label]) > 0 || r.group.member != nil && !onlyCommitsShow
	var ends int64
	for id, p := range r.topic.partitions {
		ends += p.end()
		if commit, found := r.group.commits.Lookup(r.label, int32(id)); found {
			r.comparePosition(id, p, commit.At)
			continue
		}
		r.note(&r.wrong, r.Lacks(r.lagSeries("OffsetLag").Partition(id)))
		if r.group.protocol != selfAssigned && showsTopic && p.start < p.end() {
			r.marksNeeded["uncounted_records"]++
			r.late = true
		}
	}
	for condition, count := range r.marksNeeded {
		if r.marked(condition) < count {
			r.note(&r.wrong, fmt.Errorf("%s in %s: want %d partitions marked %s", r.group.id, r.label, count, condition))
		}
	}
	switch isOK := r.Is(r.series("status"), ok); {
	case isOK == nil && r.late:
		r.note(&r.wrong, fmt.Errorf("%s in %s is OK, though it has records that it will never read", r.group.id, r.label))
	case !r.late && !r.inDoubt && r.commits > 0:
		r.note(&r.lacking, isOK)
	}
	if r.commits == 0 {
		r.note(&r.wrong, r.Lacks(rig.Metric(rig.MSKFamily).With("groupId", r.group.id).With("topic", r.label)))
		return
	}
	r.wantExactly(rig.Metric("kafka_topic_end_offsets").With("topic", r.label), ends)
	r.compareTotals()
}

func (r *reading) compareTotals() {
	r.wantExactly(r.series("offsets"), r.offsets)
	r.wantExactly(r.lagSeries("SumOffsetLag"), r.lag)
	r.wantExactly(r.lagSeries("MaxOffsetLag"), r.maxLag)
	if r.marked("time_unknown") > 0 {
		r.allow(r.lagSeries("EstimatedMaxTimeLag"), 0, r.mostTime)
	} else {
		r.want(r.lagSeries("EstimatedMaxTimeLag"), r.leastTime, r.mostTime)
	}
	if lost := r.lostRecords - int64(r.marked("maybe_expired")); lost > 0 {
		r.want(r.series("expired_records"), float64(lost), float64(r.deleted))
		r.allow(r.series("status"), warn, rewind)
	} else {
		r.allow(r.series("expired_records"), 1, float64(r.deleted))
	}
}

func (r *reading) comparePosition(id int, p *partition, offset int64) {
	from := min(max(offset, p.start), p.end())
	lag := p.end() - from
	r.commits, r.offsets, r.lag, r.maxLag = r.commits+1, r.offsets+offset, r.lag+lag, max(r.maxLag, lag)
	r.wantExactly(r.lagSeries("OffsetLag").Partition(id), lag)
	if offset > p.end() {
		r.marksNeeded["ahead_of_log"]++
	}
	for _, e := range p.entries[min(offset, from):from] {
		if r.deleted++; e.record {
			r.lostRecords++
		}
	}

	var oldest *entry // the first record that waits
	if i := slices.IndexFunc(p.entries[from:], func(e *entry) bool { return e.record && e.stored }); i >= 0 {
		oldest = p.entries[from+int64(i)]
	}
	// Without Read, or past an open transaction, markers and aborted records cannot be told from records.
	seesMarkers := strings.HasPrefix(r.label, readable) && r.topic.open == nil
	r.inDoubt = r.inDoubt || oldest != nil || offset != from || lag > 0 && !seesMarkers
	r.late = r.late || oldest != nil && r.Began.Sub(oldest.acked) > window+r.slack(oldest.acked, searching)

	timeLag := r.lagSeries("EstimatedTimeLag").Partition(id)
	if lag == 0 {
		r.wantExactly(timeLag, 0)
		return
	}
	// A record with a right timestamp at the position itself leaves no excuse, marked or not.
	datable := r.topic.right && oldest == p.entries[from]
	least, most := r.timeRange(oldest, searching)
	switch got, err := r.Value(timeLag); {
	case err != nil:
		r.marksNeeded["time_unknown"]++
		// The last offset of a log that rests may be taken for a marker.
		if datable && lag > 1 && oldest.sent.Equal(p.entries[from+1].sent) {
			r.note(&r.lacking, err)
		}
		if !datable && r.marked("time_unchecked") > 0 { // a lower bound may be marked too
			most = math.Inf(1)
		}
	case !datable && (got < least || got > most):
		r.marksNeeded["time_unchecked"]++
		least, most = min(least, got), max(most, got)
	default:
		r.want(timeLag, least, most)
		if low, high := r.timeRange(oldest, searched); datable {
			r.note(&r.lacking, r.Between(timeLag, low, high))
		}
	}
	if oldest == nil && seesMarkers {
		r.note(&r.lacking, r.Is(timeLag, 0))
	}
	r.leastTime, r.mostTime = max(r.leastTime, least), max(r.mostTime, most)
}

// The error of a time lag as a fraction of it, during a search by timestamp and after it.
const searching, searched = 0.25, 0.02

// slack returns the manual's error for the time lag of a record that arrived at that time.
func (r *reading) slack(arrived time.Time, fraction float64) time.Duration {
	if arrived.After(r.first) {
		return r.longestGap + r.Took
	}
	return max(2*time.Second, time.Duration(fraction*float64(r.Began.Sub(arrived)))) + r.Took
}

// timeRange returns the seconds that the manual allows as the wait of a record, which may be nil.
func (r *reading) timeRange(oldest *entry, fraction float64) (least, most float64) {
	if oldest == nil {
		return 0, 0
	}
	least = max(r.Began.Sub(oldest.acked)-r.slack(oldest.acked, fraction), 0).Seconds()
	return least, (r.Began.Sub(oldest.sent) + r.slack(oldest.sent, fraction)).Seconds()
}
