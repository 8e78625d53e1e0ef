package lag

import (
	"math"
	"time"

	"lag_exporter/lag/trend"
)

// measure writes the group's numbers into a snapshot. This is the one place where lag is worked out.
func (g *groupState) measure(out *Group, now Millis) {
	*out = Group{
		ID: g.id, Name: g.name, Kind: g.kind, State: g.state, Err: g.err, Settings: g.settings, Query: g.query,
		Members: g.members, Owners: g.owners, Rebalancing: g.rebalancing, Rebalances: g.rebalances,
	}
	if g.err != nil {
		for i := range g.topics {
			t := &g.topics[i]
			t.trend.Miss()
			out.Past = append(out.Past, Past{Topic: t.name, Trend: t.trend, Limit: Unknown})
		}
		return
	}
	out.Topics = make([]Topic, len(g.topics))
	for i := range g.topics {
		m := measurement{group: g, topic: &g.topics[i], out: &out.Topics[i], now: now}
		m.measureTopic()
	}
}

// measurement is the work on one group and topic.
type measurement struct {
	group *groupState
	topic *groupTopic
	out   *Topic
	now   Millis

	positioned bool // some partition has a position
}

func (m *measurement) measureTopic() {
	topic, out := m.topic, m.out
	*out = Topic{Name: topic.name, Partitions: make([]Partition, len(topic.positions)), CatchUp: Unknown, Headroom: math.MaxInt64}
	if topic.log != nil {
		out.Width = len(topic.log.partitions)
	}
	for i := range topic.positions {
		m.measurePartition(&topic.positions[i], &out.Partitions[i])
		out.Conditions |= out.Partitions[i].Conditions
	}
	if out.Headroom == math.MaxInt64 {
		out.Headroom = Unknown
	}
	if out.MaxTimeLag == 0 && out.Conditions.Has(TimeUnknown) {
		out.MaxTimeLag = Unknown
	}
	if !m.positioned {
		out.Offsets = Unknown
	}
	if !m.positioned || out.Conditions.Has(UnknownEnd|MissingTopic) {
		out.Lag, out.MaxLag, out.MaxTimeLag, out.Headroom = Unknown, Unknown, Unknown, Unknown
	}
	if out.Lag == Unknown || out.Conditions.Has(StaleEnd) {
		topic.trend.Miss()
	} else {
		m.remember()
	}
	out.History, out.Trend = topic.history, topic.trend
}

// remember adds the topic's totals, which must be exact, to its trend and its history.
func (m *measurement) remember() {
	topic, out, settings := m.topic, m.out, m.group.settings
	topic.trend.Add(trend.Measurement{
		At: m.now, Lag: out.Lag, TimeLag: out.MaxTimeLag, AtLeast: out.Conditions.Has(TimeUnknown),
		Consumed: topic.consumed - topic.history.Now.Consumed, Produced: topic.produced - topic.history.Now.Produced,
	}, settings.Window/samplesPerWindow, settings.LongestPause())
	topic.history.add(Sample{m.now, out.Lag, topic.consumed, topic.produced}, settings.Window)
	out.CatchUp = topic.history.catchUp(settings.Window)
}

func (m *measurement) measurePartition(state *positionState, p *Partition) {
	l := m.topic.partition(state.partition)
	*p = Partition{
		ID: state.partition, Owner: state.owner, Offset: state.offsetIn(l), MovedAt: state.movedAt, Before: state.before,
		End: Unknown, Lag: Unknown, TimeLag: Unknown,
	}
	if l != nil {
		p.End = l.End
	}
	if log := m.topic.log; log != nil && log.unplaced != 0 {
		p.Conditions = UnknownEnd | log.unplaced
		return
	}
	if state.offset == Unknown {
		m.measureUncommitted(state, l, p)
		return
	}
	m.addPosition(state, p.Offset)
	if state.owner == Unknown && m.group.assigned {
		p.Conditions |= Unowned
	}
	if m.topic.log != nil && m.topic.log.missing {
		p.Conditions |= MissingTopic
		return
	}
	if p.Lag = state.lagIn(l, m.group.kind); l == nil || p.Lag == Unknown {
		p.Lag = Unknown
		p.Conditions |= UnknownEnd
		return
	}
	expired := state.expiredIn(l, m.group)
	m.out.Lag, m.out.MaxLag, m.out.Expired = m.out.Lag+p.Lag, max(m.out.MaxLag, p.Lag), m.out.Expired+expired
	p.Expired = expired > 0
	p.Conditions |= m.conditions(state, l, p)
	m.measureTime(state, l, p)
	if !l.fresh { // the log has reached the position at least
		p.End = max(p.End, p.Offset)
	}
}

