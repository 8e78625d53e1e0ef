package notify

import (
	"errors"
	"strings"
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

func TestAMistakeNamesItsKeyAndShowsNoSecret(t *testing.T) {
	email := func(change func(*Config)) Config {
		c := Config{Server: "127.0.0.1", From: "a@example.com", To: []string{"b@example.com"}}
		change(&c)
		return c
	}
	for _, test := range []struct {
		key, says string
		config    Config
	}{
		{"class", "Slack is reached by http", Config{Class: "slack"}},
		{"url", "give the address", Config{}},
		{"url", "starts with https://", Config{URL: secret("127.0.0.1/hunter2")}},
		{"url", "starts with https://", Config{URL: secret("http://127.0.0.1:hunter2/")}},
		{"url", "not a valid template", Config{URL: secret("http://127.0.0.1/{{hunter2}}")}},
		{"url", "URL's host", Config{URL: secret("http://127.0.0.1{{.Group}}/hunter2")}},
		{"url", "URL's host", Config{URL: secret("http://127.0.0.1{{urlquery .Group}}")}},
		{"url_close", "no such file", Config{URL: nowhere, URLClose: setting.Secret{File: file(t, "") + "x"}}},
		{"threshold", "give 2", Config{URL: nowhere, Threshold: -1}},
		{"interval", "at least 100ms", Config{URL: nowhere, Interval: 1}},
		{"format", "json or slack", Config{URL: nowhere, Format: "xml"}},
		{"method", "one word", Config{URL: nowhere, Method: "PO ST"}},
		{"headers", "on one line", Config{URL: nowhere, Headers: map[string]setting.Secret{"A": secret("hunter2\nB: c")}}},
		{"extras.key", "is empty", Config{URL: nowhere, Extras: map[string]setting.Secret{"key": {File: file(t, "\n")}}}},
		{"extra_ca", "no PEM certificate", Config{URL: nowhere, ExtraCA: file(t, "hunter2")}},
		{"template_open", `:2: function "nope" not defined`, Config{URL: nowhere, TemplateOpen: file(t, "\n{{nope}}")}},
		{"template_close", "for the close too", Config{URL: nowhere, TemplateOpen: file(t, "{}"), SendClose: new(true)}},
		{"template_open", `begin with "Subject: "`, email(func(c *Config) { c.TemplateOpen = file(t, "Hello") })},
		{"server", "host alone", email(func(c *Config) { c.Server = "127.0.0.1:25" })},
		{"port", "give a port", email(func(c *Config) { c.Port = 70000 })},
		{"from", "one address", email(func(c *Config) { c.From = "" })},
		{"to", "give addresses", email(func(c *Config) { c.To = nil })},
		{"auth_type", "crammd5", email(func(c *Config) { c.AuthType = "ntlm" })},
		{"name", `named "null"`, Config{Class: " NULL "}},
	} {
		_, err := new(Dispatcher).Prepare(&config.Config{Notifiers: []Config{{Class: Null}, test.config}})
		wrong, ok := errors.AsType[*setting.Error](err)
		if !ok || wrong.Key != "notifiers[1]."+test.key || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %s: %s; got %#v: %v", test.key, test.says, wrong, err)
		}
	}
}

func TestACloseIsSentByDefaultOnlyIfThereIsATemplateForIt(t *testing.T) {
	equal(t, *Config{}.WithDefaults().SendClose, true)
	equal(t, *Config{TemplateOpen: "a"}.WithDefaults().SendClose, false)
	equal(t, *Config{TemplateOpen: "a", TemplateClose: "b"}.WithDefaults().SendClose, true)
}
