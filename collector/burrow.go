package collector

import (
	"cmp"
	"context"
	"slices"

	"lag_exporter/kafka"
	"lag_exporter/lag"
)

// BurrowFamilies are Burrow's gauges, for the dashboards that were built on
// them. The log ends need clusters with [ClusterConfig.AllEnds].
var BurrowFamilies = []Family{
	burrowGroup("burrow_kafka_consumer_lag_total", "The sum of the group's lag, if no part of it is unknown.", (*lag.Group).Lag),
	burrowGroup("burrow_kafka_consumer_status", "The group's status: 1 OK, 2 WARN, 3 ERR.", func(g *lag.Group) int64 {
		return cmp.Or(int64(g.Status), lag.Unknown)
	}),
	burrowPartition("burrow_kafka_consumer_partition_lag", "The group's lag in the partition.",
		func(p *lag.Partition) float64 { return float64(p.Lag) }),
	burrowPartition("burrow_kafka_consumer_current_offset", "The group's position in the partition.",
		func(p *lag.Partition) float64 { return float64(p.Offset) }),
	burrowPartition("burrow_kafka_topic_partition_status", "The group's status in the partition: 1 OK, 2 WARN, 4 STOP, 5 STALL, 6 REWIND.",
		func(p *lag.Partition) float64 { return positive(int64(p.Status)) }),
	{
		Name: "burrow_kafka_topic_partition_offset", Help: "The partition's log end.", OwnClusterLabel: true,
		Cluster: func(s *Series, v *View) {
			for _, log := range v.Logs {
				for id, end := range log.Ends {
					s.addKnown(float64(end), Label{"cluster", v.Cluster}, Label{"topic", log.Topic}, s.Partition(int32(id)))
				}
			}
		},
	},
}

func burrowGroup(name, help string, value func(*lag.Group) int64) Family {
	return Family{Name: name, Help: help, OwnClusterLabel: true, Group: func(s *Series, v *View, g *lag.Group) {
		s.addKnown(float64(value(g)), Label{"cluster", v.Cluster}, Label{"consumer_group", g.Name})
	}}
}

func burrowPartition(name, help string, value func(*lag.Partition) float64) Family {
	return Family{Name: name, Help: help, OwnClusterLabel: true, PerPartition: true, Group: func(s *Series, v *View, g *lag.Group) {
		if !v.Detailed(g) {
			return
		}
		for i := range g.Topics {
			t := &g.Topics[i]
			for j := range t.Partitions {
				p := &t.Partitions[j]
				s.addKnown(value(p), Label{"cluster", v.Cluster}, Label{"consumer_group", g.Name}, topicLabel(t), s.Partition(p.ID))
			}
		}
	}}
}

// withAllTopics adds the topics that no reader wants, if their ends are asked for.
func (c *Cluster) withAllTopics(ctx context.Context, wanted []string) []string {
	if _, down := c.kafka.Health(); !c.allEnds || down != nil {
		return wanted
	}
	ctx, cancel := kafka.Share(ctx, 0.3)
	defer cancel()
	all, err := c.kafka.TopicNames(ctx)
	if err != nil {
		c.faults.add(fromKafka, "list of topics", err)
	}
	all = append(all, wanted...)
	slices.Sort(all)
	return slices.Compact(all)
}

// keepEnds adds each partition's end to a snapshot that was made from logs, so
// that both have the same topics in the same order.
func (c *Cluster) keepEnds(s *lag.Snapshot, logs []lag.Log) {
	if !c.allEnds {
		return
	}
	for i := range logs {
		s.Logs[i].Ends = logs[i].Ends()
	}
}
