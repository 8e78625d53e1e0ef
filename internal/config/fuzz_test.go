package config

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"lag_exporter/internal/setting"
)

// FuzzJAAS holds that any text is parsed without a panic, and that any password survives being quoted.
func FuzzJAAS(f *testing.F) {
	f.Add(`a.PlainLoginModule required username='lag' password="p\"\\;" debug=true;`)
	f.Add(`" username="admin`)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseJAAS(text)
		got, err := parseJAAS(`a.Module required username=lag password="` + quote.Replace(text) + `";`)
		if utf8.ValidString(text) && !maps.Equal(got, map[string]string{"username": "lag", "password": text}) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	})
}

// FuzzYAML holds that any file gives settings that can be validated and applied, or an error that says where it is.
func FuzzYAML(f *testing.F) {
	f.Add("clusters:\n- &a {name: a, servers: 127.0.0.1:1, sasl: {password: {env: P}, oauth: {extensions: {a: b}}}}\n- {<<: *a, name: b, checkpoints: [q=dir]}")
	f.Add("clusters: {servers: [127.0.0.1:1]}\nstatus_window: 1h\ngroup_settings:\n  - match: (a|b)+-\n    patience: 1d\n    labels: {team: $1}\n")
	f.Add("notifiers:\n- url: >\n    http://127.0.0.1:1\n  send_close: yes\n  headers: {A: !!str b}\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		c := Default()
		err := (&file{path: "c.yml"}).parse(text, &c)
		if err != nil && !errors.As(err, new(*setting.Error)) && !strings.HasPrefix(err.Error(), "c.yml:") {
			t.Errorf("%q: %v", text, err)
		}
		if err == nil && c.Validate() == nil {
			c.Policy("a").Settings("ab-live")
		}
	})
}
