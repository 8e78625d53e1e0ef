package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

// column is a value in a listing.
type column struct {
	title, unit, expr string
	words             []dashboard.ValueMapping
	labels, from      string // further columns: these labels of this info series
}

// joined prepares columns to be shown side by side.
func joined(r rows, columns ...column) []column {
	for i := range columns {
		c := &columns[i]
		if c.expr = r.filled(c.expr); c.labels != "" {
			c.expr = r.with(c.expr, c.labels, c.from)
		}
	}
	return columns
}

// unknown shows a dash in place of NaN.
var unknown = dashboard.ValueMapping{SpecialValueMap: &dashboard.SpecialValueMap{
	Type: dashboard.MappingTypeSpecialValue,
	Options: dashboard.DashboardSpecialValueMapOptions{
		Match: dashboard.SpecialValueMatchNullAndNan, Result: dashboard.ValueMappingResult{Text: new("–"), Color: new("transparent")},
	},
}}

// labelColumns are the labels that a listing may have, in order, with their titles.
var labelColumns = [][2]string{
	{"cluster_name", "Cluster"}, {"groupId", "Group"}, {"topic", "Topic"}, {"partition", "Partition"},
	{"client_id", "Client"}, {"host", "Host"}, {"condition", "Condition"}, {"team", "Team"}, {"cause", "Cause"},
}

// listing is a table of the present, highest first by its first column of values.
// Several columns must come from joined.
func listing(title, description string, width, height uint32, columns ...column) *table.PanelBuilder {
	panel := table.NewPanelBuilder().Title(title).Description(description).Datasource(dataSource).Span(width).Height(height).
		Filterable(true).Thresholds(colours("transparent")).
		SortBy([]cog.Builder[common.TableSortByFieldState]{
			common.NewTableSortByFieldStateBuilder().DisplayName(columns[0].title).Desc(true),
		})
	// Grafana names a column of values after its query only if there are several.
	titles := map[string]string{"Value": columns[0].title}
	order := map[string]int{}
	for i, label := range labelColumns {
		titles[label[0]], order[label[0]] = label[1], i
	}
	for i, c := range columns {
		id := string(rune('A' + i))
		titles["Value #"+id], order["Value #"+id] = c.title, len(labelColumns)+i
		properties := []dashboard.DynamicConfigValue{{Id: "unit", Value: c.unit}, {Id: "mappings", Value: []dashboard.ValueMapping{unknown}}}
		if c.words != nil {
			properties = []dashboard.DynamicConfigValue{
				{Id: "mappings", Value: append([]dashboard.ValueMapping{unknown}, c.words...)},
				{Id: "custom.cellOptions", Value: map[string]string{"type": "color-background"}},
			}
		}
		panel.WithTarget(query(id, c.expr).Instant().Format(prometheus.PromQueryFormatTable)).OverrideByName(c.title, properties)
	}
	return panel.
		WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: struct{}{}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{
			"excludeByName": map[string]bool{"Time": true}, "indexByName": order, "renameByName": titles,
		}})
}

// linked makes each group of a listing a link to its own dashboard. Grafana gives an
// empty text for a field that the row lacks, which selects a cluster without a name.
func linked(panel *table.PanelBuilder) *table.PanelBuilder {
	return panel.OverrideByName("Group", []dashboard.DynamicConfigValue{{Id: "links", Value: []map[string]string{{
		"title": "Open this group",
		"url": "/d/" + groupUID + "?var-group=${__value.raw:percentencode}" +
			"&var-cluster=${__data.fields.cluster_name:percentencode}&${datasource:queryparam}&${__url_time_range}",
	}}}})
}
