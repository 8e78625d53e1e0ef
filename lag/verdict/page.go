package verdict

const (
	// A recovery must be worth this long to end a page.
	settleTime = 2

	// A backlog that will be gone in this long is draining: 6 hours at the default window.
	drainTime = 72

	// Production at this many times its usual rate is a burst, which excuses a reader for this long.
	burstFactor, burstGrace = 1.5, 14
	// A partition with this fraction of the backlog is hot, which no burst excuses.
	hotFraction = 0.8

	// A backlog of up to this many offsets may be a queue of jobs.
	fewRecords = 100
	// erratic is the slack for what varies much from one time to the next: how long
	// a job takes, and how long a group is without members.
	erratic = 4

	// While a Spark batch is in flight, the wait may be this many times the usual.
	longBatch = 2

	// How much longer a reader may wait for a batch to fill. Spark's maxTriggerDelay
	// is 15 minutes unless it is set.
	batchGrace = 3
	// A batch is at most this many times the mean backlog.
	batchFactor = 3

	// Records that retention will delete within this long are about to be lost.
	// A reader that quits this far behind had not finished.
	longWay = 24
)

// page is the state of the decision to page.
type page struct {
	Paging    bool    `json:"paging,omitzero"`
	Worst     seconds `json:"worst,omitzero"`      // the longest wait of this page
	LateFor   seconds `json:"late_for,omitzero"`   // since the wait passed the limit
	NormalFor seconds `json:"normal_for,omitzero"` // since the wait was back to normal
	Burst     bool    `json:"burst,omitzero"`      // production has burst since the wait was last normal
}

// excuse is why a late reader is not paged for.
type excuse uint8

const (
	noExcuse excuse = iota
	// These two call for a ticket.
	rhythmUnknown
	overloaded // it drains a backlog, or works through a burst or a long batch
	// This calls for nothing: so little waits that the reader may be working as designed.
	littleWaits
)

// decidePage begins or ends a page. It returns the excuse of a late reader that gets none.
func (s *step) decidePage() excuse {
	_, written := s.Flow.rates()
	normal, late := s.Wait <= s.normalWait(), s.Wait > s.limit()
	s.Burst = !normal && (s.Burst || written > burstFactor*s.UsualRate)
	s.LateFor, s.NormalFor = lasted(s.LateFor, late, s.elapsed), lasted(s.NormalFor, s.Paging && normal, s.elapsed)

	excuse := s.excuse()
	switch {
	case s.membersGone(), late && excuse == noExcuse:
		s.Paging = true
	case s.recovered(), late && s.madeUpHalf() && s.commitsAsUsual():
		s.Paging = false
	}
	if s.Worst = max(s.Worst, s.Wait); s.Paging {
		return noExcuse
	}
	s.Worst = 0
	return excuse
}

// recovered reports whether a page is over. A wait that is only just normal must stay so for a while.
func (s *step) recovered() bool {
	clearly := s.Wait <= min(s.normalWait(), max(freshWait*s.window, s.UsualWait.Length/2))
	return !s.undated && !s.waitHidden && (clearly || s.NormalFor >= settleTime*s.window)
}

// madeUpHalf reports whether half of a long delay is made up. The page then ends if the reader has an excuse.
func (s *step) madeUpHalf() bool {
	return s.Wait < min(s.Worst/2, s.Worst-settleTime*s.window)
}

// commitsAsUsual is false while a reader catches up in long batches, as a Spark query does.
// Each of those looks like a new stop, so a page that ended between two would begin again.
func (s *step) commitsAsUsual() bool { return s.Stood <= s.normalWait() }

func (s *step) excuse() excuse {
	switch {
	case !s.Established && (!s.declared() || !s.SeenOnTime && s.Moves == 0):
		return rhythmUnknown
	case s.topic.ExpiresWithin(min(s.age, longWay*s.window).duration()):
		return noExcuse
	case s.worksOnJob(), s.waitsForBatch():
		return littleWaits
	case s.draining(), s.worksThroughBurst(), s.runsLongBatch():
		return overloaded
	}
	return noExcuse
}

// membersGone reports whether records wait for a group that has been without members
// for far longer than usual. That needs no wait for the limit, which may be hours for
// a reader that has a backlog every night.
func (s *step) membersGone() bool {
	switch {
	case s.declared() || !s.group.HadMembers || s.Absent <= s.window:
		return false
	case s.Established:
		return s.Absent > erratic*s.UsualAbsence.Length
	}
	// It has only ever read old records, for a good while, and quit far from the end.
	return s.Moves >= probation && s.age > s.Watched && s.age-s.Absent > longWay*s.window && s.backlog > fewRecords
}

// draining takes a long look, for a reader that commits seldom, and a short one, for
// production that has just stopped.
func (s *step) draining() bool {
	gain := max(s.Flow.gain(s.uncommitted()), s.Recent.gain(0))
	return s.Still <= s.limit() && float32(s.backlog) < gain*float32(drainTime*s.window)
}

func (s *step) worksThroughBurst() bool {
	read, _ := s.Flow.rates()
	working := read > s.UsualRate/2 || s.group.Query.InFlight()
	hot := s.seen > 1 && float64(s.largestBacklog) > hotFraction*float64(s.backlog)
	return s.Burst && working && !hot && s.LateFor < burstGrace*s.window
}

// runsLongBatch reports whether a Spark batch may only be slower than most.
func (s *step) runsLongBatch() bool {
	return !s.declared() && s.group.Query.InFlight() && s.Wait <= longBatch*s.UsualWait.Length
}

// worksOnJob reports whether a short queue still moves. The wait in such a queue is erratic.
func (s *step) worksOnJob() bool {
	longest := s.limit()
	if !s.declared() {
		longest = max(longest, erratic*s.UsualWait.Length)
	}
	return s.backlog <= fewRecords && s.Resting <= longest
}

// waitsForBatch reports whether production has fallen, so that a reader that takes many
// records at once may be waiting for its batch to fill.
func (s *step) waitsForBatch() bool {
	_, written := s.Recent.rates()
	batch := batchFactor * s.UsualBacklog
	return !s.declared() && written < s.UsualRate/burstFactor && batch > fewRecords && float32(s.backlog) <= batch &&
		s.Wait <= s.limit()+batchGrace*s.window
}
