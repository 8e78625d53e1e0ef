//go:build e2e

package monitoring

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"lag_exporter/e2e/rig"
)

func (s *stack) testDeath(t *testing.T) {
	consumer := s.kafka.Tool("org.apache.kafka.tools.consumer.ConsoleConsumer",
		"--bootstrap-server", s.kafka.Bootstrap(rig.Plaintext), "--include", strings.Join(dyingTopics, "|"), "--group", dying,
		"--consumer.config", rig.WriteFile(t, "consumer.properties",
			"auto.commit.interval.ms=200\nsession.timeout.ms=6000\nheartbeat.interval.ms=500\nenable.metrics.push=false\n"))
	running := consumer.Start(t)
	// Its rhythm is learned: on two topics, by the exporter without a name and by two replicas.
	s.prometheus.Await(t, fmt.Sprintf(`count(kafka_consumer_group_time_lag_limit_seconds{groupId=%q}) == 6`, dying))

	await := func(status string, check func(alert)) {
		for _, topic := range dyingTopics {
			labels := map[string]string{"alertname": "KafkaConsumerStopped", "severity": "critical", "notify": "page", "groupId": dying, "topic": topic}
			check(s.receiver.await(t, "/pager", status, labels))
			maps.Copy(labels, map[string]string{"cluster_name": "shop", "team": "payments", "tier": "gold"})
			check(s.receiver.await(t, "/payments-pager", status, labels))
		}
	}
	running.Kill()
	await("firing", func(a alert) { checkAnnotations(t, a) })
	consumer.Start(t)
	await("resolved", func(alert) {})

	s.receiver.mu.Lock()
	defer s.receiver.mu.Unlock()
	for _, path := range []string{"/pager", "/payments-pager"} {
		fingerprints, notifications := map[string]bool{}, map[string]bool{}
		for _, a := range s.receiver.alerts[path] {
			if a.Labels["groupId"] == dying {
				fingerprints[a.Fingerprint], notifications[a.groupKey] = true, true
			}
		}
		if len(fingerprints) != len(dyingTopics) || len(notifications) != 1 {
			t.Errorf("%s got %d alerts in %d notifications, want one for each topic in one", path, len(fingerprints), len(notifications))
		}
	}
}

func checkAnnotations(t *testing.T, a alert) {
	t.Helper()
	for name, pattern := range map[string]string{
		"summary":     regexp.QuoteMeta(fmt.Sprintf("%q has stopped reading %s", dying, a.Labels["topic"])),
		"description": `Cause: (no_consumers|stuck_member)\. Time lag: \d.*s\. Limit: 10s\. Lag: \d+\. Loses data in: 6d .*s\.`,
		"runbook_url": `docs/runbook\.md#kafkaconsumerstopped`,
	} {
		if got := a.Annotations[name]; !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
			t.Errorf("%s = %s, want %s", name, got, pattern)
		}
	}
	page, err := rig.Get(t, a.Annotations["exporter_url"])
	rig.Check(t, err)
	if !strings.Contains(page, html.EscapeString(dying)) {
		t.Errorf("%s is not the reader's page", a.Annotations["exporter_url"])
	}
}

func (s *stack) testTickets(t *testing.T) {
	// This query is capped at a ticket.
	s.receiver.await(t, "/tickets", "firing", map[string]string{
		"alertname": "KafkaConsumerAbandoned", "severity": "warning", "notify": "ticket", "groupId": sparkQuery, "topic": "orders",
	})

	backlog := map[string]string{
		"alertname": "KafkaConsumerOffsetLagVeryHigh", "severity": "critical", "notify": "ticket", "groupId": backlogged, "topic": "backlog.v1",
	}
	s.receiver.await(t, "/tickets", "firing", backlog)
	backlog["alertname"], backlog["severity"] = "KafkaConsumerOffsetLagHigh", "warning"
	s.alertmanager.Until(t, func() error {
		body, err := rig.Get(t, "http://"+s.alertmanager.Addr+"/api/v2/alerts?active=false&unprocessed=false&inhibited=true")
		rig.Check(t, err)
		var inhibited []struct{ Labels map[string]string }
		rig.Check(t, json.Unmarshal([]byte(body), &inhibited))
		for _, a := range inhibited {
			if maps.Equal(a.Labels, backlog) {
				return nil
			}
		}
		return fmt.Errorf("%v is not among the inhibited: %v", backlog, inhibited)
	})
}

type alert struct {
	Status, Fingerprint string
	Labels, Annotations map[string]string
	groupKey            string // of the notification that carried it
}

// receiver keeps what Alertmanager's webhooks deliver, by path.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	alerts map[string][]alert
}

func startReceiver(t *testing.T) *receiver {
	r := &receiver{alerts: map[string][]alert{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var message struct {
			GroupKey string
			Alerts   []alert
		}
		if err := json.NewDecoder(request.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, a := range message.Alerts {
			a.groupKey = message.GroupKey
			r.alerts[request.URL.Path] = append(r.alerts[request.URL.Path], a)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// await waits until the latest news at path of the alert with exactly these labels is status.
func (r *receiver) await(t *testing.T, path, status string, labels map[string]string) (latest alert) {
	t.Helper()
	rig.Eventually(t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, latest = range slices.Backward(r.alerts[path]) {
			if maps.Equal(latest.Labels, labels) {
				if latest.Status == status {
					return nil
				}
				break
			}
		}
		return fmt.Errorf("%v is not %s at %s; delivered: %v", labels, status, path, r.alerts)
	})
	return latest
}
