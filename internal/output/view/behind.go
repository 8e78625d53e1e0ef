package view

import (
	"cmp"
	"time"

	"lag_exporter/lag"
)

// Behind is how far behind a group, topic, member or partition is. Each number
// is exact, a lower bound, or lag.Unknown.
type Behind struct {
	Lag                        int64
	TimeLag                    time.Duration
	LagAtLeast, TimeLagAtLeast bool
}

// InPartition returns how far behind a reader is in p.
func InPartition(p *lag.Partition) Behind {
	stale := p.Conditions.Has(lag.StaleEnd)
	return Behind{p.Lag, p.MinTimeLag(), stale, stale || p.TimeLag == lag.Unknown}.plain()
}

// InTopic returns how far behind a reader is in t: the sum of lag, and the largest time lag.
func InTopic(t *lag.Topic) Behind { return inTopic(t).plain() }

func inTopic(t *lag.Topic) Behind {
	b := Behind{t.Lag, t.MaxTimeLag, t.Conditions.Has(lag.BoundsLag), t.Conditions.Has(lag.BoundsTimeLag)}
	for i := 0; i < len(t.Partitions) && b.TimeLagAtLeast; i++ {
		b.TimeLag = max(b.TimeLag, t.Partitions[i].MinTimeLag())
	}
	return b
}

// plain leaves a time lag of at least 0 unknown, and marks nothing unknown as a bound.
func (b Behind) plain() Behind {
	if b.TimeLag == 0 && (b.TimeLagAtLeast || b.Lag == lag.Unknown) {
		b.TimeLag = lag.Unknown
	}
	b.LagAtLeast, b.TimeLagAtLeast = b.LagAtLeast && b.Lag != lag.Unknown, b.TimeLagAtLeast && b.TimeLag != lag.Unknown
	return b
}

// moreBehind orders by time lag as it is shown, in seconds, and then by lag.
func moreBehind(a, b Behind) int {
	return cmp.Or(cmp.Compare(b.TimeLag/time.Second, a.TimeLag/time.Second), cmp.Compare(b.Lag, a.Lag))
}

// LagText writes the lag for people.
func (b Behind) LagText() string { return marked(Count(b.Lag), b.LagAtLeast) }

// TimeLagText writes the time lag for people.
func (b Behind) TimeLagText() string { return marked(Duration(b.TimeLag), b.TimeLagAtLeast) }

func marked(text string, atLeast bool) string {
	if atLeast {
		return AtLeast + text
	}
	return text
}
