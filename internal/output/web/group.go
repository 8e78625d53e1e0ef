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

// How many of a group's findings, and of its topics, members and incidents, are shown.
// The table of partitions has all.
const mostFindings, mostRows = 4, 20

type group struct {
	frame
	Row              *view.Row
	Back             string // the list that the visitor came from
	Findings         []diagnosis.Finding
	MoreFindings     int
	Stale            bool // an earlier log end stands in for one that cannot be read
	Headroom         time.Duration
	InFlight         int64
	Charts           *charts
	Partial          bool // some partitions cannot be measured, and Charts leaves them out
	Incidents        []incidentRow
	Topics           []topicRow
	Members          []memberRow
	Partitions       []partitionRow
	Pager            pager
	Topic, AllTopics string // the topic that Charts and Partitions are narrowed to, and the link back
	Conditions       bool   // some partition is in one
}

type incidentRow struct {
	lag.Incident
	Topic, Words string
	Lasted       time.Duration
}

type topicRow struct {
	*lag.Topic
	Behind      view.Behind
	Unconfirmed bool
	Link        string
}

type memberRow struct {
	*lag.Member
	Partitions int64
	Behind     view.Behind // only its lag
	Status     lag.Status
}

type partitionRow struct {
	*lag.Partition
	Behind  view.Behind
	Topic   string
	Percent int64 // of the largest lag
}

func groupPage(query url.Values, snapshots []*lag.Snapshot) (int, string, any) {
	// A list that is not understood only costs the way back its filter.
	list, _ := url.ParseQuery(query.Get("list"))
	filter, err := view.ParseFilter(list)
	if err != nil {
		list, filter = nil, view.Filter{}
	}
	name, mayBeHidden := query.Get("id"), false
	for _, s := range view.InCluster(snapshots, query.Get("cluster")) {
		one := []*lag.Snapshot{s}
		if g := s.Group(name); g != nil {
			return http.StatusOK, "group", newGroup(newFrame(g.Name, filter, one), link("./", list), query, view.NewRow(s, g))
		}
		mayBeHidden = mayBeHidden || len(view.Problems(one)) > 0 || slices.ContainsFunc(s.Groups, func(g lag.Group) bool { return view.Hides(&g, name) })
	}
	if mayBeHidden {
		return http.StatusServiceUnavailable, "message", message{newFrame("This group cannot be looked up now", filter, snapshots),
			"It may well exist, but the broker or the store that holds it cannot be read. It will appear here when that is over."}
	}
	return http.StatusNotFound, "message", message{newFrame("No such group", filter, snapshots),
		"It may have been deleted, or a filter leaves it out. The command lag_exporter check --group says why."}
}

func newGroup(f frame, back string, query url.Values, r *view.Row) *group {
	g := &group{frame: f, Row: r, Back: back, Headroom: lag.Unknown, Topic: query.Get("topic"), AllTopics: linkWith("group", query, "topic", "")}
	g.Findings = r.Findings[:min(len(r.Findings), mostFindings)]
	g.MoreFindings = len(r.Findings) - len(g.Findings)
	chosen := slices.DeleteFunc(slices.Clone(r.Topics), func(t lag.Topic) bool { return g.Topic != "" && g.Topic != t.Name })
	g.Charts = newCharts(r, slices.DeleteFunc(r.Pasts(), func(p lag.Past) bool { return g.Topic != "" && g.Topic != p.Topic }), query)
	g.Partial = slices.ContainsFunc(chosen, func(t lag.Topic) bool {
		return t.Conditions.Has(lag.UncountedRecords) || t.Trend.Start() == 0 && t.Conditions.Has(lag.UnknownEnd|lag.MissingTopic|lag.StaleEnd)
	})
	g.addTopics(query)
	g.addIncidents()
	g.addMembers()
	g.addPartitions(chosen, query)
	return g
}

// Ago returns how long before the snapshot t was.
func (g *group) Ago(t time.Time) time.Duration { return max(g.At.Sub(t), 0) }

