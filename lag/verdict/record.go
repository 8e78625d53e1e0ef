package verdict

import (
	"cmp"
	"slices"

	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
)

// record is all that is remembered of one reader in one topic. Its durations count
// only time during which somebody watched.
type record struct {
	Topic   string      `json:"topic"`
	At      lag.Millis  `json:"at"` // of the last reading
	Sums    sums        `json:"sums"`
	Commits commitStyle `json:"commits,omitzero"`

	// How the reader stands now.
	Wait    seconds  `json:"wait,omitzero"`    // its time lag, as far as that was seen to build up
	Oldest  position `json:"oldest,omitzero"`  // where the oldest record waits
	Resting seconds  `json:"resting,omitzero"` // since that position last moved
	Still   seconds  `json:"still,omitzero"`   // records have waited and no position has moved
	Absent  seconds  `json:"absent,omitzero"`  // the same, with no member
	Stood   seconds  `json:"stood,omitzero"`   // what Still had come to at the last move
	Silent  seconds  `json:"silent,omitzero"`  // since the topic was last written
	Flow    flow     `json:"flow,omitzero"`    // over one to two limits
	Recent  flow     `json:"recent,omitzero"`  // over half a window to a whole one

	rhythm
	page
	tickets

	Incidents []lag.Incident `json:"incidents,omitempty"` // oldest first
}

type position struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// step is the work on one record in one collection.
type step struct {
	*record
	reading
	group   *lag.Group
	topic   *lag.Topic
	now     lag.Millis
	window  seconds
	elapsed seconds // watched since the last reading
	traffic traffic // in that time

	waitHidden bool // the partition where the oldest record waited cannot be seen, so the wait stands
}

// judge advances the record by one collection, and sets the topic's verdict. It reports
// whether the reader is failing, which is a page unless the ceiling is lower.
func (r *record) judge(g *lag.Group, t *lag.Topic, now lag.Millis, ceiling lag.Urgency) bool {
	r.noteCommitStyle(t, g.Settings.Window, now)
	s := step{record: r, reading: r.read(g, t, now), group: g, topic: t, now: now, window: secondsOf(g.Settings.Window)}
	s.advanceClock()
	s.noteSkip()
	s.measure()
	s.learn()
	excuse := s.decidePage()

	s.setStatuses(excuse)
	t.Urgency, t.Cause = s.urgency(excuse)
	// A reader that was late when first seen may have been paged for by another process.
	t.Unconfirmed = !r.SeenOnTime && !r.Established
	t.Verdict = capped(t.Verdict, ceiling)
	t.Usual, t.Limit = lag.Unknown, lag.Unknown
	if r.Established {
		t.Usual = r.UsualWait.Length.duration()
	}
	if r.Established || s.declared() {
		t.Limit = s.limit().duration()
	}
	if t.Cause == "" && (t.Status > lag.OK || t.Doubt == lag.Unreadable || t.Doubt == lag.TopicGone) {
		t.Cause = diagnosis.Cause(g, t, now)
	}
	r.noteIncident(t, now)
	t.Incidents = r.Incidents
	return r.Paging
}

// advanceClock works out how much time was watched since the last reading. A short
// gap, such as a restart, counts in full. Of a long one, only the beginning does.
func (s *step) advanceClock() {
	if s.At != 0 {
		gap, longest := max(secondsOf(s.now.Sub(s.At)), 0), secondsOf(s.group.Settings.LongestPause())
		if s.elapsed = min(gap, longest); gap <= longest && s.seen > 0 {
			s.traffic = s.sums.since(s.Sums, gap)
		}
	}
	s.At, s.Sums = s.now, s.sums
}

// measure brings the record's view of the present up to date.
func (s *step) measure() {
	onTime := max(s.Wait, s.Resting) <= s.normalWait()
	if s.measureWait(); onTime && s.mayHaveMissedRun() {
		s.Wait = min(s.Wait, s.limit()-nextRun*s.normalWait())
	}
	s.Flow.add(s.traffic, s.limit(), s.uncommitted())
	s.Recent.add(s.traffic, s.window/2, 0)
	if s.moved {
		s.Stood = s.Still
	}
	if !s.waitHidden || s.oldest != nil || s.moved {
		s.Still = lasted(s.Still, s.oldest != nil && !s.moved, s.elapsed)
	}
	s.Absent = min(lasted(s.Absent, s.group.Members == 0, s.elapsed), s.Still)
	if !s.hidden || s.traffic.Written > 0 { // the topic may be written where that cannot be seen
		s.Silent = lasted(s.Silent, s.traffic.Written == 0, s.traffic.Seconds)
	}
}

