package view

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"lag_exporter/lag"
)

// The words by which a [Filter] chooses, the gravest first.
var (
	Urgencies = []string{"page", "ticket", "unconfirmed", "none"}
	Statuses  = []string{"error", "unreadable", "warn", "unjudged", "ok"}
)

// Filter chooses groups. Its zero value chooses all.
type Filter struct {
	Cluster   string
	Search    string   // words, each of which must occur
	Labels    []string // as name=value, each of which the group must have
	Urgencies []string // of which it must have one
	Statuses  []string // the same
}

// ParseFilter reads a filter from the parameters of an address.
func ParseFilter(query url.Values) (Filter, error) {
	list := func(key string, clean func(string) string) (values []string) {
		for _, value := range query[key] {
			if value = clean(strings.TrimSpace(value)); value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	f := Filter{
		Cluster: query.Get("cluster"), Search: strings.TrimSpace(query.Get("q")), Labels: list("label", strings.Clone),
		Urgencies: list("urgency", strings.ToLower), Statuses: list("status", strings.ToLower),
	}
	return f, f.Validate()
}

// Query is the inverse of [ParseFilter].
func (f Filter) Query() url.Values {
	query := url.Values{}
	for key, values := range map[string][]string{"cluster": {f.Cluster}, "q": {f.Search}, "label": f.Labels, "urgency": f.Urgencies, "status": f.Statuses} {
		if len(values) > 0 && values[0] != "" {
			query[key] = slices.Clone(values)
		}
	}
	return query
}

// mostTerms bounds the work for one request, which grows with terms times groups.
const mostTerms = 32

// Validate refuses a filter that would silently match nothing. Its error begins with the parameter's name.
func (f Filter) Validate() error {
	if len(strings.Fields(f.Search))+len(f.Labels)+len(f.Urgencies)+len(f.Statuses) > mostTerms {
		return fmt.Errorf("q, label, urgency and status: give at most %d terms in all", mostTerms)
	}
	for _, label := range f.Labels {
		if name, _, ok := strings.Cut(label, "="); !ok || name == "" {
			return fmt.Errorf("label: %q is not a name and a value, such as team=payments", label)
		}
	}
	if err := oneOf("urgency", f.Urgencies, Urgencies); err != nil {
		return err
	}
	return oneOf("status", f.Statuses, Statuses)
}

func oneOf(name string, given, allowed []string) error {
	for _, word := range given {
		if !slices.Contains(allowed, word) {
			return fmt.Errorf("%s: %q is not one of %s", name, word, strings.Join(allowed, ", "))
		}
	}
	return nil
}

// Apply returns the rows that f chooses, in new memory.
func (f Filter) Apply(rows []*Row) []*Row {
	words := strings.Fields(strings.ToLower(f.Search))
	return slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool {
		return f.Cluster != "" && r.Cluster != f.Cluster ||
			len(f.Urgencies) > 0 && !slices.ContainsFunc(f.Urgencies, r.HasUrgency) ||
			len(f.Statuses) > 0 && !slices.Contains(f.Statuses, r.Verdict.Word()) ||
			!all(f.Labels, r.hasLabel) || !all(words, r.mentions)
	})
}

func all(terms []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(terms, func(term string) bool { return !holds(term) })
}

// HasUrgency reports whether one of [Urgencies] describes the group. A ticket may be unconfirmed too.
func (r *Row) HasUrgency(word string) bool {
	if r.Unconfirmed {
		return word == "unconfirmed" || r.Urgency != lag.NoAction && word == r.Urgency.String()
	}
	return word == r.Urgency.String()
}

// hasLabel takes an empty value to mean that the label is absent, as Prometheus does.
func (r *Row) hasLabel(label string) bool {
	name, value, _ := strings.Cut(label, "=")
	return r.Settings.Labels[strings.TrimSpace(name)] == strings.TrimSpace(value)
}

// mentions looks for a word, in lower case, in the group's name, cause, checkpoint, labels, topics and owners.
func (r *Row) mentions(word string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	for _, value := range r.Settings.Labels {
		if has(value) {
			return true
		}
	}
	return has(r.Name) || has(r.Causes()) || r.Query != nil && has(r.Query.Location) ||
		slices.ContainsFunc(r.Topics, func(t lag.Topic) bool { return has(t.Name) }) ||
		slices.ContainsFunc(r.Owners, func(m lag.Member) bool { return has(m.ClientID) || has(m.Host) })
}
