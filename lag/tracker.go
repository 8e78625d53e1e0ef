package lag

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// Tracker remembers the readers and logs of one cluster. A collection calls
// [Tracker.Wanted], [Tracker.Observe] and [Tracker.Advance], once each and in that
// order. The follow-ups that Observe queues may be taken and answered at any time,
// from any goroutine; an answer that comes after Advance serves the next collection.
type Tracker struct {
	mu     sync.Mutex
	policy Policy
	now    Millis

	groups map[string]*groupState
	sorted []*groupState // by name
	topics map[string]*topicState
	logs   []*topicState // the same, by name

	pendingByLeader map[int32]*leaderQueue
}

// NewTracker returns a tracker that has seen nothing.
func NewTracker(policy Policy) *Tracker {
	t := &Tracker{groups: map[string]*groupState{}, topics: map[string]*topicState{}}
	t.SetPolicy(policy)
	return t
}

// SetPolicy changes the settings of all groups, and keeps their history. Collections
// go on while it works the settings out. Two calls must not overlap.
func (t *Tracker) SetPolicy(policy Policy) {
	policy.Window = cmp.Or(policy.Window, DefaultWindow)
	t.mu.Lock()
	t.policy = policy // for the groups that appear from now on
	groups := slices.Clone(t.sorted)
	t.mu.Unlock()

	settings := make([]*Settings, len(groups))
	for i, g := range groups {
		settings[i] = policy.settingsOf(g.id)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	for i, g := range groups {
		g.settings = settings[i]
	}
}

// Wanted returns, in order, the topics whose logs Observe needs for these
// readers. Those of an unreadable reader stay, so that its history has no gap.
func (t *Tracker) Wanted(readers []Reader) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	wanted := make(map[string]struct{}, len(t.topics))
	for i := range readers {
		r := &readers[i]
		var g *groupState
		if r.Err != nil || r.Rebalancing || !r.Described { // else what is remembered adds nothing
			g = t.groups[r.ID]
		}
		if r.Err != nil {
			if g != nil {
				for _, topic := range g.topics {
					wanted[topic.name] = struct{}{}
				}
			}
			continue
		}
		for _, topic := range r.Topics {
			wanted[topic.Topic] = struct{}{}
		}
		owners, unassigned := g.assignmentAfter(r)
		for _, topic := range unassigned {
			wanted[topic] = struct{}{}
		}
		for _, m := range owners {
			for _, a := range m.Assigned {
				wanted[a.Topic] = struct{}{}
			}
		}
	}
	// Mostly they are those of the last collection, which are sorted already.
	sorted := make([]string, 0, len(wanted))
	for _, log := range t.logs {
		if _, ok := wanted[log.name]; ok {
			sorted = append(sorted, log.name)
		}
	}
	if len(sorted) < len(wanted) {
		return slices.Sorted(maps.Keys(wanted))
	}
	return sorted
}

// maxClockStepBack is how far the clock may be set back before all history is dropped.
const maxClockStepBack = time.Minute

// Observe takes in one collection: every reader that exists, each ID once, and
// the logs read after them. What it is not given is forgotten.
func (t *Tracker) Observe(now Millis, readers []Reader, logs []Log) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// After the clock is set back, all that is remembered would lie in the future.
	if t.now.Sub(now) > maxClockStepBack {
		clear(t.groups)
		clear(t.topics)
		t.sorted, t.now = nil, 0
	}
	t.now = max(now, t.now+1) // two collections never share an instant
	t.observeLogs(logs)
	t.observeReaders(readers)
	t.queueFollowUps()
}

func (t *Tracker) observeLogs(logs []Log) {
	t.logs = make([]*topicState, 0, len(logs))
	for i := range logs {
		log := &logs[i]
		topic := t.topics[log.Topic]
		if topic == nil || topic.recreated(log) {
			topic = &topicState{name: strings.Clone(log.Topic)}
			t.topics[topic.name] = topic
		}
		topic.observe(log, t.now, t.policy.Window)
		t.logs = append(t.logs, topic)
	}
	slices.SortFunc(t.logs, func(a, b *topicState) int { return strings.Compare(a.name, b.name) })
	maps.DeleteFunc(t.topics, func(_ string, topic *topicState) bool { return topic.seenAt != t.now })
}

func (t *Tracker) observeReaders(readers []Reader) {
	var added []*Reader
	for i := range readers {
		r := &readers[i]
		if g := t.groups[r.ID]; g != nil && !g.replacedBy(r) {
			g.reader = r
		} else {
			added = append(added, r)
		}
	}
	// Groups are made and visited in one order, so that each pass walks memory forward.
	slices.SortFunc(added, func(a, b *Reader) int { return strings.Compare(a.ID, b.ID) })
	for _, r := range added {
		id := strings.Clone(r.ID)
		t.groups[id] = &groupState{id: id, name: Printable(id), settings: t.policy.settingsOf(id), reader: r}
	}
	if len(added) > 0 || len(t.groups) != len(readers) {
		maps.DeleteFunc(t.groups, func(_ string, g *groupState) bool { return g.reader == nil })
		t.sorted = slices.SortedFunc(maps.Values(t.groups), func(a, b *groupState) int { return strings.Compare(a.name, b.name) })
	}
	t.inParallel(func(_ int, groups []*groupState) {
		var buffer []partitionInput
		for _, g := range groups {
			buffer = t.observeReader(g, buffer)
			g.reader = nil
		}
	})
}

// inParallel divides the groups among the cores. work may change only its own groups.
func (t *Tracker) inParallel(work func(from int, groups []*groupState)) {
	size := max(len(t.sorted)/runtime.GOMAXPROCS(0)+1, minGroupsPerGoroutine)
	var parts sync.WaitGroup
	for from := size; from < len(t.sorted); from += size {
		parts.Go(func() { work(from, t.sorted[from:min(from+size, len(t.sorted))]) })
	}
	work(0, t.sorted[:min(size, len(t.sorted))])
	parts.Wait()
}

const minGroupsPerGoroutine = 64

// Advance ends a collection. It adds the present lag to each reader's history, and
// returns the numbers. The caller completes the snapshot before anyone else sees it:
// with the section on the cluster, and with verdicts.
func (t *Tracker) Advance() *Snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &Snapshot{At: t.now, Groups: make([]Group, len(t.sorted)), Logs: make([]LogEnd, 0, len(t.topics))}
	t.inParallel(func(from int, groups []*groupState) {
		for i, g := range groups {
			g.measure(&s.Groups[from+i], t.now)
		}
	})
	for _, topic := range t.logs {
		s.Logs = append(s.Logs, LogEnd{Topic: topic.name, Sum: topic.endSum()})
	}
	return s
}

func (t *topicState) endSum() int64 {
	if len(t.partitions) == 0 {
		return Unknown
	}
	var sum int64
	for i := range t.partitions {
		if !t.partitions[i].usable {
			return Unknown
		}
		sum += t.partitions[i].End
	}
	return sum
}
