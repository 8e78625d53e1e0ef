package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/output/view/viewtest"
	"lag_exporter/lag"
	"lag_exporter/lag/trend"
)

type site struct{ *http.ServeMux }

func newSite(snapshots ...*lag.Snapshot) site {
	mux := http.NewServeMux()
	Register(mux, viewtest.Source(snapshots...))
	return site{mux}
}

func (s site) get(link string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	link, _, _ = strings.Cut(link, "#")
	s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+strings.TrimPrefix(link, "./"), nil))
	return w
}

// all returns the first group of each match in the page, unescaped.
func (s site) all(link, pattern string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(s.get(link).Body.String(), -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

const names, groupLinks = `class="name"><a [^>]*>([^<]*)`, `class="name"><a href="([^"]*)`

func TestOverviewIsWorstFirstAndCanBeNarrowed(t *testing.T) {
	west := &viewtest.Cluster{Name: "west", Groups: []viewtest.Group{{ID: "Billing", Partitions: 1, Consumes: viewtest.Produced}}}
	east := viewtest.Shop()
	east.Name = "east"
	s := newSite(east.After(20*time.Minute), west.After(20*time.Minute))
	for link, want := range map[string]string{
		"":                        "stopped denied slow Billing healthy",
		"?q=+bILL+":               "Billing",
		"?q=topic-1":              "slow",
		"?q=10.0.0.1":             "healthy",
		"?q=consumers+few":        "slow",
		"?status=ok":              "Billing healthy",
		"?status=ok&cluster=east": "healthy",
		"?q=nothing":              "",
	} {
		if got := strings.Join(s.all(link, names), " "); got != want {
			t.Errorf("%s: got %q, want %q", link, got, want)
		}
	}
}

func TestAnyIDLeadsToItsOwnPageAndStaysText(t *testing.T) {
	ids := []string{"", "..", "a/../b", "s3://b/k?x=1&id=2#f", "<img src=x onerror=alert(1)>", `"'><script>`, "a b+c%20", "\xff", `"\xff"`, "a\x00\r\n\u202e"}
	var snapshots []*lag.Snapshot
	for c, name := range []string{"one", "<two>&"} {
		cluster := viewtest.Cluster{Name: name}
		for i, id := range ids {
			cluster.Groups = append(cluster.Groups, viewtest.Group{ID: id, Partitions: int32(1 + c*len(ids) + i), Members: 1})
		}
		snapshots = append(snapshots, cluster.After(20*time.Minute))
	}
	s, widths := newSite(snapshots...), map[string]bool{}
	for _, link := range append(s.all("", groupLinks), "", "?q="+"%22%3E%3Cimg+") {
		if body := s.get(link).Body.String(); strings.Contains(body, "<img") || strings.Contains(body, "<two>") || strings.Count(body, "<script>") != 1 || strings.ContainsAny(body, "\x00\r\u202e") {
			t.Errorf("%s: an id became markup in %s", link, body)
		}
		for _, width := range s.all(link, `Partitions <small>(\d+)`) {
			widths[width] = true
		}
	}
	if len(widths) != 2*len(ids) {
		t.Errorf("the links reach %d groups of %d", len(widths), 2*len(ids))
	}
}

func TestPagesHoldEveryRowOnce(t *testing.T) {
	s := newSite(crowd(250, 1, 0), (&viewtest.Cluster{Name: "w", Groups: []viewtest.Group{{ID: "wide", Partitions: 250}}}).After(0))
	for first, pattern := range map[string]string{"?q=group": names, "group?id=wide": `</small> (\d+)\n`} {
		var rows []string
		for next := []string{first}; len(next) > 0; next = s.all(next[0], `href="([^"]*)" rel="next"`) {
			rows = append(rows, s.all(next[0], pattern)...)
		}
		if n := len(rows); n != 250 || len(slices.Compact(slices.Sorted(slices.Values(rows)))) != n {
			t.Errorf("%s: %d rows: %v", first, n, rows)
		}
	}
	for page, want := range map[string]int{"-1": pageSize, "x": pageSize, "99999999999999999999": 51} {
		if got := len(s.all("?page="+page, names)); got != want {
			t.Errorf("page %s has %d rows, want %d", page, got, want)
		}
	}
}

// text returns the words of a page, with single spaces.
func (s site) text(link string) string {
	_, body, _ := strings.Cut(s.get(link).Body.String(), "<main")
	body, _, _ = strings.Cut(body, "</main>")
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString("<"+body, " "))), " ")
}

