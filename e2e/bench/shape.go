//go:build e2e

package main

import (
	"cmp"
	"fmt"
	"strings"
)

// shape is the size and kind of a cluster.
type shape struct {
	name       string
	topics     int
	partitions int // of each topic
	groups     int
	reads      int // topics that each group reads
	records    int // in each partition, on average
	brokers    int // of kfake; 3 if zero

	members bool // each group has one
	growing bool // records arrive between scrapes
	live    bool // groups commit too, and histories fill before the measurement
	real    bool // Apache Kafka in place of kfake

	store string // of the Spark checkpoints that read the first topic, if any
}

var shapes = []shape{
	{name: "large", topics: 1000, partitions: 20, groups: 2500, reads: 2, records: 200},
	{name: "growing", topics: 1000, partitions: 20, groups: 2500, reads: 2, records: 200, growing: true},
	{name: "live", topics: 1000, partitions: 20, groups: 2500, reads: 2, records: 200, members: true, growing: true, live: true},
	{name: "kafka", topics: 200, partitions: 12, groups: 500, reads: 2, records: 200, members: true, real: true},
	{name: "million", topics: 10000, partitions: 20, groups: 25000, reads: 2, records: 50},
	{name: "million-live", topics: 10000, partitions: 20, groups: 25000, reads: 2, records: 50, members: true, growing: true, live: true},
	{name: "topics", topics: 20000, partitions: 1, groups: 1, reads: 20000, records: 50},
	{name: "groups", topics: 1000, partitions: 1, groups: 50000, reads: 1, records: 200},
	{name: "wide", topics: 1, partitions: 10000, groups: 10, reads: 1, records: 200},
	{name: "brokers", topics: 1000, partitions: 20, groups: 2500, reads: 2, records: 200, brokers: 200},
	{name: "small", topics: 1, partitions: 10, groups: 1, reads: 1, records: 200},
	checkpointsOn("s3"), checkpointsOn("gcs"), checkpointsOn("azure"), checkpointsOn("hdfs"), checkpointsOn("local"),
}

func checkpointsOn(store string) shape {
	return shape{name: store, topics: 1, partitions: 24, groups: 1, reads: 1, records: 2000, store: store}
}

func (s shape) String() string {
	if s.store != "" {
		return fmt.Sprintf("%s: Spark checkpoints of %d partitions in that store", s.name, s.partitions)
	}
	text := fmt.Sprintf("%s: %d positions (%d groups, %d topics x %d partitions)",
		s.name, s.positions(), s.groups, s.topics, s.partitions)
	if s.members {
		text += ", members"
	}
	if s.growing {
		text += ", traffic"
	}
	if s.real {
		return text + ", one real broker on loopback"
	}
	return text + fmt.Sprintf(", %d kfake brokers %v away", s.fakeBrokers(), roundTrip)
}

func (s shape) fakeBrokers() int { return cmp.Or(s.brokers, 3) }

func (s shape) positions() int { return s.groups * s.reads * s.partitions }

// topicsOf returns the topics that a group reads.
func (s shape) topicsOf(group int) []int {
	topics := make([]int, s.reads)
	for i := range topics {
		topics[i] = (group*s.reads + i) % s.topics
	}
	return topics
}

func shapeList() string {
	var list strings.Builder
	for _, s := range shapes {
		fmt.Fprintf(&list, "\n  %s", s)
	}
	return list.String()
}

// groupPrefix tells our groups from any that a peer adds.
const groupPrefix = "bench-group-"

func groupName(i int) string { return fmt.Sprintf("%s%05d", groupPrefix, i) }

func topicName(i int) string { return fmt.Sprintf("bench-topic-%05d", i) }
