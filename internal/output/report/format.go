package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

// The JSON format, as docs/describe.md gives it. A nil pointer is a value that is not known.

// Report is the groups of one look, the worst first.
type Report struct {
	Time     time.Time `json:"time"` // of the oldest snapshot
	State    string    `json:"state"`
	Reason   string    `json:"reason,omitempty"`
	Problems []string  `json:"problems"` // what could not be read, beside what the groups say
	Groups   []Group   `json:"groups"`

	Undated int `json:"-"` // partitions whose time lag is still sought
}

// Group is a consumer group or a Spark query.
type Group struct {
	Cluster string            `json:"cluster"`
	Name    string            `json:"group"`
	Kind    lag.Kind          `json:"kind"`
	State   string            `json:"state"`
	Labels  map[string]string `json:"labels,omitempty"`
	Error   string            `json:"error,omitempty"`
	Members *int              `json:"members"`
	Standing
	KnownLag int64 `json:"known_lag"` // of the partitions that could be read
	Judgement
	Produced *float64  `json:"produced_per_second"`
	Consumed *float64  `json:"consumed_per_second"`
	CatchUp  *Seconds  `json:"catch_up_seconds"`
	Spark    *Query    `json:"spark,omitempty"`
	Findings []Finding `json:"findings"`
	Topics   []Topic   `json:"topics"`
}

// Standing is what groups, topics and partitions all have.
type Standing struct {
	Status         *string  `json:"status"`
	Lag            *int64   `json:"lag"`
	LagAtLeast     bool     `json:"lag_is_lower_bound"`
	TimeLag        *Seconds `json:"time_lag_seconds"`
	TimeLagAtLeast bool     `json:"time_lag_is_lower_bound"`
}

// Judgement is what groups and topics have.
type Judgement struct {
	Urgency     *lag.Urgency `json:"urgency"`
	Unconfirmed bool         `json:"urgency_is_unconfirmed"`
	Limit       *Seconds     `json:"limit_seconds"`
	Usual       *Seconds     `json:"usual_wait_seconds"`
	Expired     int64        `json:"expired_offsets"`
}

// Query is the progress of a Spark query.
type Query struct {
	Location    string    `json:"location"`
	Planned     *int64    `json:"planned_batch"`
	PlannedAt   time.Time `json:"planned_at,omitzero"`
	Committed   *int64    `json:"committed_batch"`
	CommittedAt time.Time `json:"committed_at,omitzero"`
}

// Finding is a likely cause, with its evidence.
type Finding struct {
	Cause    lag.Cause `json:"cause"`
	Topic    string    `json:"topic"`
	Summary  string    `json:"summary"`
	Evidence string    `json:"evidence"`
	Next     string    `json:"next"`
}

// Topic is one group's standing in one topic.
type Topic struct {
	Name string `json:"topic"`
	Standing
	Judgement
	Conditions []string    `json:"conditions"`
	Headroom   *Seconds    `json:"retention_headroom_seconds"`
	Incidents  []Incident  `json:"incidents"`
	Partitions []Partition `json:"partitions,omitempty"`
}

// Incident is a time during which a reader called for a ticket or a page.
type Incident struct {
	Start   time.Time   `json:"start"`
	End     time.Time   `json:"end,omitzero"`
	Urgency lag.Urgency `json:"urgency"`
	Cause   lag.Cause   `json:"cause"`
}

// Partition is one group's standing in one partition.
type Partition struct {
	ID     int32  `json:"partition"`
	Offset *int64 `json:"current_offset"`
	End    *int64 `json:"log_end_offset"`
	Standing
	Expired    bool     `json:"expired"`
	Conditions []string `json:"conditions"`
	Owner      *Owner   `json:"owner"`
}

// Owner is the member that reads a partition.
type Owner struct {
	ID       string `json:"consumer_id"`
	ClientID string `json:"client_id"`
	Host     string `json:"host"`
}

// Seconds is a duration as JSON has it.
type Seconds float64

// Duration converts s. It returns lag.Unknown for nil.
func (s *Seconds) Duration() time.Duration {
	if s == nil {
		return lag.Unknown
	}
	return time.Duration(float64(*s) * float64(time.Second)).Round(time.Millisecond)
}

// Number returns what p points to, or lag.Unknown.
func Number[T int | int64 | float64](p *T) T {
	if p == nil {
		return lag.Unknown
	}
	return *p
}

// Behind returns the lag and time lag.
func (s *Standing) Behind() view.Behind {
	return view.Behind{Lag: Number(s.Lag), TimeLag: s.TimeLag.Duration(), LagAtLeast: s.LagAtLeast, TimeLagAtLeast: s.TimeLagAtLeast}
}

// The control characters that encoding/json lets through, and a terminal may obey.
var highControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

// JSON returns the report on one line, with its end.
func (r *Report) JSON() []byte {
	text, _ := json.Marshal(r) // These types always encode.
	// The pattern is slow, so it runs only if a byte is there with which a match would begin.
	if bytes.IndexByte(text, 0x7f) >= 0 || bytes.IndexByte(text, 0xc2) >= 0 {
		text = highControls.ReplaceAllFunc(text, func(c []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(c)[0]) })
	}
	return append(text, '\n')
}
