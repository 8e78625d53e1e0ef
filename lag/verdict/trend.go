package verdict

// trend tells whether a moving reader falls behind. It follows the lowest lag
// just after a move in each third of the window, which a sawtooth cannot hide.
// A third without a move is skipped, so a slow rhythm stretches the window.
type trend struct {
	third      uint32
	older, old low // of the two thirds before
	low        low // of this third
	floor      float32
	base       float32 // the low at which the present rise began
	streak     uint8   // thirds in that rise
	rising     bool
}

// low is kept small: a trend needs few digits, and only differences of ends.
type low struct {
	lag float32
	end uint32
}

// moved takes in the lag and the log end just after a move, and how much the
// log had grown since the collection before.
func (t *trend) moved(third uint32, lag, end, growth int64) {
	// The move happened between two collections, so the lag just after it was
	// at least this. Without that bound, a beat between the commit and scrape
	// intervals would look like a rise.
	floor, now := float32(lag-growth), low{float32(lag), uint32(end)}
	if third != t.third {
		if t.third != 0 {
			t.endThird()
		}
		t.third, t.low, t.floor = third, now, floor
	} else {
		t.floor = min(t.floor, floor)
		if now.lag < t.low.lag {
			t.low = now
		}
	}
	if now.lag <= t.old.lag {
		t.rising = false
	}
}

func (t *trend) endThird() {
	if t.streak > 0 && t.low.lag > t.old.lag {
		t.streak = min(t.streak+1, 3)
	} else {
		t.streak, t.base = 1, t.low.lag
	}
	rise, produced := t.low.lag-t.older.lag, float32(t.low.end-t.older.end)
	t.rising = t.streak == 3 && rise*10 > produced && t.floor > t.base
	t.older, t.old = t.old, t.low
}
