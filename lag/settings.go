package lag

import "time"

// DefaultWindow is the window unless a user sets one.
const DefaultWindow = 5 * time.Minute

// Settings is what a user can choose per group.
type Settings struct {
	Window        time.Duration // the least wait that is late; the other durations of the verdict scale with it
	Patience      time.Duration // the wait beyond which the group is late; 0 learns it from its rhythm
	AllowedLag    int64         // a partition this far behind is still OK
	IgnoreUnowned bool          // partitions that a live group no longer owns are OK
	MaxUrgency    *Urgency      // nil is Page, except for the throwaway groups of tools
	Interval      time.Duration // the longest planned time between collections; in a much longer gap, nobody watched

	TotalsOnly bool              // outputs leave out per-partition series
	Labels     map[string]string // extra labels of the info series
}

// LongestPause returns the time between two collections beyond which nobody was watching.
func (s *Settings) LongestPause() time.Duration { return max(s.Window/2, 3*s.Interval) }

// Policy chooses the settings of each group.
type Policy struct {
	// Window is how long the last log end stands in for an unreadable one, and
	// the window of groups whose settings have none.
	Window time.Duration
	// Settings is called once per group, with its ID. It may be nil.
	Settings func(id string) Settings
}

func (p Policy) settingsOf(id string) *Settings {
	var s Settings
	if p.Settings != nil {
		s = p.Settings(id)
	}
	if s.Window <= 0 {
		s.Window = p.Window
	}
	return &s
}
