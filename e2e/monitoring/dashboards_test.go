//go:build e2e

package monitoring

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"lag_exporter/e2e/rig"
)

type dashboard struct {
	Templating struct {
		List []struct {
			Type, Name, Query, AllValue string
			Multi, IncludeAll           bool
		}
	}
	Panels []struct {
		Type, Title, Description string
		Targets                  []target
		FieldConfig              struct {
			Overrides []struct {
				Properties []struct {
					ID    string
					Value json.RawMessage
				}
			}
		}
	}
	Links []link
}

func loadDashboard(t *testing.T, file string) *dashboard {
	var d dashboard
	rig.Check(t, json.Unmarshal([]byte(text(t, "grafana/dashboards/"+file)), &d))
	return &d
}

type target struct {
	Expr    string
	Instant bool
}

// choice is what a user has picked in each variable. One that is left out is at "All".
type choice map[string][]string

func (s *stack) testDashboards(t *testing.T) {
	groups := map[string][]string{"overview.json": {backlogged, unreadable}, "group.json": {backlogged}, "spark.json": {sparkQuery}}
	for _, path := range paths(t, "grafana/dashboards/*.json") {
		file := filepath.Base(path)
		d := loadDashboard(t, file)
		group := groups[file]
		choices := map[string]choice{
			"as it opens": {},
			"picked":      {"cluster": {"shop"}, "group": group, "topic": {"orders", "backlog.v1"}},
			// What "All" matches where no cluster has a name.
			"without a cluster name": {"cluster": {""}, "group": group},
		}
		if file == "group.json" {
			choices["as it opens"] = choice{"cluster": {"shop"}, "group": group}
		}
		if file == "spark.json" {
			choices["picked"]["topic"] = []string{"orders"}
		}
		for name, c := range choices {
			t.Run(file+" "+name, func(t *testing.T) { s.testDashboard(t, d, c) })
		}
	}
}

func (s *stack) testDashboard(t *testing.T, d *dashboard, c choice) {
	fill := interpolator(d, c)
	for _, v := range d.Templating.List {
		if v.Type == "query" {
			s.awaitOptions(t, fill.Replace(v.Query), c[v.Name])
		}
	}
	queries := 0
	for _, panel := range d.Panels {
		if panel.Type != "row" && (panel.Description == "" || len(panel.Targets) == 0) {
			t.Errorf("%s lacks a description or a query", panel.Title)
		}
		rows := map[int]bool{}
		for _, q := range panel.Targets {
			queries++
			q.Expr = fill.Replace(q.Expr)
			found := s.awaitSeries(t, q)
			rows[len(found)] = true
			for _, series := range found {
				if id, ok := series["groupId"]; ok && c["group"] != nil && !slices.Contains(c["group"], string(id)) {
					t.Errorf("%s shows %v, which was not picked", panel.Title, series)
				}
				if _, ok := series["groupId"]; ok && series["instance"] != "" {
					t.Errorf("%s shows %v for each replica", panel.Title, series)
				}
			}
		}
		// Grafana takes quadratic time to join a table that has an empty column.
		if panel.Type == "table" && len(rows) != 1 {
			t.Errorf("the columns of %s have different numbers of rows: %v", panel.Title, slices.Sorted(maps.Keys(rows)))
		}
	}
	t.Logf("%d queries", queries)
}

// regexSpecial is what Grafana's escapeRegex escapes.
var regexSpecial = regexp.MustCompile(`[\\^$*+?.()|[\]{}/]`)

// interpolator fills in variables as Grafana's regex format does. Any other use
// of a variable stays, and then matches nothing.
func interpolator(d *dashboard, c choice) *strings.Replacer {
	pairs := []string{"$__rate_interval", "10s", "$__range", "10800s"}
	for _, v := range d.Templating.List {
		var escaped []string
		for _, value := range c[v.Name] {
			escaped = append(escaped, regexSpecial.ReplaceAllString(value, `\$0`))
		}
		pattern := strings.Join(escaped, "|")
		if len(escaped) == 0 {
			pattern = v.AllValue
		} else if len(escaped) > 1 {
			pattern = "(" + pattern + ")"
		}
		pairs = append(pairs, "${"+v.Name+":regex}", pattern)
	}
	return strings.NewReplacer(pairs...)
}

// awaitOptions runs a variable's query until it offers what was picked.
func (s *stack) awaitOptions(t *testing.T, query string, picked []string) {
	selector, label := captures(t, `^label_values\((.+), \w+\)$`, query)[0], captures(t, `(\w+)\)$`, query)[0]
	s.prometheus.Until(t, func() error {
		options := ask[[]string](t, s, "label/"+label+"/values", url.Values{"match[]": {selector}})
		if len(options) == 0 || slices.ContainsFunc(picked, func(p string) bool { return p != "" && !slices.Contains(options, p) }) {
			return fmt.Errorf("%s offers %q, want %q", query, options, picked)
		}
		return nil
	})
}

// awaitSeries runs a panel's query until it returns a number.
func (s *stack) awaitSeries(t *testing.T, q target) (found []model.Metric) {
	s.prometheus.Until(t, func() error {
		call, values := "query", url.Values{"query": {q.Expr}}
		if now := time.Now().Unix(); !q.Instant {
			call = "query_range"
			values["start"], values["end"], values["step"] = []string{strconv.FormatInt(now-60, 10)}, []string{strconv.FormatInt(now, 10)}, []string{"2"}
		}
		type result struct {
			Metric model.Metric
			Value  *model.SamplePair // of an instant query
		}
		found = nil
		known := false
		for _, series := range ask[struct{ Result []result }](t, s, call, values).Result {
			found = append(found, series.Metric)
			known = known || series.Value == nil || !math.IsNaN(float64(series.Value.Value))
		}
		if !known {
			return errors.New("no data for " + q.Expr)
		}
		return nil
	})
	return found
}

// ask returns the data of a call to Prometheus's API.
func ask[Data any](t *testing.T, s *stack, call string, values url.Values) Data {
	t.Helper()
	body, err := rig.Get(t, s.prometheus.URL+"/api/v1/"+call+"?"+values.Encode())
	rig.Check(t, err)
	var answer struct{ Data Data }
	rig.Check(t, json.Unmarshal([]byte(body), &answer))
	return answer.Data
}