// worse puts trouble first. Tables are otherwise in the order of their names, so that rows stay in their place at a refresh.
func worse(a, b lag.Status) int { return cmp.Compare(max(b, lag.OK), max(a, lag.OK)) }

func (g *group) addTopics(query url.Values) {
	for i := range g.Row.Topics {
		t := &g.Row.Topics[i]
		g.Topics = append(g.Topics, topicRow{Topic: t, Behind: view.InTopic(t), Unconfirmed: view.Unconfirmed(t.Verdict, g.Row.Settings)})
		g.Conditions = g.Conditions || t.Conditions != 0 || t.Expired > 0
		g.Stale = g.Stale || t.Conditions.Has(lag.StaleEnd)
		if t.Headroom != lag.Unknown && (g.Headroom == lag.Unknown || t.Headroom < g.Headroom) {
			g.Headroom = t.Headroom
		}
		if g.InFlight != lag.Unknown {
			if g.InFlight += t.InFlight; t.InFlight == lag.Unknown {
				g.InFlight = lag.Unknown
			}
		}
	}
	slices.SortStableFunc(g.Topics, func(a, b topicRow) int { return cmp.Or(cmp.Compare(b.Urgency, a.Urgency), worse(a.Status, b.Status)) })
	g.Topics = g.Topics[:min(len(g.Topics), mostRows)]
	for i := range g.Topics {
		g.Topics[i].Link = linkWith("group", query, "topic", g.Topics[i].Name)
	}
}

func (g *group) addIncidents() {
	for _, t := range g.Row.Pasts() {
		for _, incident := range t.Incidents {
			lasted := cmp.Or(incident.End, g.Row.At).Sub(incident.Start)
			g.Incidents = append(g.Incidents, incidentRow{incident, t.Topic, sentence(view.Words(string(incident.Cause))), lasted})
		}
	}
	slices.SortStableFunc(g.Incidents, func(a, b incidentRow) int { return cmp.Compare(b.Start, a.Start) })
	g.Incidents = g.Incidents[:min(len(g.Incidents), mostRows)]
}

func (g *group) addMembers() {
	r := g.Row
	members := make([]memberRow, len(r.Owners))
	for i := range members {
		if members[i].Member = &r.Owners[i]; r.Err != nil {
			members[i].Partitions, members[i].Behind.Lag = lag.Unknown, lag.Unknown
		}
	}
	for i := range r.Topics {
		for j := range r.Topics[i].Partitions {
			p := &r.Topics[i].Partitions[j]
			if p.Owner == lag.Unknown {
				continue
			}
			m, b := &members[p.Owner], view.InPartition(p)
			m.Partitions++
			m.Status = max(m.Status, p.Status)
			if m.Behind.Lag != lag.Unknown && b.Lag != lag.Unknown {
				m.Behind = view.Behind{Lag: m.Behind.Lag + b.Lag, LagAtLeast: m.Behind.LagAtLeast || b.LagAtLeast}
			} else {
				m.Behind = view.Behind{Lag: lag.Unknown}
			}
		}
	}
	slices.SortFunc(members, func(a, b memberRow) int { return cmp.Or(worse(a.Status, b.Status), cmp.Compare(a.ID, b.ID)) })
	g.Members = members[:min(len(members), mostRows)]
}

func (g *group) addPartitions(topics []lag.Topic, query url.Values) {
	var rows []partitionRow
	largest := int64(1)
	for i := range topics {
		for j := range topics[i].Partitions {
			p := &topics[i].Partitions[j]
			rows, largest = append(rows, partitionRow{Partition: p, Topic: topics[i].Name}), max(largest, p.Lag)
		}
	}
	slices.SortStableFunc(rows, func(a, b partitionRow) int { return worse(a.Status, b.Status) })
	g.Partitions, g.Pager = paged(rows, "group", query)
	g.Pager.Anchor = "partitions"
	for i := range g.Partitions {
		p := &g.Partitions[i]
		p.Behind, p.Percent = view.InPartition(p.Partition), int64(100*float64(max(p.Lag, 0))/float64(largest))
	}
}
