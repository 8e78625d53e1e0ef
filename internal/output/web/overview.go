package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

// mostLabelValues is how many values of a label get a tab. The search finds the others.
const mostLabelValues = 12

type overview struct {
	frame
	Filters []tabs
	Rows    []overviewRow
	Pager   pager
	Unread  int // groups that cannot be read, and that the choice of urgency or status leaves out
}

type overviewRow struct {
	*view.Row
	Link string
}

func overviewPage(query url.Values, snapshots []*lag.Snapshot) (int, string, any) {
	filter, err := view.ParseFilter(query)
	if err != nil {
		return http.StatusBadRequest, "message", message{newFrame("The filter is not understood", view.Filter{}, snapshots), err.Error()}
	}
	o := overview{frame: newFrame("Groups", filter, snapshots)}
	found := view.Filter{Search: filter.Search}.Apply(view.Rows(snapshots))
	o.addFilters(found, snapshots)

	rows := narrowed(found, filter)
	unreadable := func(r *view.Row) bool { return r.Verdict == view.Unreadable }
	o.Unread = count(narrowed(found, view.Filter{Cluster: filter.Cluster, Labels: filter.Labels}), unreadable) - count(rows, unreadable)
	// The lag of a group that is fine only jitters, and would shuffle the list at each refresh.
	fine := len(rows)
	for fine > 0 && rows[fine-1].Verdict <= view.Unjudged && len(rows[fine-1].Findings) == 0 {
		fine--
	}
	slices.SortFunc(rows[fine:], view.ByName)

	rows, o.Pager = paged(rows, "./", query)
	for _, r := range rows {
		o.Rows = append(o.Rows, overviewRow{r, groupLink(r, query)})
	}
	return http.StatusOK, "overview", o
}

// narrowed filters rows that have been searched already.
func narrowed(found []*view.Row, f view.Filter) []*view.Row {
	f.Search = ""
	return f.Apply(found)
}

func (o *overview) addFilters(found []*view.Row, snapshots []*lag.Snapshot) {
	o.addTabs(found, "Urgency", "urgency", "", view.Urgencies)
	o.addTabs(found, "Status", "status", "", view.Statuses)
	if len(snapshots) > 1 {
		var names []string
		for _, s := range snapshots {
			names = append(names, s.Cluster)
		}
		o.addTabs(found, "Cluster", "cluster", "", names)
	}
	values := labelValues(found, o.Filter.Labels)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		o.addTabs(found, name, "label", name+"=", values[name])
	}
}

// addTabs adds a tab for all groups, and one for each value that some group has. A tab
// replaces those values of the parameter key that begin with prefix, and keeps the rest of the filter.
func (o *overview) addTabs(found []*view.Row, name, key, prefix string, values []string) {
	query := o.Filter.Query()
	now := query[key]
	others := slices.DeleteFunc(slices.Clone(now), func(value string) bool { return strings.HasPrefix(value, prefix) })
	newTab := func(b badge, current bool, chosen ...string) tab {
		query[key] = slices.Concat(others, chosen)
		filter, _ := view.ParseFilter(query) // Its values are those of groups, or were accepted before.
		return tab{b, link("./", filter.Query()), int64(len(narrowed(found, filter))), current}
	}
	row := tabs{name, []tab{newTab(badge{Label: "All"}, len(others) == len(now))}}
	for _, value := range values {
		b := badge{Label: value}
		if key == "urgency" || key == "status" {
			b = badgeOf(value)
		}
		if t := newTab(b, slices.Contains(now, prefix+value), prefix+value); t.Count > 0 || t.Current {
			row.Tabs = append(row.Tabs, t)
		}
	}
	o.Filters = append(o.Filters, row)
}

// labelValues returns some values of each extra label, in order: those that are chosen, and those of the first rows.
func labelValues(rows []*view.Row, chosen []string) map[string][]string {
	labels := map[string][]string{}
	add := func(name, value string) {
		if values := labels[name]; len(values) < mostLabelValues && !slices.Contains(values, value) {
			labels[name] = append(values, value)
		}
	}
	for _, label := range chosen {
		name, value, _ := strings.Cut(label, "=")
		add(name, value)
	}
	for _, r := range rows {
		for name, value := range r.Settings.Labels {
			if value != "" {
				add(name, value)
			}
		}
	}
	for _, values := range labels {
		slices.Sort(values)
	}
	return labels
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
