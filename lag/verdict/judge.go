// Package verdict judges each reader of a snapshot. It is the only place that does.
package verdict

import (
	"cmp"
	"maps"
	"time"

	"lag_exporter/lag"
)

// Judge remembers how the readers of one cluster have moved. Its zero value has seen none.
type Judge struct {
	groups map[string]*groupState // by id
	last   lag.Millis
}

type groupState struct {
	rhythm
	topics []topicState // by name
	seenAt lag.Millis
}

type topicState struct {
	name      string
	since     lag.Millis
	positions []positionState // as in the last snapshot
}

type positionState struct {
	end                      int64
	waitingSince, aheadSince lag.Millis
	motion                   *motion // nil until it has moved
	id                       int32
	status                   lag.Status
}

type motion struct {
	waits [2]time.Duration // before the last two moves
	trend trend
}

// Judge sets every verdict in s, which must be newer than the snapshot before.
func (j *Judge) Judge(s *lag.Snapshot) {
	if j.groups == nil || s.At < j.last {
		j.groups = map[string]*groupState{}
	}
	j.last = s.At
	for i := range s.Groups {
		g := &s.Groups[i]
		state := j.groups[g.ID]
		if state == nil {
			state = &groupState{}
			j.groups[g.ID] = state
		}
		state.judge(g, s.At)
	}
	maps.DeleteFunc(j.groups, func(_ string, g *groupState) bool { return g.seenAt != s.At })
}

func (s *groupState) judge(g *lag.Group, now lag.Millis) {
	if s.seenAt = now; g.Err != nil {
		g.Doubt = lag.Unreadable
		return
	}
	known := s.topics
	s.topics = make([]topicState, len(g.Topics))
	for i := range g.Topics {
		t := &g.Topics[i]
		for len(known) > 0 && known[0].name < t.Name {
			known = known[1:]
		}
		if s.topics[i] = (topicState{name: t.Name, since: t.Since}); len(known) > 0 && known[0].name == t.Name && known[0].since == t.Since {
			s.topics[i] = known[0]
		}
		s.topics[i].observe(g, t, &s.rhythm, now)
	}
	g.Patience, g.RhythmKnown = s.patience(g.Settings, g.Query)
	for i := range g.Topics {
		t := &g.Topics[i]
		s.topics[i].judge(g, t, s.movedAt != 0, now)
		g.Status, g.Doubt = max(g.Status, min(t.Status, lag.Error)), max(g.Doubt, t.Doubt)
	}
	if g.Lag() == lag.Unknown && g.Doubt == lag.NoDoubt { // it has no position anywhere
		g.Doubt = lag.TooEarly
	}
	withholdOK(&g.Verdict)
}

func withholdOK(v *lag.Verdict) {
	if v.Status == lag.OK && v.Doubt != lag.NoDoubt {
		v.Status = lag.Unjudged
	}
}

// observe takes in the moves of the topic's positions.
func (s *topicState) observe(g *lag.Group, t *lag.Topic, r *rhythm, now lag.Millis) {
	if len(s.positions) != len(t.Partitions) {
		s.positions = make([]positionState, len(t.Partitions))
	}
	for i := range t.Partitions {
		p, state := &t.Partitions[i], &s.positions[i]
		if state.id != p.ID {
			*state = positionState{id: p.ID}
		}
		if p.MovedAt != now || p.Before.At == 0 {
			continue
		}
		waited := since(state.waitingSince, now)
		r.moved(waited, state.motion == nil, now)
		if state.waitingSince = 0; state.motion == nil {
			state.motion = &motion{}
		}
		m := state.motion
		if m.waits = [2]time.Duration{waited, m.waits[0]}; p.Offset < p.Before.Offset {
			m.trend = trend{}
		}
		if p.Lag != lag.Unknown && !p.Conditions.Has(lag.StaleEnd) {
			m.trend.moved(uint32(int64(now)/max(g.Settings.Window.Milliseconds()/3, 1)), p.Lag, p.End, p.End-state.end)
		}
	}
}

func since(at, now lag.Millis) time.Duration {
	if at == 0 {
		return 0
	}
	return now.Sub(at)
}

func (s *topicState) judge(g *lag.Group, t *lag.Topic, groupMoving bool, now lag.Millis) {
	for i := range t.Partitions {
		p, state := &t.Partitions[i], &s.positions[i]
		switch {
		case p.Conditions.Has(lag.MissingTopic):
			t.Doubt = max(t.Doubt, lag.TopicGone)
		case p.Conditions.Has(lag.UnknownEnd):
			t.Doubt = lag.Unreadable
		case p.Conditions.Has(lag.StaleEnd):
			p.Status, t.Doubt = state.status, max(t.Doubt, lag.Stale)
		case p.Conditions.Has(lag.Uncommitted):
			p.Status = state.uncommittedStatus(g, p, now)
		default:
			if p.Status = state.judge(g, t, p, groupMoving, now); p.Status == lag.Unjudged {
				t.Doubt = max(t.Doubt, lag.TooEarly)
			}
		}
		state.status, state.end, t.Status = p.Status, p.End, max(t.Status, p.Status)
	}
	withholdOK(&t.Verdict)
}

func (s *positionState) judge(g *lag.Group, t *lag.Topic, p *lag.Partition, groupMoving bool, now lag.Millis) lag.Status {
	unowned := p.Conditions.Has(lag.Unowned)
	ignored := g.Settings.IgnoreUnowned && unowned
	behind := p.Waiting() && p.Lag > g.Settings.AllowedLag && !ignored
	s.waitingSince, s.aheadSince = lasting(s.waitingSince, behind, now), lasting(s.aheadSince, p.Conditions.Has(lag.AheadOfLog), now)
	if ignored {
		return lag.OK
	}
	f := facts{
		window: g.Settings.Window, patience: g.Patience,
		unmoved: now.Sub(p.MovedAt), waited: since(s.waitingSince, now), ahead: since(s.aheadSince, now),
		behind: behind, expiring: p.Expired, blocked: p.Conditions.Has(lag.OpenTransaction),
		owned:  p.Owner != lag.Unknown || g.Query.InFlight() || g.Members > 0 && !unowned,
		rising: s.motion != nil && s.motion.trend.rising, groupMoving: groupMoving,
	}
	if g.Settings.Patience == 0 && s.motion != nil { // a group's partitions need not share one rhythm
		f.patience = max(f.patience, 2*min(s.motion.waits[0], s.motion.waits[1]))
	}
	for _, r := range t.Rewinds {
		if r.Partition == p.ID {
			f.rewound = now.Sub(r.At)
		}
	}
	return f.verdict()
}

// lasting returns since when something has held, or 0 if it does not now.
func lasting(from lag.Millis, holds bool, now lag.Millis) lag.Millis {
	if !holds {
		return 0
	}
	return cmp.Or(from, now)
}

// uncommittedStatus warns of an owner that lets a partition grow and never commits.
func (s *positionState) uncommittedStatus(g *lag.Group, p *lag.Partition, now lag.Millis) lag.Status {
	if p.Owner != lag.Unknown && s.status != lag.Unjudged && p.End > s.end {
		s.waitingSince = cmp.Or(s.waitingSince, now)
	}
	if since(s.waitingSince, now) >= g.Patience {
		return lag.Warn
	}
	return lag.OK
}
