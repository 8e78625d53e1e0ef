package lag

import (
	"math"
	"slices"
	"time"
)

// judge writes the group's part of a snapshot. This is the one place where
// lag is worked out.
func (g *groupState) judge(out *Group, now Millis) {
	*out = Group{
		ID: g.id, Name: g.name, Kind: g.kind, State: g.state, Err: g.err, Settings: g.settings, Query: g.query,
		Members: g.members, Owners: g.owners, Rebalancing: g.rebalancing,
	}
	out.Patience, out.rhythmKnown = g.patience(g.settings, g.query)
	for _, at := range g.rebalances {
		if now.Sub(at) <= 3*g.settings.Window {
			out.Rebalances++
		}
	}
	if g.err != nil {
		return
	}
	out.Status, out.Judged, out.Topics = OK, true, make([]Topic, len(g.topics))
	for i := range g.topics {
		j := judgement{group: g, topic: &g.topics[i], out: &out.Topics[i], patience: out.Patience, now: now}
		j.judgeTopic()
		out.Status = max(out.Status, min(j.out.Status, Error))
		out.Judged = out.Judged && !j.unjudged
	}
}

// judgement is the work on one group and topic.
type judgement struct {
	group    *groupState
	topic    *topicTrack
	out      *Topic
	patience time.Duration
	now      Millis

	positioned bool // some partition has a position
	unjudged   bool // some partition has no status
}

func (j *judgement) judgeTopic() {
	topic, out := j.topic, j.out
	*out = Topic{Name: topic.name, Partitions: make([]Partition, len(topic.tracks)), CatchUp: Unknown, Headroom: math.MaxInt64}
	if topic.log != nil {
		out.Width = len(topic.log.partitions)
	}
	for i := range topic.tracks {
		t, p := &topic.tracks[i], &out.Partitions[i]
		j.judgePartition(t, p)
		t.status = p.Status
		out.Conditions |= p.Conditions
		out.Status = max(out.Status, p.Status)
		j.unjudged = j.unjudged || p.Status == Unjudged
	}
	if j.unjudged && out.Status == OK {
		out.Status = Unjudged
	}
	if out.Headroom == math.MaxInt64 {
		out.Headroom = Unknown
	}
	if out.MaxTimeLag == 0 && out.Conditions.Has(TimeUnknown) {
		out.MaxTimeLag = Unknown
	}
	if !j.positioned {
		out.Offsets = Unknown
	}
	switch {
	case !j.positioned || out.Conditions.Has(UnknownEnd|MissingTopic):
		out.Lag, out.MaxLag, out.MaxTimeLag, out.Headroom = Unknown, Unknown, Unknown, Unknown
	case !out.Conditions.Has(StaleEnd):
		window := j.group.settings.Window
		topic.history.add(Sample{j.now, out.Lag, topic.consumed, topic.produced}, window)
		out.CatchUp = topic.history.catchUp(window)
	}
	out.History = topic.history
}

func (j *judgement) judgePartition(t *track, p *Partition) {
	l := j.topic.partition(t.Partition)
	*p = Partition{
		ID: t.Partition, Owner: t.owner, Offset: t.offsetIn(l), MovedAt: t.movedAt,
		End: Unknown, Lag: Unknown, TimeLag: Unknown,
	}
	if l != nil {
		p.End = l.End
	}
	if t.motion != nil {
		p.Before = t.motion.before
	}
	if t.Offset == Unknown {
		p.Conditions, p.Status = Uncommitted, j.uncommittedStatus(t, l)
		return
	}
	j.addOffset(t, p.Offset)
	if g := j.group; t.owner == Unknown && (g.members > 0 && !g.rebalancing || g.ownsAny()) {
		p.Conditions |= Unowned
	}
	if j.topic.log != nil && j.topic.log.missing {
		p.Conditions |= MissingTopic
		return
	}
	if p.Lag = t.lagIn(l, j.group.kind); l == nil || p.Lag == Unknown {
		p.Lag = Unknown
		p.Conditions |= UnknownEnd
		return
	}
	j.out.Lag += p.Lag
	j.out.MaxLag = max(j.out.MaxLag, p.Lag)
	j.out.Expired += t.expiredIn(l, j.group)

	p.Conditions |= j.conditions(t, l, p)
	waiting := p.Lag > 0 && !p.Conditions.Has(OnlyMarkers|MaybeMarker)
	j.judgeTime(t, l, p, waiting)
	if p.Status = t.status; l.fresh {
		p.Status = j.status(t, l, p, waiting)
	} else {
		p.End = max(p.End, p.Offset)
	}
}