// A job's run is due after the first number of usual waits. After an outage it gets the second for its next run.
const runDue, nextRun = 0.9, 1.2

// mayHaveMissedRun reports whether a job's run fell due while its topic could not be watched.
// Kafka may have been down then, which is not the job's fault.
func (s *step) mayHaveMissedRun() bool {
	return s.Established && !s.declared() && !s.Paging && s.traffic.Seconds == 0 && s.age >= runDue*s.normalWait()
}

// uncommitted returns for how long the reader is taken to have read on since its last commit.
// It is 0 for one that has not moved for a window, which is taken to rest.
func (s *step) uncommitted() seconds {
	if s.Still >= s.window {
		return 0
	}
	return s.Still
}

// measureWait lets the wait grow no faster than the clock, so that an old timestamp
// alone never makes a reader fail.
func (s *step) measureWait() {
	var was *lag.Partition // where the oldest record waited at the last reading
	if i, ok := slices.BinarySearchFunc(s.topic.Partitions, s.Oldest.Partition, func(p lag.Partition, id int32) int { return cmp.Compare(p.ID, id) }); ok {
		was = &s.topic.Partitions[i]
	}
	if was != nil && s.Wait > 0 && was.Conditions.Has(lag.StaleEnd|lag.UnknownEnd) && s.age <= s.Wait {
		s.waitHidden = true
		return
	}
	if was != nil && s.Paging && was.Offset == s.Oldest.Offset && s.justDeleted(was) {
		return // the next collection tells whether they were read or have expired
	}
	resting := was != nil && s.Wait > 0 && was.Offset == s.Oldest.Offset && s.counts(was, s.group.Settings)
	if s.Resting = lasted(s.Resting, resting, s.elapsed); !resting && s.oldest != nil {
		s.Oldest = position{s.oldest.ID, s.oldest.Offset}
	}
	age, ceiling := s.age, s.Wait+s.elapsed
	if resting && was.Lag > 0 { // this holds for a record that has no date, too
		age = max(age, s.Resting)
	}
	if s.mayHaveReadAll() {
		ceiling = s.Wait
	}
	s.Wait = min(age, ceiling)
}

// justDeleted reports whether offsets at a position have been deleted, and are not yet known to be lost.
func (s *step) justDeleted(p *lag.Partition) bool {
	return s.group.Kind != lag.Share && p.Lag != lag.Unknown && p.End-p.Lag > p.Offset+1 && !p.Expired && !s.counts(p, s.group.Settings)
}

// mayHaveReadAll reports whether a Spark query that records only some of its batches
// has had no new records. It records its progress only when it gets some.
func (s *step) mayHaveReadAll() bool {
	return s.group.Query != nil && s.group.Query.AsyncProgress && s.traffic.Written == 0
}

// lasted returns for how long something has held, given how long it had before.
func lasted(before seconds, holds bool, elapsed seconds) seconds {
	if !holds {
		return 0
	}
	return before + elapsed
}

// incidentsKept is how many incidents a record remembers.
const incidentsKept = 4

// noteIncident never changes r.Incidents in place, since snapshots share it.
func (r *record) noteIncident(t *lag.Topic, now lag.Millis) {
	n := len(r.Incidents)
	if n == 0 || r.Incidents[n-1].End != 0 {
		if t.Urgency != lag.NoAction {
			kept := r.Incidents[max(n+1-incidentsKept, 0):]
			r.Incidents = slices.Concat(kept, []lag.Incident{{Start: now, Urgency: t.Urgency, Cause: t.Cause}})
		}
		return
	}
	open := r.Incidents[n-1]
	switch {
	case t.Urgency == lag.NoAction && !t.Unconfirmed:
		open.End = now
	case t.Urgency > open.Urgency || open.Cause == lag.NotEnoughHistory:
		open.Urgency, open.Cause = max(t.Urgency, open.Urgency), t.Cause
	}
	if open != r.Incidents[n-1] {
		r.Incidents = slices.Concat(r.Incidents[:n-1], []lag.Incident{open})
	}
}
