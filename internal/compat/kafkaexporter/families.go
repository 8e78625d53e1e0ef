package kafkaexporter

import (
	"maps"
	"slices"
	"strconv"

	"lag_exporter/collector"
	"lag_exporter/internal/config"
	"lag_exporter/lag"
)

// labelNames are the labels that the series have of their own.
var labelNames = []string{"address", "consumergroup", "id", "partition", "topic"}

// ShowsCluster reports whether this shard has the series of brokers and topics,
// and so needs [collector.ClusterConfig.AllTopics]. Only the first does, so that
// a sum over all shards counts each of them once.
func ShowsCluster(c *config.Config) bool { return c.KafkaExporter != nil && c.Shard.Index == 0 }

// Families returns kafka_exporter's gauges, or none if the mode is off.
func Families(c *config.Config) []collector.Family {
	if c.KafkaExporter == nil {
		return nil
	}
	g := &gauges{assignedOnly: c.KafkaExporter.AssignedOnly}
	for _, name := range slices.Sorted(maps.Keys(c.KafkaExporter.Labels)) {
		g.labels = append(g.labels, label(name, c.KafkaExporter.Labels[name]))
	}
	if ShowsCluster(c) {
		return slices.Concat(g.ofCluster(), g.ofGroups())
	}
	return g.ofGroups()
}

// gauges makes the families for one configuration.
type gauges struct {
	labels       []collector.Label // of --kafka.labels
	assignedOnly bool
}

// add adds a series with the user's labels, unless its value is [lag.Unknown].
func (g *gauges) add(s *collector.Series, value int64, labels ...collector.Label) {
	all := make([]collector.Label, 0, 8) // on the stack
	s.Add(float64(value), append(append(all, labels...), g.labels...)...)
}

// addPartition is add for the series of a partition.
func (g *gauges) addPartition(s *collector.Series, value int64, partition int32, topic string) {
	all := make([]collector.Label, 0, 8) // on the stack
	s.AddPartition(float64(value), partition, append(append(all, label("topic", topic)), g.labels...)...)
}

func label(name, value string) collector.Label { return collector.Label{Name: name, Value: value} }

func (g *gauges) ofCluster() []collector.Family {
	return []collector.Family{
		{Name: "kafka_brokers", Help: "How many brokers are in the cluster.", Cluster: func(s *collector.Series, v *collector.View) {
			if n := len(listedBrokers(v)); n > 0 {
				g.add(s, int64(n))
			}
		}},
		{Name: "kafka_broker_info", Help: "1 for each broker in the cluster.", Cluster: func(s *collector.Series, v *collector.View) {
			for _, b := range listedBrokers(v) {
				g.add(s, 1, label("address", lag.Printable(b.Addr)), label("id", strconv.Itoa(int(b.ID))))
			}
		}},
		{Name: "kafka_topic_partitions", Help: "How many partitions the topic has.", Cluster: func(s *collector.Series, v *collector.View) {
			for _, t := range v.Topics {
				if len(t.Partitions) > 0 {
					g.add(s, int64(len(t.Partitions)), label("topic", t.Name))
				}
			}
		}},
		g.partitionGauge("current_offset", "The partition's log end.",
			func(p *lag.PartitionInfo) int64 { return p.End }),
		g.partitionGauge("oldest_offset", "The partition's log start.",
			func(p *lag.PartitionInfo) int64 { return p.Start }),
		g.partitionGauge("leader", "The id of the broker that leads the partition.",
			func(p *lag.PartitionInfo) int64 { return int64(p.Leader) }),
		g.partitionGauge("leader_is_preferred", "1 if the partition's first replica leads it.",
			func(p *lag.PartitionInfo) int64 { return oneIf(p.Leader == p.Replicas[0]) }),
		g.partitionGauge("replicas", "How many replicas the partition has.",
			func(p *lag.PartitionInfo) int64 { return int64(len(p.Replicas)) }),
		g.partitionGauge("in_sync_replica", "How many of the partition's replicas are in sync.",
			func(p *lag.PartitionInfo) int64 { return int64(len(p.ISR)) }),
		g.partitionGauge("under_replicated_partition", "1 if a replica of the partition is not in sync.",
			func(p *lag.PartitionInfo) int64 { return oneIf(len(p.ISR) < len(p.Replicas)) }),
	}
}

// listedBrokers returns the brokers in the cluster's metadata, or none if that could not be read.
func listedBrokers(v *collector.View) []lag.Broker {
	if v.Err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.Brokers), func(b lag.Broker) bool { return b.Addr == "" })
}

// partitionGauge has a series for each partition whose replicas are known.
func (g *gauges) partitionGauge(name, help string, value func(*lag.PartitionInfo) int64) collector.Family {
	return collector.Family{Name: "kafka_topic_partition_" + name, Help: help, Cluster: func(s *collector.Series, v *collector.View) {
		for _, t := range v.Topics {
			for id := range t.Partitions {
				if p := &t.Partitions[id]; len(p.Replicas) > 0 {
					g.addPartition(s, value(p), int32(id), t.Name)
				}
			}
		}
	}}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
