//go:build e2e

package monitoring

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"lag_exporter/e2e/rig"
)

// The readers, with ids that break a careless query or template.
const (
	dying      = `pay/settle.v1 "{{ .Value }}"`
	backlogged = `eu/o'hara.v2 "a|b" (c)\d+ $topic`
	sparkQuery = `lake/eu.west/"orders" [1]`
	unreadable = "lost"
)

var dyingTopics = []string{"payments", "refunds"}

// stack is one Kafka cluster, watched twice: under the name shop by two shards
// with two replicas each, and without a name or teams by one exporter.
type stack struct {
	kafka        *rig.Kafka
	prometheus   *rig.Prometheus
	alertmanager *rig.Alertmanager
	receiver     *receiver
}

func TestWithRealServers(t *testing.T) {
	t.Parallel()
	s := &stack{kafka: rig.StartKafka(t, rig.KafkaOptions{Release: rig.KafkaRelease}), receiver: startReceiver(t)}
	s.startPrometheus(t, s.startExporters(t))
	s.startReaders(t)

	t.Run("a consumer's death is paged and resolved", s.testDeath)
	t.Run("old trouble is one ticket", s.testTickets)
	t.Run("every dashboard query returns data", s.testDashboards)
	t.Run("every link leads to one reader of one cluster", s.testLinks)
	t.Run("every rule has its input and evaluates", s.testRules)
}

func (s *stack) startReaders(t *testing.T) {
	k := s.kafka
	for _, topic := range dyingTopics {
		k.CreateTopic(t, topic, 2)
		k.ProduceEvery(t, 100*time.Millisecond, topic, 2)
	}

	// The topic of the Spark checkpoint, which the group has lost records of.
	k.CreateTopic(t, "orders", 2)
	k.Produce(t, "orders", 100, 100)
	k.Commit(t, backlogged, "orders", 10, 40)
	var starts kadm.Offsets
	starts.AddOffset("orders", 0, 30, -1)
	_, err := k.Admin.DeleteRecords(t.Context(), starts)
	rig.Check(t, err)

	k.CreateTopic(t, "backlog.v1", 2)
	k.Produce(t, "backlog.v1", 20_000)
	k.ConsumeEvery(t, 200*time.Millisecond, 5, backlogged, "backlog.v1")
}

func (s *stack) startExporters(t *testing.T) (targets []string) {
	lake, missing := t.TempDir(), filepath.Join(t.TempDir(), "missing")
	rig.Check(t, os.CopyFS(filepath.Join(lake, strings.TrimPrefix(sparkQuery, "lake/")), os.DirFS(paths(t, "internal/cli/testdata/checkpoint")[0])))
	start := func(name, team string, flags ...string) {
		config := rig.WriteFile(t, "config.yml", fmt.Sprintf(`
status_window: 10s
metrics: {owners: true}
clusters:
  - name: %q
    servers: [%q]
    checkpoints: [{name: lake, url: %q}, {name: %s, url: %q}]
group_settings:
  - {match: ^pay/, labels: {%s}}
  - {match: ^eu/, patience: 1h}
  - {match: ^lake/, patience: 10s, max_urgency: ticket}
`, name, s.kafka.Bootstrap(rig.Plaintext), lake, unreadable, missing, team))
		targets = append(targets, rig.StartExporter(t, append(flags, "--config.file="+config)...).Addr)
	}
	start("", "")
	for _, shard := range []string{"0/2", "0/2", "1/2", "1/2"} {
		start("shop", "team: payments, tier: gold", "--shard="+shard, "--peer="+targets[len(targets)-1])
	}
	return targets
}

func (s *stack) startPrometheus(t *testing.T, targets []string) {
	routing := strings.ReplaceAll(rig.SpedUp(t, alertmanagerFile), "http://127.0.0.1:5001", s.receiver.URL)
	s.alertmanager = rig.StartAlertmanager(t, routing)
	s.prometheus = rig.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q, %q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: lag_exporter, static_configs: [{targets: ["%s"]}]}]
`, rig.WriteFile(t, "rules.yml", rig.SpedUp(t, rulesFile)), rig.WriteFile(t, "thresholds.yml", rig.SpedUp(t, thresholdsFile)),
		s.alertmanager.Addr, strings.Join(targets, `", "`)))
}

// testRules catches a metric that is renamed in the exporter and not in the rules.
func (s *stack) testRules(t *testing.T) {
	rules := text(t, rulesFile) + text(t, thresholdsFile)
	// Some series exist only during an incident.
	const ever = "last_over_time(%s[1h])"
	for _, metric := range captures(t, `[ ("]((?:kafka_(?:consumer_group|topic)|lag_exporter)_\w+)[\s(){\[,"]`, rules) {
		s.prometheus.Await(t, fmt.Sprintf(ever, metric))
	}
	for _, record := range captures(t, `- record: ((?:group|topic)\S+)`, rules) {
		s.prometheus.Await(t, fmt.Sprintf(ever, record))
	}
	// 70 and 60 offsets, however many replicas report them.
	s.prometheus.Await(t, fmt.Sprintf(`sum(group_topic:kafka_consumer_group_lag:max{cluster_name="shop", groupId=%q, topic="orders"}) == 130`, backlogged))

	own, err := rig.Get(t, s.prometheus.URL+"/metrics")
	rig.Check(t, err)
	for _, failures := range captures(t, `prometheus_rule_evaluation_failures_total\{.*\} (\S+)`, own) {
		if failures != "0" {
			t.Errorf("%s evaluations failed", failures)
		}
	}
}
