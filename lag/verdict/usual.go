package verdict

import "time"

// seconds is a duration, kept small because a record has many.
type seconds float32

func secondsOf(d time.Duration) seconds { return seconds(float64(d) / float64(time.Second)) }

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// forgottenAfter is just over a week, so that a weekly rhythm is remembered. It
// follows the calendar, and is the one duration that does not scale with the window.
const forgottenAfter seconds = 8 * 24 * 3600

// usual learns how long something usually lasts, such as a record's wait. It is
// shown the present length at each collection. One peak teaches nothing: only a
// second one of about the same height does.
type usual struct {
	Length seconds `json:"length,omitzero"` // the longest that has repeated

	Turn    seconds `json:"turn,omitzero"` // the highest of the present rise, or the lowest of the present fall
	Falling bool    `json:"falling,omitzero"`
	// Peaks above Length that have not repeated yet.
	Highest peak `json:"highest,omitzero"`
	Latest  peak `json:"latest,omitzero"`

	Longest seconds `json:"longest,omitzero"` // since the last review
	Since   seconds `json:"since,omitzero"`   // the last review
}

type peak struct {
	Height seconds `json:"height"`
	Age    seconds `json:"age"`
}

func (u *usual) observe(length, elapsed seconds) {
	// A peak is a length that doubled and then halved, so jitter makes none.
	switch {
	case u.Falling && length <= 2*u.Turn:
		u.Turn = min(u.Turn, length)
	case !u.Falling && length < u.Turn/2:
		u.addPeak(u.Turn)
		u.Falling, u.Turn = true, length
	default:
		u.Falling, u.Turn = false, max(u.Turn, length)
	}
	u.Highest.age(elapsed)
	u.Latest.age(elapsed)

	// What has not happened again from one review to the next is forgotten.
	u.Longest, u.Since = max(u.Longest, length), u.Since+elapsed
	if u.Since > max(forgottenAfter, cyclesWatched*u.Length) {
		u.Length, u.Longest, u.Since = min(u.Length, u.Longest), length, 0
	}
}

func (u *usual) addPeak(height seconds) {
	for _, earlier := range [...]seconds{u.Highest.Height, u.Latest.Height} {
		if lower := min(height, earlier); max(height, earlier) <= 2*lower {
			u.Length = max(u.Length, lower)
		}
	}
	switch {
	case height > u.Highest.Height:
		u.Highest, u.Latest = peak{Height: height}, u.Highest
	case height > u.Length:
		u.Latest = peak{Height: height}
	}
}

func (p *peak) age(elapsed seconds) {
	if p.Age += elapsed; p.Height == 0 || p.Age > forgottenAfter {
		*p = peak{}
	}
}

// acceptAllSeen takes all that has been seen so far for usual.
func (u *usual) acceptAllSeen() { u.Length = max(u.Length, u.Longest) }
