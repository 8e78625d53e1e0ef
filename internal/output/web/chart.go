package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// Lines are drawn in a square of 100, which the style stretches.
const (
	sparkSteps, chartSteps = 20, 60
	shortestChart          = 2 * time.Second
)

// chart is one or two lines over the time up to now.
type chart struct {
	Lines  []string // the points of SVG polylines
	Ticks  []string // from the top
	Oldest string   // the age at the left edge
	Middle string
}

// along returns value at even steps from span ago to now.
func along(span time.Duration, steps int, value func(age time.Duration) float64) []float64 {
	values := make([]float64, steps+1)
	for i := range values {
		values[i] = value(span * time.Duration(steps-i) / time.Duration(steps))
	}
	return values
}

func points(values []float64, bottom, top float64) string {
	var b strings.Builder
	for i, v := range values {
		fmt.Fprintf(&b, "%.1f,%.1f ", 100*float64(i)/float64(len(values)-1), 100*(top-v)/(top-bottom))
	}
	return b.String()
}

// lagOf returns the group's lag over its span, and a range to draw it in. That
// is no less than half of what was produced meanwhile, so a reader that has
// stopped fills it and the jitter of one that keeps pace is a flat line.
func lagOf(r *view.Row, steps int) (values []float64, bottom, top float64) {
	span := r.Span()
	values = along(span, steps, func(age time.Duration) float64 { return float64(r.Ago(age).Lag) })
	low, high := slices.Min(values), slices.Max(values)
	height := max(high-low, float64(r.Ago(0).Produced-r.Ago(span).Produced)/2, 4)
	bottom = max((low+high-height)/2, 0)
	return values, bottom, bottom + height
}

// sparkline returns the points of the group's lag, or nothing without history.
func sparkline(r *view.Row) string {
	if r.Span() < shortestChart || r.Incomplete {
		return ""
	}
	return points(lagOf(r, sparkSteps))
}

// charts returns those of lag and of pace, or nil without history.
func charts(r *view.Row) (lagChart, paceChart *chart) {
	span := r.Span()
	if span < shortestChart || r.Incomplete {
		return nil, nil
	}
	values, bottom, top := lagOf(r, chartSteps)
	// Commits come in steps, so a rate is a mean over some of them.
	mean := min(r.Settings.Window/2, span)
	paceAt := func(age time.Duration) view.Pace {
		from := min(age+mean, span)
		return r.Between(from, from-mean)
	}
	produced := along(span, chartSteps, func(age time.Duration) float64 { return paceAt(age).Produced })
	consumed := along(span, chartSteps, func(age time.Duration) float64 { return paceAt(age).Consumed })
	lagChart = newChart(span, bottom, top, values)
	if produced[0] != lag.Unknown {
		paceChart = newChart(span, 0, max(slices.Max(produced), slices.Max(consumed)), produced, consumed)
	}
	return lagChart, paceChart
}

// newChart widens the range from bottom to top to round numbers.
func newChart(span time.Duration, bottom, top float64, lines ...[]float64) *chart {
	if top == bottom {
		top++
	}
	step := roundStep((top - bottom) / 4)
	first, last := math.Floor(bottom/step), math.Ceil(top/step)
	c := &chart{Oldest: words.Brief(span), Middle: words.Brief(span / 2)}
	for n := last; n >= first; n-- {
		c.Ticks = append(c.Ticks, humanize.Commaf(math.Round(n*step*1e6)/1e6))
	}
	for _, values := range lines {
		c.Lines = append(c.Lines, points(values, first*step, last*step))
	}
	return c
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least x.
func roundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, m := range []float64{1, 2, 5} {
		if m*power >= x {
			return m * power
		}
	}
	return 10 * power
}
