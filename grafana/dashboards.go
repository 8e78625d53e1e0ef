package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

const (
	aboutOffsetLag = "Offsets between the position and the end of the log."
	aboutTimeLag   = "How long the oldest unread record has waited. It keeps rising when a reader stops."
	aboutReaders   = "A reader is late once its time lag passes its limit. ERR is late though it moves. Not judged is late, and the exporter " +
		"has not yet seen it on time or learned its rhythm. A dash is not known, or does not apply."
	aboutRates = "Offsets a second. Lag grows while production is above consumption."

	readerLegend    = "{{cluster_name}} {{groupId}} · {{topic}}"
	groupLegend     = "{{cluster_name}} {{groupId}}"
	topicLegend     = "{{cluster_name}} {{topic}}"
	partitionLegend = topicLegend + " {{partition}}"
)

func overview() *board {
	return frame(overviewUID, "Kafka lag / Overview", "All consumer groups and Spark queries, worst first.",
		several(clusterVariable()), several(groupVariable("Group"))).
		WithPanel(figure("Kafka reachable", "Whether a broker of each cluster answers the exporter.", count,
			"min("+maxBy("cluster_name", series("lag_exporter_cluster_up", inCluster))+")").Mappings(yesOrNo)).
		WithPanel(figure("Groups", "Consumer groups and Spark queries.", exact, "count("+readable+")")).
		WithPanel(figure("Pages", "Groups that need somebody now.", exact, groupsAt("2")).Thresholds(colours("green", "red"))).
		WithPanel(figure("Late, not judged", "Late groups that the exporter has not yet seen on time. A page from before it started may still stand.", exact,
			groupsAt(notJudged)).Thresholds(colours("green", "orange"))).
		WithPanel(figure("Tickets", "Groups whose trouble can wait for working hours.", exact, groupsAt("1")).Thresholds(colours("green", "yellow"))).
		WithPanel(figure("Unreadable", "Groups and checkpoints whose positions cannot be read. They have no lag or status.", exact,
			howMany(readable, "== bool 0")).Thresholds(colours("green", "orange"))).
		WithPanel(linked(readers("Readers", 12))).
		WithPanel(chart("Time lag, worst 10", aboutTimeLag, seconds, half, line{readerLegend, worst(byTopic, msk("EstimatedMaxTimeLag"))})).
		WithPanel(chart("Offset lag, worst 10", aboutOffsetLag, count, half, line{readerLegend, worst(byTopic, msk("SumOffsetLag"))})).
		WithRow(dashboard.NewRowBuilder("What is missing or needs a second look")).
		WithPanel(linked(listing("Unreadable", "The exporter's log says why.", half, 8,
			column{title: "Readable", expr: readable + " == 0", words: yesOrNo}))).
		WithPanel(linked(conditions())).
		WithRow(dashboard.NewRowBuilder("The exporter")).
		WithPanel(chart("Collection time", "A collection that nears the scrape time-out is waiting for a broker or a store.", seconds, third,
			line{"{{cluster_name}} {{instance}}", series("lag_exporter_collection_duration_seconds", inCluster)})).
		WithPanel(chart("Brokers that do not answer", "Their groups and partitions cannot be read until others take over.", exact, third,
			line{"{{cluster_name}} {{instance}}", "sum without (broker) (1 - " + series("lag_exporter_broker_up", inCluster) + ")"}).Decimals(0)).
		WithPanel(chart("Errors", "Things that could not be read, a second. Empty while there has been none.", perSecond, third,
			line{"{{cluster_name}} {{source}}: {{reason}}",
				"sum by (cluster_name, source, reason) (rate(" + series("lag_exporter_errors_total", inCluster) + "[$__rate_interval]))"}))
}

func group() *board {
	members := perGroup("kafka_consumer_group_members")
	return frame(groupUID, "Kafka lag / Group", "One consumer group or Spark query, down to its partitions.",
		clusterVariable(), groupVariable("Group")).
		WithPanel(figure("Status", "The worst status of its partitions. None while it is not judged yet, or unreadable.", count,
			"max("+status+")").Mappings(statusWords)).
		WithPanel(figure("Readable", "Whether the exporter can read its positions.", count, "min("+readable+")").Mappings(yesOrNo)).
		WithPanel(figure("Time lag", aboutTimeLag, seconds, "max("+timeLag+")")).
		WithPanel(figure("Offset lag", "The sum over the topics whose lag is known.", count, "sum("+offsetLag+")")).
		WithPanel(figure("Catches up in", "The longest time among the topics whose lag shrinks.", seconds, "max("+catchUp+")")).
		WithPanel(figure("Loses data in", "Time until retention deletes an unread record, if the reader gets no further.", seconds,
			"min("+headroom+")")).
		WithPanel(readers("Topics", 5)).
		WithPanel(statusHistory(topicLegend, status)).
		WithPanel(chart("Time lag", aboutTimeLag+" Above the limit, the reader is late.", seconds, half,
			line{topicLegend, timeLag}, line{topicLegend + " limit", limit})).
		WithPanel(chart("Offset lag", aboutOffsetLag, count, half, line{topicLegend, offsetLag})).
		WithRow(dashboard.NewRowBuilder("Why")).
		WithPanel(chart("Produced and consumed", aboutRates, perSecond, third,
			line{topicLegend + " produced", ofReadTopics(produced, consumed)}, line{topicLegend + " consumed", consumed})).
		WithPanel(chart("Members", "A count that keeps changing means repeated rebalances. Spark queries have none.", exact, third,
			line{groupLegend, members}).Decimals(0)).
		WithPanel(chart("Expired unread", "Offsets that retention deleted before they were read. Empty while there are none.", count, third,
			line{topicLegend, perTopic("kafka_consumer_group_expired_records")})).
		WithRow(dashboard.NewRowBuilder("Partitions")).
		WithPanel(chart("Offset lag, worst 10 partitions", "One line apart from the rest is a hot partition or a stuck member.", count, half,
			line{partitionLegend, worst(byPartition, msk("OffsetLag"))})).
		WithPanel(chart("Time lag, worst 10 partitions", aboutTimeLag, seconds, half,
			line{partitionLegend, worst(byPartition, msk("EstimatedTimeLag"))})).
		WithPanel(listing("Partitions", "Owners are shown with --metrics.owners. A group that exports only totals has no rows.", half, 8,
			joined(rowsOf(byPartition, msk("OffsetLag")),
				column{title: "Offset lag", unit: exact, expr: maxBy(byPartition, msk("OffsetLag")),
					labels: "client_id, host", from: series("kafka_consumer_group_owner_info", inTopic)},
				column{title: "Time lag", unit: seconds, expr: maxBy(byPartition, msk("EstimatedTimeLag"))})...)).
		WithPanel(conditions())
}

