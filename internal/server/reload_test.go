package server

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
)

// named returns a configuration whose cluster and notifier have that name.
func named(name string) *config.Config {
	c := config.Default()
	c.Clusters = []config.Cluster{{Name: name, Servers: []string{"127.0.0.1:1"}}}
	c.Notifiers = []config.Notifier{{Name: name, Class: config.NullNotifier}}
	return &c
}

func TestARefusedReloadChangesNothing(t *testing.T) {
	testauth.IsolateAWS(t, "http://127.0.0.1:1")
	next := named("old")
	s, first, err := prepareServer(t.Context(), next, Options{
		Reload: func() (*config.Config, error) { return next, nil }, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	s.commit(first)
	defer func() { CloseClusters(s.collector.Clusters()) }()
	recalled := make(chan struct{})
	close(recalled)
	routes := s.routes(recalled)
	wantEverywhere := func(when, name string) {
		t.Helper()
		for _, path := range []string{"/v3/kafka", "/v3/config/cluster", "/v3/config/notifier"} {
			answer := httptest.NewRecorder()
			routes.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
			if !strings.Contains(answer.Body.String(), `["`+name+`"]`) {
				t.Errorf("%s: %s lacks %q: %s", when, path, name, answer.Body)
			}
		}
	}

	for part, spoil := range map[string]func(*config.Config){
		"a notifier": func(c *config.Config) { c.Notifiers[0].Password = setting.Secret{File: "missing"} },
		"CloudWatch": func(c *config.Config) { c.CloudWatch.Namespace = "AWS/Kafka" },
		"a second cluster": func(c *config.Config) {
			c.Clusters = append(c.Clusters, named("second").Clusters[0])
			c.Clusters[1].TLS.CAFile = "missing"
		},
	} {
		next = named("new")
		if spoil(next); s.reload() == nil {
			t.Errorf("a mistake in %s was not refused", part)
		}
		wantEverywhere("after a mistake in "+part, "old")
	}
	next = named("new")
	if err := s.reload(); err != nil {
		t.Fatal(err)
	}
	wantEverywhere("after a reload", "new")
}
