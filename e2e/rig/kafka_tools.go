//go:build e2e

package rig

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Tool returns the command for one of Kafka's own tools, by its main class.
func (k *Kafka) Tool(class string, args ...string) Command {
	return Java(class, k.classpath, append([]string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", class}, args...)...)
}

// Partition names a partition that a group reads.
type Partition struct {
	Group, Topic string
	Number       int
}

// ConsumerGroupsLag returns the LAG column of kafka-consumer-groups.sh --describe,
// given further arguments such as --all-groups or another --bootstrap-server.
// Rows without a lag are left out.
func (k *Kafka) ConsumerGroupsLag(t testing.TB, args ...string) map[Partition]int64 {
	t.Helper()
	class := "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
	if !k.AtLeast(3, 8) {
		class = "kafka.admin.ConsumerGroupCommand"
	}
	return k.describedLag(t, class, args)
}

// ShareGroupsLag is [Kafka.ConsumerGroupsLag] for kafka-share-groups.sh.
func (k *Kafka) ShareGroupsLag(t testing.TB, args ...string) map[Partition]int64 {
	t.Helper()
	return k.describedLag(t, "org.apache.kafka.tools.consumer.group.ShareGroupCommand", args)
}

func (k *Kafka) describedLag(t testing.TB, class string, args []string) map[Partition]int64 {
	t.Helper()
	args = append([]string{"--describe", "--timeout", "60000"}, args...)
	if !slices.Contains(args, "--bootstrap-server") {
		args = append(args, "--bootstrap-server", k.Bootstrap(Plaintext))
	}
	lags := map[Partition]int64{}
	var header []string
	output := k.Tool(class, args...).Run(t)
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if strings.HasPrefix(line, "GROUP ") {
			header = fields
		}
		row := map[string]string{}
		for i := range min(len(header), len(fields)) {
			row[header[i]] = fields[i]
		}
		number, numberErr := strconv.Atoi(row["PARTITION"])
		lag, lagErr := strconv.ParseInt(row["LAG"], 10, 64)
		if numberErr == nil && lagErr == nil {
			lags[Partition{row["GROUP"], row["TOPIC"], number}] = lag
		}
	}
	if len(lags) == 0 {
		t.Fatalf("no lag in the output of %s:\n%s", class, output)
	}
	return lags
}
