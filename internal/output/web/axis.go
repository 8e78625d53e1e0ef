package web

import (
	"math"
	"time"
)

// axis returns about four round labels from the top down to 0, and the value at the top.
func axis(highest float64, round func(float64) float64, write func(float64) string) (labels []string, top float64) {
	step := round(highest / 4)
	steps := max(math.Ceil(highest/step), 1)
	for n := steps; n >= 0; n-- {
		labels = append(labels, write(math.Round(n*step*1e6)/1e6))
	}
	return labels, steps * step
}

// roundNumber returns the least of 1, 2 or 5 times a power of ten that is at least x.
func roundNumber(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, m := range []float64{1, 2, 5} {
		if m*power >= x {
			return m * power
		}
	}
	return 10 * power
}

// roundSeconds returns the least step of a clock that is at least x.
func roundSeconds(x float64) float64 {
	const minute, hour, day = 60, 3600, 86400
	for _, step := range []float64{1, 2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 6 * hour, 12 * hour, day} {
		if step >= x {
			return step
		}
	}
	return day * roundNumber(x/day)
}

func timeTicks(from time.Time, span time.Duration) (ticks []timeTick) {
	step, style := time.Duration(roundSeconds(span.Seconds()/5))*time.Second, "minute"
	if step < time.Minute {
		style = "clock"
	}
	for at := from.Truncate(step).Add(step); at.Sub(from) < span; at = at.Add(step) {
		if x := math.Round(1000*float64(at.Sub(from))/float64(span)) / 10; x < 95 { // its label must fit
			ticks = append(ticks, timeTick{x, moment{at.UTC(), style}})
		}
	}
	return ticks
}
