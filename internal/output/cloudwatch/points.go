package cloudwatch

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"lag_exporter/collector"
	"lag_exporter/lag"
)

const (
	// allPartitions stands for the partition of a total.
	allPartitions = -1
	maxName       = 1024
)

var errName = fmt.Errorf("CloudWatch takes names of up to %d printable ASCII characters, not all blank", maxName)

// acceptable reports whether CloudWatch takes name as the value of a dimension.
// A name that it does not take is never altered to fit: two could become one.
func acceptable(name string) bool {
	return len(name) <= maxName && strings.TrimSpace(name) != "" &&
		!strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' })
}

// reader is a consumer group or Spark query, by the names that CloudWatch sees.
type reader struct{ cluster, group string }

// series is what CloudWatch calls a metric, and bills for.
type series struct {
	reader
	topic     string
	partition int32
	metric    *collector.LagMetric
}

func (s *series) acceptable() bool {
	return acceptable(s.cluster) && acceptable(s.group) && acceptable(s.topic)
}

type point struct {
	series
	value float64
}

// points returns the exact values of the chosen groups. A point cannot be marked as a
// lower bound, and an alarm would take one that is under its threshold for OK.
func (c *Config) points(snapshots []*lag.Snapshot) []point {
	var points []point
	for _, s := range snapshots {
		for i := range s.Groups {
			if g := &s.Groups[i]; c.Groups.Keep(g.ID) {
				r := reader{cmp.Or(s.Cluster, c.ClusterName, lag.UnnamedCluster), g.Name}
				points = appendTopics(points, r, g.Topics, c.Partitions && !g.Settings.TotalsOnly)
			}
		}
	}
	return points
}

func appendTopics(points []point, r reader, topics []lag.Topic, partitions bool) []point {
	for i := range topics {
		t := &topics[i]
		add := func(m *collector.LagMetric, partition int32, value int64, c lag.Condition) {
			p := point{series{r, t.Name, partition, m}, float64(value)}
			if m.Time {
				p.value = time.Duration(value).Seconds()
			}
			if value >= 0 && !m.IsBound(c) { // an unknown value is negative
				points = append(points, p)
			}
		}
		for k := range collector.LagMetrics {
			if m := &collector.LagMetrics[k]; m.Topic != nil {
				add(m, allPartitions, m.Topic(t), t.Conditions)
			}
		}
		if !partitions {
			continue
		}
		for j := range t.Partitions {
			for k := range collector.LagMetrics {
				if m := &collector.LagMetrics[k]; m.Partition != nil {
					add(m, t.Partitions[j].ID, m.Partition(&t.Partitions[j]), t.Partitions[j].Conditions)
				}
			}
		}
	}
	return points
}

func (p *point) datum(at *time.Time) types.MetricDatum {
	dimensions := []types.Dimension{
		{Name: new("Cluster Name"), Value: &p.cluster},
		{Name: new("Consumer Group"), Value: &p.group},
		{Name: new("Topic"), Value: &p.topic},
	}
	if p.partition != allPartitions {
		dimensions = append(dimensions, types.Dimension{Name: new("Partition"), Value: new(strconv.Itoa(int(p.partition)))})
	}
	unit := types.StandardUnitCount
	if p.metric.Time {
		unit = types.StandardUnitSeconds
	}
	return types.MetricDatum{MetricName: &p.metric.Name, Unit: unit, Dimensions: dimensions, Timestamp: at, Value: &p.value}
}

// size is at least the number of bytes of the encoded datum.
func (p *point) size() int {
	const allButNames = 256
	return allButNames + len(p.cluster) + len(p.group) + len(p.topic)
}
