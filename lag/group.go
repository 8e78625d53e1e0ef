package lag

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"lag_exporter/lag/trend"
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
	unassigned  []string // the topics that they subscribe to, and own no part of
	rebalancing bool
	assigned    bool     // it has shared out its partitions, so one without an owner is left out
	membership  uint64   // a hash of the members' ids
	rebalances  []Millis // the latest; snapshots share it, so it is only replaced

	// A group that has no members may subscribe to its topics, or assign itself some partitions.
	everJoined   bool // Kafka says that members have joined it at some time
	selfAssigned bool // it has since been seen to commit without any

	movedAt Millis       // when any position was last seen to move
	topics  []groupTopic // by name
}

// groupTopic is what is remembered of one reader in one topic.
type groupTopic struct {
	name               string
	log                *topicState
	positions          []positionState // by partition
	misplaced          misplacements
	consumed, produced int64 // offsets, since it was first seen
	history            History
	trend              trend.Trend
	subscribed         bool // members have been seen to subscribe to it, or may have while the members were withheld
}

// expectedWidth returns how many partitions the reader may be meant to read. That is all of them for a
// group that subscribes to the topic, also once it has stopped, and for a reader whose members are not
// known, such as a Spark query. One that assigns its own partitions is only held to those that it has.
func (t *groupTopic) expectedWidth(g *groupState) int {
	stoppedSubscriber := g.members == 0 && g.everJoined && !g.selfAssigned
	membersUnknown := g.members == Unknown && g.kind != ZooKeeper || g.kind == Spark
	if t.log != nil && (t.subscribed || stoppedSubscriber || membersUnknown) {
		return len(t.log.partitions)
	}
	return 0
}

// partition returns the log of a partition, or nil if its end is not known.
func (t *groupTopic) partition(id int32) *partitionState {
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

// assignmentAfter returns the assignment that counts once r is taken in: during a
// rebalance, or while members cannot be read, the one from before. g may be nil.
func (g *groupState) assignmentAfter(r *Reader) (owners []Member, unassigned []string) {
	if g != nil && len(g.owners) > 0 && (r.Rebalancing || !r.Described) {
		return g.owners, g.unassigned
	}
	return r.Members, r.Unassigned
}

const rebalancesKept = 8

var membershipSeed = maphash.MakeSeed()

func (g *groupState) observeMembers(r *Reader, now Millis) {
	before := g.members
	g.owners, g.unassigned = g.assignmentAfter(r)
	if g.members = Unknown; !r.Described {
		return
	}
	g.members, g.everJoined = len(r.Members), r.EverJoined
	g.selfAssigned = g.selfAssigned && g.members == 0
	membership := uint64(1)
	for i := range r.Members {
		membership += maphash.String(membershipSeed, r.Members[i].ID)
	}
	// A rebalance is often over between two collections, but it leaves other members.
	// One in which members only leave is a shutdown, and is not counted.
	if !g.rebalancing && g.membership != 0 && (r.Rebalancing || membership != g.membership) && g.members >= max(before, 1) {
		g.rebalances = slices.Concat(g.rebalances[max(len(g.rebalances)+1-rebalancesKept, 0):], []Millis{now})
	}
	g.rebalancing, g.membership = r.Rebalancing, membership
}

// observeReader takes in g.reader. It returns buffer, perhaps grown, for the next call to use again.
func (t *Tracker) observeReader(g *groupState, buffer []partitionInput) []partitionInput {
	r := g.reader
	g.kind, g.state, g.err, g.query = r.Kind, cmp.Or(r.State, "Unknown"), r.Err, r.Query
	if r.Err != nil {
		g.members = Unknown
		g.observeUnreadable()
		return buffer
	}
	if r.Query != nil {
		g.queryID = cmp.Or(r.Query.ID, g.queryID)
	}
	wasEmpty := g.members == 0
	g.observeMembers(r, t.now)
	g.assigned = g.members > 0 && !g.rebalancing || slices.ContainsFunc(g.owners, func(m Member) bool { return len(m.Assigned) > 0 })

	topics := r.Topics
	if r.TopicsHidden {
		topics = append(slices.Clip(topics), Positions{Topic: HiddenTopic, Partitions: []Position{{Offset: Unknown}}})
	}
	// A client may subscribe to a topic that does not exist yet, and that is no fault.
	unassigned := slices.DeleteFunc(slices.Clone(g.unassigned), func(topic string) bool {
		return t.topics[topic] == nil || len(t.topics[topic].partitions) == 0
	})
	inputs := joinByTopic(topics, g.owners, unassigned)
	// A name is copied so that it lies beside the next, since each scrape reads them all many times.
	g.topics = realign(g.topics, inputs,
		func(t *groupTopic, in *topicInput) int { return strings.Compare(t.name, in.topic) },
		func(in *topicInput) groupTopic { return groupTopic{name: strings.Clone(in.topic)} })
	for i := range inputs {
		topic := &g.topics[i]
		log := t.topics[topic.name]
		if inputs[i].unplaced != 0 {
			log = unplacedLogs[inputs[i].unplaced]
		}
		if topic.log != log {
			*topic = groupTopic{name: topic.name, log: log}
		}
		topic.subscribed = topic.subscribed || inputs[i].subscribed || r.TopicsHidden
		buffer = inputs[i].partitions(buffer, topic.expectedWidth(g))
		topic.observe(buffer, g, t.now)
	}
	g.selfAssigned = g.selfAssigned || wasEmpty && g.members == 0 && g.movedAt == t.now
	return buffer
}

// observeUnreadable keeps the part of each timeline that the group will need when it
// can be read again, and goes on counting what is produced for it.
func (g *groupState) observeUnreadable() {
	for i := range g.topics {
		topic := &g.topics[i]
		for j := range topic.positions {
			p := &topic.positions[j]
			if l := topic.partition(p.partition); l != nil && p.offset != Unknown {
				topic.produced += l.growth
				l.lowest.lower(p.oldest.Offset)
			}
		}
	}
}

func (t *groupTopic) observe(inputs []partitionInput, g *groupState, now Millis) {
	t.positions = realign(t.positions, inputs,
		func(p *positionState, in *partitionInput) int { return cmp.Compare(p.partition, in.Partition) },
		func(*partitionInput) positionState { return positionState{} })
	for i := range inputs {
		p, l := &t.positions[i], t.partition(inputs[i].Partition)
		p.owner = inputs[i].owner
		if t.consumed += p.move(inputs[i].Position, l, g, now); p.movedAt == now {
			t.misplaced.noteMove(p, g.settings.Window, now)
		}
		switch {
		case l != nil && p.offset != Unknown:
			t.produced += l.growth
			t.misplaced.noteEnd(p, l, now)
			p.findOldest(l, now)
			l.lowest.lower(p.oldest.Offset)
		case l != nil && g.kind != Spark:
			p.watchEnd(l, p.owner == Unknown && g.assigned, now)
			l.lowest.lower(p.oldest.Offset)
		default:
			p.watchingEnd = false
		}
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
