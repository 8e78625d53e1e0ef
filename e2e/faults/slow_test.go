//go:build e2e

package faults

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/e2e/rig"
)

// Each case has an exporter and a relay of its own, and all share one broker.
func TestSlowBroker(t *testing.T) {
	const group = "slow"
	k := rig.StartKafka(t, rig.KafkaOptions{})
	k.CreateTopic(t, topic, 2)
	k.Produce(t, topic, 10, 10)
	k.Commit(t, group, topic, 4, 4)
	whole := func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Lag("SumOffsetLag", group), 12), s.Lacks(rig.Condition("stale_end", group)),
			s.Is(brokerUp(k.Brokers[0]), 1), s.Between(rig.Metric("lag_exporter_snapshot_age_seconds"), 0, 5))
	}
	// The cases mostly wait, so they all run at once, however few cores there are.
	var cases sync.WaitGroup
	defer cases.Wait()
	run := func(name string, test func(*testing.T, *relay, *rig.Exporter), flags ...string) {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := startRelay(t, k.Brokers[0].Addrs[rig.Plaintext])
				exporter := rig.StartExporter(t, append(flags, "--kafka.server="+r.addr)...)
				// Opening connections is slow on a busy machine, and the exporter would keep time for that.
				exporter.Await(t, func(s rig.Scrape) error {
					return errors.Join(whole(s), s.Between(rig.Metric("lag_exporter_collection_duration_seconds"), 0, 0.1))
				})
				test(t, r, exporter)
			})
		})
	}

	for _, api := range []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.OffsetFetch, kmsg.ListOffsets} {
		run(api.Name()+"Takes7sOf10", func(t *testing.T, r *relay, exporter *rig.Exporter) {
			r.delay(api, 7*time.Second)
			for range 2 {
				s := exporter.Scrape(t)
				if report(t, s, whole(s)); s.Took < 7*time.Second || s.Took >= exporter.Timeout {
					t.Errorf("the scrape took %v", s.Took)
				}
				t.Logf("the scrape took %v", s.Took)
			}
		})
	}

	for _, once := range []time.Duration{5 * time.Second, 12 * time.Second} {
		run(fmt.Sprint("RecoversFromOneAnswerOf", once), func(t *testing.T, r *relay, exporter *rig.Exporter) {
			const usual = 2800 * time.Millisecond
			for i, d := range []time.Duration{usual, once, usual, usual} {
				r.delay(kmsg.OffsetFetch, d)
				s := exporter.Scrape(t)
				t.Logf("with a delay of %v, the scrape took %v, and was whole: %v", d, s.Took, whole(s) == nil)
				if once < exporter.Timeout || i == 0 || i == 3 {
					report(t, s, whole(s))
				}
				time.Sleep(usual + time.Second)
			}
		})
	}

	run("HastyScrapeHarmsNoOther", func(t *testing.T, r *relay, exporter *rig.Exporter) {
		r.delay(kmsg.OffsetFetch, 2*time.Second)
		hasty := *exporter
		hasty.Timeout = 500 * time.Millisecond
		hasty.Scrape(t)
		s := exporter.Scrape(t)
		report(t, s, whole(s))
	})

	run("QuotaIsThrottled", func(t *testing.T, _ *relay, exporter *rig.Exporter) {
		_, err := k.Admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("limited")}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: "request_percentage", Value: 0.001}},
		}})
		rig.Check(t, err)
		exporter.Timeout = 400 * time.Millisecond // a request quota holds a client for up to 1 s
		s := exporter.Await(t, func(s rig.Scrape) error {
			_, err := s.Value(rig.Metric("lag_exporter_errors_total").With("reason", "throttled"))
			return err
		})
		if report(t, s, s.Is(brokerUp(k.Brokers[0]), 1)); !strings.Contains(exporter.Log(t), "client quota") {
			t.Errorf("the log does not name the quota: %s", exporter.Log(t))
		}
	}, "--kafka.client-id=limited")
}
