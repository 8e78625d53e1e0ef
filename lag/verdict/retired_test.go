package verdict

import (
	"testing"
	"time"

	"lag_exporter/lag"
)

func TestWhichQueriesAreRetired(t *testing.T) {
	const month = 30 * 24 * time.Hour
	now := lag.MillisOf(time.Unix(1_800_000_000, 0))
	for _, test := range []struct {
		name   string
		change func(*lag.Group)
		want   bool
	}{
		{"records have waited as long", func(*lag.Group) {}, true},
		{"records have expired", func(g *lag.Group) { g.Topics[0] = lag.Topic{Expired: 1} }, true},
		{"it never committed", func(g *lag.Group) { g.Query.Committed, g.Query.PlannedAt = lag.Unknown, g.Query.CommittedAt }, true},
		{"its lag is not known for now", func(g *lag.Group) { g.Topics[0].MaxTimeLag, g.Query.WasRetired = lag.Unknown, true }, true},
		{"it is caught up", func(g *lag.Group) { g.Topics[0].MaxTimeLag = 0 }, false},
		{"records came only lately", func(g *lag.Group) { g.Topics[0].MaxTimeLag = month - time.Hour }, false},
		{"it works on an old backlog", func(g *lag.Group) { g.Query.CommittedAt = now.Time().Add(time.Hour - month) }, false},
		{"it has an open page", func(g *lag.Group) { g.Urgency, g.Query.WasRetired = lag.Page, true }, false},
		{"it is named by its own path", func(g *lag.Group) { g.Query.RetiresAfter = 0 }, false},
		{"its usual gap is long", func(g *lag.Group) { g.Query.RetiresAfter = 3 * month }, false},
		{"its patience is longer", func(g *lag.Group) { g.Settings.Patience = 3 * month }, false},
	} {
		g := &lag.Group{
			Query:    &lag.Query{CommittedAt: now.Time().Add(-month), RetiresAfter: month},
			Settings: &lag.Settings{}, Topics: []lag.Topic{{MaxTimeLag: month}},
		}
		if test.change(g); isRetired(g, now) != test.want {
			t.Errorf("%s: retired is %t", test.name, !test.want)
		}
	}
}
