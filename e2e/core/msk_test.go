//go:build e2e

package core

import (
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"lag_exporter/e2e/rig"
)

// The cases cover each shape of query that dashboards and alerts for MSK use.
// A result is keyed by its groupId, topic, partition and name, where it has them.
func queriesWrittenForMSKGiveTheRightValues(t *testing.T, kafka *rig.Kafka) {
	const waiting = 10 * time.Hour
	kafka.CreateTopic(t, "trips", 2)
	kafka.CreateTopic(t, "fares", 1)
	kafka.Send(t, aged("trips", 500, waiting)...)
	kafka.Produce(t, "trips", 0, 80)
	kafka.Send(t, aged("fares", 60, waiting/2)...)
	kafka.Commit(t, "msk-pricing", "trips", 200, 80)
	kafka.Commit(t, "msk-pricing", "fares", 20)
	kafka.Commit(t, "msk-replay", "trips", 493)
	kafka.Commit(t, "msk-current", "fares", 60)

	prometheus := rig.StartPrometheus(t, fmt.Sprintf(`
scrape_configs:
  - job_name: brokers
    scrape_interval: 2s
    static_configs: [{targets: ['%s'], labels: {stage: test}}]`, export(t, kafka, "msk-").Addr))
	prometheus.Await(t, `count(count_over_time(`+rig.MSKFamily+`{name="EstimatedTimeLag"}[1m]) >= 2) == 5`)

	age := waiting.Seconds()
	for _, test := range []struct {
		query string
		want  map[string]float64
	}{
		{`$M{job="brokers", name="SumOffsetLag", groupId="msk-pricing", topic="trips"}`,
			map[string]float64{"msk-pricing trips SumOffsetLag": 300}},
		{`$M{name="MaxOffsetLag", groupId=~"msk-pri.*"}`,
			map[string]float64{"msk-pricing trips MaxOffsetLag": 300, "msk-pricing fares MaxOffsetLag": 40}},
		{`sum($M{name="SumOffsetLag", groupId="msk-pricing"})`, map[string]float64{"": 340}},
		{`max($M{name="MaxOffsetLag", groupId="msk-pricing"})`, map[string]float64{"": 300}},
		{`sum by (topic) ($M{name="SumOffsetLag", groupId=~"msk-(pricing|replay)", topic=~"trips"})`,
			map[string]float64{"trips": 307}},
		{`sum by (groupId, topic) ($M{name="SumOffsetLag", stage=~".*"})`,
			map[string]float64{"msk-pricing trips": 300, "msk-pricing fares": 40, "msk-replay trips": 7, "msk-current fares": 0}},
		{`max by (groupId) ($M{name="OffsetLag", topic="trips", unset=~".*"})`,
			map[string]float64{"msk-pricing": 300, "msk-replay": 7}},
		{`sort_desc(sum by (groupId) ($M{name="SumOffsetLag", instance=~".+"}))`,
			map[string]float64{"msk-pricing": 340, "msk-replay": 7, "msk-current": 0}},
		{`$M{name="SumOffsetLag"} > 0 unless ($M{groupId=~".*replay"} > 0 or $M{groupId=~".*canary.*"} > 0)`,
			map[string]float64{"msk-pricing trips SumOffsetLag": 300, "msk-pricing fares SumOffsetLag": 40}},
		{`delta($M{name="SumOffsetLag", topic="trips"}[1d])`,
			map[string]float64{"msk-pricing trips SumOffsetLag": 0, "msk-replay trips SumOffsetLag": 0}},
		{`max($M{name="EstimatedMaxTimeLag"})`, map[string]float64{"": age}},
		{`$M{name="EstimatedTimeLag", groupId="msk-pricing", topic="trips"}`,
			map[string]float64{"msk-pricing trips 0 EstimatedTimeLag": age, "msk-pricing trips 1 EstimatedTimeLag": 0}},

		// Queries without a name add all five gauges up, so a sixth would change them.
		{`$M{groupId="msk-replay"}`, map[string]float64{
			"msk-replay trips 0 OffsetLag": 7, "msk-replay trips SumOffsetLag": 7, "msk-replay trips MaxOffsetLag": 7,
			"msk-replay trips 0 EstimatedTimeLag": age, "msk-replay trips EstimatedMaxTimeLag": age,
		}},
		{`sum by (groupId, topic) ($M{topic="fares"})`, map[string]float64{"msk-pricing fares": 3*40 + age, "msk-current fares": 0}},
		{`sum($M{topic="trips"}) > 5000`, map[string]float64{"": 3*307 + 4*age}},
		{`count by (name) ($M)`, map[string]float64{
			"OffsetLag": 5, "EstimatedTimeLag": 5, "SumOffsetLag": 4, "MaxOffsetLag": 4, "EstimatedMaxTimeLag": 4,
		}},

		// MSK's series have no other label; the rest here are the scraper's.
		{`count without (name, groupId, topic, partition, job, instance, stage) ($M) and vector(1)`, map[string]float64{"": 22}},
	} {
		got := keyed(prometheus.Query(t, strings.ReplaceAll(test.query, "$M", rig.MSKFamily)))
		if !maps.EqualFunc(got, test.want, func(got, want float64) bool {
			// Only values that hold a time are this large. They are right to 2 %, and go on rising.
			return got == want || want > 10000 && math.Abs(got-want) < 0.03*want
		}) {
			t.Errorf("%s\n got %v\nwant %v", test.query, got, test.want)
		}
	}
}

func keyed(result model.Vector) map[string]float64 {
	values := map[string]float64{}
	for _, series := range result {
		labels := series.Metric
		key := fmt.Sprintln(labels["groupId"], labels["topic"], labels["partition"], labels["name"])
		values[strings.Join(strings.Fields(key), " ")] = float64(series.Value)
	}
	return values
}