func TestPagesShowVerdictFiguresAndIncidents(t *testing.T) {
	shop := viewtest.Shop()
	shop.Groups = append(shop.Groups, viewtest.Group{ID: "query", Partitions: 1, Start: 50, Query: &lag.Query{
		Location: "s3://lake/q", Planned: 7, Committed: 7, PlannedAt: viewtest.Start, CommittedAt: viewtest.Start,
	}})
	snapshot := shop.After(20 * time.Minute)
	both, second := snapshot.Group("stopped"), snapshot.Group("query").Topics[0]
	second.Cause = lag.NoConsumers
	both.Topics = append(both.Topics, second)
	s := newSite(snapshot)
	for link, wanted := range map[string][]string{
		"group?id=slow": {
			"slow Ticket Warning", "team: risk", "Too few consumers", "Limit - not learned yet Lag 12,000 Produced 20/s mean of 2m 30s",
			"Ticket 2030-01-01 00:10:10 9m 50s so far", "slow-0 10.0.0.0",
		},
		"group?id=healthy":               {"healthy No action OK", "Time lag 0s Limit 5m usual wait 0s"},
		"group?id=query":                 {"Committed Batch 7 at 2030-01-01 00:00:00 , 20m ago", "s3://lake/q", "50 expired unread", "Records expired unread"},
		"group?id=denied":                {"denied Unconfirmed Unreadable", "no access", "Time lag - Limit - Lag - Produced - Consumed -"},
		"group?id=stopped&topic=topic-4": {"Topics 2", "Partitions 1 in topic-4", "Lag 35,950"},
		"?q=query":                       {"11,950 50 expired"},
		"?q=denied":                      {"Positions cannot be read - - "},
		"?urgency=page":                  {"This list leaves out 1 group that cannot be read"},
	} {
		for _, want := range wanted {
			if text := s.text(link); !strings.Contains(text, want) {
				t.Errorf("%s: no %q in %s", link, want, text)
			}
		}
	}
}

func TestNothingSaysNoActionWithoutLogEnds(t *testing.T) {
	c := &viewtest.Cluster{Groups: []viewtest.Group{
		{ID: "blind", Partitions: 1, Members: 1, Consumes: viewtest.Produced}, {ID: "other", Partitions: 1, Members: 1, Consumes: viewtest.Produced},
	}}
	c.After(20 * time.Minute)
	c.Groups[0].NoEnds = true
	for _, d := range []time.Duration{0, 10 * time.Minute} { // while the last end stands in, and after
		snapshot := c.After(d)
		g := snapshot.Group("blind")
		g.Topics = append(g.Topics, snapshot.Group("other").Topics...)
		s := newSite(snapshot)
		for link, want := range map[string]string{
			"?urgency=unconfirmed": "Unconfirmed Unreadable blind",
			"?urgency=none":        "leaves out 1 group that cannot be read",
			"group?id=blind":       `blind Unconfirmed Unreadable .* cannot read all of the group.* Unconfirmed Not judged topic-0 .* No action OK topic-1`,
		} {
			if text := s.text(link); !regexp.MustCompile(want).MatchString(text) {
				t.Errorf("after %s, %s: no %q in %s", d, link, want, text)
			}
		}
		// The group and its first topic, but not its second.
		if body := s.get("api/v1/groups?group=blind").Body.String(); strings.Count(body, `"urgency":null,"urgency_is_unconfirmed":true`) != 2 {
			t.Errorf("after %s: %s", d, body)
		}
	}
}

func TestChartsHaveRoundAxesGapsAndAllTopics(t *testing.T) {
	c := &viewtest.Cluster{Groups: []viewtest.Group{{ID: "g", Partitions: 1}}}
	if got := newSite(c.After(0)).all("group?id=g", `(<figure)`); len(got) > 0 {
		t.Error("charts without history")
	}
	c.After(20*time.Minute - viewtest.Step)
	c.Groups[0].Err = errors.New("no coordinator")
	c.After(5*time.Minute - 2*viewtest.Step)
	c.Groups[0].Err = nil
	c.After(30*time.Minute - viewtest.Step)
	c.Groups = append(c.Groups, viewtest.Group{ID: "newcomer", Partitions: 1})
	snapshot := c.After(5 * time.Minute)
	g := snapshot.Group("g")
	g.Topics = append(g.Topics, snapshot.Group("newcomer").Topics...)
	s := newSite(snapshot)

	if text, want := s.text("group?id=g&range=1h"), "Time lag At least Not measured 1h 45m 30m 15m 0s 00:15 00:30 00:45 Lag"; !strings.Contains(text, want) {
		t.Errorf("no %q in %s", want, text)
	}
	var readouts []readout
	if err := json.Unmarshal([]byte(s.all("group?id=g&range=1h", `data-readouts="([^"]*)`)[0]), &readouts); err != nil {
		t.Fatal(err)
	}
	for minute, want := range map[int][3]string{
		10: {"10m", "6,000", "10/s produced, 0/s consumed"},
		22: {"not measured", "not measured", "not measured"},
		58: {"≥58m", "69,600", "20/s produced, 0/s consumed"},
	} {
		if r := readouts[3*minute-1]; r.Texts != want || r.At.Time().Sub(viewtest.Start) != time.Duration(minute)*time.Minute {
			t.Errorf("minute %d: %v", minute, r)
		}
	}
	if got := s.all("group?id=g&range=1h", `<rect x="([\d.]+%" width="[\d.]+)`); len(got) != 3 || got[0] != `33.33%" width="8.33` {
		t.Errorf("gaps: %q", got)
	}
}