// measureUncommitted says what is known of a partition without a position. If the group
// should read it, the totals lack whatever it holds.
func (m *measurement) measureUncommitted(state *positionState, l *partitionState, p *Partition) {
	if p.Conditions = Uncommitted; m.group.kind == Spark { // a query may leave it out on purpose
		return
	}
	if state.owner == Unknown && m.group.assigned {
		p.Conditions |= Unassigned
	}
	switch {
	case m.topic.log != nil && m.topic.log.missing:
		p.Conditions |= MissingTopic
	case l == nil: // Kafka hides the commits in a topic that may not be described
		p.Conditions |= UnknownEnd
	case state.owner == Unknown && m.group.settings.IgnoreUnowned: // the user says that it is left out on purpose
	case l.End > l.Start:
		if p.Conditions |= UncountedRecords; state.watchingEnd && state.oldest.Offset < l.End {
			age, _ := state.oldest.Age(m.now)
			p.waitedSeconds = uint32(age.Seconds())
		}
	case !l.fresh: // it was empty, and may be so no longer
		p.Conditions |= StaleEnd
	}
}

func (m *measurement) addPosition(state *positionState, offset int64) {
	m.positioned = true
	if misplaced, found := m.topic.misplaced[state.partition]; found {
		m.out.Misplaced = append(m.out.Misplaced, Misplaced{state.partition, misplaced.since})
	}
	if offset == Unknown || m.out.Offsets == Unknown {
		m.out.Offsets, m.out.InFlight = Unknown, Unknown
		return
	}
	m.out.Offsets += offset
	if m.group.kind == Spark {
		m.out.InFlight += max(state.extra-offset, 0)
	}
}

func (m *measurement) conditions(state *positionState, l *partitionState, p *Partition) Condition {
	var c Condition
	if !l.fresh {
		c = StaleEnd
	}
	if state.lostOnlyOne(l) {
		c |= MaybeExpired
	}
	switch g := m.group; {
	case p.Offset > l.End && l.fresh:
		return AheadOfLog
	case p.Lag == 0 || g.kind == Share:
	case state.oldest.Offset >= l.End:
		c |= OnlyMarkers
	case state.resting && l.transactionOpen && state.oldest.Offset == l.stableOffset:
		c |= OpenTransaction
	case p.Lag == 1 && !p.Expired && l.growth == 0 && !state.recordConfirmed() && m.topic.log.readDeniedTill != 0 &&
		(g.members > 0 || g.movedAt > state.movedAt || !state.restedAtEnd):
		c, state.waiting = c|MaybeMarker, likelyMarker
	}
	return c
}

func (m *measurement) measureTime(state *positionState, l *partitionState, p *Partition) {
	if !p.Waiting() && l.fresh && !p.Conditions.Has(MaybeMarker) {
		p.TimeLag = 0
		return
	}
	// A record may wait that nothing is known of: past a stale end, or in place of a marker.
	if !p.Waiting() || state.oldest.Offset >= l.End {
		p.Conditions |= TimeUnknown
		return
	}
	// What has come after a likely marker proves a wait, but the marker itself does not.
	oldest, pastMarker := state.oldest, state.waiting == likelyMarker && state.oldest.Offset+1 < l.End
	if pastMarker {
		oldest.Offset++
		l.timeline.Date(&oldest, m.now)
	}
	age, known := oldest.Age(m.now)
	if known = known && !pastMarker; known {
		p.TimeLag = age
	} else {
		p.Conditions, p.waitedSeconds = p.Conditions|TimeUnknown, uint32(age.Seconds())
	}
	// A producer may stamp a record with any time. And if only markers or aborted records
	// lie before a pause of the log, the first real record is younger by that pause.
	if oldest.ByTimestamp() || oldest.Offset < l.pausedAt && state.waiting != recordAtOldest {
		p.Conditions |= TimeUnchecked
	}
	if known || age >= time.Second { // a smaller bound is only the length of this collection
		m.out.MaxTimeLag = max(m.out.MaxTimeLag, age)
	}
	room := l.headroom(m.topic.log.retention, state.oldest.Offset, p.TimeLag, m.now)
	// The topic's headroom is the least of its partitions'. It is Unknown, which is
	// less than any, if one of them is; but 0 if a partition is losing records already.
	if p.Expired || room == 0 || m.out.Headroom == 0 {
		m.out.Headroom = 0
	} else {
		m.out.Headroom = min(m.out.Headroom, room)
	}
}
