package web

import (
	"cmp"
	"encoding/json"
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
	"lag_exporter/lag/trend"
	"lag_exporter/lag/words"
)

const (
	sparkPoints, chartPoints = 30, 180
	shortestChart            = 2 * time.Second
	periodsPerWindow         = 10 // in the newest part of a trend
)

// ranges is how far back the charts can be made to reach.
var ranges = []time.Duration{15 * time.Minute, time.Hour, trend.Reach}

// charts is those of one group. They share their time axis. Positions along it are in per cent.
type charts struct {
	Ranges   tabs
	Charts   []chart
	Times    []timeTick
	Gaps     []gap
	Readouts string // JSON: for each point, its time and what each chart says of it
}

type chart struct {
	Title string
	Ticks []string // from the top
	Lines []line
}

type line struct{ Class, Legend, Path string }

type timeTick struct {
	X  float64
	At moment
}

type gap struct{ X, Width float64 }

type readout struct {
	At    lag.Millis `json:"at"`
	Texts [3]string  `json:"texts"`
}

// since returns the start of the topics' trends, but no more than reach before now.
func since(topics []lag.Past, now lag.Millis, reach time.Duration) lag.Millis {
	start := now
	for i := range topics {
		start = min(start, cmp.Or(topics[i].Trend.Start(), now))
	}
	return max(start, now.Add(-reach))
}

// sparkline draws the group's time lag over three windows, on a scale that holds its limit.
// It is empty without history.
func sparkline(r *view.Row) string {
	topics := r.Pasts()
	from := since(topics, r.At, 3*r.Settings.Window)
	if r.At.Sub(from) < shortestChart {
		return ""
	}
	c := courseOf(topics, from, r.At, sparkPoints)
	return c.timeLag.path(max(highest(c.timeLag, c.limit), r.Settings.Window.Seconds()))
}

// newCharts returns nil without history.
func newCharts(r *view.Row, topics []lag.Past, query url.Values) *charts {
	reach := chosenRange(r, query)
	from := since(topics, r.At, reach)
	span := r.At.Sub(from)
	if span < shortestChart {
		return nil
	}
	c := courseOf(topics, from, r.At, chartPoints)
	// The newest period may be too short to hold a commit, which would look as if reading had just stopped.
	newest := int(math.Ceil(chartPoints * float64(r.Settings.Window/periodsPerWindow) / float64(span)))
	c.consumed.levelEnd(newest)
	c.produced.levelEnd(newest)
	all := &charts{Ranges: tabs{Name: "The last"}, Times: timeTicks(from.Time(), span), Gaps: gaps(c.gap), Readouts: readouts(c, from, span)}
	for _, d := range ranges {
		name := words.Brief(d)
		all.Ranges.Tabs = append(all.Ranges.Tabs, tab{badge{Label: name}, linkWith("group", query, "range", name) + "#charts", lag.Unknown, d == reach})
	}

	times, top := axis(max(highest(c.timeLag, c.timeLagAtLeast, c.limit), 20), roundSeconds, brief)
	all.Charts = append(all.Charts, chart{"Time lag", times, []line{
		{"limit", "Limit", c.limit.path(top)}, {"bound", "At least", c.timeLagAtLeast.path(top)}, {"value", "", c.timeLag.path(top)},
	}})
	offsets, top := axis(max(highest(c.lag), 4), roundNumber, humanize.Commaf)
	all.Charts = append(all.Charts, chart{"Lag", offsets, []line{{"value", "", c.lag.path(top)}}})
	rates, top := axis(max(highest(c.produced, c.consumed), 0.04), roundNumber, humanize.Commaf)
	all.Charts = append(all.Charts, chart{"Rate", rates, []line{
		{"produced", "Produced", c.produced.path(top)}, {"consumed", "Consumed", c.consumed.path(top)},
	}})
	return all
}

// chosenRange is by default an hour, or more if that would hardly show when the oldest record began to wait.
func chosenRange(r *view.Row, query url.Values) time.Duration {
	if i := slices.IndexFunc(ranges, func(d time.Duration) bool { return words.Brief(d) == query.Get("range") }); i >= 0 {
		return ranges[i]
	}
	if r.Behind.TimeLag > 45*time.Minute {
		return trend.Reach
	}
	return time.Hour
}

func gaps(missing []bool) (all []gap) {
	width := 100 / float64(len(missing))
	for i := range missing {
		switch {
		case missing[i] && i > 0 && missing[i-1]:
			all[len(all)-1].Width += width
		case missing[i]:
			all = append(all, gap{float64(i) * width, width})
		}
	}
	return all
}

func readouts(c course, from lag.Millis, span time.Duration) string {
	all := make([]readout, chartPoints)
	for i := range all {
		r := &all[i]
		r.At = from.Add(span * time.Duration(i+1) / chartPoints)
		if math.IsNaN(c.lag[i]) {
			r.Texts = [3]string{"not measured", "not measured", "not measured"}
			continue
		}
		timeLag := "not known"
		if !math.IsNaN(c.timeLag[i]) {
			timeLag = brief(c.timeLag[i])
		} else if !math.IsNaN(c.timeLagAtLeast[i]) {
			timeLag = view.AtLeast + brief(c.timeLagAtLeast[i])
		}
		r.Texts = [3]string{
			timeLag, humanize.Commaf(math.Round(significant(c.lag[i]))),
			words.Rate(significant(c.produced[i])) + " produced, " + words.Rate(significant(c.consumed[i])) + " consumed",
		}
	}
	text, _ := json.Marshal(all) // These types always encode.
	return string(text)
}

func brief(seconds float64) string {
	return words.Brief(time.Duration(math.Round(seconds)) * time.Second)
}

// significant keeps the three digits that a trend knows.
func significant(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	return rounded
}
