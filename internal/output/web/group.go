package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"time"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
)

// How many of a group's findings, and of its topics and members, are shown, the
// worst first. The table of partitions has all.
const mostFindings, mostRows = 4, 20

type group struct {
	frame
	Row                 *view.Row
	Findings            []diagnosis.Finding
	MoreFindings        int
	Headroom            time.Duration
	InFlight            int64
	LagChart, PaceChart *chart
	Topics              []topicRow
	Members             []memberRow
	Partitions          []partitionRow
	Pager               pager
	Topic, AllTopics    string // the topic that Partitions is narrowed to, and the link back
	Conditions          bool   // some partition is in one
}

type topicRow struct {
	*lag.Topic
	Link    string
	Undated bool
}

type memberRow struct {
	*lag.Member
	Partitions int
	Lag        int64
	Status     lag.Status
}

type partitionRow struct {
	*lag.Partition
	Topic   string
	Percent int64 // of the largest lag
}

func groupPage(f frame, query url.Values, snapshots []*lag.Snapshot) answer {
	for _, s := range snapshots {
		if cluster := query.Get("cluster"); cluster != "" && cluster != s.Cluster {
			continue
		}
		if g := s.Group(query.Get("id")); g != nil {
			f.Title, f.Problems = g.Name, view.Problems([]*lag.Snapshot{s})
			return answer{http.StatusOK, "group", newGroup(f, query, view.NewRow(s, g))}
		}
	}
	f.Title = "No such group"
	return answer{http.StatusNotFound, "missing", f}
}

func newGroup(f frame, query url.Values, r *view.Row) *group {
	g := &group{frame: f, Row: r, Headroom: lag.Unknown, Topic: query.Get("topic"), AllTopics: groupLink(r)}
	g.Findings = r.Findings[:min(len(r.Findings), mostFindings)]
	g.MoreFindings = len(r.Findings) - len(g.Findings)
	g.LagChart, g.PaceChart = charts(r)
	g.addTopics(query)
	g.addMembers()
	g.addPartitions(query)
	return g
}

func (g *group) addTopics(query url.Values) {
	for i := range g.Row.Topics {
		t := &g.Row.Topics[i]
		g.Topics = append(g.Topics, topicRow{Topic: t, Undated: t.Conditions.Has(lag.TimeUnknown)})
		g.Conditions = g.Conditions || t.Conditions != 0
		if t.Headroom != lag.Unknown && (g.Headroom == lag.Unknown || t.Headroom < g.Headroom) {
			g.Headroom = t.Headroom
		}
		if g.InFlight != lag.Unknown {
			if g.InFlight += t.InFlight; t.InFlight == lag.Unknown {
				g.InFlight = lag.Unknown
			}
		}
	}
	slices.SortStableFunc(g.Topics, func(a, b topicRow) int {
		return view.Worse(a.Status, b.Status, a.MaxTimeLag, b.MaxTimeLag, a.Lag, b.Lag)
	})
	g.Topics = g.Topics[:min(len(g.Topics), mostRows)]
	for i := range g.Topics {
		g.Topics[i].Link = linkWith("group", query, "topic", g.Topics[i].Name)
	}
}

func (g *group) addMembers() {
	r := g.Row
	members := make([]memberRow, len(r.Owners))
	for i := range members {
		members[i].Member = &r.Owners[i]
	}
	for i := range r.Topics {
		for _, p := range r.Topics[i].Partitions {
			if p.Owner == lag.Unknown {
				continue
			}
			m := &members[p.Owner]
			m.Partitions++
			m.Status = max(m.Status, p.Status)
			if m.Lag != lag.Unknown && p.Lag != lag.Unknown {
				m.Lag += p.Lag
			} else {
				m.Lag = lag.Unknown
			}
		}
	}
	slices.SortFunc(members, func(a, b memberRow) int {
		return cmp.Or(view.Worse(a.Status, b.Status, 0, 0, a.Lag, b.Lag), cmp.Compare(a.ID, b.ID))
	})
	g.Members = members[:min(len(members), mostRows)]
}

func (g *group) addPartitions(query url.Values) {
	var rows []partitionRow
	largest := int64(1)
	for i := range g.Row.Topics {
		t := &g.Row.Topics[i]
		if g.Topic != "" && g.Topic != t.Name {
			continue
		}
		for j := range t.Partitions {
			rows = append(rows, partitionRow{Partition: &t.Partitions[j], Topic: t.Name})
			largest = max(largest, t.Partitions[j].Lag)
		}
	}
	slices.SortFunc(rows, func(a, b partitionRow) int {
		if order := view.Worse(a.Status, b.Status, a.TimeLag, b.TimeLag, a.Lag, b.Lag); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.ID, b.ID))
	})
	g.Partitions, g.Pager = paged(rows, "group", query)
	for i := range g.Partitions {
		g.Partitions[i].Percent = int64(100 * float64(max(g.Partitions[i].Lag, 0)) / float64(largest))
	}
}
