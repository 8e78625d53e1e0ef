package describe

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"lag_exporter/internal/output/report"
	"lag_exporter/internal/output/view/viewtest"
	"lag_exporter/lag"
)

func printed(t *testing.T, o Options, snapshots ...*lag.Snapshot) (string, State) {
	t.Helper()
	var out strings.Builder
	o.Out = &out
	state, err := Run(t.Context(), viewtest.Source(snapshots...), o)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), state
}

func named(groups ...string) report.Request { return report.Request{Groups: groups} }

func TestSampleAddsRatesAndShowsItsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var progress strings.Builder
		got, state := printed(t, Options{Sample: 3 * time.Second, Progress: &progress}, viewtest.Shop().After(20*time.Minute))
		const want = `STATUS   URGENCY  GROUP    STATE   MEMBERS    LAG  TIME-LAG  LIMIT  USUAL  PRODUCED  CONSUMED  LIKELY-CAUSE
ERR      ticket   stopped  Empty         0  24000       20m      -      -      20/s       0/s  No live consumers
UNKNOWN  -        denied   Empty         -      -         -      -      -         -         -  Positions cannot be read
WARN     ticket   slow     Stable        1  12000       10m      -      -      20/s      10/s  Too few consumers
OK       none     healthy  Stable        2      0        0s     5m     0s      20/s      20/s

An urgency of "-" or "≥ticket" is unconfirmed: the group cannot be read, or has not been seen on time.
--group=NAME gives the evidence and the next step.
--exporter=URL shows the verdicts of a running exporter, which knows each group's usual wait.
`
		if got != want || state != Unknown {
			t.Errorf("%s:\n%s", state, got)
		}
		if line := progress.String(); !strings.Contains(line, "Sampling: 2s left") || !strings.HasSuffix(line, "\r\x1b[K") {
			t.Errorf("progress: %q", line)
		}
	})
}

func TestGroupHasKafkasColumnsUnlessTheTerminalIsTooNarrow(t *testing.T) {
	s := viewtest.Shop().After(20 * time.Minute)
	got, state := printed(t, Options{Request: named("slow")}, s)
	const want = `GROUP  TOPIC    PARTITION  CURRENT-OFFSET  LOG-END-OFFSET   LAG  TIME-LAG  STATUS  HOST       CLIENT-ID  CONSUMER-ID
slow   topic-1          0            6000           12000  6000       10m  WARN    /10.0.0.0  slow-0     member-0
`
	if !strings.Contains(got, want) || !strings.Contains(got, "Next step   Run 3 consumers") || state != OK {
		t.Errorf("%s:\n%s", state, got)
	}
	got, _ = printed(t, Options{Request: named("slow"), Screen: func() (int, int) { return 110, 50 }}, s)
	if strings.Contains(got, "CONSUMER-ID") || !strings.Contains(got, "GROUP  TOPIC") {
		t.Errorf("on 110 columns:\n%s", got)
	}
}

func TestNamesCannotControlTheTerminalOrNagios(t *testing.T) {
	const id = "a\x1b[2J\r\n\u009b|b=1"
	s := (&viewtest.Cluster{Name: id, Groups: []viewtest.Group{{ID: id, Partitions: 1, Members: 1}}}).After(20 * time.Minute)
	for _, o := range []Options{{}, {Request: named(id)}, {Request: named(id), JSON: true}, {Critical: threshold(t, "1")}} {
		got, _ := printed(t, o, s)
		if strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) || strings.Contains(got, "\nb=1") {
			t.Errorf("a control character in %q", got)
		}
		if o.checking() && strings.Count(got, "|") != 1 {
			t.Errorf("a bar that Nagios would read in %s", got)
		}
		var parsed report.Report
		if o.JSON && (json.Unmarshal([]byte(got), &parsed) != nil || parsed.Groups[0].Name != id) {
			t.Errorf("the id is not exact in %s", got)
		}
	}
	if got, _ := printed(t, Options{Colour: true}, s); !strings.Contains(got, "\x1b[1;31mERR\x1b[0m") {
		t.Errorf("no colour in %q", got)
	}
}

