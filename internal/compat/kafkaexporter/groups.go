package kafkaexporter

import (
	"slices"

	"lag_exporter/collector"
	"lag_exporter/lag"
)

func offsetOf(p *lag.Partition) int64 { return p.Offset }

func lagOf(p *lag.Partition) int64 { return p.Lag }

func (g *gauges) ofGroups() []collector.Family {
	return []collector.Family{
		g.positionGauge("kafka_consumergroup_current_offset", "The group's position in the partition.", offsetOf),
		g.sumGauge("kafka_consumergroup_current_offset_sum", "The sum of the group's positions in the topic.", offsetOf),
		g.positionGauge("kafka_consumergroup_lag", "The group's lag in the partition.", lagOf),
		g.sumGauge("kafka_consumergroup_lag_sum", "The group's lag in the topic, if no part of it is unknown.", lagOf),
		{Name: "kafka_consumergroup_members", Help: "How many members the group has.", Group: func(s *collector.Series, _ *collector.View, group *lag.Group) {
			g.add(s, int64(group.Members), label("consumergroup", group.Name))
		}},
		{Name: "kafka_consumergroupzookeeper_lag_zookeeper", Help: "The lag of an offset that is kept in ZooKeeper.", Group: zooKeeperLag},
	}
}

func (g *gauges) positionGauge(name, help string, value func(*lag.Partition) int64) collector.Family {
	return collector.Family{Name: name, Help: help, Group: func(s *collector.Series, v *collector.View, group *lag.Group) {
		if group.Kind == lag.ZooKeeper || !v.Detailed(group) {
			return
		}
		ownedOnly := g.ownedOnly(group)
		s.Share(label("consumergroup", group.Name))
		for i := range group.Topics {
			t := &group.Topics[i]
			for j := range t.Partitions {
				if p := &t.Partitions[j]; shown(p, ownedOnly) {
					g.addPartition(s, value(p), p.ID, t.Name)
				}
			}
		}
	}}
}

func (g *gauges) sumGauge(name, help string, value func(*lag.Partition) int64) collector.Family {
	return collector.Family{Name: name, Help: help, Group: func(s *collector.Series, _ *collector.View, group *lag.Group) {
		if group.Kind == lag.ZooKeeper {
			return
		}
		ownedOnly := g.ownedOnly(group)
		for i := range group.Topics {
			t := &group.Topics[i]
			g.add(s, sum(t, ownedOnly, value), label("consumergroup", group.Name), label("topic", t.Name))
		}
	}}
}

// ownedOnly reports whether partitions without an owner are left out. As in
// kafka_exporter, a group in which nothing is assigned shows all of its commits.
func (g *gauges) ownedOnly(group *lag.Group) bool {
	return g.assignedOnly && slices.ContainsFunc(group.Owners, func(m lag.Member) bool { return len(m.Assigned) > 0 })
}

func shown(p *lag.Partition, ownedOnly bool) bool {
	return !p.Conditions.Has(lag.Uncommitted|lag.MissingTopic) && (!ownedOnly || p.Owner != lag.Unknown)
}

// sum adds up the partitions that are shown. It is unknown if there are none, or one of them is.
func sum(t *lag.Topic, ownedOnly bool, value func(*lag.Partition) int64) int64 {
	total := int64(lag.Unknown)
	for i := range t.Partitions {
		if p := &t.Partitions[i]; shown(p, ownedOnly) {
			if value(p) == lag.Unknown {
				return lag.Unknown
			}
			total = max(total, 0) + value(p)
		}
	}
	return total
}

// zooKeeperLag leaves out the labels of --kafka.labels, as kafka_exporter does.
func zooKeeperLag(s *collector.Series, v *collector.View, group *lag.Group) {
	if group.Kind != lag.ZooKeeper || !v.Detailed(group) {
		return
	}
	// A family of its own needs no prefix to tell the group from one in Kafka.
	name := group.Name
	if own, found := collector.CutPrefix(lag.ZooKeeper, name); found {
		if other := v.Group(own); other != nil && other.Kind != lag.ZooKeeper {
			name = other.Name
		}
	}
	s.Share(label("consumergroup", name))
	for i := range group.Topics {
		t := &group.Topics[i]
		for j := range t.Partitions {
			p := &t.Partitions[j]
			s.AddPartition(float64(p.Lag), p.ID, label("topic", t.Name))
		}
	}
}
