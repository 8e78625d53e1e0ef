package collector_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/collector"
	"lag_exporter/internal/cli/describe"
	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output/notify"
	"lag_exporter/internal/output/view/viewtest"
	"lag_exporter/internal/output/web"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// randomSnapshot runs groups that speed up, stop, and become unreadable at random.
func randomSnapshot(rng *rand.Rand) *lag.Snapshot {
	c := &viewtest.Cluster{Name: "prod", Groups: make([]viewtest.Group, 20)}
	var s *lag.Snapshot
	for range 1 + rng.IntN(3) {
		for i := range c.Groups {
			g := &c.Groups[i]
			*g = viewtest.Group{
				ID: fmt.Sprint("g", i), Partitions: 1 + int32(i%3), Members: rng.IntN(3),
				Consumes: []int64{0, viewtest.Produced / 2, viewtest.Produced, viewtest.Produced}[rng.IntN(4)], NoEnds: rng.IntN(6) == 0,
			}
			if rng.IntN(10) == 0 {
				g.Err = errors.New("no coordinator")
			}
		}
		s = c.After(viewtest.Step << rng.IntN(9))
	}
	return s
}

func TestEveryOutputShowsTheSnapshotsVerdict(t *testing.T) {
	outputs := map[string]func(*testing.T, *lag.Snapshot) map[string]string{
		"/metrics":       statusInGauge(`kafka_consumer_group_status\{.*groupId`),
		"Burrow's gauge": statusInGauge(`burrow_kafka_consumer_status\{.*consumer_group`),
		"/v3":            statusInAPI, "the notifiers": statusNotified, "the page": statusOnPage, "describe": statusDescribed,
		"/api/v1/groups": statusInReport,
	}
	seen := map[lag.Status]bool{}
	for seed := range uint64(25) {
		s := randomSnapshot(rand.New(rand.NewPCG(seed, 1)))
		for output, statuses := range outputs {
			shown := statuses(t, s)
			for _, g := range s.Groups {
				want := wanted(&g, output)
				seen[g.Status] = true
				if got := strings.TrimPrefix(shown[g.Name], "UNKNOWN"); got != want {
					t.Errorf("seed %d: %s shows %s as %q, and its verdict is %+v", seed, output, g.Name, got, g.Verdict)
				}
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("the snapshots had only the statuses %v", seen)
	}
}

// wanted returns the status that an output must show, or nothing if it must show none.
// The notifiers follow urgency, and /metrics shows topics, of which each group has one.
func wanted(g *lag.Group, output string) string {
	status := g.Status
	switch {
	case output == "the notifiers" && g.Urgency == lag.NoAction && (g.Unconfirmed || g.Doubt != lag.NoDoubt):
		status = lag.Unjudged
	case output == "the notifiers":
		status = lag.OK + lag.Status(g.Urgency)
	case output == "/metrics" && g.Err == nil:
		status = g.Topics[0].Status
	}
	if status == lag.Unjudged {
		return ""
	}
	return status.String()
}

func statusInGauge(pattern string) func(*testing.T, *lag.Snapshot) map[string]string {
	return func(t *testing.T, s *lag.Snapshot) map[string]string {
		text, err := collector.Exposition(s, collector.Options{Families: burrow.Families})
		if err != nil {
			t.Fatal(err)
		}
		statuses := map[string]string{}
		for _, m := range regexp.MustCompile(pattern+`="(\w+)".*} (\d)`).FindAllStringSubmatch(text, -1) {
			statuses[m[1]] = lag.Status(m[2][0] - '0').String()
		}
		return statuses
	}
}

func get(handler http.Handler, path string) []byte {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response.Body.Bytes()
}

func decode[T any](t *testing.T, body []byte) (value T) {
	if err := json.Unmarshal(body, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

type groupStatus struct{ Group, Status string }

func statusInAPI(t *testing.T, s *lag.Snapshot) map[string]string {
	cluster := burrow.Cluster{Name: s.Cluster, Snapshot: func(context.Context) (*lag.Snapshot, error) { return s, nil }}
	api := burrow.NewAPI(burrow.Options{
		Clusters: func() []burrow.Cluster { return []burrow.Cluster{cluster} }, Settings: func() *burrow.Settings { return &burrow.Settings{} },
	}).Before(http.NotFoundHandler())
	statuses := map[string]string{}
	for _, g := range s.Groups {
		statuses[g.Name] = decode[struct{ Status groupStatus }](t, get(api, "/v3/kafka/prod/consumer/"+g.Name+"/status")).Status.Status
	}
	return statuses
}

func statusOnPage(_ *testing.T, s *lag.Snapshot) map[string]string {
	mux := http.NewServeMux()
	web.Register(mux, viewtest.Source(s))
	statuses := map[string]string{}
	for _, m := range regexp.MustCompile(`(?s)<tr class="(\w+)".*?>(g\d+)</a>`).FindAllStringSubmatch(string(get(mux, "/")), -1) {
		statuses[m[2]] = map[string]string{"ok": "OK", "warn": "WARN", "error": "ERR"}[m[1]]
	}
	return statuses
}

func statusDescribed(t *testing.T, s *lag.Snapshot) map[string]string {
	var out bytes.Buffer
	if _, err := describe.Run(t.Context(), viewtest.Source(s), describe.Options{Out: &out, JSON: true}); err != nil {
		t.Fatal(err)
	}
	return statusInJSON(t, out.Bytes())
}

func statusInReport(t *testing.T, s *lag.Snapshot) map[string]string {
	mux := http.NewServeMux()
	web.Register(mux, viewtest.Source(s))
	return statusInJSON(t, get(mux, "/api/v1/groups"))
}

func statusInJSON(t *testing.T, report []byte) map[string]string {
	statuses := map[string]string{}
	for _, g := range decode[struct{ Groups []groupStatus }](t, report).Groups {
		statuses[g.Group] = g.Status
	}
	return statuses
}

// statusNotified uses a notifier that reports every status. It waits for as many messages as groups have one.
func statusNotified(t *testing.T, s *lag.Snapshot) map[string]string {
	messages := make(chan groupStatus, len(s.Groups))
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m groupStatus
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
			t.Error(err)
		}
		messages <- m
	}))
	defer receiver.Close()
	dispatcher := notify.New(viewtest.Source(s), 0, prometheus.NewRegistry(), slog.New(slog.DiscardHandler))
	commit, err := dispatcher.Prepare(&config.Config{Notifiers: []config.Notifier{{URL: setting.Secret{Text: receiver.URL}, Threshold: int(lag.OK)}}})
	if err != nil {
		t.Fatal(err)
	}
	commit()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go dispatcher.Run(ctx)
	statuses := map[string]string{}
	for _, g := range s.Groups {
		if wanted(&g, "the notifiers") == "" {
			continue
		}
		select {
		case m := <-messages:
			statuses[m.Group] = m.Status
		case <-ctx.Done():
			t.Fatalf("only these were notified: %v", statuses)
		}
	}
	return statuses
}
