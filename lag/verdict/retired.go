package verdict

import (
	"slices"

	"lag_exporter/lag"
)

// isRetired reports whether a judged Spark query was abandoned so long ago that it should
// raise nothing. Once retired it stays so until it commits, even while its lag is not known.
func isRetired(g *lag.Group, now lag.Millis) bool {
	q := g.Query
	if q == nil || q.RetiresAfter == 0 || q.Planned == lag.Unknown || g.Urgency == lag.Page {
		return false
	}
	last, after := q.CommittedAt, max(q.RetiresAfter, g.Settings.Patience)
	if q.Committed == lag.Unknown {
		last = q.PlannedAt
	}
	abandons := func(t lag.Topic) bool { return t.Expired > 0 || t.MaxTimeLag >= after }
	return now.Time().Sub(last) >= after && (q.WasRetired || slices.ContainsFunc(g.Topics, abandons))
}
