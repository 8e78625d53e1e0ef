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

	"lag_exporter/internal/output/report"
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
func (t *Threshold) exceededBy(g *report.Group) string {
	switch timeLag := g.TimeLag.Duration(); {
	case t.Lag != nil && g.KnownLag > *t.Lag:
		return fmt.Sprintf("has a lag of %d, above %d", g.KnownLag, *t.Lag)
	case t.TimeLag != nil && timeLag > *t.TimeLag:
		return fmt.Sprintf("is %s behind, above %s", words.Brief(timeLag), words.Brief(*t.TimeLag))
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
	case len(o.Urgencies) > 0 && o.checking():
		return errors.New("--urgency: it would hide groups from --warning and --critical; leave out one or the other")
	case w.Lag != nil && c.Lag != nil && *w.Lag > *c.Lag, w.TimeLag != nil && c.TimeLag != nil && *w.TimeLag > *c.TimeLag:
		return errors.New("--warning: it is above --critical; swap the two")
	}
	if err := o.Filter.Validate(); err != nil {
		return fmt.Errorf("--%w", err)
	}
	return nil
}

func (o *Options) checking() bool { return o.Warning != Threshold{} || o.Critical != Threshold{} }

// judge returns the state and its reason. As in other plugins, a threshold that
// is known to be exceeded outranks what is not known.
func (o *Options) judge(r *report.Report) (State, string) {
	if reason := firstOf(r.Groups, o.Critical.exceededBy); reason != "" {
		return Critical, reason
	}
	if reason := firstOf(r.Groups, o.Warning.exceededBy); reason != "" {
		return Warning, reason
	}
	if r.State != report.Complete {
		return Unknown, r.Reason
	}
	if reason := firstOf(r.Groups, o.doubt); reason != "" {
		return Unknown, reason
	}
	// Kafka hides the groups that a user may not describe.
	if o.checking() && !slices.ContainsFunc(r.Groups, func(g report.Group) bool { return g.Lag != nil }) {
		return Unknown, "no group with a position is visible"
	}
	return OK, words.Plural(len(r.Groups), "group") + " within the thresholds"
}

// doubt says why a group that could be read is not known to be within the thresholds, or is empty.
func (o *Options) doubt(g *report.Group) string {
	switch {
	case g.Lag == nil && o.checking() && (len(o.Groups) > 0 || holdsUncounted(g)):
		return "has no position yet"
	case g.LagAtLeast && cmp.Or(o.Warning.Lag, o.Critical.Lag) != nil:
		return "has a lag that is not known in full"
	case undated(g) && cmp.Or(o.Warning.TimeLag, o.Critical.TimeLag) != nil:
		return "has a time lag that is not known"
	}
	return ""
}

func holdsUncounted(g *report.Group) bool {
	return slices.ContainsFunc(g.Topics, func(t report.Topic) bool { return slices.Contains(t.Conditions, lag.UncountedRecords.String()) })
}

// undated reports whether a record may have waited longer than the group's time lag says.
func undated(g *report.Group) bool { return g.TimeLagAtLeast || g.TimeLag == nil && g.Lag != nil }

// firstOf returns what say says of the worst group, and how many more it speaks of.
func firstOf(groups []report.Group, say func(*report.Group) string) string {
	var reasons []string
	for i := range groups {
		if g, text := &groups[i], say(&groups[i]); text != "" {
			reasons = append(reasons, report.Qualified(g.Name, g.Cluster)+" "+text)
		}
	}
	return report.FirstOf(reasons)
}

// performance returns Nagios performance data: the largest lag and time lag of a group.
func (o *Options) performance(r *report.Report) string {
	most, longest := int64(lag.Unknown), time.Duration(lag.Unknown)
	counted, dated := r.State == report.Complete, r.State == report.Complete
	for i := range r.Groups {
		g := &r.Groups[i]
		most, longest = max(most, report.Number(g.Lag)), max(longest, g.TimeLag.Duration())
		counted, dated = counted && !g.LagAtLeast, dated && !undated(g)
	}
	lagValue, timeValue := "U", "U"
	if counted && most != lag.Unknown {
		lagValue = fmt.Sprint(most)
	}
	if dated && longest != lag.Unknown {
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
