// Package report is what describe prints, as data. It is made from snapshots,
// either by describe itself or by a running exporter, which serves it as JSON.
package report

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"lag_exporter/collector"
	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

// Path is where an exporter serves reports.
const Path = "/api/v1/groups"

// The states of a report without thresholds.
const (
	Complete   = "OK"
	Incomplete = "UNKNOWN" // something could not be read
)

// Request says which groups a report shall have.
type Request struct {
	view.Filter
	Groups []string // names or ids; if there are any, only these are reported, with their partitions
}

// ParseRequest reads a request from the parameters of an address.
func ParseRequest(query url.Values) (Request, error) {
	filter, err := view.ParseFilter(query)
	return Request{filter, query["group"]}, err
}

// Query is the inverse of [ParseRequest].
func (q Request) Query() url.Values {
	query := q.Filter.Query()
	for _, name := range q.Groups {
		query.Add("group", name)
	}
	return query
}

// New reports on the groups that q asks for.
func New(snapshots []*lag.Snapshot, q Request) *Report {
	r := &Report{Time: view.Oldest(snapshots), State: Complete, Problems: []string{}, Groups: []Group{}}
	if snapshots = view.InCluster(snapshots, q.Cluster); len(snapshots) == 0 {
		r.Problems = append(r.Problems, fmt.Sprintf("No cluster is named %q", q.Cluster))
	}
	rows := view.Rows(snapshots)
	if len(q.Groups) == 0 {
		r.Problems = append(r.Problems, view.Problems(snapshots)...)
	} else {
		rows = r.choose(rows, q.Groups, snapshots)
	}
	// A group that cannot be read might match any search, urgency or status, so it counts even if it is left out.
	r.setState(view.Filter{Labels: q.Labels}.Apply(rows))
	for _, row := range q.Apply(rows) {
		r.Groups = append(r.Groups, newGroup(row, len(q.Groups) > 0))
		for i := range row.Topics {
			r.Undated += row.Topics[i].Count(lag.TimeUnknown)
		}
	}
	return r
}

// choose returns the rows of the given names. Other groups' brokers do not matter.
func (r *Report) choose(rows []*view.Row, names []string, snapshots []*lag.Snapshot) []*view.Row {
	down := slices.DeleteFunc(slices.Clone(snapshots), func(s *lag.Snapshot) bool { return s.Err == nil })
	r.Problems = append(r.Problems, view.Problems(down)...)
	chosen := map[*view.Row]bool{}
	for _, name := range names {
		found := matching(rows, lag.IDOf(name))
		for _, row := range found {
			chosen[row] = true
		}
		if len(found) == 0 {
			r.Problems = append(r.Problems, fmt.Sprintf("No group or Spark query named %q is visible; lag_exporter check --group says why", lag.IDOf(name)))
		}
	}
	return slices.DeleteFunc(rows, func(row *view.Row) bool { return !chosen[row] })
}

func matching(rows []*view.Row, id string) []*view.Row {
	var found []*view.Row
	for _, row := range rows {
		if own, _ := collector.CutPrefix(row.Kind, row.ID); row.ID == id || own == id || view.Hides(row.Group, id) {
			found = append(found, row)
		}
	}
	// A broker denies a group whether or not it exists.
	others := slices.DeleteFunc(slices.Clone(found), func(row *view.Row) bool {
		return row.Kind != lag.Spark && row.Err != nil && lag.ReasonOf(row.Err) == lag.Denied
	})
	if slices.ContainsFunc(others, func(row *view.Row) bool { return row.Kind == lag.Spark }) {
		return others
	}
	return found
}

func (r *Report) setState(rows []*view.Row) {
	var reasons []string
	for _, row := range rows {
		switch name := Qualified(row.Name, row.Cluster); {
		case row.Err != nil:
			reasons = append(reasons, name+" cannot be read: "+row.Err.Error())
		case row.Incomplete:
			reasons = append(reasons, name+" has partitions whose log end cannot be read")
		}
	}
	if r.Reason = FirstOf(reasons); len(r.Problems) > 0 {
		r.Reason = r.Problems[0]
	}
	if r.Reason != "" {
		r.State = Incomplete
	}
}

// FirstOf returns the first of the reasons and counts the others, or is empty.
func FirstOf(reasons []string) string {
	switch len(reasons) {
	case 0:
		return ""
	case 1:
		return reasons[0]
	}
	return fmt.Sprintf("%s (and %d more)", reasons[0], len(reasons)-1)
}

