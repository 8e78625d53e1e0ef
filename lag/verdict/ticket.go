package verdict

import (
	"cmp"

	"lag_exporter/lag"
)

const (
	// A producer is silent after this long, and after this many times its usual silence.
	// After a plateau's length the topic counts as retired.
	leastSilence, silenceFactor = 3, 10

	// A position that advances at this many times the reader's best speed has skipped
	// records. The ticket lasts this long.
	skipFactor, skipTicket = 5, 6
)

// tickets is the state of the tickets that a wait alone does not explain.
type tickets struct {
	Fastest   float32 `json:"fastest,omitzero"`    // the most offsets that the reader has read in a second
	Skipped   seconds `json:"skipped,omitzero"`    // until the ticket for skipped records ends
	Overdue   seconds `json:"overdue,omitzero"`    // since the status was last OK
	NoMembers bool    `json:"no_members,omitzero"` // at the last reading

	// WorkingSince is when the reader began to work on a backlog, or 0 if it does not.
	WorkingSince lag.Millis `json:"working_since,omitzero"`
}

// noteSkip looks for a late position that has leapt to the end. It runs before the
// record takes in the new wait.
func (s *step) noteSkip() {
	// Collections that follow each other closely would make any commit look fast.
	speed := s.traffic.Read / float32(max(s.traffic.Seconds, freshWait*s.window))
	leapt := s.Wait > s.window && !s.undated && s.age < s.Wait/skipFactor && s.Fastest > 0 && speed > skipFactor*s.Fastest
	noMembers := s.group.Members == 0 && s.group.HadMembers
	if s.Skipped = max(s.Skipped-s.elapsed, 0); leapt && s.cannotHaveRead(noMembers) {
		s.Skipped = skipTicket * s.window
	} else {
		s.Fastest = max(s.Fastest, speed)
	}
	s.NoMembers = noMembers
	if s.WorkingSince = cmp.Or(s.WorkingSince, s.now); !s.worksOnBacklog() {
		s.WorkingSince = 0
	}
}

// cannotHaveRead reports whether a leap is more than a quick recovery. A reader that resumes
// may be faster than it ever had to be, even after its first small commits.
func (s *step) cannotHaveRead(noMembers bool) bool {
	if q := s.group.Query; q != nil { // each batch begins where the last one ended, so only a new checkpoint can skip
		return q.Committed == lag.Unknown
	}
	// One that has worked on a backlog for a window has shown its speed, unless it stays behind on purpose.
	worked := s.WorkingSince != 0 && secondsOf(s.now.Sub(s.WorkingSince))-s.elapsed >= s.window && s.age < s.window/2
	return worked || noMembers && s.NoMembers // one without members reads nothing
}

// worksOnBacklog reports whether some position has moved lately, and was still behind when it had.
func (s *step) worksOnBacklog() bool {
	behind := min(s.normalWait(), s.window)
	for i := 0; i < len(s.topic.Partitions) && s.age > behind; i++ {
		p := &s.topic.Partitions[i]
		if rest := secondsOf(s.now.Sub(p.MovedAt)); p.Before.At != 0 && rest < s.window/2 && secondsOf(p.MinTimeLag())-rest > behind {
			return true
		}
	}
	return false
}

func (s *step) producerSilent() bool {
	return s.Established && s.Silent > max(leastSilence*s.window, silenceFactor*s.UsualSilence.Length) && s.Silent < plateau*s.window
}

// urgency follows the statuses. It also returns the cause, if only the record can tell it.
func (s *step) urgency(excuse excuse) (lag.Urgency, lag.Cause) {
	status := s.topic.Status
	s.Overdue = lasted(s.Overdue, status > lag.OK, s.elapsed)
	switch {
	case s.Paging:
		return lag.Page, ""
	case s.Skipped > 0:
		return lag.Ticket, lag.RecordsSkipped
	case status == lag.Rewind, s.topic.Expired > 0, s.neverCommits():
		return lag.Ticket, ""
	case status > lag.OK && s.unrecorded():
		return lag.NoAction, lag.ProgressUnknown
	// A record may be old because nobody watched, as after an outage of Kafka. Its reader gets a window to take it.
	case status > lag.OK && s.SeenOnTime && s.Wait <= s.limit() && s.Overdue <= s.window:
		return lag.NoAction, ""
	case status > lag.OK && (excuse != littleWaits || s.age > erratic*s.limit()):
		return lag.Ticket, ""
	case status <= lag.OK && s.producerSilent():
		return lag.Ticket, lag.ProducerSilent
	}
	return lag.NoAction, ""
}

// neverCommits reports whether records have waited too long in a partition where nothing is committed.
func (s *step) neverCommits() bool { return s.uncommittedAge > s.giveUpAfter() }

// unrecorded reports whether the records that seem to wait may have been read by a
// query that has had no reason to record that since.
func (s *step) unrecorded() bool { return s.mayHaveReadAll() && s.Wait <= s.limit() }
