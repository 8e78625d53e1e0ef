package collector

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"lag_exporter/lag"
)

func (o Options) families() []Family {
	if o.Owners {
		return slices.Concat(families, []Family{ownerFamily}, o.Families)
	}
	return slices.Concat(families, o.Families)
}

// LagMetric is one of Amazon MSK's five lag metrics. It has either Partition or
// Topic, which return a negative number if the value is not known.
type LagMetric struct {
	Name      string
	Time      bool // the value is a time.Duration, and not a number of offsets
	Partition func(*lag.Partition) int64
	Topic     func(*lag.Topic) int64
}

// IsBound reports whether the value is only a lower bound, in a topic or partition with these conditions.
func (m *LagMetric) IsBound(c lag.Condition) bool {
	return c.Has(lag.BoundsLag) || m.Time && c.Has(lag.BoundsTimeLag)
}

// LagMetrics defines MSK's lag metrics for every output.
var LagMetrics = []LagMetric{
	{Name: "OffsetLag", Partition: func(p *lag.Partition) int64 { return p.Lag }},
	{Name: "EstimatedTimeLag", Time: true, Partition: func(p *lag.Partition) int64 { return int64(p.TimeLag) }},
	{Name: "SumOffsetLag", Topic: func(t *lag.Topic) int64 { return t.Lag }},
	{Name: "MaxOffsetLag", Topic: func(t *lag.Topic) int64 { return t.MaxLag }},
	{Name: "EstimatedMaxTimeLag", Time: true, Topic: func(t *lag.Topic) int64 { return int64(t.MaxTimeLag) }},
}

