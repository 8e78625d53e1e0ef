package burrow

import (
	"cmp"

	"lag_exporter/collector"
	"lag_exporter/lag"
)

// Families are Burrow's gauges, for the dashboards that were built on them.
// The log ends need clusters with [collector.ClusterConfig.AllTopics].
var Families = []collector.Family{
	groupGauge("burrow_kafka_consumer_lag_total", "The sum of the group's lag, if all its log ends are known.", (*lag.Group).Lag),
	groupGauge("burrow_kafka_consumer_status", "The group's status: 1 OK, 2 WARN, 3 ERR.", func(g *lag.Group) int64 {
		return cmp.Or(int64(g.Status), lag.Unknown)
	}),
	partitionGauge("burrow_kafka_consumer_partition_lag", "The group's lag in the partition.",
		func(p *lag.Partition) float64 { return float64(p.Lag) }),
	partitionGauge("burrow_kafka_consumer_current_offset", "The group's position in the partition.",
		func(p *lag.Partition) float64 { return float64(p.Offset) }),
	partitionGauge("burrow_kafka_topic_partition_status", "The group's status in the partition: 1 OK, 2 WARN, 4 STOP, 5 STALL, 6 REWIND.",
		func(p *lag.Partition) float64 { return float64(cmp.Or(int64(burrowStatus(p)), lag.Unknown)) }),
	{
		Name: "burrow_kafka_topic_partition_offset", Help: "The partition's log end.", OwnClusterLabel: true,
		Cluster: func(s *collector.Series, v *collector.View) {
			for _, t := range v.Topics {
				s.Share(label("cluster", v.Cluster), label("topic", t.Name))
				for id, p := range t.Partitions {
					s.AddPartition(float64(p.End), int32(id))
				}
			}
		},
	},
}

func groupGauge(name, help string, value func(*lag.Group) int64) collector.Family {
	return collector.Family{Name: name, Help: help, OwnClusterLabel: true, Group: func(s *collector.Series, v *collector.View, g *lag.Group) {
		s.Add(float64(value(g)), label("cluster", v.Cluster), label("consumer_group", g.Name))
	}}
}

func partitionGauge(name, help string, value func(*lag.Partition) float64) collector.Family {
	return collector.Family{Name: name, Help: help, OwnClusterLabel: true, Group: func(s *collector.Series, v *collector.View, g *lag.Group) {
		if !v.Detailed(g) {
			return
		}
		for i := range g.Topics {
			t := &g.Topics[i]
			s.Share(label("cluster", v.Cluster), label("consumer_group", g.Name), label("topic", t.Name))
			for j := range t.Partitions {
				p := &t.Partitions[j]
				s.AddPartition(value(p), p.ID)
			}
		}
	}}
}

func label(name, value string) collector.Label { return collector.Label{Name: name, Value: value} }
