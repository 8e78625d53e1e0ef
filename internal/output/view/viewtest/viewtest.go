// Package viewtest makes snapshots for the tests of views, with the real rules
// and a clock of its own.
package viewtest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

const (
	// Step is the time between two snapshots.
	Step = 10 * time.Second
	// Produced is how many offsets each partition gains in a step.
	Produced = 100
)

// Group reads a topic of its own. Its members take the partitions in turn.
type Group struct {
	ID         string
	Partitions int32
	Members    int
	Consumes   int64 // of each partition in a step
	Err        error
	NoEnds     bool // its topic's log ends cannot be read
	Query      *lag.Query
	Team       string // its extra label, if any
	Start      int64  // of each log: what lies before it has expired
}

// Cluster is some groups over time. Their logs begin empty.
type Cluster struct {
	Name   string
	Groups []Group

	tracker *lag.Tracker
	judge   verdict.Judge
	steps   int64
}

// After lets d pass, and returns the last snapshot.
func (c *Cluster) After(d time.Duration) *lag.Snapshot {
	s := c.step()
	for range d / Step {
		s = c.step()
	}
	return s
}

// Source returns a source that always gives these snapshots.
func Source(snapshots ...*lag.Snapshot) func(context.Context) ([]*lag.Snapshot, error) {
	return func(context.Context) ([]*lag.Snapshot, error) { return snapshots, nil }
}

// Start is the time of the first snapshot.
var Start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func (c *Cluster) step() *lag.Snapshot {
	if c.tracker == nil {
		c.tracker = lag.NewTracker(lag.Policy{Settings: c.settings})
	}
	now := lag.MillisOf(Start).Add(time.Duration(c.steps) * Step)
	var readers []lag.Reader
	var logs []lag.Log
	for i, g := range c.Groups {
		log := lag.Log{Topic: fmt.Sprint("topic-", i), Partitions: make([]lag.OffsetRange, g.Partitions)}
		for p := range log.Partitions {
			if !g.NoEnds {
				log.Partitions[p] = lag.OffsetRange{Start: g.Start, End: c.steps * Produced, At: now}
			}
		}
		readers, logs = append(readers, g.reader(log.Topic, c.steps*g.Consumes)), append(logs, log)
	}
	c.steps++
	c.tracker.Observe(now, readers, logs)
	s := c.tracker.Advance()
	c.judge.Judge(s)
	s.Cluster = c.Name
	return s
}

func (c *Cluster) settings(id string) (s lag.Settings) {
	for _, g := range c.Groups {
		if g.ID == id && g.Team != "" {
			s.Labels = map[string]string{"team": g.Team}
		}
	}
	return s
}

func (g Group) reader(topic string, offset int64) lag.Reader {
	r := lag.Reader{ID: g.ID, Kind: lag.Consumer, State: "Empty", Described: true, Err: g.Err, Topics: []lag.Positions{{Topic: topic}}}
	if g.Query != nil {
		r.Kind, r.State, r.Described, r.Query = lag.Spark, lag.QueryCommitted, false, g.Query
	}
	for m := range g.Members {
		r.State = "Stable"
		r.Members = append(r.Members, lag.Member{
			ID: fmt.Sprint("member-", m), ClientID: fmt.Sprint(g.ID, "-", m), Host: fmt.Sprint("/10.0.0.", m), Assigned: []lag.Assignment{{Topic: topic}},
		})
	}
	for p := range g.Partitions {
		r.Topics[0].Partitions = append(r.Topics[0].Partitions, lag.Position{Partition: p, Offset: offset})
		if g.Members > 0 {
			assigned := &r.Members[int(p)%g.Members].Assigned[0]
			assigned.Partitions = append(assigned.Partitions, p)
		}
	}
	return r
}

// Shop returns a cluster with a group of each verdict, once it has run for 20 minutes.
func Shop() *Cluster {
	return &Cluster{Groups: []Group{
		{ID: "healthy", Partitions: 2, Members: 2, Consumes: Produced, Team: "sales"},
		{ID: "slow", Partitions: 2, Members: 1, Consumes: Produced / 2, Team: "risk"},
		{ID: "stopped", Partitions: 2, Team: "sales"},
		{ID: "denied", Err: &lag.Fault{Reason: lag.Denied, Err: errors.New("no access")}},
	}}
}