// families defines the metrics that are always exposed.
var families = []Family{
	{
		Name: "kafka_consumer_group_ConsumerLagMetrics_Value",
		Help: "Consumer lag under Amazon MSK's names. OffsetLag, SumOffsetLag and MaxOffsetLag are in offsets. " +
			"EstimatedTimeLag and EstimatedMaxTimeLag are the seconds that the oldest unread record has waited: " +
			"unlike MSK's time to drain, they keep rising when a consumer stops.",
		Group: addLag,
	},
	{Name: "kafka_consumer_group_info", Help: "A consumer group or Spark query, with its kind and state. Always 1.", Group: addInfo},
	{Name: "kafka_consumer_group_labels", Help: "The group's extra labels, if it has any, for each of its topics. Always 1.", Group: addExtraLabels},
	perGroup("kafka_consumer_group_up", "1 if the group's positions could be read, else 0.",
		func(g *lag.Group) float64 { return up(g.Err) }),
	perGroup("kafka_consumer_group_members", "Live members of the group.",
		func(g *lag.Group) float64 { return float64(g.Members) }),
	perTopic("kafka_consumer_group_status", "The highest status of the group's partitions: 1 OK, 2 WARN, 3 late though it moves, 4 STOP, 5 STALL, 6 REWIND.",
		func(_ *lag.Group, t *lag.Topic) float64 { return positive(int64(t.Status)) }),
	perTopic("kafka_consumer_group_urgency", "What to do: 0 nothing, 1 a ticket, 2 a page. Absent while a page may be standing that cannot yet be confirmed or ended.",
		func(_ *lag.Group, t *lag.Topic) float64 {
			if t.Unconfirmed {
				return lag.Unknown
			}
			return float64(t.Urgency)
		}),
	perTopic("kafka_consumer_group_time_lag_limit_seconds", "The time lag beyond which the group is late, once that is learned or declared.",
		func(_ *lag.Group, t *lag.Topic) float64 { return seconds(t.Limit) }),
	{Name: "kafka_consumer_group_cause", Help: "The likely cause of the group's trouble, while there is one. Always 1.", Group: addCauses},
	perTopic("kafka_consumer_group_offsets", "The sum of the group's positions. Its slope is the rate of consumption.",
		func(_ *lag.Group, t *lag.Topic) float64 { return float64(t.Offsets) }),
	perTopic("kafka_consumer_group_catchup_seconds", "Time until the lag is gone, while it shrinks.",
		func(_ *lag.Group, t *lag.Topic) float64 { return seconds(t.CatchUp) }),
	perTopic("kafka_consumer_group_retention_headroom_seconds", "Time until retention deletes a record that the group has not read.",
		func(_ *lag.Group, t *lag.Topic) float64 { return seconds(t.Headroom) }),
	perTopic("kafka_consumer_group_expired_records", "Offsets that were deleted before the group read them.",
		func(_ *lag.Group, t *lag.Topic) float64 { return positive(t.Expired) }),
	{
		Name: "kafka_consumer_group_partition_conditions", Help: "Partitions whose lag is missing or needs a second look, by condition.",
		Group: addConditions,
	},
	{Name: "kafka_topic_end_offsets", Help: "The sum of the topic's log ends. Its slope is the rate of production.", Cluster: addEnds},
	perQuery("spark_checkpoint_committed_batch_id", "The newest batch that the query has finished.",
		func(q *lag.Query) float64 { return float64(q.Committed) }),
	perQuery("spark_checkpoint_planned_batch_id", "The newest batch that the query has planned.",
		func(q *lag.Query) float64 { return float64(q.Planned) }),
	perQuery("spark_checkpoint_last_commit_timestamp_seconds", "When the query last finished a batch.",
		func(q *lag.Query) float64 { return float64(q.CommittedAt.Unix()) }),
	perTopic("spark_checkpoint_inflight_records", "Offsets in the batch that is planned and not finished.",
		func(g *lag.Group, t *lag.Topic) float64 {
			if g.Kind != lag.Spark || t.Offsets == lag.Unknown {
				return lag.Unknown
			}
			return float64(t.InFlight)
		}),
	{
		Name: "lag_exporter_cluster_up", Help: "1 if any broker answered, else 0.",
		Cluster: func(s *Series, v *View) { s.Add(up(v.Err)) },
	},
	{Name: "lag_exporter_broker_up", Help: "1 if this broker answered, else 0.", Cluster: addBrokers},
	{
		Name: "lag_exporter_snapshot_age_seconds", Help: "Age of the data in this scrape. Near 0 unless the scrape had too little time to read any.",
		Cluster: func(s *Series, v *View) { s.Add(v.age.Truncate(time.Millisecond).Seconds()) },
	},
	{
		Name: "lag_exporter_groups_over_series_limit", Help: "Groups that have only totals because of --metrics.max-positions.",
		Cluster: func(s *Series, v *View) { s.Add(float64(len(v.overLimit))) },
	},
}

var ownerFamily = Family{
	Name: "kafka_consumer_group_owner_info", Help: "The member that owns a partition. Always 1.",
	Group: addOwners,
}

func perGroup(name, help string, value func(*lag.Group) float64) Family {
	return Family{Name: name, Help: help, Group: func(s *Series, _ *View, g *lag.Group) {
		s.Add(value(g), groupLabel(g))
	}}
}

func perQuery(name, help string, value func(*lag.Query) float64) Family {
	return perGroup(name, help, func(g *lag.Group) float64 {
		if g.Query == nil || g.Err != nil {
			return lag.Unknown
		}
		return value(g.Query)
	})
}

func perTopic(name, help string, value func(*lag.Group, *lag.Topic) float64) Family {
	return Family{Name: name, Help: help, Group: func(s *Series, _ *View, g *lag.Group) {
		for i := range g.Topics {
			s.Add(value(g, &g.Topics[i]), groupLabel(g), topicLabel(&g.Topics[i]))
		}
	}}
}

func groupLabel(g *lag.Group) Label { return Label{"groupId", g.Name} }

func topicLabel(t *lag.Topic) Label { return Label{"topic", t.Name} }

func up(err error) float64 {
	if err != nil {
		return 0
	}
	return 1
}

func positive(n int64) float64 {
	if n <= 0 {
		return lag.Unknown
	}
	return float64(n)
}

