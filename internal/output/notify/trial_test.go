package notify

import (
	"errors"
	"strings"
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

func TestTryingTemplatesFindsWhatParsingCannot(t *testing.T) {
	good := file(t, `{{.Group}} {{(index .Result.Partitions 0).End.Offset}} {{.Result.Maxlag.Topic}} {{.Start.Format "2006"}} {{.Lag.Value}}`)
	for _, test := range []struct {
		key, says string
		config    config.Notifier
	}{
		{"", "", config.Notifier{URL: nowhere, TemplateOpen: good}},
		{"template_open", "NoSuchField", config.Notifier{URL: nowhere, TemplateOpen: file(t, "{{range .Result.Partitions}}{{.NoSuchField}}{{end}}")}},
		{"template_open", "is WARN", config.Notifier{URL: nowhere, TemplateOpen: file(t, "{{if eq .Result.Status 2}}{{.Nope}}{{end}}")}},
		{"template_close", "out of range", config.Notifier{URL: nowhere, TemplateOpen: good, TemplateClose: good}},
		{"url_close", "URL's template", config.Notifier{URL: nowhere, URLClose: secret("http://127.0.0.1:1/{{.hunter2}}")}},
		{"template_open", "Nope", config.Notifier{Server: "127.0.0.1", From: "a@example.com", To: []string{"b@example.com"}, TemplateOpen: file(t, "Subject: {{.Nope}}")}},
	} {
		err := TryTemplates(&config.Config{Notifiers: []config.Notifier{test.config}})
		wrong, failed := errors.AsType[*setting.Error](err)
		if failed != (test.key != "") || failed && (wrong.Key != "notifiers[0]."+test.key || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("want %s: %s; got %#v: %v", test.key, test.says, wrong, err)
		}
	}
}

func TestANotifierWithAClusterLeavesOthersAlone(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "here", Cluster: "Prod"}, {Name: "elsewhere", Cluster: "test"}}, func(w *world) {
		w.expect(2, stoppedGroups(1), "here open 0 ERR")
	})
}
