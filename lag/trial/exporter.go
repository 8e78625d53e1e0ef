package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

// This file holds all contact with the product. It does what package collector
// does in one collection, with the simulation in place of a cluster.

// exporter is one process of the product, with default settings.
type exporter struct {
	tracker    *lag.Tracker
	judge      verdict.Judge
	members    []lag.Member
	generation int
}

func newExporter() *exporter { return &exporter{tracker: lag.NewTracker(lag.Policy{})} }

// successor returns a new process that has read this one's saved state.
func (e *exporter) successor() (*exporter, error) {
	saved, err := json.Marshal(e.judge.Memory())
	if err != nil {
		return nil, err
	}
	var memory verdict.Memory
	if err := json.Unmarshal(saved, &memory); err != nil {
		return nil, err
	}
	next := newExporter()
	next.judge.Restore(memory)
	return next, nil
}

const epoch = lag.Millis(1_900_000_000_000)

func millis(t float64) lag.Millis { return epoch + lag.Millis(math.Floor(t*1000)) }

// Topics are named by their index.
func (g *group) topicNamed(name string) *topic { return g.topics[name[0]-'0'] }

// collect returns the group as a scrape shows it.
func (e *exporter) collect(g *group, now float64) *lag.Group {
	readers := []lag.Reader{e.reader(g)}
	var logs []lag.Log
	for _, name := range e.tracker.Wanted(readers) {
		partitions := g.topicNamed(name).partitions
		ranges := make([]lag.OffsetRange, len(partitions))
		for i, p := range partitions {
			if !p.unreachable {
				ranges[i] = lag.OffsetRange{Start: p.startAt(now), End: p.endAt(now), At: millis(now)}
			}
		}
		logs = append(logs, lag.Log{Topic: name, ID: [16]byte{name[0]}, Partitions: ranges})
	}
	e.tracker.Observe(millis(now), readers, logs)
	e.followUp(g, now)
	s := e.tracker.Advance()
	e.judge.Judge(s)
	return &s.Groups[0]
}

func (e *exporter) reader(g *group) lag.Reader {
	r := lag.Reader{ID: "reader", Kind: lag.Consumer, Described: true, Rebalancing: g.rebalancing}
	if g.unreadable {
		r.Err = &lag.Fault{Reason: lag.Unreachable, Err: errNoCoordinator}
		return r
	}
	for i, t := range g.topics {
		r.Topics = append(r.Topics, lag.Positions{Topic: strconv.Itoa(i), Partitions: make([]lag.Position, len(t.partitions))})
	}
	for _, c := range g.cursors {
		r.Topics[c.topic].Partitions[c.id] = lag.Position{Partition: int32(c.id), Offset: c.committed, Planned: c.read}
	}
	if q := g.query; q != nil {
		r.Kind, r.Described = lag.Spark, false
		r.Query = &lag.Query{
			ID: "query", Planned: q.planned, Committed: q.committed, AsyncProgress: q.async,
			PlannedAt: millis(q.plannedAt).Time(), CommittedAt: millis(q.committedAt).Time(),
		}
	}
	if !g.absent {
		if e.members == nil || e.generation != g.generation {
			e.members, e.generation = members(g), g.generation
		}
		r.Members = e.members
	}
	return r
}

var errNoCoordinator = errors.New("the coordinator is down")

func members(g *group) (all []lag.Member) {
	for i, m := range g.members {
		assigned := make([]lag.Assignment, len(g.topics))
		for _, c := range m.cursors {
			a := &assigned[c.topic]
			a.Topic, a.Partitions = strconv.Itoa(c.topic), append(a.Partitions, int32(c.id))
		}
		assigned = slices.DeleteFunc(assigned, func(a lag.Assignment) bool { return a.Topic == "" })
		all = append(all, lag.Member{ID: fmt.Sprint(g.generation, "-", i), ClientID: strconv.Itoa(i), Assigned: assigned})
	}
	return all
}

// followUp tells the truth about logs that have one leader and no transactions.
func (e *exporter) followUp(g *group, now float64) {
	t := e.tracker
	log := func(p lag.TopicPartition) *partition { return g.topicNamed(p.Topic).partitions[p.Partition] }
	for _, name := range t.PendingRetentions() {
		t.ApplyRetentions(map[string]lag.Retention{name: {Age: retention * time.Second}})
	}
	stable := t.PendingStableOffsets(0)
	for i := range stable {
		stable[i].Offset = log(stable[i].TopicPartition).endAt(now)
	}
	t.ApplyStableOffsets(stable)
	tails := t.PendingTails(0, 1024)
	for i := range tails {
		tails[i].Found = tails[i].From < log(tails[i].TopicPartition).endAt(now)
	}
	t.ApplyTails(tails)
	for lookups := t.PendingLookups(0, 32); len(lookups) > 0; lookups = t.PendingLookups(0, 32) {
		for i := range lookups {
			q, p := &lookups[i], log(lookups[i].TopicPartition)
			q.Answered, q.Offset = true, lag.Unknown
			if first := max(p.endAt(float64(q.At-epoch)/1000+p.stampedBefore-1e-6), p.startAt(now)); first < p.endAt(now) {
				q.Offset, q.Timestamp = first, max(millis(p.arrival(first)-p.stampedBefore), q.At)
			}
		}
		t.ApplyLookups(lookups, millis(now))
	}
}