// seconds rounds up, so that 0 means that nothing waits: to a tenth, or from a
// minute on to a whole second.
func seconds(d time.Duration) float64 {
	switch {
	case d < 0:
		return lag.Unknown
	case d >= time.Minute:
		return float64((d-1)/time.Second + 1)
	}
	const tenth = time.Second / 10
	return float64((d+tenth-1)/tenth) / 10
}

func addLag(s *Series, v *View, g *lag.Group) {
	group, detailed := groupLabel(g), v.Detailed(g)
	for i := range g.Topics {
		t := &g.Topics[i]
		topic := topicLabel(t)
		for k := range LagMetrics {
			m := &LagMetrics[k]
			if s.Share(Label{"name", m.Name}, group, topic); m.Topic != nil {
				s.Add(m.rounded(m.Topic(t)))
			} else if detailed {
				for j := range t.Partitions {
					p := &t.Partitions[j]
					s.AddPartition(m.rounded(m.Partition(p)), p.ID)
				}
			}
		}
	}
}

func (m *LagMetric) rounded(value int64) float64 {
	if m.Time {
		return seconds(time.Duration(value))
	}
	return float64(value)
}

func addInfo(s *Series, _ *View, g *lag.Group) {
	s.Add(1, withExtraLabels(g, groupLabel(g), Label{"kind", string(g.Kind)}, Label{"state", validText(g.State)})...)
}

// addExtraLabels repeats the labels for each topic, because PromQL can copy a label
// from one series to several only if it knows the label's name.
func addExtraLabels(s *Series, _ *View, g *lag.Group) {
	if len(g.Settings.Labels) == 0 {
		return
	}
	labels := withExtraLabels(g, groupLabel(g), Label{})
	for i := range g.Topics {
		labels[1] = topicLabel(&g.Topics[i])
		s.Add(1, labels...)
	}
}

func withExtraLabels(g *lag.Group, labels ...Label) []Label {
	if extra := g.Settings.Labels; len(extra) > 0 {
		for _, name := range slices.Sorted(maps.Keys(extra)) {
			labels = append(labels, Label{name, extra[name]})
		}
	}
	return labels
}

func addCauses(s *Series, _ *View, g *lag.Group) {
	for i := range g.Topics {
		if t := &g.Topics[i]; t.Cause != "" && t.Cause != lag.NotEnoughHistory {
			s.Add(1, groupLabel(g), topicLabel(t), Label{"cause", string(t.Cause)})
		}
	}
}

func addConditions(s *Series, _ *View, g *lag.Group) {
	for i := range g.Topics {
		t := &g.Topics[i]
		for condition, name := range t.Conditions.All() {
			s.Add(float64(t.Count(condition)), groupLabel(g), topicLabel(t), Label{"condition", name})
		}
	}
}

func addOwners(s *Series, v *View, g *lag.Group) {
	if !v.Detailed(g) {
		return
	}
	for i := range g.Topics {
		t := &g.Topics[i]
		s.Share(groupLabel(g), topicLabel(t))
		for j := range t.Partitions {
			if m := g.Owner(&t.Partitions[j]); m != nil {
				s.AddPartition(1, t.Partitions[j].ID, Label{"client_id", validText(m.ClientID)}, Label{"host", validText(m.Host)})
			}
		}
	}
}

func addEnds(s *Series, v *View) {
	for _, log := range v.Logs {
		s.Add(float64(log.Sum), Label{"topic", log.Topic})
	}
	// If all topics were read, those that no group reads have a series too.
	for _, t := range v.Topics {
		_, read := slices.BinarySearchFunc(v.Logs, t.Name, func(l lag.LogEnd, name string) int { return strings.Compare(l.Topic, name) })
		if !read {
			s.Add(float64(t.EndSum()), Label{"topic", t.Name})
		}
	}
}

func addBrokers(s *Series, v *View) {
	for _, b := range v.Brokers {
		s.Add(up(b.Err), Label{"broker", strconv.Itoa(int(b.ID))})
	}
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
