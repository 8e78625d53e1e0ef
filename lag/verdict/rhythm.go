package verdict

// Durations here and in the other files are in windows, unless they say otherwise.
const (
	// slack is how much longer than usual a wait must be to be late.
	slack = 1.4
	// A reader is fresh while no record has waited longer than this.
	freshWait = 0.2

	// A reader that is not always fresh has shown its rhythm once it has been
	// watched for this long, and for so many times its longest wait, and has moved
	// in so many separate windows.
	probation, cyclesWatched, windowsMoved = 5, 2.5, 3

	// A moving reader whose wait stays level for this long has a new usual wait.
	// It is a day at the default window.
	plateau = 288
	// The usual rate of production and the usual backlog are means over about this long.
	rateSpan = 12
)

// rhythm is what has been learned of a reader.
type rhythm struct {
	// Established says that the reader has shown its rhythm. Until then it is never paged on a guess.
	Established bool  `json:"established,omitzero"`
	SeenOnTime  bool  `json:"seen_on_time,omitzero"`
	Moves       uint8 `json:"moves,omitzero"` // the separate windows in which it has moved

	UsualWait    usual   `json:"usual_wait,omitzero"`
	UsualAbsence usual   `json:"usual_absence,omitzero"`
	UsualSilence usual   `json:"usual_silence,omitzero"`
	UsualRate    float32 `json:"usual_rate,omitzero"`    // offsets written a second
	UsualBacklog float32 `json:"usual_backlog,omitzero"` // offsets that wait

	Watched   seconds `json:"watched,omitzero"`
	Fresh     seconds `json:"fresh,omitzero"`      // it has had members, and been fresh and moving
	SinceMove seconds `json:"since_move,omitzero"` // of any position
	NextMove  seconds `json:"next_move,omitzero"`  // until a move counts as another

	Level    seconds `json:"level,omitzero"` // the wait of what may be a plateau
	LevelFor seconds `json:"level_for,omitzero"`
}

// declared reports whether the user has given the limit.
func (s *step) declared() bool { return s.group.Settings.Patience > 0 }

// limit returns the wait beyond which the reader is late.
func (s *step) limit() seconds {
	switch {
	case s.declared():
		return secondsOf(s.group.Settings.Patience)
	case s.Established:
		return max(s.window, slack*s.UsualWait.Length)
	}
	return s.window
}

// normalWait returns the wait up to which all is well. It is below the limit, so that a
// reader that hovers around the limit has one incident and not many.
func (s *step) normalWait() seconds {
	if s.declared() {
		return s.limit() / slack
	}
	return min(max(freshWait*s.window, s.UsualWait.Length), s.limit())
}

func (s *step) learn() {
	s.Watched += s.elapsed
	s.SeenOnTime = s.SeenOnTime || s.age <= s.limit() && !s.undated && !s.hidden
	s.UsualWait.observe(s.Wait, s.elapsed)
	s.UsualAbsence.observe(s.Absent, s.elapsed)
	s.UsualSilence.observe(s.Silent, s.elapsed)
	if !s.Established {
		s.establish()
	}
	if s.Wait <= s.normalWait() || !s.Established {
		s.learnTraffic()
	}
	s.learnPlateau()
}

// establish decides whether the reader has now shown its rhythm.
func (s *step) establish() {
	s.SinceMove, s.NextMove = lasted(s.SinceMove, !s.moved, s.elapsed), max(s.NextMove-s.elapsed, 0)
	if s.moved && s.NextMove == 0 {
		s.Moves, s.NextMove = min(s.Moves, probation)+1, s.window
	}
	s.Fresh = lasted(s.Fresh, s.group.Members > 0 && !s.undated && max(s.age, s.SinceMove) <= freshWait*s.window, s.elapsed)

	switch longest := s.UsualWait.Longest; {
	// A stream. If it was late before, it has now been fresh for longer, so that was an outage.
	case s.Fresh >= max(s.window, longest):
		s.Established = true
	case s.Moves >= windowsMoved && s.Watched >= max(probation*s.window, cyclesWatched*longest):
		s.Established = true
		s.UsualWait.acceptAllSeen()
		s.UsualAbsence.acceptAllSeen()
		s.UsualSilence.acceptAllSeen()
	}
}

// learnTraffic keeps means that follow about the last hour.
func (s *step) learnTraffic() {
	if t := s.traffic; t.Seconds > 0 {
		weight := float32(min(t.Seconds/min(s.Watched, max(rateSpan*s.window, cyclesWatched*s.UsualWait.Length)), 1))
		s.UsualRate += (t.Written/float32(t.Seconds) - s.UsualRate) * weight
		s.UsualBacklog += (float32(s.backlog) - s.UsualBacklog) * weight
	}
}

// learnPlateau accepts a longer wait that neither grows nor shrinks, as when a delay is
// raised on purpose. A slow drift never stays level, and a stopped reader does not move.
func (s *step) learnPlateau() {
	level := s.Wait > s.limit() && s.Wait <= 1.1*s.Level && s.Wait >= s.Level/2 && s.Resting <= s.limit()
	if s.LevelFor = lasted(s.LevelFor, level, s.elapsed); !level {
		s.Level = s.Wait
	} else if s.LevelFor > plateau*s.window {
		s.UsualWait.Length = max(s.UsualWait.Length, s.Wait, s.Level)
	}
}
