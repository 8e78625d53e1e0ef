package describe

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

// The JSON format, as docs/describe.md gives it. A nil pointer is a value that is not known.

type jsonReport struct {
	Time     time.Time   `json:"time"`
	State    string      `json:"state"`
	Reason   string      `json:"reason,omitempty"`
	Problems []string    `json:"problems"`
	Groups   []jsonGroup `json:"groups"`
}

type jsonGroup struct {
	Cluster        string        `json:"cluster"`
	Group          string        `json:"group"`
	Kind           lag.Kind      `json:"kind"`
	State          string        `json:"state"`
	Status         *string       `json:"status"`
	Error          string        `json:"error,omitempty"`
	Members        *int          `json:"members"`
	Lag            *int64        `json:"lag"`
	TimeLag        *float64      `json:"time_lag_seconds"`
	TimeLagAtLeast bool          `json:"time_lag_is_lower_bound"`
	Produced       *float64      `json:"produced_per_second"`
	Consumed       *float64      `json:"consumed_per_second"`
	CatchUp        *float64      `json:"catch_up_seconds"`
	Spark          *jsonQuery    `json:"spark,omitempty"`
	Findings       []jsonFinding `json:"findings"`
	Topics         []jsonTopic   `json:"topics"`
}

type jsonQuery struct {
	Location    string    `json:"location"`
	Planned     *int64    `json:"planned_batch"`
	PlannedAt   time.Time `json:"planned_at,omitzero"`
	Committed   *int64    `json:"committed_batch"`
	CommittedAt time.Time `json:"committed_at,omitzero"`
}

type jsonFinding struct {
	Cause    lag.Cause `json:"cause"`
	Topic    string    `json:"topic"`
	Summary  string    `json:"summary"`
	Evidence string    `json:"evidence"`
	Next     string    `json:"next"`
}

type jsonStanding struct {
	Status     *string  `json:"status"`
	Lag        *int64   `json:"lag"`
	TimeLag    *float64 `json:"time_lag_seconds"`
	Conditions []string `json:"conditions"`
}

type jsonTopic struct {
	Topic string `json:"topic"`
	jsonStanding
	Headroom   *float64        `json:"retention_headroom_seconds"`
	Partitions []jsonPartition `json:"partitions,omitempty"`
}

type jsonPartition struct {
	Partition int32  `json:"partition"`
	Offset    *int64 `json:"current_offset"`
	End       *int64 `json:"log_end_offset"`
	jsonStanding
	Owner *jsonOwner `json:"owner"`
}

type jsonOwner struct {
	ID       string `json:"consumer_id"`
	ClientID string `json:"client_id"`
	Host     string `json:"host"`
}

// The control characters that encoding/json lets through, and a terminal may obey.
var highControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

func (o *Options) json(r *report) []byte {
	out := jsonReport{Time: r.at.UTC().Truncate(time.Millisecond), State: r.state.String(), Problems: append([]string{}, r.problems...), Groups: []jsonGroup{}}
	if r.state != OK {
		out.Reason = r.reason
	}
	for _, row := range r.rows {
		out.Groups = append(out.Groups, o.jsonGroup(row))
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	if !o.Watch {
		encoder.SetIndent("", "  ")
	}
	_ = encoder.Encode(out) // These types always encode.
	return []byte(highControls.ReplaceAllStringFunc(text.String(), func(c string) string { return fmt.Sprintf(`\u%04x`, []rune(c)[0]) }))
}

func (o *Options) jsonGroup(r *view.Row) jsonGroup {
	pace, catchUp := o.pace(r)
	g := jsonGroup{
		Cluster: r.Cluster, Group: r.Name, Kind: r.Kind, State: r.State, Status: word(r.Verdict.String()), Members: known(r.Members),
		Lag: known(r.Lag), TimeLag: seconds(r.TimeLag), TimeLagAtLeast: r.Undated && r.TimeLag != lag.Unknown,
		Produced: known(pace.Produced), Consumed: known(pace.Consumed), CatchUp: seconds(catchUp),
		Findings: []jsonFinding{}, Topics: []jsonTopic{},
	}
	if r.Err != nil {
		g.Error = r.Err.Error()
	}
	if q := r.Query; q != nil {
		g.Spark = &jsonQuery{q.Location, known(q.Planned), q.PlannedAt.UTC(), known(q.Committed), q.CommittedAt.UTC()}
	}
	for _, f := range r.Findings {
		g.Findings = append(g.Findings, jsonFinding(f))
	}
	for i := range r.Topics {
		t := &r.Topics[i]
		topic := jsonTopic{Topic: t.Name, jsonStanding: standing(t.Status, t.Lag, t.MaxTimeLag, t.Conditions), Headroom: seconds(t.Headroom)}
		if len(o.Groups) > 0 {
			topic.Partitions = jsonPartitions(r, t)
		}
		g.Topics = append(g.Topics, topic)
	}
	return g
}

func jsonPartitions(r *view.Row, t *lag.Topic) []jsonPartition {
	partitions := make([]jsonPartition, len(t.Partitions))
	for i := range t.Partitions {
		p := &t.Partitions[i]
		partitions[i] = jsonPartition{p.ID, known(p.Offset), known(p.End), standing(p.Status, p.Lag, p.TimeLag, p.Conditions), nil}
		if m := r.Owner(p); m != nil {
			partitions[i].Owner = &jsonOwner{m.ID, m.ClientID, m.Host}
		}
	}
	return partitions
}

func standing(status lag.Status, offsets int64, timeLag time.Duration, conditions lag.Condition) jsonStanding {
	s := jsonStanding{word(view.Status(status)), known(offsets), seconds(timeLag), []string{}}
	for _, name := range conditions.All() {
		s.Conditions = append(s.Conditions, name)
	}
	return s
}

func known[T int | int64 | float64](value T) *T {
	if value < 0 {
		return nil
	}
	return &value
}

func seconds(d time.Duration) *float64 { return known(d.Seconds()) }

func word(text string) *string {
	if text == view.None {
		return nil
	}
	return &text
}
