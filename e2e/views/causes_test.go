//go:build e2e

package views

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// report is the part of describe's JSON that is checked.
type report struct {
	Groups []struct {
		Group    string
		Members  int
		Findings []struct{ Cause, Evidence string }
		Topics   []struct {
			Topic      string
			Partitions []struct {
				Partition int
				Lag       int64
			}
		}
	}
}

func describe(t *testing.T, k *rig.Kafka, args ...string) (r report) {
	t.Helper()
	args = append([]string{"describe", "--output=json", "--kafka.server=" + k.Bootstrap(rig.Plaintext)}, args...)
	rig.Check(t, json.Unmarshal([]byte(rig.Command{Path: rig.Binary(t), Args: args}.Run(t)), &r))
	return r
}

// backlog creates a topic of two partitions, each with records from an hour ago.
func backlog(t *testing.T, k *rig.Kafka, topic string) {
	k.CreateTopic(t, topic, 2)
	for p := range int32(2) {
		k.Send(t, testcluster.Records(topic, p, testcluster.Times(2000, time.Now().Add(-time.Hour), time.Second)...)...)
	}
}

func TestDescribeOnRealKafka(t *testing.T) {
	t.Parallel()
	k := rig.StartKafka(t, rig.KafkaOptions{})
	for _, topic := range []string{"busy", "still", "ledger"} {
		backlog(t, k, topic)
	}
	k.ProduceEvery(t, 50*time.Millisecond, "busy", 2)

	k.ConsumeEvery(t, 200*time.Millisecond, 10_000, "healthy", "busy")
	k.Commit(t, "abandoned", "still", 500, 1500)
	k.Commit(t, "frozen", "still", 100, 100)
	// The broker assigns its partitions, so --group must find out its protocol.
	k.Member(t, "frozen", "still", kgo.ClientID("frozen-app"), kgo.ServerSideBalancer())
	k.Commit(t, "outrun", "busy", 0, 0)
	k.ConsumeEvery(t, 200*time.Millisecond, 3, "outrun", "busy")

	producer := k.Client(t, kgo.TransactionalID("hanging"), kgo.TransactionTimeout(10*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	rig.Check(t, producer.BeginTransaction())
	rig.Check(t, producer.ProduceSync(t.Context(), testcluster.Records("ledger", 0, time.Now().Add(-20*time.Minute))...).FirstErr())
	k.Produce(t, "ledger", 50)
	k.ConsumeEvery(t, 200*time.Millisecond, 10_000, "blocked", "ledger", kgo.FetchIsolationLevel(kgo.ReadCommitted()))

	want := map[string]string{"healthy": "", "abandoned": "no_consumers", "frozen": "stuck_member", "outrun": "too_few_consumers", "blocked": "open_transaction"}
	rig.Eventually(t, func() error { // until every member has joined
		got := map[string]string{}
		for _, g := range describe(t, k, "--sample=5s").Groups {
			got[g.Group] = ""
			for _, f := range g.Findings {
				got[g.Group] += f.Cause
				t.Logf("%s: %s: %s", g.Group, f.Cause, f.Evidence)
				if f.Cause == "stuck_member" && !strings.Contains(f.Evidence, "frozen-app on 127.0.0.1") && g.Group == "frozen" {
					t.Errorf("the stuck member is not named: %s", f.Evidence)
				}
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("causes: %v", got)
		}
		return nil
	})

	began := time.Now()
	g := describe(t, k, "--group=frozen").Groups[0]
	ours, lags := time.Since(began), map[rig.Partition]int64{}
	for _, p := range g.Topics[0].Partitions {
		lags[rig.Partition{Group: g.Group, Topic: g.Topics[0].Topic, Number: p.Partition}] = p.Lag
	}
	began = time.Now()
	if tool := k.ConsumerGroupsLag(t, "--group", "frozen"); !maps.Equal(lags, tool) || g.Members != 1 {
		t.Errorf("describe has %d members and %v, Kafka's tool %v", g.Members, lags, tool)
	}
	t.Logf("one group: %s, and %s for Kafka's tool", ours, time.Since(began))
}
