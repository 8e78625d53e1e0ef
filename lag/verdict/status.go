package verdict

import (
	"cmp"
	"slices"

	"lag_exporter/lag"
)

const (
	// How long a position must stay back, or beyond the log end, to be REWIND.
	// One that went back is REWIND until a window has passed.
	rewindAfter = 0.2
	// A reader whose rhythm is not known is STOP or STALL after this long without a move.
	unknownStopAfter = 3
	// A late position has stopped once it has rested this many times as long as before its last move.
	restFactor = 1.2
)

// setStatuses gives each partition its status, and the topic the highest of them.
func (s *step) setStatuses(excuse excuse) {
	t := s.topic
	busy := s.ownersOnLatePartitions()
	for i := range t.Partitions {
		p := &t.Partitions[i]
		switch {
		case p.Conditions.Has(lag.MissingTopic):
			t.Doubt = max(t.Doubt, lag.TopicGone)
		case p.Conditions.Has(lag.UnknownEnd):
			t.Doubt = lag.Unreadable
		case p.Conditions.Has(lag.StaleEnd):
			t.Doubt = max(t.Doubt, lag.Stale)
		default:
			if p.Status = s.status(p, excuse, busy); p.Status == lag.Unjudged && s.counts(p, s.group.Settings) {
				t.Doubt = max(t.Doubt, lag.TooEarly)
			} else if p.Status == lag.Unjudged {
				t.Doubt = max(t.Doubt, lag.Undecidable)
			}
		}
		t.Status = max(t.Status, p.Status)
	}
	if t.Offsets == lag.Unknown && t.Lag == lag.Unknown {
		t.Doubt = max(t.Doubt, lag.Undecidable)
	}
	if t.Status > lag.OK {
		return
	}
	// The partition that was late cannot be seen now, so the verdict on it stands.
	switch {
	case s.Paging && s.Resting > s.window/2:
		t.Status = s.stopOrStall(&t.Partitions[0])
	case s.Paging:
		t.Status = lag.Error
	case s.Wait > s.limit():
		t.Status = lag.Warn
	}
}

func (s *step) status(p *lag.Partition, excuse excuse, busy map[int32]bool) lag.Status {
	switch {
	case p.Conditions.Has(lag.UncountedRecords) && secondsOf(p.MinTimeLag()) > s.giveUpAfter():
		return lag.Warn
	case p.Conditions.Has(lag.UncountedRecords):
		return lag.Unjudged
	case p.Conditions.Has(lag.MaybeMarker) && p.Lag > s.group.Settings.AllowedLag && s.Commits != commitsLast:
		return lag.Unjudged
	case len(s.topic.Misplaced) > 0 && s.rewound(p):
		return lag.Rewind
	case !s.counts(p, s.group.Settings):
		return lag.OK
	case !s.late(p) && p.TimeLag == lag.Unknown:
		return lag.Unjudged
	case !s.late(p):
		return lag.OK
	case p.Conditions.Has(lag.OpenTransaction):
		return lag.Warn
	case s.stopped(p) && !busy[p.Owner]:
		return s.stopOrStall(p)
	case s.Paging || excuse == overloaded && s.Wait > s.limit():
		return lag.Error
	}
	return lag.Warn
}

// late reports whether a partition that counts has a record that has waited too long.
func (s *step) late(p *lag.Partition) bool {
	age := secondsOf(p.MinTimeLag())
	// The record that such a reader committed last may be far older than the first unread one.
	if s.Commits == commitsLast && s.SeenOnTime {
		age = min(age, s.Wait)
	}
	if p.TimeLag == lag.Unknown || p.ID == s.Oldest.Partition {
		age = max(age, s.Wait)
	}
	return p.Expired || age > s.limit() || s.Paging && age > min(s.normalWait(), s.window)
}

func (s *step) rewound(p *lag.Partition) bool {
	i, ok := slices.BinarySearchFunc(s.topic.Misplaced, p.ID, func(m lag.Misplaced, id int32) int { return cmp.Compare(m.Partition, id) })
	if !ok {
		return false
	}
	lasted := secondsOf(s.now.Sub(s.topic.Misplaced[i].Since))
	return lasted >= rewindAfter*s.window && (p.Conditions.Has(lag.AheadOfLog) || lasted < s.window && s.counts(p, s.group.Settings))
}

// giveUpAfter returns how long a reader may leave records waiting, with no commit, before that is called a stop.
func (s *step) giveUpAfter() seconds {
	if s.Established || s.declared() {
		return s.limit()
	}
	return max(unknownStopAfter*s.window, slack*s.UsualWait.Highest.Height)
}

// stopped reports whether a late position has stopped, rather than moving too slowly.
func (s *step) stopped(p *lag.Partition) bool {
	rest, restBefore := secondsOf(s.now.Sub(p.MovedAt)), secondsOf(p.MovedAt.Sub(p.Before.At))
	if p.Before.At == 0 { // not seen to move by this process, so the record may know of a longer rest
		rest, restBefore = max(rest, s.Resting), 0
	}
	if !s.Paging {
		return !s.Established && min(rest, s.Resting) >= s.giveUpAfter()
	}
	return s.membersGone() || rest >= min(max(s.window/2, restFactor*restBefore), s.limit())
}

// ownersOnLatePartitions returns the members that have just moved a late partition. A
// consumer with a backlog works through one partition's fetch at a time, so its other
// partitions rest without being stuck.
func (s *step) ownersOnLatePartitions() map[int32]bool {
	var busy map[int32]bool
	for i := 0; i < len(s.topic.Partitions) && s.Wait > s.normalWait(); i++ {
		p := &s.topic.Partitions[i]
		if p.Owner != lag.Unknown && p.Before.At != 0 && secondsOf(s.now.Sub(p.MovedAt)) < s.window/2 && secondsOf(p.MinTimeLag()) > s.normalWait() {
			if busy == nil {
				busy = map[int32]bool{}
			}
			busy[p.Owner] = true
		}
	}
	return busy
}

func (s *step) stopOrStall(p *lag.Partition) lag.Status {
	if g := s.group; p.Owner != lag.Unknown || g.Query.InFlight() || g.Members > 0 && !p.Conditions.Has(lag.Unowned) {
		return lag.Stall
	}
	return lag.Stop
}
