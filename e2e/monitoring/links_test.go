//go:build e2e

package monitoring

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"lag_exporter/e2e/rig"
)

type link struct {
	URL         string
	IncludeVars bool
}

const groupDashboard = "/d/lag-exporter-group"

// Grafana keeps a variable's value from the URL, even an "All" that the variable does not offer.
func TestNoHeaderLinkPassesAllToTheGroupDashboard(t *testing.T) {
	for _, file := range []string{"overview.json", "group.json", "spark.json"} {
		links := loadDashboard(t, file).Links
		if !slices.Contains(links, link{URL: groupDashboard + "?${datasource:queryparam}"}) || len(links) != 3 {
			t.Errorf("%s has the links %+v, want three, and only the data source in that to the group", file, links)
		}
	}
	for _, v := range loadDashboard(t, "group.json").Templating.List {
		if v.Name != "topic" && (v.Multi || v.IncludeAll) {
			t.Errorf("the group dashboard lets a user pick several of %s", v.Name)
		}
	}
}

// testLinks follows the link in each row of each table. Every reader is in two clusters.
func (s *stack) testLinks(t *testing.T) {
	group, followed := loadDashboard(t, "group.json"), 0
	for _, file := range []string{"overview.json", "spark.json"} {
		d := loadDashboard(t, file)
		for _, panel := range d.Panels {
			var links []link
			for _, override := range panel.FieldConfig.Overrides {
				for _, property := range override.Properties {
					if property.ID == "links" {
						rig.Check(t, json.Unmarshal(property.Value, &links))
					}
				}
			}
			for _, l := range links {
				for _, row := range s.prometheus.Await(t, interpolator(d, nil).Replace(panel.Targets[0].Expr)) {
					s.wantOnlyReader(t, group, follow(t, l, row.Metric), row.Metric)
					followed++
				}
			}
		}
	}
	if followed == 0 {
		t.Error("no table has a link")
	}
}

// follow fills in a row's link as Grafana does, and returns what it picks.
func follow(t *testing.T, l link, row model.Metric) choice {
	filled := strings.NewReplacer(
		"${__value.raw:percentencode}", url.QueryEscape(string(row["groupId"])),
		"${__data.fields.cluster_name:percentencode}", url.QueryEscape(string(row["cluster_name"])),
	).Replace(l.URL)
	address, err := url.Parse(filled)
	rig.Check(t, err)
	if address.Path != groupDashboard {
		t.Errorf("%s is not the group dashboard", filled)
	}
	return choice{"cluster": address.Query()["var-cluster"], "group": address.Query()["var-group"]}
}

// wantOnlyReader checks which groups a dashboard's variables select.
func (s *stack) wantOnlyReader(t *testing.T, d *dashboard, c choice, row model.Metric) {
	t.Helper()
	for _, panel := range d.Panels {
		if panel.Title != "Readable" {
			continue
		}
		selector := captures(t, `(kafka_consumer_group_up\{.*\})`, panel.Targets[0].Expr)[0]
		got := s.prometheus.Query(t, "group by (cluster_name, groupId) ("+interpolator(d, c).Replace(selector)+")")
		if len(got) != 1 || got[0].Metric["groupId"] != row["groupId"] || got[0].Metric["cluster_name"] != row["cluster_name"] {
			t.Errorf("the link of %v leads to %v", row, got)
		}
		return
	}
	t.Fatal("the dashboard has no panel Readable")
}
