package lag_test

import (
	"testing"

	"lag_exporter/lag"
)

func TestACollectionDoesNotWaitForANewPolicy(t *testing.T) {
	tracker := lag.NewTracker(lag.Policy{})
	collect := func(now lag.Millis, readers ...lag.Reader) []lag.Group {
		tracker.Observe(now, readers, nil)
		return tracker.Advance().Groups
	}
	collect(1, lag.Reader{ID: "old"})
	tracker.SetPolicy(lag.Policy{Settings: func(id string) lag.Settings {
		if id == "old" { // this would never return if the tracker were locked
			collect(2, lag.Reader{ID: "old"}, lag.Reader{ID: "new"})
		}
		return lag.Settings{AllowedLag: 7}
	}})
	for _, g := range collect(3, lag.Reader{ID: "old"}, lag.Reader{ID: "new"}) {
		if g.Settings.AllowedLag != 7 {
			t.Errorf("%s has %+v", g.ID, g.Settings)
		}
	}
}
