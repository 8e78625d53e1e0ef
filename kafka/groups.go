package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// protocol says which calls describe a group and give its offsets.
type protocol uint8

const (
	unknownProtocol protocol = iota
	classicProtocol
	consumerProtocol // KIP-848
	streamsProtocol  // KIP-1071
	shareProtocol    // KIP-932
)

func (p protocol) kind() lag.Kind {
	return [...]lag.Kind{lag.Consumer, lag.Consumer, lag.Consumer, lag.Streams, lag.Share}[p]
}

const (
	stateEmpty  = "Empty"
	stateStable = "Stable"
	stateDead   = "Dead"
)

// group is a group to be read.
type group struct {
	id          string
	state       string // as listed, or empty
	protocol    protocol
	everJoined  bool    // members have joined it at some time; a group that only stores commits has no protocol type
	coordinator *broker // as last seen; may be nil
}

func (g group) withoutState() group {
	g.state = ""
	return g
}

// groupResult is what has been read of a group. Its parts belong to calls, and never change.
type groupResult struct {
	group
	offsets
	membership *membership // nil if it was not asked for
}

func failed(g group, err error) groupResult { return groupResult{group: g, offsets: offsets{err: err}} }

// knownGroup is a group that the last reading returned.
type knownGroup struct {
	group
	deniedSince lag.Millis // 0 unless it is denied and not listed
}

// deniedKept is how long a group stays that we may no longer see. That is long
// enough for an alert. It cannot stay for good, since a broker that denies a
// group never says that it has been deleted.
const deniedKept = time.Hour

// Groups returns every consumer group with its positions and members. A group
// that was there before stays, with an error if need be, until its coordinator
// says that it is gone.
func (r *Reading) Groups(ctx context.Context) []lag.Reader {
	c := r.cluster
	var described *kmsg.MetadataResponse
	described, r.err = r.metadata.wait(ctx)
	r.faults, r.logs = nil, newLogRead(c, r.allTopics)
	results, listed := make(map[string]groupResult, len(c.known)), false
	var notListed map[*broker]error
	if r.err == nil {
		r.logs.begin(described)
		// Named groups need no listing, unless the cluster shows no offsets topic:
		// asking for a coordinator would then create it.
		if listed = c.config.Only == nil || !hasOffsetsTopic(described); listed {
			notListed = r.takeListings(ctx, results)
		}
	}

	var lost []group // those that the listing missed or could not read
	for _, g := range results {
		if g.err != nil && kerr.IsRetriable(g.err) {
			lost = append(lost, g.withoutState())
		}
	}
	unlisted := map[string]lag.Millis{} // since when each is denied
	miss := func(k knownGroup) {
		if _, ok := results[k.id]; !ok {
			results[k.id] = failed(k.group, cmp.Or(r.err, notListed[k.coordinator], errNoTimeToFind))
			unlisted[k.id], lost = k.deniedSince, append(lost, k.group)
		}
	}
	for _, k := range c.known {
		miss(k)
	}
	for _, id := range c.config.Only {
		if !listed {
			miss(knownGroup{group: group{id: id}})
		}
	}
	for _, id := range c.config.Unlisted {
		if c.keepGroup(id) {
			miss(knownGroup{group: group{id: id}})
		}
	}
	if r.err == nil {
		c.findAndRead(ctx, lost, results)
	}
	for _, g := range lost {
		if found := results[g.id]; found.err == nil && len(found.topics) == 0 && len(found.reader().Members) == 0 {
			delete(results, g.id)
		}
	}
	return r.remember(results, unlisted)
}

func hasOffsetsTopic(described *kmsg.MetadataResponse) bool {
	return slices.ContainsFunc(described.Topics, func(t kmsg.MetadataResponseTopic) bool {
		return t.Topic != nil && *t.Topic == offsetsTopic && !isMissing(t)
	})
}

// takeListings adds the groups that each broker has listed, with what it has said of them.
// It returns why the others have not.
func (r *Reading) takeListings(ctx context.Context, results map[string]groupResult) map[*broker]error {
	errs := map[*broker]error{}
	for id, b := range r.cluster.listAll() {
		l, err := r.cluster.listings[b].wait(ctx)
		if err == nil {
			err = l.refusal
			for _, g := range l.results(ctx) {
				// Of two brokers that list a group, one is no longer its coordinator.
				if _, twice := results[g.id]; twice {
					g.err = codeFault(kerr.NotCoordinator.Code)
				}
				results[g.id] = g
			}
		}
		if errs[b] = err; err != nil && b.health() == nil {
			r.faults = append(r.faults, Fault{OfListing, strconv.Itoa(int(id)), err})
		}
	}
	return errs
}

// results waits for the positions and members of the listed groups.
func (l *listing) results(ctx context.Context) []groupResult {
	offsets, offsetsErr := l.offsets.wait(ctx)
	members, membersErr := l.members.wait(ctx)
	results := make([]groupResult, len(l.groups))
	for i, g := range l.groups {
		result := &results[i]
		if result.group, result.err = g, offsetsErr; offsetsErr == nil {
			result.offsets = offsets[i]
		}
		switch {
		case g.state == stateEmpty:
		case membersErr != nil:
			result.membership = &membership{err: membersErr}
		default:
			result.membership = &members[i]
		}
	}
	return results
}

func (g *groupResult) reader() lag.Reader {
	r := lag.Reader{ID: g.id, Kind: g.protocol.kind(), State: g.state, Described: g.state == stateEmpty, EverJoined: g.everJoined, Topics: g.topics, Err: g.err}
	if m := g.membership; m != nil && m.described {
		r.State, r.Described, r.Members, r.Unassigned, r.EverJoined = m.state, true, m.members, m.unassigned, m.everJoined
		r.Rebalancing = len(m.members) > 0 && m.state != stateStable
	}
	return r
}

// remember returns the groups as readers, and keeps them for the next reading.
func (r *Reading) remember(results map[string]groupResult, unlisted map[string]lag.Millis) []lag.Reader {
	c, now := r.cluster, lag.MillisOf(time.Now())
	readers := make([]lag.Reader, 0, len(results))
	c.known = c.known[:0]
	for id, g := range results {
		known := knownGroup{group: g.withoutState()}
		if since, ok := unlisted[id]; ok && g.err != nil {
			if known.deniedSince = since; since == 0 && lag.ReasonOf(g.err) == lag.Denied {
				known.deniedSince = now
			}
		}
		if known.deniedSince != 0 && now.Sub(known.deniedSince) > deniedKept && c.config.Only == nil {
			continue
		}
		reader := g.reader()
		if m := g.membership; m != nil && m.err != nil && g.err == nil {
			r.faults = append(r.faults, Fault{OfMembers, id, m.err})
			reader.TopicsHidden = errors.Is(m.err, errTopicDenied) && c.keepTopic(lag.HiddenTopic)
		}
		readers, c.known = append(readers, reader), append(c.known, known)
	}
	return readers
}

var (
	errLeftOut      error = &lag.Fault{Reason: lag.Unavailable, Err: errors.New("the broker left the group out of its answer")}
	errNoTimeToFind error = &lag.Fault{Reason: lag.Timeout, Err: errors.New("no time was left to find the group's coordinator")}
)
