package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

const (
	aboutOffsetLag = "Offsets between the position and the end of the log."
	aboutTimeLag   = "How long the oldest unread record has waited. It keeps rising when a reader stops."
	aboutRates     = "Offsets a second. Lag grows while production is above consumption."

	readerLegend    = "{{cluster_name}} {{groupId}} · {{topic}}"
	groupLegend     = "{{cluster_name}} {{groupId}}"
	topicLegend     = "{{cluster_name}} {{topic}}"
	partitionLegend = topicLegend + " {{partition}}"
)

func overview() *board {
	return frame("lag-exporter-overview", "Kafka lag / Overview", "All consumer groups and Spark queries, worst first.",
		several(groupVariable("Group"))).
		WithPanel(figure("Kafka reachable", "Whether a broker of each cluster answers the exporter.", count,
			"min("+maxBy("cluster_name", series("lag_exporter_cluster_up", inCluster))+")").Mappings(yesOrNo)).
		WithPanel(figure("Groups", "Consumer groups and Spark queries.", exact, "count("+readable+")")).
		WithPanel(figure("In error", "Groups with a topic in STOP, STALL or REWIND.", exact,
			howMany(maxBy(byGroup, status), ">= bool 4")).Thresholds(colours("green", "red"))).
		WithPanel(figure("Falling behind", "Groups whose worst status is WARN.", exact,
			howMany(maxBy(byGroup, status), "== bool 2")).Thresholds(colours("green", "yellow"))).
		WithPanel(figure("Unreadable", "Groups and checkpoints whose positions cannot be read. They have no lag or status.", exact,
			howMany(readable, "== bool 0")).Thresholds(colours("green", "orange"))).
		WithPanel(figure("Longest wait", aboutTimeLag, seconds, "max("+timeLag+")")).
		WithPanel(linked(listing("Readers", "An empty cell is not known, or does not apply. Click a group for its partitions.", full, 12,
			column{title: "Status", expr: status, words: statusWords},
			column{title: "Time lag", unit: seconds, expr: timeLag},
			column{title: "Offset lag", unit: exact, expr: offsetLag},
			column{title: "Consumed", unit: perSecond, expr: consumed},
			column{title: "Catches up in", unit: seconds, expr: catchUp},
			column{title: "Loses data in", unit: seconds, expr: headroom}))).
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
	return frame(groupUID, "Kafka lag / Group", "One consumer group or Spark query, down to its partitions.", groupVariable("Group")).
		WithPanel(figure("Status", "The worst status of its partitions. None while it is not judged yet, or unreadable.", count,
			"max("+status+")").Mappings(statusWords)).
		WithPanel(figure("Readable", "Whether the exporter can read its positions.", count, "min("+readable+")").Mappings(yesOrNo)).
		WithPanel(figure("Time lag", aboutTimeLag, seconds, "max("+timeLag+")")).
		WithPanel(figure("Offset lag", "The sum over the topics whose lag is known.", count, "sum("+offsetLag+")")).
		WithPanel(figure("Catches up in", "The longest time among the topics whose lag shrinks.", seconds, "max("+catchUp+")")).
		WithPanel(figure("Loses data in", "Time until retention deletes an unread record, if the reader gets no further.", seconds,
			"min("+headroom+")")).
		WithPanel(statusHistory(topicLegend, status)).
		WithPanel(chart("Time lag", aboutTimeLag, seconds, half, line{topicLegend, timeLag})).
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
			column{title: "Offset lag", unit: exact, expr: withOwners(maxBy(byPartition, msk("OffsetLag")))},
			column{title: "Time lag", unit: seconds, expr: withOwners(maxBy(byPartition, msk("EstimatedTimeLag")))})).
		WithPanel(conditions())
}

func spark() *board {
	const committedID = "spark_checkpoint_committed_batch_id"
	sinceCommit := "time() - " + perGroup("spark_checkpoint_last_commit_timestamp_seconds")
	inFlight := perTopic("spark_checkpoint_inflight_records")
	return frame("lag-exporter-spark", "Kafka lag / Spark", "Structured Streaming queries, as their checkpoints show them.",
		several(groupVariable("Query", `kind="spark"`))).
		WithPanel(linked(listing("Queries", "A planned batch above the committed one is in flight, or its driver died in it.", full, 8,
			column{title: "Status", expr: ofSpark(maxBy(byGroup, status)), words: statusWords},
			column{title: "Readable", expr: ofSpark(readable), words: yesOrNo},
			column{title: "Time lag", unit: seconds, expr: ofSpark(maxBy(byGroup, timeLag))},
			column{title: "Since last commit", unit: seconds, expr: sinceCommit},
			column{title: "Committed batch", unit: exact, expr: perGroup(committedID)},
			column{title: "Planned batch", unit: exact, expr: perGroup("spark_checkpoint_planned_batch_id")}))).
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

func conditions() *table.PanelBuilder {
	return listing("Conditions", "Partitions whose lag is missing or needs a second look; see docs/conditions.md.", half, 8,
		column{title: "Partitions", unit: exact, expr: maxBy(byTopic+", condition", series("kafka_consumer_group_partition_conditions", inTopic))})
}
