package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// Grafana's names of units.
const (
	count     = "short"
	exact     = "locale"
	seconds   = "s"
	perSecond = "cps"
)

// Widths, on Grafana's grid of 24.
const (
	full  = 24
	half  = 12
	third = 8
	sixth = 4
)

var dataSource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

var (
	statusWords = words(map[string][2]string{
		"1": {"OK", "green"}, "2": {"WARN", "yellow"}, "3": {"ERR", "orange"},
		"4": {"STOP", "red"}, "5": {"STALL", "dark-red"}, "6": {"REWIND", "purple"},
	})
	urgencyWords = words(map[string][2]string{
		"0": {"None", "green"}, "1": {"Ticket", "yellow"}, notJudged: {"Not judged", "orange"}, "2": {"Page", "red"},
	})
	yesOrNo = words(map[string][2]string{"1": {"Yes", "green"}, "0": {"No", "red"}})
)

// words shows each value as a text in a colour.
func words(byValue map[string][2]string) []dashboard.ValueMapping {
	options := map[string]dashboard.ValueMappingResult{}
	for value, shown := range byValue {
		options[value] = dashboard.ValueMappingResult{Text: new(shown[0]), Color: new(shown[1])}
	}
	return []dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: options}}}
}

// colours is base below 1, and from 1 on is above, if that is given. Without
// steps of its own, a panel turns red at 80.
func colours(base string, above ...string) *dashboard.ThresholdsConfigBuilder {
	steps := []dashboard.Threshold{{Color: base}}
	for _, colour := range above {
		steps = append(steps, dashboard.Threshold{Value: new(1.0), Color: colour})
	}
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)
}

func query(id, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Datasource(dataSource).RefId(id).EditorMode(prometheus.QueryEditorModeCode).Expr(expr)
}

// figure is one number, as it is now.
func figure(title, description, unit, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Datasource(dataSource).Span(sixth).Height(4).
		Unit(unit).NoValue("–").Thresholds(colours("text")).
		GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeValue).Orientation(common.VizOrientationAuto).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		WithTarget(query("A", expr).Instant())
}

// line is a query of a chart, with its legend.
type line struct{ legend, expr string }

// chart draws values over time. A value that is not known leaves a gap.
func chart(title, description, unit string, width uint32, lines ...line) *timeseries.PanelBuilder {
	panel := timeseries.NewPanelBuilder().Title(title).Description(description).Datasource(dataSource).Span(width).Height(9).
		Unit(unit).Min(0).LineWidth(1).FillOpacity(8).ShowPoints(common.VisibilityModeAuto).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).Placement(common.LegendPlacementBottom).
			DisplayMode(common.LegendDisplayModeList))
	for i, l := range lines {
		panel.WithTarget(query(string(rune('A'+i)), l.expr).Range().LegendFormat(l.legend))
	}
	return panel
}

func statusHistory(legend, expr string) *statetimeline.PanelBuilder {
	return statetimeline.NewPanelBuilder().Title("Status").Datasource(dataSource).Span(full).Height(6).
		Description("The worst status of a topic's partitions. A gap means not judged yet, or unreadable.").
		// Colouring by thresholds would replace the words with ranges.
		Mappings(statusWords).ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor("text")).
		MergeValues(true).ShowValue(common.VisibilityModeAuto).RowHeight(0.9).FillOpacity(80).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)).
		WithTarget(query("A", expr).Range().LegendFormat(legend))
}
