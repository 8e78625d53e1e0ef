package view

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/output/view/viewtest"
	"lag_exporter/lag"
)

func verdicts(s *lag.Snapshot) string {
	var words []string
	for _, r := range Rows([]*lag.Snapshot{s}) {
		words = append(words, fmt.Sprint(r.Name, "=", r.Verdict))
	}
	return strings.Join(words, " ")
}

func TestWorstComesFirst(t *testing.T) {
	if got, want := verdicts(viewtest.Shop().After(20*time.Minute)), "stopped=ERR denied=UNKNOWN slow=WARN healthy=OK"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGroupThatLosesDataComesBeforeOneThatIsFurtherBehind(t *testing.T) {
	s := (&viewtest.Cluster{Groups: []viewtest.Group{{ID: "far", Partitions: 2}, {ID: "losing", Partitions: 1}}}).After(time.Hour)
	s.Group("losing").Topics[0].Expired = 1
	if got := verdicts(s); got != "losing=ERR far=ERR" {
		t.Errorf("got %s", got)
	}
}

func TestGroupWithoutLogEndsIsNotOK(t *testing.T) {
	c := viewtest.Cluster{Groups: []viewtest.Group{{ID: "g", Partitions: 1, Consumes: viewtest.Produced}}}
	c.After(time.Minute)
	c.Groups[0].NoEnds = true
	for _, d := range []time.Duration{0, 10 * time.Minute} { // while the last end stands in, and after
		s := c.After(d)
		if r := NewRow(s, &s.Groups[0]); r.Verdict != Unreadable || r.Pace().Produced != lag.Unknown {
			t.Errorf("after %s: verdict %s, pace %v", d, r.Verdict, r.Pace())
		}
	}
}

func TestUrgencyIsUnconfirmedWhileAPartCannotBeRead(t *testing.T) {
	for _, test := range []struct {
		doubt            lag.Doubt
		urgency, ceiling lag.Urgency
		want             bool
	}{
		{lag.NoDoubt, lag.NoAction, lag.Page, false},
		{lag.Undecidable, lag.NoAction, lag.Page, false},
		{lag.Stale, lag.NoAction, lag.Page, true},
		{lag.TopicGone, lag.NoAction, lag.Page, true},
		{lag.Unreadable, lag.NoAction, lag.NoAction, true},
		{lag.Stale, lag.Ticket, lag.Page, true},
		{lag.Stale, lag.Ticket, lag.Ticket, false},
		{lag.Stale, lag.Page, lag.Page, false},
	} {
		if got := Unconfirmed(lag.Verdict{Doubt: test.doubt, Urgency: test.urgency}, &lag.Settings{MaxUrgency: &test.ceiling}); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestPaceIsSummedOverTopicsAndUnknownAtFirstSight(t *testing.T) {
	s := viewtest.Shop().After(0)
	if pace := NewRow(s, s.Group("slow")).Pace(); pace != (Pace{lag.Unknown, lag.Unknown, 0}) {
		t.Errorf("at first sight: %v", pace)
	}
	s = viewtest.Shop().After(time.Minute)
	g := *s.Group("slow")
	g.Topics = append(g.Topics, s.Group("healthy").Topics...)
	if pace := NewRow(s, &g).Pace(); pace != (Pace{40, 30, time.Minute}) {
		t.Errorf("got %v, want 40 produced and 30 consumed", pace)
	}
}

func TestTextSpellsOutWhatCannotBeSeen(t *testing.T) {
	for text, want := range map[string]string{
		`orders "EU" \ 注文 🙂 é�`:  `orders "EU" \ 注文 🙂 é�`,
		"a\x1b[2Jb\r\n\t\x00":    `a\x1b[2Jb\r\n\t\x00`,
		"\u009b\u202e\u200b\x7f": `\u009b\u202e\u200b\x7f`,
		"\xff\x9b":               `\xff\x9b`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestUnknownValuesAreNeverZero(t *testing.T) {
	if got := Count(lag.Unknown) + Duration(lag.Unknown) + Rate(lag.Unknown) + Status(lag.Unjudged); got != "----" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Count(0), Duration(90*time.Second), Rate(0.25), Rate(9.99), Rate(1234.5)); got != "01m 30s0.25/s10/s1,235/s" {
		t.Errorf("got %s", got)
	}
}

func TestLowerBoundsLookIt(t *testing.T) {
	c := viewtest.Cluster{Groups: []viewtest.Group{{ID: "behind", Partitions: 1}, {ID: "level", Partitions: 1, Consumes: viewtest.Produced}}}
	shown := func(s *lag.Snapshot, name string) string {
		g := s.Group(name)
		var texts []string
		for _, b := range []Behind{NewRow(s, g).Behind, InTopic(&g.Topics[0]), InPartition(&g.Topics[0].Partitions[0])} {
			texts = append(texts, b.LagText()+" "+b.TimeLagText())
		}
		return strings.Join(slices.Compact(texts), " or ")
	}
	for _, step := range []struct {
		name          string
		after         time.Duration
		behind, level string
	}{{"read", time.Minute, "600 1m", "0 0s"}, {"stale", 0, "≥600 ≥1m 10s", "≥0 -"}, {"unknown", 10 * time.Minute, "- -", "- -"}} {
		s := c.After(step.after)
		if behind, level := shown(s, "behind"), shown(s, "level"); behind != step.behind || level != step.level {
			t.Errorf("with log ends %s: %q and %q", step.name, behind, level)
		}
		c.Groups[0].NoEnds, c.Groups[1].NoEnds = true, true
	}
}

func TestFilterChoosesAndSurvivesAnAddress(t *testing.T) {
	shop := viewtest.Shop()
	shop.Groups = append(shop.Groups, viewtest.Group{ID: "query", Partitions: 1, Consumes: viewtest.Produced, Query: &lag.Query{Location: "s3://lake/clicks"}})
	shop.After(10 * time.Minute)
	shop.Groups[0].Consumes = 0
	rows := Rows([]*lag.Snapshot{shop.After(10 * time.Minute)})
	for text, want := range map[string]string{
		"urgency=page":                       "healthy",
		"urgency=+Ticket&urgency=":           "slow stopped",
		"urgency=page&urgency=none":          "healthy query",
		"urgency=unconfirmed":                "denied",
		"label=team=sales":                   "healthy stopped",
		"label=team+=+sales&urgency=ticket":  "stopped",
		"label=team=":                        "denied query",
		"label=team=sales&label=region=west": "",
		"status=unreadable":                  "denied",
		"q=LAKE/cl":                          "query",
		"q=risk+topic-1":                     "slow",
		"urgency=critical":                   `urgency: "critical" is not one of page, ticket, unconfirmed, none`,
		"label=sales":                        `label: "sales" is not a name and a value, such as team=payments`,
		"q=" + strings.Repeat("a+", 33):      "q, label, urgency and status: give at most 32 terms in all",
	} {
		query, _ := url.ParseQuery(text)
		f, _ := ParseFilter(query)
		f, err := ParseFilter(f.Query())
		var names []string
		for _, r := range f.Apply(rows) {
			names = append(names, r.Name)
		}
		if slices.Sort(names); err != nil {
			names = []string{err.Error()}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
