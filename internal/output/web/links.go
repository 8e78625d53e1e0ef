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
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func groupLink(r *view.Row) string {
	return linkWith("group", url.Values{"id": {r.Name}}, "cluster", r.Cluster)
}
