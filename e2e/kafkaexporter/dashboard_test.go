//go:build e2e

package kafkaexporter_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"lag_exporter/e2e/rig"
)

type dashboard struct {
	Panels []struct {
		Title   string
		Targets []struct{ Expr string }
	}
	Templating struct {
		List []struct {
			Name, Query string
		}
	}
}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

// queryDashboard fills in the variables as Grafana does, with every value chosen, and runs each panel's queries.
func queryDashboard(t *testing.T, ours *rig.Exporter) {
	path := os.Getenv("E2E_KAFKA_EXPORTER_DASHBOARD")
	if path == "" {
		t.Skip("E2E_KAFKA_EXPORTER_DASHBOARD is not set")
	}
	text, err := os.ReadFile(path)
	rig.Check(t, err)
	var d dashboard
	rig.Check(t, json.Unmarshal(text, &d))
	prometheus := rig.StartPrometheus(t, fmt.Sprintf("scrape_configs: [{job_name: kafka, scrape_interval: 3s, static_configs: [{targets: [%q]}]}]", ours.Addr))

	var variables []string
	run := func(query string) model.Vector {
		return prometheus.Await(t, strings.NewReplacer(variables...).Replace(query))
	}
	for _, variable := range d.Templating.List {
		match := labelValues.FindStringSubmatch(variable.Query)
		if match == nil {
			t.Fatalf("cannot evaluate %s", variable.Query)
		}
		var values []string
		for _, series := range run(fmt.Sprintf("group by (%s) (%s)", match[2], match[1])) {
			values = append(values, string(series.Metric[model.LabelName(match[2])]))
		}
		variables = append(variables, "$"+variable.Name, strings.Join(values, "|"))
	}
	queries := 0
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			t.Logf("%s: %d series", panel.Title, len(run(target.Expr)))
			queries++
		}
	}
	if queries == 0 {
		t.Errorf("%s has no query", path)
	}
}
