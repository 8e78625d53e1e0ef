package lag

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
)

// groupState is what is remembered of one reader.
type groupState struct {
	id, name string
	settings *Settings
	reader   *Reader // while it is being observed

	kind        Kind
	state       string
	err         error
	query       *Query
	queryID     string
	members     int
	owners      []Member
	rebalancing bool
	membership  uint64   // a hash of the members' ids
	rebalances  []Millis // the latest

	rhythm
	topics []topicTrack // by name
}

// topicTrack is what is remembered of one reader in one topic.
type topicTrack struct {
	name               string
	log                *topicLog
	tracks             []track // by partition
	consumed, produced int64
	history            History
}

// partition returns the log of a partition, or nil if its end is not known.
func (t *topicTrack) partition(id int32) *partitionLog {
	if t.log == nil || id < 0 || int(id) >= len(t.log.partitions) || !t.log.partitions[id].usable {
		return nil
	}
	return &t.log.partitions[id]
}

// replacedBy reports whether r is another reader under the same id.
func (g *groupState) replacedBy(r *Reader) bool {
	if r.Err != nil {
		return false
	}
	return g.kind != r.Kind || r.Query != nil && r.Query.ID != "" && g.queryID != "" && g.queryID != r.Query.ID
}

// ownersAfter returns whose assignments count once r is taken in. g may be nil.
func (g *groupState) ownersAfter(r *Reader) []Member {
	if g != nil && len(g.owners) > 0 && (r.Rebalancing || !r.Described) {
		return g.owners
	}
	return r.Members
}

const rebalancesKept = 16

var membershipSeed = maphash.MakeSeed()

func (g *groupState) observeMembers(r *Reader, now Millis) {
	g.owners, g.members = g.ownersAfter(r), Unknown
	if !r.Described {
		return
	}
	g.members = len(r.Members)
	membership := uint64(1)
	for i := range r.Members {
		membership += maphash.String(membershipSeed, r.Members[i].ID)
	}
	// A rebalance is often over between two collections, but it leaves other members.
	if !g.rebalancing && g.membership != 0 && (r.Rebalancing || membership != g.membership) {
		if len(g.rebalances) == rebalancesKept {
			g.rebalances = slices.Delete(g.rebalances, 0, 1)
		}
		g.rebalances = append(g.rebalances, now)
	}
	g.rebalancing, g.membership = r.Rebalancing, membership
}

// seat is one partition that a reader has a position in, or an owner for.
type seat struct {
	Position
	owner int32
}

// observeReader takes in g.reader. It is lent seats to work in, and returns them.
func (t *Tracker) observeReader(g *groupState, seats []seat) []seat {
	r := g.reader
	g.kind, g.state, g.err, g.query = r.Kind, cmp.Or(r.State, "Unknown"), r.Err, r.Query
	if r.Err != nil {
		g.members = Unknown
		g.keepUp()
		return seats
	}
	if r.Query != nil {
		g.queryID = cmp.Or(r.Query.ID, g.queryID)
	}
	g.observeMembers(r, t.now)

	shares := sharesOf(r.Topics, g.owners)
	g.topics = realign(g.topics, shares,
		func(t *topicTrack, s *share) int { return strings.Compare(t.name, s.topic) },
		func(s *share) topicTrack { return topicTrack{name: s.topic} })
	for i := range shares {
		topic := &g.topics[i]
		if log := t.topics[topic.name]; topic.log != log {
			*topic = topicTrack{name: topic.name, log: log}
		}
		seats = shares[i].seats(seats[:0], g.kind, topic.log)
		topic.observe(seats, g, t.now)
	}
	return seats
}

// keepUp holds on to the points that an unreadable group will need, and goes on
// counting what is produced for it.
func (g *groupState) keepUp() {
	for i := range g.topics {
		topic := &g.topics[i]
		for j := range topic.tracks {
			if l := topic.partition(topic.tracks[j].Partition); l != nil && topic.tracks[j].Offset != Unknown {
				topic.produced += l.growth
				l.lowest.lower(topic.tracks[j].oldest)
			}
		}
	}
}

func (t *topicTrack) observe(seats []seat, g *groupState, now Millis) {
	t.tracks = realign(t.tracks, seats,
		func(t *track, s *seat) int { return cmp.Compare(t.Partition, s.Partition) },
		func(*seat) track { return track{} })
	for i := range seats {
		track, l := &t.tracks[i], t.partition(seats[i].Partition)
		track.owner = seats[i].owner
		t.consumed += track.move(seats[i].Position, l, g, now)
		if l == nil || track.Offset == Unknown {
			continue
		}
		t.produced += l.growth
		if track.oldest > l.End { // what was learned of a tail is void once the log is truncated
			track.oldest, track.confirmed = 0, false
		}
		if first := max(track.Offset, l.Start); first > track.oldest {
			track.oldest, track.confirmed, track.overtaken = first, false, first > track.Offset
		}
		l.lowest.lower(track.oldest)
		track.date(l, now)
	}
}

// realign returns one state for each key, in the keys' order, keeping those
// that exist. Both lists are sorted, and seldom differ.
func realign[S, K any](states []S, keys []K, compare func(*S, *K) int, create func(*K) S) []S {
	same := len(states) == len(keys)
	for i := 0; same && i < len(keys); i++ {
		same = compare(&states[i], &keys[i]) == 0
	}
	if same {
		return states
	}
	aligned := make([]S, len(keys))
	for i := range keys {
		for len(states) > 0 && compare(&states[0], &keys[i]) < 0 {
			states = states[1:]
		}
		if len(states) > 0 && compare(&states[0], &keys[i]) == 0 {
			aligned[i] = states[0]
		} else {
			aligned[i] = create(&keys[i])
		}
	}
	return aligned
}
