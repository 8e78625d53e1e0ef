package verdict

import (
	"slices"
	"time"

	"lag_exporter/lag"
)

// facts is all that the verdict on one partition rests on.
type facts struct {
	window, patience time.Duration

	unmoved time.Duration // since the position last changed
	waited  time.Duration // of that, with records waiting
	ahead   time.Duration // beyond the log end
	rewound time.Duration // behind an earlier position

	behind      bool // more readable records wait than the group is allowed
	expiring    bool // the position is below the log start
	owned       bool
	blocked     bool // by an open transaction
	rising      bool
	groupMoving bool // the group has been seen to move
}

func (f *facts) verdict() lag.Status {
	overdue := f.waited >= f.patience
	switch {
	case f.ahead >= f.window/5:
		return lag.Rewind
	case f.expiring && !f.owned && f.unmoved >= f.patience:
		return lag.Stop
	case f.expiring && !f.groupMoving && f.unmoved < f.patience:
		return lag.Unjudged // most likely long dead, and must not pass for healthy first
	case !f.behind:
		return lag.OK
	case overdue && f.blocked:
		return lag.Warn
	case overdue && f.owned:
		return lag.Stall
	case overdue:
		return lag.Stop
	case f.rewound >= f.window/5 && f.rewound < f.window:
		return lag.Rewind
	case f.rising || f.expiring:
		return lag.Warn
	case !f.groupMoving:
		return lag.Unjudged
	}
	return lag.OK
}

// rhythm is how long a group has let records wait before its recent moves.
type rhythm struct {
	waits   []time.Duration // one per collection that saw a move, oldest first
	movedAt lag.Millis
}

const rhythmWaits = 9

// moved takes in a move. The wait before a position's first may have begun
// unobserved, so it can only lengthen another.
func (r *rhythm) moved(wait time.Duration, first bool, now lag.Millis) {
	if len(r.waits) > 0 && (first || r.movedAt == now) {
		last := &r.waits[len(r.waits)-1]
		*last, r.movedAt = max(*last, wait), now
		return
	}
	if len(r.waits) == rhythmWaits {
		r.waits = slices.Delete(r.waits, 0, 1)
	}
	r.waits, r.movedAt = append(r.waits, wait), now
}

// patience returns how long records may wait on an unmoved position, and
// whether that is more than a first guess.
func (r *rhythm) patience(s *lag.Settings, q *lag.Query) (time.Duration, bool) {
	switch {
	case s.Patience > 0:
		return s.Patience, true
	case q != nil && q.Rhythm > 0:
		return max(s.Window, 2*q.Rhythm), true
	case len(r.waits) < 2:
		return 3 * s.Window, false
	}
	var buffer [rhythmWaits]time.Duration
	waits := append(buffer[:0], r.waits...)
	slices.Sort(waits)
	// The upper median, since the first wait seen may have begun unobserved.
	return max(s.Window, 2*waits[len(waits)/2]), true
}
