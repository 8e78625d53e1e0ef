//go:build e2e

package rig

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// MSKFamily holds all of MSK's lag gauges.
const MSKFamily = "kafka_consumer_group_ConsumerLagMetrics_Value"

// Scrape is one answer of /metrics.
type Scrape struct {
	Began  time.Time
	Took   time.Duration
	Text   string
	Series model.Vector
}

// Selector picks the series that have all of its labels, the metric name among them.
type Selector model.LabelSet

// Metric selects a metric by name.
func Metric(name string) Selector { return Selector{}.With(model.MetricNameLabel, name) }

// Group selects kafka_consumer_group_<suffix> of one group.
func Group(suffix, group string) Selector {
	return Metric("kafka_consumer_group_"+suffix).With("groupId", group)
}

// Lag selects one of MSK's gauges, such as SumOffsetLag, of one group.
func Lag(name, group string) Selector {
	return Metric(MSKFamily).With("name", name).With("groupId", group)
}

// Condition selects the number of a group's partitions that are in a condition.
func Condition(condition, group string) Selector {
	return Group("partition_conditions", group).With("condition", condition)
}

// With narrows the selector by a label.
func (s Selector) With(label, value string) Selector {
	narrowed := maps.Clone(s)
	narrowed[model.LabelName(label)] = model.LabelValue(value)
	return narrowed
}

// Partition narrows the selector to one partition.
func (s Selector) Partition(number int) Selector { return s.With("partition", strconv.Itoa(number)) }

func (s Selector) String() string { return model.Metric(s).String() }

// Select returns the matching series.
func (s Scrape) Select(selector Selector) model.Vector {
	var found model.Vector
	for _, series := range s.Series {
		matches := true
		for label, value := range selector {
			matches = matches && series.Metric[label] == value
		}
		if matches {
			found = append(found, series)
		}
	}
	return found
}

// Value returns the value of the only matching series.
func (s Scrape) Value(selector Selector) (float64, error) {
	found := s.Select(selector)
	if len(found) != 1 {
		return 0, fmt.Errorf("%d series match %v, want 1", len(found), selector)
	}
	return float64(found[0].Value), nil
}

// Is returns nil if exactly one series matches, and has the wanted value.
func (s Scrape) Is(selector Selector, want float64) error { return s.Between(selector, want, want) }

// Between returns nil if exactly one series matches, with a value from low to high.
func (s Scrape) Between(selector Selector, low, high float64) error {
	got, err := s.Value(selector)
	if err == nil && (got < low || got > high) {
		err = fmt.Errorf("%v = %v, want %v to %v", selector, got, low, high)
	}
	return err
}

// Lacks returns nil if no series matches.
func (s Scrape) Lacks(selector Selector) error {
	if found := s.Select(selector); len(found) > 0 {
		return fmt.Errorf("want no %v, got\n%v", selector, found)
	}
	return nil
}

func parse(text string) (model.Vector, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("invalid scrape: %w", err)
	}
	var all model.Vector
	seen := map[model.Fingerprint]bool{}
	for _, family := range families {
		samples, familyErr := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		err = errors.Join(err, familyErr)
		for _, series := range samples {
			id := series.Metric.Fingerprint()
			if seen[id] {
				err = errors.Join(err, fmt.Errorf("invalid scrape: %v is there twice", series.Metric))
			}
			seen[id] = true
		}
		all = append(all, samples...)
	}
	return all, err
}
