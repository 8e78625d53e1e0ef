package web

import (
	"math"
	"strconv"

	"lag_exporter/lag"
)

// series has a value for each of several equal stretches of time, or NaN.
type series []float64

// course is how a group stood over time, in some of its topics together.
type course struct {
	lag, consumed, produced series // sums
	timeLag                 series // the largest, in seconds; it is in one of these two
	timeLagAtLeast          series
	limit                   series // the present limit of the topic with that time lag
	gap                     []bool // a topic was not measured
}

// courseOf divides the time between from and to into n stretches. A topic counts from when it was first seen.
func courseOf(topics []lag.Past, from, to lag.Millis, n int) course {
	none := func() series {
		s := make(series, n)
		for i := range s {
			s[i] = math.NaN()
		}
		return s
	}
	c := course{none(), none(), none(), none(), none(), none(), make([]bool, n)}
	sums := make([]struct {
		lag, consumed, produced, timeLag float64
		atLeast                          bool
		slowest                          *lag.Past
	}, n)
	for j := range topics {
		t := &topics[j]
		for i, p := range t.Trend.Points(from, to, n) {
			if c.gap[i] = c.gap[i] || p.Begun && !p.Measured; !p.Measured {
				continue
			}
			s := &sums[i]
			s.lag, s.consumed, s.produced, s.atLeast = s.lag+p.Lag, s.consumed+p.Consumed, s.produced+p.Produced, s.atLeast || p.AtLeast
			if s.slowest == nil || p.TimeLag > s.timeLag {
				s.timeLag, s.slowest = p.TimeLag, t
			}
		}
	}
	for i, s := range sums {
		if c.gap[i] || s.slowest == nil {
			continue
		}
		c.lag[i], c.consumed[i], c.produced[i] = s.lag, s.consumed, s.produced
		if !s.atLeast {
			c.timeLag[i] = s.timeLag
		} else if s.timeLag > 0 {
			c.timeLagAtLeast[i] = s.timeLag
		}
		if s.slowest.Limit != lag.Unknown {
			c.limit[i] = s.slowest.Limit.Seconds()
		}
	}
	return c
}

// levelEnd gives the last n values their mean, unless one of them is missing.
func (s series) levelEnd(n int) {
	end, sum := s[max(len(s)-n, 0):], 0.0
	for _, v := range end {
		sum += v
	}
	for i := 0; i < len(end) && !math.IsNaN(sum); i++ {
		end[i] = sum / float64(len(end))
	}
}

func highest(all ...series) (top float64) {
	for _, s := range all {
		for _, v := range s {
			if v > top { // NaN never is
				top = v
			}
		}
	}
	return top
}

// path draws s in a square of 100, whose upper edge stands for top. The line breaks where there is no value.
func (s series) path(top float64) string {
	var d []byte
	point := func(command byte, i int, v float64) {
		d = strconv.AppendFloat(append(d, command), 100*float64(i)/float64(len(s)), 'f', 1, 64)
		d = strconv.AppendFloat(append(d, ' '), 100-100*v/top, 'f', 1, 64)
	}
	for i, v := range s {
		if math.IsNaN(v) {
			continue
		}
		if i == 0 || math.IsNaN(s[i-1]) {
			point('M', i, v)
		}
		point('L', i+1, v)
	}
	return string(d)
}
