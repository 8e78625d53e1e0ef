package describe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// State is the outcome as a Nagios plugin reports it, and the exit code.
type State int

// The states.
const (
	OK State = iota
	Warning
	Critical
	Unknown
)

func (s State) String() string { return [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[s] }

// Threshold is the most lag and time lag that a group may have. Either may be
// nil. It is the value of a repeatable flag.
type Threshold struct {
	Lag     *int64
	TimeLag *time.Duration
}

// Set takes a number of offsets, or a time with its unit.
func (t *Threshold) Set(text string) error {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 {
		t.Lag = &n
		return nil
	}
	// Letter case is kept: 5M may as well mean five million.
	if d, err := str2duration.ParseDuration(text); err == nil && d >= 0 {
		t.TimeLag = &d
		return nil
	}
	return fmt.Errorf("%q is neither a number of offsets, such as 10000, nor a time, such as 5m", text)
}

func (t *Threshold) String() string { return "" }

// IsCumulative lets the flag be given twice, for lag and for time lag.
func (t *Threshold) IsCumulative() bool { return true }

// exceededBy says how the group is above t, or is empty. What is known of a
// group that is read in part can be enough.
func (t *Threshold) exceededBy(r *view.Row) string {
	var atLeast int64
	for i := range r.Topics {
		for _, p := range r.Topics[i].Partitions {
			atLeast += max(p.Lag, 0)
		}
	}
	switch {
	case t.Lag != nil && atLeast > *t.Lag:
		return fmt.Sprintf("has a lag of %d, above %d", atLeast, *t.Lag)
	case t.TimeLag != nil && r.TimeLag > *t.TimeLag:
		return fmt.Sprintf("is %s behind, above %s", words.Brief(r.TimeLag), words.Brief(*t.TimeLag))
	}
	return ""
}

// Validate refuses options that contradict each other.
func (o *Options) Validate() error {
	w, c := o.Warning, o.Critical
	switch {
	case o.Sample != 0 && o.Sample < time.Second:
		return errors.New("--sample: give at least 1s")
	case o.Watch && o.checking():
		return errors.New("--watch: it never ends with an exit code, so leave out --warning and --critical")
	case w.Lag != nil && c.Lag != nil && *w.Lag > *c.Lag, w.TimeLag != nil && c.TimeLag != nil && *w.TimeLag > *c.TimeLag:
		return errors.New("--warning: it is above --critical; swap the two")
	}
	return nil
}

func (o *Options) checking() bool { return o.Warning != Threshold{} || o.Critical != Threshold{} }

// judge returns the state and its reason. As in other plugins, a threshold that
// is known to be exceeded outranks what is not known.
func (o *Options) judge(r *report) (State, string) {
	if reason := firstOf(r.rows, o.Critical.exceededBy); reason != "" {
		return Critical, reason
	}
	if reason := firstOf(r.rows, o.Warning.exceededBy); reason != "" {
		return Warning, reason
	}
	if len(r.problems) > 0 {
		return Unknown, r.problems[0]
	}
	if reason := firstOf(r.rows, o.doubt); reason != "" {
		return Unknown, reason
	}
	// Kafka hides the groups that a user may not describe.
	if o.checking() && !slices.ContainsFunc(r.rows, func(row *view.Row) bool { return row.Lag != lag.Unknown }) {
		return Unknown, "no group with a position is visible"
	}
	return OK, words.Plural(len(r.rows), "group") + " within the thresholds"
}

// doubt says why the group is not known to be within the thresholds, or is empty.
func (o *Options) doubt(r *view.Row) string {
	switch {
	case r.Err != nil:
		return "cannot be read: " + r.Err.Error()
	case r.Incomplete:
		return "has partitions whose log end cannot be read"
	case r.Lag == lag.Unknown && o.checking() && len(o.Groups) > 0:
		return "has no position yet"
	case r.Undated && cmp.Or(o.Warning.TimeLag, o.Critical.TimeLag) != nil:
		return "has a time lag that is not known"
	}
	return ""
}

// firstOf returns what say says of the worst group, and how many more it speaks of.
func firstOf(rows []*view.Row, say func(*view.Row) string) string {
	first, more := "", 0
	for _, r := range rows {
		if text := say(r); text != "" && first == "" {
			first = qualified(r) + " " + text
		} else if text != "" {
			more++
		}
	}
	if more > 0 {
		return fmt.Sprintf("%s (and %d more)", first, more)
	}
	return first
}

func qualified(r *view.Row) string {
	if r.Cluster == "" {
		return r.Name
	}
	return r.Name + " on " + r.Cluster
}

// performance returns Nagios performance data: the largest lag and time lag of a group.
func (o *Options) performance(r *report) string {
	most, longest, known, dated := int64(lag.Unknown), time.Duration(lag.Unknown), len(r.problems) == 0, true
	for _, row := range r.rows {
		most, longest = max(most, row.Lag), max(longest, row.TimeLag)
		known, dated = known && !row.Incomplete, dated && !row.Undated
	}
	lagValue, timeValue := "U", "U"
	if known && most != lag.Unknown {
		lagValue = fmt.Sprint(most)
	}
	if known && dated && longest != lag.Unknown {
		timeValue = fmt.Sprintf("%.0fs", longest.Seconds())
	}
	warnLag, warnTime := o.Warning.limits()
	criticalLag, criticalTime := o.Critical.limits()
	return fmt.Sprintf("lag=%s;%s;%s;0 time_lag=%s;%s;%s;0", lagValue, warnLag, criticalLag, timeValue, warnTime, criticalTime)
}

func (t *Threshold) limits() (offsets, seconds string) {
	if t.Lag != nil {
		offsets = fmt.Sprint(*t.Lag)
	}
	if t.TimeLag != nil {
		seconds = strconv.FormatFloat(t.TimeLag.Seconds(), 'f', -1, 64)
	}
	return offsets, seconds
}
