package web

import (
	"context"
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
)

type site struct{ *http.ServeMux }

func newSite(snapshots ...*lag.Snapshot) site {
	mux := http.NewServeMux()
	Register(mux, viewtest.Source(snapshots...))
	return site{mux}
}

func (s site) get(link string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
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

func TestGroupPageShowsCauseFiguresAndBatches(t *testing.T) {
	shop := viewtest.Shop()
	shop.Groups = append(shop.Groups, viewtest.Group{ID: "query", Partitions: 1, Query: &lag.Query{
		Location: "s3://lake/q", Planned: 7, Committed: 7, PlannedAt: viewtest.Start, CommittedAt: viewtest.Start,
	}})
	snapshot := shop.After(20 * time.Minute)
	both, second := snapshot.Group("stopped"), snapshot.Group("query").Topics[0]
	second.Cause = lag.NoConsumers
	both.Topics = append(both.Topics, second)
	s := newSite(snapshot)
	for link, wanted := range map[string][]string{
		"slow":                  {`data-cause="too_few_consumers"`, "Lag<dd>12,000", "Produced<dd>20/s", "Catches up in<dd>-", "slow-0 <small>10.0.0.0", "<polyline"},
		"query":                 {`data-cause="query_not_running"`, "Committed<dd>batch 7, 20m ago", "s3://lake/q"},
		"denied":                {"Unreadable", "no access"},
		"stopped&topic=topic-4": {"Topics <small>2", "Partitions <small>1 in topic-4", "Lag<dd>36,000"},
	} {
		body := s.get("group?id=" + link).Body.String()
		for _, want := range wanted {
			if !strings.Contains(body, want) {
				t.Errorf("%s: no %q", link, want)
			}
		}
	}
	if got := s.all("?q=denied", `class="n \w+">(.*)`); !slices.Equal(got, []string{"-", "-"}) {
		t.Errorf("lag and time lag of an unreadable group: %q", got)
	}
}

func TestChartHasRoundTicksAroundItsLine(t *testing.T) {
	s := newSite(viewtest.Shop().After(20 * time.Minute))
	// Over the last 15 minutes its lag went from 6,000 to 24,000.
	ticks, lines := s.all("group?id=stopped", `<span>([\d,]+)</span>`), s.all("group?id=stopped", `points="([^"]*)`)
	if want := []string{"25,000", "20,000", "15,000", "10,000", "5,000", "20"}; !slices.Equal(ticks[:6], want) {
		t.Errorf("ticks: %q", ticks)
	}
	if !strings.HasPrefix(lines[0], "0.0,95.0 ") || !strings.HasSuffix(lines[0], " 100.0,5.0 ") {
		t.Errorf("line: %s", lines[0])
	}
	quiet := newSite((&viewtest.Cluster{Groups: []viewtest.Group{{ID: "g", Partitions: 1}}}).After(0))
	if lines := quiet.all("group?id=g", `points="([^"]*)`); len(lines) > 0 {
		t.Errorf("lines without history: %q", lines)
	}
}

func TestWhatIsMissingIsSaid(t *testing.T) {
	s := newSite(&lag.Snapshot{Cluster: "east", Err: errors.New("refused")})
	for link, want := range map[string]int{"": 200, "group?id=x": 404, "group": 404, "index.html": 404, "group/x": 404} {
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
			ID: fmt.Sprint("group-", i), Partitions: partitions, Members: int(partitions+9) / 10, Consumes: viewtest.Produced / int64(2-i%2),
		})
	}
	return c.After(age)
}

func BenchmarkPage(b *testing.B) {
	many, wide := newSite(crowd(2500, 40, 15*time.Minute)), newSite(crowd(1, 10_000, 15*time.Minute))
	for _, bench := range []struct {
		name, link string
		site
	}{{"2500 groups", "", many}, {"search", "?q=10.0.0.3", many}, {"10000 partitions", "group?id=group-0", wide}} {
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