// Qualified names a group with its cluster, if that has a name.
func Qualified(group, cluster string) string {
	if cluster == "" {
		return group
	}
	return group + " on " + cluster
}

func newGroup(r *view.Row, withPartitions bool) Group {
	pace := r.Pace()
	g := Group{
		Cluster: r.Cluster, Name: r.Name, Kind: r.Kind, State: r.State, Labels: r.Settings.Labels, Members: known(r.Members),
		Standing: standing(r.Verdict.String(), r.Behind), Judgement: judgement(r.Group.Verdict, r.Settings, r.Limit, r.Usual, r.Expired),
		Produced: known(pace.Produced), Consumed: known(pace.Consumed), CatchUp: seconds(r.CatchUp()),
		Findings: []Finding{}, Topics: make([]Topic, len(r.Topics)),
	}
	if r.Err != nil {
		g.Error = r.Err.Error()
	}
	if q := r.Query; q != nil {
		g.Spark = &Query{q.Location, known(q.Planned), q.PlannedAt.UTC(), known(q.Committed), q.CommittedAt.UTC()}
	}
	for _, f := range r.Findings {
		g.Findings = append(g.Findings, Finding(f))
	}
	for i := range r.Topics {
		t := &r.Topics[i]
		if g.Topics[i] = newTopic(t, r.Settings); withPartitions {
			g.Topics[i].Partitions = newPartitions(r, t)
		}
		for j := range t.Partitions {
			g.KnownLag += max(t.Partitions[j].Lag, 0)
		}
	}
	for _, past := range r.Past {
		g.Topics = append(g.Topics, Topic{
			Name: past.Topic, Judgement: judgement(r.Group.Verdict, r.Settings, past.Limit, lag.Unknown, 0),
			Conditions: []string{}, Incidents: newIncidents(past.Incidents),
		})
	}
	return g
}

func newTopic(t *lag.Topic, s *lag.Settings) Topic {
	return Topic{
		Name: t.Name, Standing: standing(view.Status(t.Status), view.InTopic(t)), Judgement: judgement(t.Verdict, s, t.Limit, t.Usual, t.Expired),
		Conditions: names(t.Conditions), Headroom: seconds(t.Headroom), Incidents: newIncidents(t.Incidents),
	}
}

func newIncidents(all []lag.Incident) []Incident {
	incidents := make([]Incident, len(all))
	for i, incident := range all {
		incidents[i] = Incident{Start: incident.Start.Time().UTC(), Urgency: incident.Urgency, Cause: incident.Cause}
		if incident.End != 0 {
			incidents[i].End = incident.End.Time().UTC()
		}
	}
	return incidents
}

func newPartitions(r *view.Row, t *lag.Topic) []Partition {
	partitions := make([]Partition, len(t.Partitions))
	for i := range t.Partitions {
		p := &t.Partitions[i]
		partitions[i] = Partition{
			ID: p.ID, Offset: known(p.Offset), End: known(p.End), Standing: standing(view.Status(p.Status), view.InPartition(p)),
			Expired: p.Expired, Conditions: names(p.Conditions),
		}
		if m := r.Owner(p); m != nil {
			partitions[i].Owner = &Owner{m.ID, m.ClientID, m.Host}
		}
	}
	return partitions
}

func standing(status string, b view.Behind) Standing {
	s := Standing{Lag: known(b.Lag), LagAtLeast: b.LagAtLeast, TimeLag: seconds(b.TimeLag), TimeLagAtLeast: b.TimeLagAtLeast}
	if status != view.None {
		s.Status = &status
	}
	return s
}

func judgement(v lag.Verdict, s *lag.Settings, limit, usual time.Duration, expired int64) Judgement {
	j := Judgement{Unconfirmed: view.Unconfirmed(v, s), Limit: seconds(limit), Usual: seconds(usual), Expired: expired}
	if v.Urgency != lag.NoAction || !j.Unconfirmed {
		j.Urgency = &v.Urgency
	}
	return j
}

func names(conditions lag.Condition) []string {
	all := []string{}
	for _, name := range conditions.All() {
		all = append(all, name)
	}
	return all
}

func known[T int | int64 | float64](value T) *T {
	if value < 0 {
		return nil
	}
	return &value
}

func seconds(d time.Duration) *Seconds {
	if d < 0 {
		return nil
	}
	return new(Seconds(float64(d.Milliseconds()) / 1000))
}
