package web

import (
	"maps"
	"net/url"
	"strconv"

	"lag_exporter/internal/output/view"
)

// pageSize bounds the rows of a long table, and with them the time for a page.
const pageSize = 100

// pager is the way through a long table. Prev and Next are empty at its ends.
type pager struct {
	First, Last, Total int64
	Prev, Next         string
	Anchor             string // the id of the table, if it is not at the top
}

// paged returns the items of the page that query asks for, or of the nearest one.
func paged[T any](items []T, path string, query url.Values) ([]T, pager) {
	page, _ := strconv.Atoi(query.Get("page"))
	page = max(min(page, (len(items)+pageSize-1)/pageSize), 1)
	from, to := (page-1)*pageSize, min(page*pageSize, len(items))
	p := pager{First: int64(from + 1), Last: int64(to), Total: int64(len(items))}
	if from > 0 {
		p.Prev = linkWith(path, query, "page", strconv.Itoa(page-1))
	}
	if to < len(items) {
		p.Next = linkWith(path, query, "page", strconv.Itoa(page+1))
	}
	return items[from:to], p
}

// linkWith returns a link with one parameter changed, or left out if value is
// empty. A change of anything but the page leads to the first page.
func linkWith(path string, query url.Values, key, value string) string {
	query = maps.Clone(query)
	query.Del("page")
	if query.Set(key, value); value == "" {
		query.Del(key)
	}
	return link(path, query)
}

func link(path string, query url.Values) string {
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// groupLink leads to a group's page, which alerts link to as well. list is the
// query of the list that the visitor is to come back to.
func groupLink(r *view.Row, list url.Values) string {
	query := url.Values{"id": {r.Name}}
	if len(list) > 0 {
		query.Set("list", list.Encode())
	}
	return linkWith("group", query, "cluster", r.Cluster)
}

// tab is a link that narrows what is shown.
type tab struct {
	badge
	Link    string
	Count   int64 // lag.Unknown if there is nothing to count
	Current bool
}

// tabs is a row of alternatives.
type tabs struct {
	Name string
	Tabs []tab
}
