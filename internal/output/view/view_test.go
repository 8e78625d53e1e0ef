package view

import (
	"fmt"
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

func TestPaceIsSummedOverTopicsAndUnknownAtFirstSight(t *testing.T) {
	s := viewtest.Shop().After(0)
	if pace := NewRow(s, s.Group("slow")).Pace(); pace != (Pace{lag.Unknown, lag.Unknown}) {
		t.Errorf("at first sight: %v", pace)
	}
	s = viewtest.Shop().After(time.Minute)
	g := *s.Group("slow")
	g.Topics = append(g.Topics, s.Group("healthy").Topics...)
	if pace := NewRow(s, &g).Pace(); pace != (Pace{40, 30}) {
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
	if got := Count(lag.Unknown) + Duration(lag.Unknown, true) + Rate(lag.Unknown) + Status(lag.Unjudged); got != "----" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Count(0), Duration(90*time.Second, true), Rate(0.25), Rate(9.99), Rate(1234.5)); got != "0≥1m 30s0.25/s10/s1,235/s" {
		t.Errorf("got %s", got)
	}
}
