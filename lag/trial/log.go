package main

import (
	"math"
	"sort"
)

const retention = 7 * day

// partition is a log. Records are spread evenly within a tick, and at the mean
// rate before time 0.
type partition struct {
	rate    float64 // mean records a second
	segment float64 // seconds of records that retention deletes at once
	past    float64 // the rate before time 0
	ends    []int64 // at each tick

	stampedBefore float64 // how long before its arrival a record is stamped
	unreachable   bool    // the exporter cannot read its offsets
}

func (p *partition) endAt(t float64) int64 {
	if t < 0 {
		return max(int64(float64(p.ends[0])+0.5+t*p.past), 0)
	}
	k := int(t / tick)
	if k+1 >= len(p.ends) {
		return p.ends[len(p.ends)-1]
	}
	return p.ends[k] + int64((t/tick-float64(k))*float64(p.ends[k+1]-p.ends[k])+0.5)
}

func (p *partition) startAt(t float64) int64 {
	return p.endAt(math.Floor((t-retention)/p.segment) * p.segment)
}

// arrival returns when the record at an offset was written.
func (p *partition) arrival(offset int64) float64 {
	if offset < p.ends[0] {
		return (float64(offset-p.ends[0]) + 0.5) / p.past
	}
	k := sort.Search(len(p.ends), func(k int) bool { return p.ends[k] > offset }) - 1
	return (float64(k) + (float64(offset-p.ends[k])+0.5)/float64(p.ends[k+1]-p.ends[k])) * tick
}

// topic is Poisson traffic whose rate follows shape, and wanders by about 10 %.
type topic struct {
	partitions []*partition
	shape      func(now float64) float64
	wander     float64
}

// newTopic makes 2 to 8 partitions, whose rates follow Zipf's law with exponent skew.
func newTopic(d dice, rate, skew float64) *topic {
	t := &topic{shape: func(float64) float64 { return 1 }}
	n, sum := 2+d.IntN(7), 0.0
	age, segment := d.spread(2*day, 200*day), d.spread(hour, day)
	for i := range n {
		sum += math.Pow(float64(i+1), -skew)
	}
	for i := range n {
		r := rate * math.Pow(float64(i+1), -skew) / sum
		t.partitions = append(t.partitions, &partition{rate: r, past: r, segment: segment, ends: []int64{1 + int64(r*age)}})
	}
	return t
}

func busyTopic(d dice) *topic   { return newTopic(d, d.spread(5, 2000), d.between(0, 0.2)) }
func sparseTopic(d dice) *topic { return newTopic(d, d.spread(2/hour, 0.2), d.between(0.5, 2)) }

// produce writes the records of the tick that begins now.
func (t *topic) produce(d dice, now float64) {
	t.wander = 0.98*t.wander + 0.02*d.NormFloat64()
	factor := t.shape(now) * max(1+t.wander, 0) * tick
	for _, p := range t.partitions {
		p.ends = append(p.ends, p.ends[len(p.ends)-1]+d.poisson(p.rate*factor))
	}
}
