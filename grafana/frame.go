package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

const (
	tag         = "lag_exporter"
	overviewUID = "lag-exporter-overview"
	groupUID    = "lag-exporter-group"
	sparkUID    = "lag-exporter-spark"
)

//nolint:staticcheck // The SDK prefers schema v2, which older Grafanas cannot load.
type (
	board      = dashboard.DashboardBuilder
	builtBoard = dashboard.Dashboard
)

var newBoard = dashboard.NewDashboardBuilder //nolint:staticcheck // As above.

// frame is a dashboard without panels: its links and its variables.
func frame(uid, title, description string, cluster, group *dashboard.QueryVariableBuilder) *board {
	const sameCluster = "&${cluster:queryparam}"
	return newBoard(title).Uid(uid).Description(description).Tags([]string{"kafka", tag}).
		Time("now-3h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(headerLink("Overview", overviewUID, sameCluster)).
		// This one shows one reader of one cluster, and would keep an "All" from its URL.
		Link(headerLink("Group", groupUID, "")).
		Link(headerLink("Spark", sparkUID, sameCluster)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(cluster).
		WithVariable(group).
		WithVariable(several(variable("topic", "Topic", series("kafka_consumer_group_offsets", inGroup), "topic")))
}

func headerLink(title, uid, variables string) *dashboard.DashboardLinkBuilder {
	return dashboard.NewDashboardLinkBuilder(title).Type(dashboard.DashboardLinkTypeLink).Icon("dashboard").
		Url("/d/" + uid + "?${datasource:queryparam}" + variables).KeepTime(true)
}

// variable offers the values of a label.
func variable(name, title, selector, label string) *dashboard.QueryVariableBuilder {
	values := "label_values(" + selector + ", " + label + ")"
	return dashboard.NewQueryVariableBuilder(name).Label(title).Datasource(dataSource).
		Query(dashboard.StringOrMap{String: &values}).Definition(values).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalCaseInsensitiveAsc)
}

func clusterVariable() *dashboard.QueryVariableBuilder {
	return variable("cluster", "Cluster", "lag_exporter_cluster_up", "cluster_name")
}

func groupVariable(title string, matchers ...string) *dashboard.QueryVariableBuilder {
	return variable("group", title, series("kafka_consumer_group_info", append(matchers, inCluster)...), "groupId")
}

// several starts a variable at "All". That is a pattern rather than a list, so
// it stays short with thousands of groups and matches a cluster without a name.
func several(v *dashboard.QueryVariableBuilder) *dashboard.QueryVariableBuilder {
	return v.Multi(true).IncludeAll(true).AllValue(".*").Current(dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{ArrayOfString: []string{"All"}},
		Value: dashboard.StringOrArrayOfString{ArrayOfString: []string{"$__all"}},
	})
}
