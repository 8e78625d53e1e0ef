package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

type overview struct {
	frame
	Clusters, Verdicts []tab
	Rows               []*view.Row
	Pager              pager
	Filtered           bool
}

// tab is a link that narrows the table.
type tab struct {
	badge
	Link    string
	Count   int64
	Current bool
}

func overviewPage(f frame, query url.Values, snapshots []*lag.Snapshot) answer {
	f.Title, f.Search = "Groups", strings.TrimSpace(query.Get("q"))
	cluster, status := query.Get("cluster"), query.Get("status")
	o := overview{frame: f, Filtered: f.Search+cluster+status != ""}
	newTab := func(b badge, key, value string, count int) tab {
		return tab{b, linkWith("./", query, key, value), int64(count), query.Get(key) == value}
	}

	words := strings.Fields(strings.ToLower(f.Search))
	rows := slices.DeleteFunc(view.Rows(snapshots), func(r *view.Row) bool { return !matches(r, words) })
	if len(snapshots) > 1 {
		o.Clusters = []tab{newTab(badge{Label: "All clusters"}, "cluster", "", len(rows))}
		for _, s := range snapshots {
			n := count(rows, func(r *view.Row) bool { return r.Cluster == s.Cluster })
			o.Clusters = append(o.Clusters, newTab(badge{Label: s.Cluster}, "cluster", s.Cluster, n))
		}
	}
	rows = slices.DeleteFunc(rows, func(r *view.Row) bool { return cluster != "" && r.Cluster != cluster })

	o.Verdicts = []tab{newTab(badge{Label: "All"}, "status", "", len(rows))}
	for verdict, b := range slices.Backward(badges[:]) {
		if n := count(rows, func(r *view.Row) bool { return r.Verdict == view.Verdict(verdict) }); n > 0 || b.Class == status {
			o.Verdicts = append(o.Verdicts, newTab(b, "status", b.Class, n))
		}
	}
	rows = slices.DeleteFunc(rows, func(r *view.Row) bool { return status != "" && badges[r.Verdict].Class != status })
	o.Rows, o.Pager = paged(rows, "./", query)
	return answer{http.StatusOK, "overview", o}
}

// matches reports whether each word, in lower case, is in the group's name or
// cause, or in the name of one of its topics or owners.
func matches(r *view.Row, words []string) bool {
	for _, word := range words {
		has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
		if !has(r.Name) && !has(r.Causes()) &&
			!slices.ContainsFunc(r.Topics, func(t lag.Topic) bool { return has(t.Name) }) &&
			!slices.ContainsFunc(r.Owners, func(m lag.Member) bool { return has(m.ClientID) || has(m.Host) }) {
			return false
		}
	}
	return true
}

func count(rows []*view.Row, match func(*view.Row) bool) int {
	n := 0
	for _, r := range rows {
		if match(r) {
			n++
		}
	}
	return n
}
