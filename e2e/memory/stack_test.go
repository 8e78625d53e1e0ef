//go:build e2e

// Package memory checks what the exporter remembers across restarts, and how replicas
// share the work, with real Kafka, Prometheus and Alertmanager.
package memory

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"lag_exporter/e2e/rig"
)

// stack is the servers that all cases share.
type stack struct {
	kafka   *rig.Kafka
	webhook *httptest.Server
	scraped chan string // addresses that Prometheus scrapes, and that no case has taken yet

	mu       sync.Mutex
	messages map[string][]message // from the exporters' notifiers, by group
	pages    map[string][]message // from Alertmanager, by group
}

// message is an open or a close, or an alert that is firing or resolved.
type message struct{ Event, ID string }

func TestMemory(t *testing.T) {
	rig.Binary(t)
	s := &stack{kafka: rig.StartKafka(t, rig.KafkaOptions{}), messages: map[string][]message{}, pages: map[string][]message{}}
	s.startWebhook(t)
	s.startPrometheus(t)
	// The cases mostly wait, so all run at once, whatever -parallel says.
	var cases sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *scene){
		"terminated":  aPageStandsThroughARestart,
		"killed":      aPageStandsThroughAKill,
		"rolled":      aPageStandsThroughARollingUpdate,
		"just-before": aDeathJustBeforeARestartPagesInTime,
		"sender-dies": theOtherTakesOverFromASenderThatIsKilled,
		"sender-lost": theOtherTakesOverFromASenderThatLosesKafka,
		"split":       replicasThatCannotSeeEachOtherBothSend,
		"bad-files":   aBadFileCostsOnlyTheMemory,
		"full-disk":   aFullDiskCostsOnlyTheMemory,
		"bad-peers":   aBadPeerCostsOnlyTheMemory,
		"unscraped":   aDeadGroupIsAnErrorThoughNobodyHasAsked,
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(t, s.newScene(t, name)) }) })
	}
	cases.Wait()
}

func (s *stack) startWebhook(t *testing.T) {
	s.webhook = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct {
			message
			Group  string
			Alerts []struct {
				Status, Fingerprint string
				Labels              struct{ GroupID string }
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Errorf("%s: %v", r.URL, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		switch r.URL.Path {
		case "/notifier":
			s.messages[body.Group] = append(s.messages[body.Group], body.message)
		case "/pager":
			for _, a := range body.Alerts {
				s.pages[a.Labels.GroupID] = append(s.pages[a.Labels.GroupID], message{a.Status, a.Fingerprint})
			}
		}
	}))
	t.Cleanup(s.webhook.Close)
}

func (s *stack) startPrometheus(t *testing.T) {
	targets := make([]string, 6)
	s.scraped = make(chan string, len(targets))
	for i := range targets {
		targets[i] = rig.FreeAddr(t)
		s.scraped <- targets[i]
	}
	routing := strings.ReplaceAll(rig.SpedUp(t, "deploy/alertmanager/alertmanager.yml"), "http://127.0.0.1:5001", s.webhook.URL)
	rig.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: lag_exporter, static_configs: [{targets: ["%s"]}]}]
`, rig.WriteFile(t, "rules.yml", rig.SpedUp(t, "deploy/prometheus/rules.yml")), rig.StartAlertmanager(t, routing).Addr, strings.Join(targets, `", "`)))
}
