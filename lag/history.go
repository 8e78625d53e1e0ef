package lag

import (
	"slices"
	"time"
)

// Sample is one group's standing in one topic at one moment. Consumed and
// Produced count offsets from an arbitrary origin, and never fall.
type Sample struct {
	At                      Millis
	Lag, Consumed, Produced int64
}

// History is how a group's standing in a topic has changed over at least the
// last three windows, if it has been watched that long.
type History struct {
	Past []Sample // oldest first; about ten a window, and none while nothing changes
	Now  Sample   // the last with a known lag; At is 0 if there has been none
}

const (
	samplesPerWindow = 10
	historySamples   = 3*samplesPerWindow + 2
	historySlack     = 4
)

// add records s. Snapshots share Past, so it is only appended to or replaced.
func (h *History) add(s Sample, window time.Duration) {
	previous := h.Now
	h.Now = s
	if len(h.Past) == 0 {
		h.append(s)
		return
	}
	last, step := h.Past[len(h.Past)-1], window/samplesPerWindow
	if s.At.Sub(last.At) < step || last.sameAs(s) {
		return
	}
	if previous.At.Sub(last.At) >= step { // the end of a quiet spell
		h.append(previous)
	}
	h.append(s)
}

func (h *History) append(s Sample) {
	if n := len(h.Past); n == cap(h.Past) {
		kept := h.Past[max(n-historySamples, 0):]
		h.Past = append(make([]Sample, 0, min(2*n+1, historySamples+historySlack)), kept...)
	}
	h.Past = append(h.Past, s)
}

func (s Sample) sameAs(other Sample) bool {
	s.At = other.At
	return s == other
}

// Span returns how far back the history reaches.
func (h *History) Span() time.Duration {
	if len(h.Past) == 0 {
		return 0
	}
	return h.Now.At.Sub(h.Past[0].At)
}

// Ago returns the standing d before Now, interpolated between samples, or the
// oldest sample if the history is shorter.
func (h *History) Ago(d time.Duration) Sample {
	at, later := h.Now.At.Add(-d), h.Now
	for _, s := range slices.Backward(h.Past) {
		if s.At < at {
			fraction := float64(at-s.At) / float64(later.At-s.At)
			mix := func(a, b int64) int64 { return a + int64(fraction*float64(b-a)) }
			return Sample{at, mix(s.Lag, later.Lag), mix(s.Consumed, later.Consumed), mix(s.Produced, later.Produced)}
		}
		later = s
	}
	return later
}

// Rates returns the offsets consumed and produced per second from one age to a
// smaller one. ok is false if the history covers none of that time.
func (h *History) Rates(from, to time.Duration) (consumed, produced float64, ok bool) {
	a, b := h.Ago(from), h.Ago(to)
	seconds := b.At.Sub(a.At).Seconds()
	if seconds <= 0 {
		return 0, 0, false
	}
	return float64(b.Consumed-a.Consumed) / seconds, float64(b.Produced-a.Produced) / seconds, true
}

// catchUp returns the time until the lag is gone at the pace at which it has
// fallen from its peak within the window, or Unknown if it is not falling.
func (h *History) catchUp(window time.Duration) time.Duration {
	now, recent := h.Now, h.Ago(window/3)
	// Reading must explain the fall: retention and resets shrink lag too.
	if now.Lag == 0 || recent.Consumed == now.Consumed {
		return Unknown
	}
	// Lag falls at every commit, even if the reader is losing ground, so only samples
	// taken just after a commit are compared. Such a sample also holds what was produced
	// between the commit and the collection, so a fall must be larger than that.
	peak, from := h.Past[0], now.At.Add(-window)
	fell := h.Span() < window/3 // a short history has no two such samples
	for i, s := range h.Past[1:] {
		if before := h.Past[i]; s.Consumed > before.Consumed {
			fell = fell || s.Lag-(s.Produced-before.Produced) > now.Lag
			if s.At <= from || s.Lag >= peak.Lag {
				peak = s
			}
		}
	}
	stalled := peak.At < recent.At && recent.Lag <= now.Lag
	if stalled || peak.Lag <= now.Lag || !fell {
		return Unknown
	}
	return duration(float64(now.At.Sub(peak.At)) * float64(now.Lag) / float64(peak.Lag-now.Lag))
}