func TestAMomentWithoutACommitDoesNotEndTheRateAtZero(t *testing.T) {
	snapshot := viewtest.Shop().After(5 * time.Minute)
	snapshot.At = snapshot.At.Add(5 * time.Second)
	snapshot.Group("healthy").Topics[0].Trend.Add(trend.Measurement{At: snapshot.At, Lag: 100, Produced: 100}, time.Second, time.Minute)
	readouts := newSite(snapshot).all("group?id=healthy", `data-readouts="([^"]*)`)[0]
	if !strings.HasSuffix(readouts, `"20/s produced, 17/s consumed"]}]`) {
		t.Errorf("the readouts end in %s", readouts[len(readouts)-80:])
	}
}

func TestAnUnreadableGroupKeepsItsChartsAndIncidents(t *testing.T) {
	shop := viewtest.Shop()
	shop.After(10 * time.Minute)
	shop.Groups[0].Consumes = 0
	shop.After(10 * time.Minute)
	shop.Groups[0].Err = errors.New("no coordinator")
	s := newSite(shop.After(5 * time.Minute))
	const want = `Unconfirmed Unreadable .* Time lag - Limit - Lag - .* History .* Time lag Limit .*Not measured .* Recent incidents .* Page [^a-z]* .* so far`
	if text := s.text("group?id=healthy"); !regexp.MustCompile(want).MatchString(text) {
		t.Errorf("no %q in %s", want, text)
	}
	if body := s.get("api/v1/groups?group=healthy").Body.String(); !strings.Contains(body, `"incidents":[{`) || strings.Contains(body, `"lag":0`) {
		t.Error(body)
	}
}

func TestLinksKeepTheFilter(t *testing.T) {
	s := newSite(viewtest.Shop().After(20 * time.Minute))
	const list = "./?label=team%3Dsales&q=topic&urgency=ticket"
	if got := s.all(s.all(list, groupLinks)[0], `href="([^"]*)">All groups`); !slices.Equal(got, []string{list}) {
		t.Errorf("the way back: %q", got)
	}
	if got, want := s.all(list, `href="([^"]*)"[^>]*>risk <b>1<`), "./?label=team%3Drisk&q=topic&urgency=ticket"; !slices.Equal(got, []string{want}) {
		t.Errorf("the tab of another team: %q", got)
	}
	if got := s.all("", groupLinks)[0]; got != "group?id=stopped" {
		t.Errorf("without a filter: %s", got)
	}
}

func TestWhatIsMissingIsSaid(t *testing.T) {
	broken := []lag.Group{{ID: "lake", Name: "lake", Kind: lag.Spark, Err: errors.New("no such bucket"), Settings: &lag.Settings{}}}
	s := newSite(&lag.Snapshot{Cluster: "east", Err: errors.New("refused")}, &lag.Snapshot{Cluster: "west", Groups: broken})
	for link, want := range map[string]int{
		"": 200, "group?id=x": 503, "group?id=x&cluster=west": 404, "group?id=lake/x&cluster=west": 503, "group?cluster=north": 404,
		"?urgency=x": 400, "api/v1/groups": 200, "api/v1/groups?label=x": 400, "index.html": 404, "group/x": 404,
	} {
		if got := s.get(link).Code; got != want {
			t.Errorf("/%s: %d, want %d", link, got, want)
		}
	}
	if w := s.get(""); !strings.Contains(w.Body.String(), "Cannot read cluster east: refused") || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("%v\n%s", w.Header(), w.Body)
	}
	late := site{http.NewServeMux()}
	Register(late.ServeMux, func(context.Context) ([]*lag.Snapshot, error) { return nil, context.Canceled })
	if got := late.get("").Code; got != http.StatusServiceUnavailable {
		t.Errorf("without a snapshot: %d", got)
	}
}

// crowd returns groups of which every other one falls behind.
func crowd(groups int, partitions int32, age time.Duration) *lag.Snapshot {
	c := viewtest.Cluster{Name: "crowd"}
	for i := range groups {
		c.Groups = append(c.Groups, viewtest.Group{
			ID: fmt.Sprint("group-", i), Partitions: partitions, Team: fmt.Sprint("team-", i%20), Members: int(partitions+9) / 10, Consumes: viewtest.Produced / int64(2-i%2),
		})
	}
	return c.After(age)
}

func BenchmarkPage(b *testing.B) {
	many, wide := newSite(crowd(2500, 40, 15*time.Minute)), newSite(crowd(1, 10_000, 15*time.Minute))
	for _, bench := range []struct {
		name, link string
		site
	}{{"2500 groups", "", many}, {"search", "?q=10.0.0.3", many}, {"JSON", "api/v1/groups", many}, {"10000 partitions", "group?id=group-0", wide}} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if w := bench.get(bench.link); w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}
