package verdict

import "lag_exporter/lag"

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
}

// noteSkip looks for a late position that has leapt to the end. It runs before the
// record takes in the new wait.
func (s *step) noteSkip() {
	// Collections that follow each other closely would make any commit look fast.
	speed := s.traffic.Read / float32(max(s.traffic.Seconds, freshWait*s.window))
	leapt := s.Wait > s.window && !s.undated && s.age < s.Wait/skipFactor && s.Fastest > 0 && speed > skipFactor*s.Fastest
	// A reader that resumes after an outage may be faster than it ever had to be. One that
	// was already working on a backlog cannot, and one without members reads nothing.
	noMembers := s.group.Members == 0 && s.group.HadMembers
	if s.Skipped = max(s.Skipped-s.elapsed, 0); leapt && (s.Still < freshWait*s.window || noMembers && s.NoMembers) {
		s.Skipped = skipTicket * s.window
	} else {
		s.Fastest = max(s.Fastest, speed)
	}
	s.NoMembers = noMembers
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