func TestJSONHasNullForWhatIsNotKnown(t *testing.T) {
	s := (&viewtest.Cluster{Groups: []viewtest.Group{{ID: "g", Partitions: 1, NoEnds: true}}}).After(0)
	got, _ := printed(t, Options{JSON: true, Request: named("g")}, s)
	got = strings.Join(strings.Fields(got), "")
	for _, want := range []string{
		`"state":"UNKNOWN"`, `"members":0,"status":"UNKNOWN","lag":null,"lag_is_lower_bound":false,"time_lag_seconds":null`,
		`"urgency":null,"urgency_is_unconfirmed":true,"limit_seconds":null`, `"produced_per_second":null`,
		`{"partition":0,"current_offset":0,"log_end_offset":null,"status":null,"lag":null,`, `"conditions":["unknown_end"],"owner":null}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestQueryIsFoundBesideAGroupThatIsDeniedOrBelowABrokenLocation(t *testing.T) {
	denied := &lag.Fault{Reason: lag.Denied, Err: errors.New("no access")}
	s := (&viewtest.Cluster{Groups: []viewtest.Group{
		{ID: "q", Err: denied}, {ID: "spark:q", Partitions: 1, Query: &lag.Query{}}, {ID: "lake", Err: denied, Query: &lag.Query{}},
	}}).After(0)
	for id, want := range map[string][]string{"q": {"spark:q"}, "spark:q": {"spark:q"}, "lake/clicks": {"lake"}, "lakeside": nil} {
		var got []string
		for _, row := range report.New([]*lag.Snapshot{s}, named(id)).Groups {
			got = append(got, row.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}

func TestLooksAgainOnlyWhileThatDatesRecords(t *testing.T) {
	for name, test := range map[string]struct {
		undated []int // by look; the last stays
		takes   time.Duration
		looks   int
	}{
		"all dated at once": {[]int{0}, 0, 1},
		"converging":        {[]int{2, 1, 0}, 0, 3},
		"never dated":       {[]int{2}, 0, 2},
		"a slow broker":     {[]int{2}, time.Second, 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			looks := 0
			_, err := Run(t.Context(), func(context.Context) ([]*lag.Snapshot, error) {
				time.Sleep(test.takes)
				s := viewtest.Shop().After(0)
				for i := range test.undated[min(looks, len(test.undated)-1)] {
					s.Group("slow").Topics[0].Partitions[i].Conditions = lag.TimeUnknown
				}
				looks++
				return []*lag.Snapshot{s}, nil
			}, Options{Out: &strings.Builder{}})
			if err != nil || looks != test.looks {
				t.Errorf("%s: %d looks, want %d (%v)", name, looks, test.looks, err)
			}
		})
	}
}

func TestWatchFitsTheScreenAndEndsQuietly(t *testing.T) {
	watch := func(o Options) (text string) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			shop, out := viewtest.Shop(), &strings.Builder{}
			o.Watch, o.Out = true, out
			state, err := Run(ctx, func(ctx context.Context) ([]*lag.Snapshot, error) { return []*lag.Snapshot{shop.After(0)}, ctx.Err() }, o)
			if text = out.String(); state != OK || err != nil {
				t.Errorf("ended with %s, %v", state, err)
			}
		})
		return text
	}
	frames := strings.Split(watch(Options{Screen: func() (int, int) { return 30, 5 }}), "\x1b[H\x1b[J")[1:]
	if len(frames) != 3 {
		t.Fatalf("%d frames in 5 s", len(frames))
	}
	if lines := slices.Collect(strings.Lines(frames[2])); len(lines) != 4 || len([]rune(lines[1])) != 31 || !strings.Contains(lines[3], "more lines") {
		t.Errorf("on 30 by 5:\n%s", frames[2])
	}
	for line := range strings.Lines(watch(Options{JSON: true})) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not a document: %s", line)
		}
	}
}

func TestLowerBoundsAndExpiredRecordsShowAndAreNeverOK(t *testing.T) {
	c := &viewtest.Cluster{Groups: []viewtest.Group{{ID: "g", Partitions: 1, Start: 50}}}
	c.After(time.Minute)
	c.Groups[0].NoEnds = true
	s := c.After(0)
	for name, test := range map[string]struct {
		Options
		want string
	}{
		"overview":  {Options{}, "≥550 50 ≥1m5s"},
		"group":     {Options{Request: named("g")}, "g topic-0 0 0 ≥600 ≥550 ≥1m5s - expired,stale_end"},
		"threshold": {Options{Critical: threshold(t, "1000")}, "lag=U;;1000;0 time_lag=U"},
		"JSON":      {Options{JSON: true}, `"lag": 550, "lag_is_lower_bound": true, "time_lag_seconds": 64.95, "time_lag_is_lower_bound": true`},
		"loss":      {Options{JSON: true}, `"expired_offsets": 50`},
	} {
		if got, state := printed(t, test.Options, s); !strings.Contains(strings.Join(strings.Fields(got), " "), test.want) || state != Unknown {
			t.Errorf("%s: %s, and no %q in\n%s", name, state, test.want, got)
		}
	}
}
