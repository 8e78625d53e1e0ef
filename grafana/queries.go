package main

import (
	"fmt"
	"strings"
)

// Matchers for the variables. Grafana's default escaping depends on its version
// and its data source. The regex format does not, and in a raw string it needs
// no second escaping.
const (
	inCluster = "cluster_name=~`${cluster:regex}`"
	inGroup   = inCluster + ", groupId=~`${group:regex}`"
	inTopic   = inGroup + ", topic=~`${topic:regex}`"
)

// What tells series apart. Every query takes the maximum over the rest, so that
// two replicas count once.
const (
	byGroup     = "cluster_name, groupId"
	byTopic     = byGroup + ", topic"
	byPartition = byTopic + ", partition"
)

// notJudged stands for the urgency of a late reader that has none.
const notJudged = "1.5"

var (
	status    = perTopic("kafka_consumer_group_status")
	offsetLag = maxBy(byTopic, msk("SumOffsetLag"))
	timeLag   = maxBy(byTopic, msk("EstimatedMaxTimeLag"))
	catchUp   = perTopic("kafka_consumer_group_catchup_seconds")
	headroom  = perTopic("kafka_consumer_group_retention_headroom_seconds")
	limit     = perTopic("kafka_consumer_group_time_lag_limit_seconds")
	readable  = perGroup("kafka_consumer_group_up")

	// A late reader without an urgency may have a page standing, so it sorts between a ticket and a page.
	urgency = fmt.Sprintf("(%s or %s * sgn(%s > 1))", perTopic("kafka_consumer_group_urgency"), notJudged, status)

	consumed = slope(byTopic, series("kafka_consumer_group_offsets", inTopic))
	produced = slope("cluster_name, topic", series("kafka_topic_end_offsets", inCluster))
)

func series(metric string, matchers ...string) string {
	return metric + "{" + strings.Join(matchers, ", ") + "}"
}

func msk(name string) string {
	return series("kafka_consumer_group_ConsumerLagMetrics_Value", `name="`+name+`"`, inTopic)
}

func maxBy(labels, query string) string { return fmt.Sprintf("max by (%s) (%s)", labels, query) }

func perGroup(metric string) string { return maxBy(byGroup, series(metric, inGroup)) }

func perTopic(metric string) string { return maxBy(byTopic, series(metric, inTopic)) }

// slope is the rate of a gauge. rate() would take a rewind for a counter that
// restarted, and report the whole sum as consumed.
func slope(labels, selector string) string {
	return fmt.Sprintf("clamp_min(%s, 0)", maxBy(labels, "deriv("+selector+"[$__rate_interval])"))
}

// howMany counts the series that pass a comparison. Where nothing is known it
// has no value, rather than a reassuring 0.
func howMany(query, comparison string) string { return fmt.Sprintf("sum(%s %s)", query, comparison) }

// worst keeps the ten series with the highest peak in the time range. A plain
// topk would choose anew at each step. They are chosen before replicas are merged,
// because merging all series at each step takes several times as long.
func worst(labels, selector string) string {
	peaks := maxBy(labels, "max_over_time("+selector+"[$__range] @ end())")
	return maxBy(labels, fmt.Sprintf("%s and on (%s) topk(10, %s)", selector, labels, peaks))
}

// ofReadTopics keeps the topics that have a series in readers.
func ofReadTopics(query, readers string) string {
	return fmt.Sprintf("%s and on (cluster_name, topic) (%s)", query, readers)
}

// ofSpark keeps Spark queries, which "All" alone would not do.
func ofSpark(query string) string {
	return fmt.Sprintf("%s and on (%s) %s", query, byGroup, series("kafka_consumer_group_info", `kind="spark"`, inGroup))
}

// rows is what a listing has one row for: the labels that tell them apart, and a
// query that is 1 for each.
type rows struct{ by, all string }

func rowsOf(by, query string) rows { return rows{by, fmt.Sprintf("group by (%s) (%s)", by, query)} }

// filled gives a column NaN in the rows where it has no value. Grafana joins columns
// on the labels that all have, and takes quadratic time if an empty one has none.
func (r rows) filled(query string) string {
	return fmt.Sprintf("((%s) or %s * NaN)", query, r.all)
}

// with adds labels to each row that has a series in info. topk keeps the join valid
// while two replicas disagree.
func (r rows) with(query, labels, info string) string {
	return fmt.Sprintf("%[1]s * on (%[2]s) group_left (%[3]s) (topk by (%[2]s) (1, %[4]s) or on (%[2]s) %[5]s)", query, r.by, labels, info, r.all)
}
