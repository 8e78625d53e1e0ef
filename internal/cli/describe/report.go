package describe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lag_exporter/collector"
	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

// report is the outcome of one look.
type report struct {
	at       time.Time
	rows     []*view.Row
	problems []string // what could not be read, beside what the rows say
	state    State
	reason   string // for the state
}

func (o *Options) newReport(snapshots []*lag.Snapshot) *report {
	r := &report{at: time.Now(), rows: view.Rows(snapshots)}
	if len(o.Groups) == 0 {
		r.problems = view.Problems(snapshots)
	} else {
		r.choose(o.Groups, snapshots)
	}
	r.state, r.reason = o.judge(r)
	return r
}

// choose keeps the rows of the given ids. Other groups' brokers do not matter.
func (r *report) choose(ids []string, snapshots []*lag.Snapshot) {
	chosen := map[*view.Row]bool{}
	for _, id := range ids {
		rows := matching(r.rows, id)
		for _, row := range rows {
			chosen[row] = true
		}
		if len(rows) == 0 {
			r.problems = append(r.problems, fmt.Sprintf("No group or Spark query is named %q; lag_exporter check --group says why", id))
		}
	}
	r.rows = slices.DeleteFunc(r.rows, func(row *view.Row) bool { return !chosen[row] })
	down := slices.DeleteFunc(slices.Clone(snapshots), func(s *lag.Snapshot) bool { return s.Err == nil })
	r.problems = append(view.Problems(down), r.problems...)
}

func matching(rows []*view.Row, id string) []*view.Row {
	var found []*view.Row
	for _, row := range rows {
		// The query may lie below a location that could not be searched.
		above := row.Kind == lag.Spark && row.Err != nil && strings.HasPrefix(id, row.ID+"/")
		if row.ID == id || row.ID == collector.Prefixed(row.Kind, id) || above {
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

// undated counts the partitions whose time lag is still sought.
func (r *report) undated() int {
	n := 0
	for _, row := range r.rows {
		for i := range row.Topics {
			n += row.Topics[i].Count(lag.TimeUnknown)
		}
	}
	return n
}
