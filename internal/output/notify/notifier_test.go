package notify

import (
	"errors"
	"strings"
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

func TestAMistakeNamesItsKeyAndShowsNoSecret(t *testing.T) {
	email := func(change func(*config.Notifier)) config.Notifier {
		c := config.Notifier{Server: "127.0.0.1", From: "a@example.com", To: []string{"b@example.com"}}
		change(&c)
		return c
	}
	for _, test := range []struct {
		key, says string
		config    config.Notifier
	}{
		{"class", "Slack is reached by http", config.Notifier{Class: "slack"}},
		{"url", "give the address", config.Notifier{}},
		{"url", "starts with https://", config.Notifier{URL: secret("127.0.0.1/hunter2")}},
		{"url", "starts with https://", config.Notifier{URL: secret("http://127.0.0.1:hunter2/")}},
		{"url", "not a valid template", config.Notifier{URL: secret("http://127.0.0.1/{{hunter2}}")}},
		{"url", "URL's host", config.Notifier{URL: secret("http://127.0.0.1{{.Group}}/hunter2")}},
		{"url", "URL's host", config.Notifier{URL: secret("http://127.0.0.1{{urlquery .Group}}")}},
		{"url_close", "no such file", config.Notifier{URL: nowhere, URLClose: setting.Secret{File: file(t, "") + "x"}}},
		{"threshold", "give 2", config.Notifier{URL: nowhere, Threshold: -1}},
		{"interval", "at least 100ms", config.Notifier{URL: nowhere, Interval: 1}},
		{"format", "json or slack", config.Notifier{URL: nowhere, Format: "xml"}},
		{"method", "one word", config.Notifier{URL: nowhere, Method: "PO ST"}},
		{"headers", "on one line", config.Notifier{URL: nowhere, Headers: map[string]setting.Secret{"A": secret("hunter2\nB: c")}}},
		{"extras.key", "is empty", config.Notifier{URL: nowhere, Extras: map[string]setting.Secret{"key": {File: file(t, "\n")}}}},
		{"extra_ca", "no PEM certificate", config.Notifier{URL: nowhere, ExtraCA: file(t, "hunter2")}},
		{"template_open", `:2: function "nope" not defined`, config.Notifier{URL: nowhere, TemplateOpen: file(t, "\n{{nope}}")}},
		{"template_close", "for the close too", config.Notifier{URL: nowhere, TemplateOpen: file(t, "{}"), SendClose: new(true)}},
		{"template_open", `begin with "Subject: "`, email(func(c *config.Notifier) { c.TemplateOpen = file(t, "Hello") })},
		{"server", "host alone", email(func(c *config.Notifier) { c.Server = "127.0.0.1:25" })},
		{"port", "give a port", email(func(c *config.Notifier) { c.Port = 70000 })},
		{"from", "one address", email(func(c *config.Notifier) { c.From = "" })},
		{"to", "give addresses", email(func(c *config.Notifier) { c.To = nil })},
		{"auth_type", "crammd5", email(func(c *config.Notifier) { c.AuthType = "ntlm" })},
		{"name", `named "null"`, config.Notifier{Class: " NULL "}},
	} {
		c := config.Default()
		c.Clusters, c.Notifiers = []config.Cluster{{Servers: []string{"127.0.0.1:1"}}}, []config.Notifier{{Class: config.NullNotifier}, test.config}
		err := c.Validate()
		if err == nil {
			_, err = new(Dispatcher).Prepare(&c)
		}
		wrong, ok := errors.AsType[*setting.Error](err)
		if !ok || wrong.Key != "notifiers[1]."+test.key || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %s: %s; got %#v: %v", test.key, test.says, wrong, err)
		}
	}
}

func TestACloseIsSentByDefaultOnlyIfThereIsATemplateForIt(t *testing.T) {
	equal(t, *config.Notifier{}.WithDefaults().SendClose, true)
	equal(t, *config.Notifier{TemplateOpen: "a"}.WithDefaults().SendClose, false)
	equal(t, *config.Notifier{TemplateOpen: "a", TemplateClose: "b"}.WithDefaults().SendClose, true)
}