func spark() *board {
	const committedID = "spark_checkpoint_committed_batch_id"
	sinceCommit := "time() - " + perGroup("spark_checkpoint_last_commit_timestamp_seconds")
	inFlight := perTopic("spark_checkpoint_inflight_records")
	queries := series("kafka_consumer_group_info", `kind="spark"`, inGroup)
	return frame(sparkUID, "Kafka lag / Spark", "Structured Streaming queries, as their checkpoints show them.",
		several(clusterVariable()), several(groupVariable("Query", `kind="spark"`))).
		WithPanel(linked(listing("Queries", "A planned batch above the committed one is in flight, or its driver died in it.", full, 8,
			joined(rowsOf(byGroup, queries),
				column{title: "Urgency", expr: ofSpark(maxBy(byGroup, urgency)), words: urgencyWords, labels: "team", from: queries},
				column{title: "Status", expr: ofSpark(maxBy(byGroup, status)), words: statusWords, labels: "cause", from: causes},
				column{title: "Readable", expr: ofSpark(readable), words: yesOrNo},
				column{title: "Time lag", unit: seconds, expr: ofSpark(maxBy(byGroup, timeLag))},
				column{title: "Limit", unit: seconds, expr: ofSpark(maxBy(byGroup, limit))},
				column{title: "Since last commit", unit: seconds, expr: sinceCommit},
				column{title: "Committed batch", unit: exact, expr: perGroup(committedID)},
				column{title: "Planned batch", unit: exact, expr: perGroup("spark_checkpoint_planned_batch_id")})...))).
		WithPanel(statusHistory(readerLegend, ofSpark(status))).
		WithPanel(chart("Time lag", aboutTimeLag, seconds, half, line{readerLegend, ofSpark(timeLag)})).
		WithPanel(chart("Offset lag", "Offsets not yet processed, the batch in flight included.", count, half, line{readerLegend, ofSpark(offsetLag)})).
		WithRow(dashboard.NewRowBuilder("Batches")).
		WithPanel(chart("Since last commit", "A sawtooth as high as the trigger is healthy. So is a rise while no record waits.", seconds, half,
			line{groupLegend, sinceCommit})).
		WithPanel(chart("Batches a minute", "Batches committed. A fall under steady production means that batches take longer.", count, half,
			line{groupLegend, "60 * " + slope(byGroup, series(committedID, inGroup))})).
		WithPanel(chart("In flight", "Offsets in the batch that is planned and not finished. A flat line above 0 is a stuck batch, "+
			"or batches at maxOffsetsPerTrigger.", count, half, line{readerLegend, inFlight})).
		WithPanel(chart("Produced and processed", aboutRates, perSecond, half,
			line{topicLegend + " produced", ofReadTopics(produced, ofSpark(consumed))}, line{readerLegend + " processed", ofSpark(consumed)}))
}

var causes = series("kafka_consumer_group_cause", inTopic)

// groupsAt counts the groups whose highest urgency is this one.
func groupsAt(level string) string { return howMany(maxBy(byGroup, urgency), "== bool "+level) }

// readers lists each reader in each of its topics, the most urgent first.
func readers(title string, height uint32) *table.PanelBuilder {
	// A topic without any commit has no sum of offsets, but it has a condition.
	listed := series("kafka_consumer_group_offsets", inTopic) + " or " + series("kafka_consumer_group_partition_conditions", inTopic)
	return listing(title, aboutReaders, full, height, joined(rowsOf(byTopic, listed),
		column{title: "Urgency", expr: urgency, words: urgencyWords, labels: "team", from: series("kafka_consumer_group_labels", inTopic)},
		column{title: "Status", expr: status, words: statusWords, labels: "cause", from: causes},
		column{title: "Time lag", unit: seconds, expr: timeLag},
		column{title: "Limit", unit: seconds, expr: limit},
		column{title: "Offset lag", unit: exact, expr: offsetLag},
		column{title: "Consumed", unit: perSecond, expr: consumed},
		column{title: "Catches up in", unit: seconds, expr: catchUp},
		column{title: "Loses data in", unit: seconds, expr: headroom})...)
}

func conditions() *table.PanelBuilder {
	return listing("Conditions", "Partitions whose lag is missing or needs a second look; see docs/conditions.md.", half, 8,
		column{title: "Partitions", unit: exact, expr: maxBy(byTopic+", condition", series("kafka_consumer_group_partition_conditions", inTopic))})
}
