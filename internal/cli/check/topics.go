package check

import (
	"context"
	"slices"

	"lag_exporter/kafka"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

func topicsOf(readers []lag.Reader) []string {
	var topics []string
	for _, r := range readers {
		if r.Err != nil {
			continue
		}
		for _, p := range r.Topics {
			topics = append(topics, p.Topic)
		}
		// Kafka hides the commits in a topic that may not be described, but not a member's assignment.
		for _, m := range r.Members {
			for _, a := range m.Assigned {
				topics = append(topics, a.Topic)
			}
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// topics reports on the logs that the readers read, and returns those whose ends are known.
func (c *clusterCheck) topics(ctx context.Context, readers []lag.Reader) []lag.Log {
	var read []lag.Log
	var missing, partial []string
	logs := within(ctx, c, func(ctx context.Context) []lag.Log { return c.reading.Logs(ctx, topicsOf(readers)) })
	errs := c.faults(kafka.OfTopic)
	for _, log := range logs {
		switch {
		case log.Missing:
			missing = append(missing, log.Topic)
		case errs[log.Topic] != nil:
		case len(log.Partitions) == 0 || slices.ContainsFunc(log.Partitions, func(e lag.OffsetRange) bool { return e.At == 0 }):
			partial = append(partial, log.Topic)
		default:
			read = append(read, log)
		}
	}
	if len(read) > 0 {
		c.add(OK, "topics", "read the log ends of "+words.Plural(len(read), "topic"), "")
	}
	c.failures(kafka.OfTopic, errs)
	c.failures(kafka.OfLogs, c.faults(kafka.OfLogs))
	if len(partial) > 0 {
		c.add(Fail, "topic "+quoted(partial), "a partition's leader did not answer", "")
	}
	if len(missing) > 0 {
		c.add(Warn, "topic "+quoted(missing), "not on this cluster, so it has no lag", "if a Spark query reads another cluster, give its checkpoint with that one")
	}
	return read
}

// optional tries the permissions that lag does not need: for retention, and for transaction markers.
func (c *clusterCheck) optional(ctx context.Context, logs []lag.Log) {
	if len(logs) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var names []string
	byLeader := map[int32][]lag.Tail{}
	for _, log := range logs {
		// From the end, so that no old record is fetched.
		first := log.Partitions[0]
		names = append(names, log.Topic)
		byLeader[first.Leader] = append(byLeader[first.Leader], lag.Tail{TopicPartition: lag.TopicPartition{Topic: log.Topic}, From: first.End})
	}

	retentions, err := c.kafka.Retentions(ctx, names)
	hidden := slices.DeleteFunc(names, func(name string) bool { _, ok := retentions[name]; return ok })
	c.permission("retention", err, hidden, "no retention headroom for ", "grant DescribeConfigs on the topics (IAM: kafka-cluster:DescribeTopicDynamicConfiguration)")

	var denied []string
	for leader, tails := range byLeader {
		if _, err = c.kafka.Tails(ctx, leader, tails); err != nil {
			break
		}
		for _, tail := range tails {
			if tail.Denied {
				denied = append(denied, tail.Topic)
			}
		}
	}
	c.permission("transaction markers", err, denied, "a last marker cannot be told from a record in ", "grant Read on the topics (IAM: kafka-cluster:ReadData)")
}

func (c *clusterCheck) permission(subject string, err error, denied []string, loss, grant string) {
	switch {
	case err != nil:
		c.add(Note, subject, err.Error(), "")
	case len(denied) > 0:
		c.add(Note, subject, loss+quoted(denied), "optional: "+grant)
	default:
		c.add(OK, subject, "can be read", "")
	}
}
