//go:build e2e

package monitoring

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"lag_exporter/e2e/rig"
)

func (s *stack) testDeath(t *testing.T) {
	consumer := s.kafka.Tool("org.apache.kafka.tools.consumer.ConsoleConsumer",
		"--bootstrap-server", s.kafka.Bootstrap(rig.Plaintext), "--topic", "payments", "--group", dying,
		"--consumer.config", rig.WriteFile(t, "consumer.properties",
			"auto.commit.interval.ms=200\nsession.timeout.ms=6000\nheartbeat.interval.ms=500\nenable.metrics.push=false\n"))
	running := consumer.Start(t)
	s.prometheus.Await(t, fmt.Sprintf(`count(group_topic:kafka_consumer_group_status:last{groupId=%q} == 1) == 2`, dying))

	plain := map[string]string{"alertname": "KafkaConsumerStopped", "severity": "critical", "notify": "page", "groupId": dying, "topic": "payments"}
	named := map[string]string{"cluster_name": "shop", "team": "payments"}
	maps.Copy(named, plain)
	await := func(status string) {
		for path, labels := range map[string]map[string]string{"/pager": plain, "/payments-pager": named} {
			alert := s.receiver.await(t, path, status, labels)
			if got, want := alert.Annotations["summary"], fmt.Sprintf("%q has stopped reading payments", dying); got != want {
				t.Errorf("summary = %s, want %s", got, want)
			}
			if got, want := alert.Annotations["runbook_url"], "docs/runbook.md#kafkaconsumerstopped"; got != want {
				t.Errorf("runbook_url = %s, want %s", got, want)
			}
		}
	}

	running.Kill()
	await("firing")
	consumer.Start(t)
	await("resolved")
}

func (s *stack) testTickets(t *testing.T) {
	// This query was never seen healthy.
	s.receiver.await(t, "/tickets", "firing", map[string]string{
		"alertname": "KafkaConsumerAbandoned", "severity": "warning", "notify": "ticket", "groupId": sparkQuery, "topic": "orders",
	})

	backlog := map[string]string{
		"alertname": "KafkaConsumerOffsetLagHigh", "severity": "critical", "notify": "ticket", "groupId": backlogged, "topic": "backlog.v1",
	}
	s.receiver.await(t, "/tickets", "firing", backlog)
	backlog["severity"] = "warning"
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
	Status              string
	Labels, Annotations map[string]string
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
		var message struct{ Alerts []alert }
		if err := json.NewDecoder(request.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.alerts[request.URL.Path] = append(r.alerts[request.URL.Path], message.Alerts...)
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
