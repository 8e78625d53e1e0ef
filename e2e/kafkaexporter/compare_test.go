//go:build e2e

package kafkaexporter_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"testing"

	"github.com/prometheus/common/model"

	"lag_exporter/e2e/rig"
)

// differences has kafka_exporter's value and ours for each series on which they
// differ. Every entry is a case that docs/switching.md lists.
type differences map[string][2]string

const none = "none"

func ofGroup(name, group, topic string, partition ...int) string {
	labels := model.Metric{model.MetricNameLabel: model.LabelValue("kafka_consumergroup_" + name), "env": "test", "consumergroup": model.LabelValue(group)}
	if topic != "" {
		labels["topic"] = model.LabelValue(topic)
	}
	for _, p := range partition {
		labels["partition"] = model.LabelValue(fmt.Sprint(p))
	}
	return labels.String()
}

// always holds in every comparison.
var always = differences{
	// A commit beyond the log end.
	ofGroup("lag", "ahead", "orders", 0):  {"-5", "0"},
	ofGroup("lag_sum", "ahead", "orders"): {"5", "10"},
	// A group of the new consumer protocol.
	ofGroup("members", "modern", ""): {"0", "1"},
	// Offset 0 in ZooKeeper.
	`kafka_consumergroupzookeeper_lag_zookeeper{consumergroup="old", partition="1", topic="orders"}`: {none, "200"},
}

// uncommitted is a partition without a commit, which kafka_exporter asks for only with --offset.show-all.
var uncommitted = differences{
	ofGroup("lag", "partly", "orders", 2):             {"-1", none},
	ofGroup("current_offset", "partly", "orders", 2):  {"-1", none},
	ofGroup("current_offset_sum", "partly", "orders"): {"29", "30"},
}

// unfiltered is an excluded topic, which kafka_exporter shows with --no-offset.show-all.
var unfiltered = differences{
	ofGroup("lag", "billing", "secret", 0):             {"99", none},
	ofGroup("lag_sum", "billing", "secret"):            {"99", none},
	ofGroup("current_offset", "billing", "secret", 0):  {"1", none},
	ofGroup("current_offset_sum", "billing", "secret"): {"1", none},
}

// leaderless is the partition whose only replica is stopped, which kafka_exporter leaves out of its sums.
func leaderless(partition int) differences {
	return differences{
		ofGroup("lag_sum", "billing", "fragile"):                   {"12", none},
		ofGroup("current_offset", "billing", "fragile", partition): {none, "4"},
		ofGroup("current_offset_sum", "billing", "fragile"):        {"8", "12"},
	}
}

// compare waits until the two scrapes differ in these ways, and in no other.
func (p pair) compare(t *testing.T, listed ...differences) {
	if p.theirs == nil {
		t.Skip("E2E_KAFKA_EXPORTER is not set")
	}
	want := differences{}
	for _, some := range listed {
		maps.Copy(want, some)
	}
	p.theirs.Until(t, func() error {
		scrape, err := p.theirs.TryScrape(t)
		if err != nil {
			return err
		}
		values := differences{}
		for side, scrape := range []rig.Scrape{scrape, p.ours.Scrape(t)} {
			for _, series := range scrape.Series {
				if name := series.Metric.String(); !notCompared.MatchString(name) {
					pair, ok := values[name]
					if !ok {
						pair = [2]string{none, none}
					}
					pair[side] = series.Value.String()
					values[name] = pair
				}
			}
		}
		for name, pair := range values {
			if expected, differs := want[name]; differs && pair != expected || !differs && pair[0] != pair[1] {
				err = errors.Join(err, fmt.Errorf("%s: kafka_exporter has %s, and we have %s", name, pair[0], pair[1]))
			}
		}
		for name := range want {
			if _, ok := values[name]; !ok {
				err = errors.Join(err, errors.New("neither has "+name))
			}
		}
		if err == nil {
			t.Logf("%d series are equal, and %d differ as listed", len(values)-len(want), len(want))
		}
		return err
	})
}

// notCompared matches the series of the two processes, and those that are ours alone.
var notCompared = regexp.MustCompile(`^(go_|process_|promhttp_|kafka_exporter_build_info|lag_exporter_|kafka_consumer_group_|kafka_topic_end_offsets)`)