func (j *judgement) addOffset(t *track, offset int64) {
	j.positioned = true
	if offset == Unknown || j.out.Offsets == Unknown {
		j.out.Offsets, j.out.InFlight = Unknown, Unknown
		return
	}
	j.out.Offsets += offset
	if j.group.kind == Spark {
		j.out.InFlight += max(t.extra-offset, 0)
	}
}

func (g *groupState) ownsAny() bool {
	return slices.ContainsFunc(g.owners, func(m Member) bool { return len(m.Assigned) > 0 })
}

func (j *judgement) conditions(t *track, l *partitionLog, p *Partition) Condition {
	var c Condition
	if !l.fresh {
		c = StaleEnd
	}
	switch g := j.group; {
	case p.Offset > l.End && l.fresh:
		return AheadOfLog
	case p.Lag == 0 || g.kind == Share:
	case t.oldest >= l.End:
		c |= OnlyMarkers
	case t.resting && l.blocked && t.oldest == l.stable:
		c |= OpenTransaction
	case p.Lag == 1 && l.growth == 0 && !t.confirmed && j.topic.log.readDeniedTill != 0 &&
		(g.members > 0 || g.movedAt > t.movedAt):
		c |= MaybeMarker
	}
	return c
}

func (j *judgement) judgeTime(t *track, l *partitionLog, p *Partition, waiting bool) {
	if !waiting && l.fresh {
		p.TimeLag = 0
		return
	}
	// Behind a stale end, records may wait that nothing is known of.
	if !waiting || t.oldest >= l.End {
		p.Conditions |= TimeUnknown
		return
	}
	age, known := t.arrival.age(t.oldest, j.now)
	if known {
		p.TimeLag = age
	} else {
		p.Conditions |= TimeUnknown
	}
	if known || age >= time.Second { // a bound of less is only the length of this collection
		j.out.MaxTimeLag = max(j.out.MaxTimeLag, age)
	}
	room := l.headroom(j.topic.log.retention, t.oldest, p.TimeLag, j.now)
	if t.expiredIn(l, j.group) > 0 {
		room = 0
	}
	// One partition's unknown room hides the others', unless one has none left.
	if room == 0 || j.out.Headroom == 0 {
		j.out.Headroom = 0
	} else {
		j.out.Headroom = min(j.out.Headroom, room)
	}
}

func (j *judgement) status(t *track, l *partitionLog, p *Partition, waiting bool) Status {
	g := j.group
	ignored := g.settings.IgnoreUnowned && p.Conditions.Has(Unowned)
	behind := waiting && p.Lag > g.settings.AllowedLag && !ignored
	if !behind {
		t.waitingSince = 0
	} else if t.waitingSince == 0 {
		t.waitingSince = j.now
	}
	if ignored {
		return OK
	}
	f := facts{
		window: g.settings.Window, patience: j.patience,
		unmoved: j.now.Sub(t.movedAt), waited: t.waited(j.now),
		behind: behind, expiring: t.expiredIn(l, g) > 0, blocked: p.Conditions.Has(OpenTransaction),
		owned:  t.owner != Unknown || g.query.InFlight() || g.members > 0 && !p.Conditions.Has(Unowned),
		rising: t.motion != nil && t.motion.trend.rising, groupMoving: g.movedAt != 0,
	}
	if g.settings.Patience == 0 { // a group's partitions need not share one rhythm
		f.patience = max(f.patience, 2*t.usualWait())
	}
	if p.Conditions.Has(AheadOfLog) {
		s := t.setback()
		if s.aheadSince == 0 {
			s.aheadSince = j.now
		}
		f.ahead = j.now.Sub(s.aheadSince)
	} else if t.motion != nil && t.motion.setback != nil {
		s := t.motion.setback
		if s.aheadSince = 0; s.at != 0 {
			f.rewound = j.now.Sub(s.at)
		}
	}
	return f.verdict()
}

// uncommittedStatus warns of an owner that lets a partition grow and never commits.
func (j *judgement) uncommittedStatus(t *track, l *partitionLog) Status {
	if t.owner != Unknown && l != nil && l.growth > 0 && t.waitingSince == 0 {
		t.waitingSince = j.now
	}
	if t.waited(j.now) >= j.patience {
		return Warn
	}
	return OK
}
