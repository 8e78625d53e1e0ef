package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"lag_exporter/internal/testauth"
)

// savedForms returns text as people and their editors save it.
func savedForms(text string) map[string]string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	return map[string]string{
		"CRLF": windows, "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\ufeff" + text, "UTF-16": utf16,
		"no last line end": strings.TrimSpace(text), "empty lines": "\n\n# comment\n" + text + "\n\n",
		"trailing spaces": strings.ReplaceAll(strings.ReplaceAll(text, "\n", " \t\n"), "\\ \t\n", "\\\n"),
	}
}

func loadYAML(t *testing.T, text string) (*Config, error) {
	testauth.Rewrite(t, "c.yml", text)
	return load("--config.file=c.yml")
}

func TestYAMLAsPeopleSaveItGivesTheSameResult(t *testing.T) {
	inFolder(t, nil)
	const clean = `status_window: 10m
clusters:
  - name: café
    servers: [127.0.0.1:1, 127.0.0.1:2]
    tls: {enabled: true}
    sasl:
      mechanism: PLAIN
      username: "007"
      password: "1e3"
`
	want, err := loadYAML(t, clean)
	if err != nil || want.Clusters[0].SASL.Password.Text != "1e3" {
		t.Fatal(want, err)
	}
	forms := savedForms(clean)
	forms["letter case"] = strings.NewReplacer("PLAIN", "Plain", "true", "YES", "10m", "600S").Replace(clean)
	forms["unquoted numbers"] = strings.ReplaceAll(clean, `"`, "")
	forms["one string"] = strings.NewReplacer("[", `"`, "]", `"`).Replace(clean)
	forms["document marks"] = "---\n" + clean + "---\n"
	for name, text := range forms {
		if got, err := loadYAML(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestClustersShareSettingsByAnchor(t *testing.T) {
	inFolder(t, nil)
	c, err := loadYAML(t, "clusters:\n- &a {name: a, servers: 127.0.0.1:1, client_id: shared}\n- {<<: *a, name: b}")
	if err != nil || c.Clusters[1].Name != "b" || c.Clusters[1].ClientID != "shared" {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestAMistakeInYAMLIsNamedWithItsLine(t *testing.T) {
	inFolder(t, nil)
	const one = "clusters:\n- servers: 127.0.0.1:1\n"
	for text, want := range map[string]string{
		"":                                    "c.yml: the file is empty",
		"metrics:\n  owners:\u00a0true":       "c.yml:2: a no-break space",
		"clusters: []":                        "c.yml:1: clusters: name at least one cluster",
		"clusters:":                           "c.yml:1: clusters: name at least one cluster",
		"\nCluster: []":                       "c.yml:2: Cluster: unknown key; the keys here are allowed_lag, ",
		"status_window: 5":                    "c.yml:1: status_window: give a duration with its unit",
		"status_window: 1M":                   "c.yml:1: status_window: a capital M could mean months or minutes",
		"max_lookups: many":                   "c.yml:1: max_lookups: give a whole number",
		"max_lookups: 20.000":                 "c.yml:1: max_lookups: give a whole number",
		"allowed_lag: 1\nallowed_lag: 2":      "c.yml: line 2: line 1 has this key already",
		"allowed_lag: 1\n---\nmax_lookups: 2": "c.yml:3: a second document",
		"metrics:\n\towners: true":            "c.yml: line 2: found character that cannot start any token; indent with spaces",
		"# caf\xe9\nallowed_lag: 1":           "c.yml: invalid trailing UTF-8 octet; save the file as UTF-8",

		one + "  tls: true":                                 "c.yml:3: clusters[0].tls: the keys here are ",
		one + "  tls: {enabled: hunter2}":                   "c.yml:3: clusters[0].tls.enabled: give true or false",
		one + "  sasl: hunter2":                             "c.yml:3: clusters[0].sasl: the keys here are ",
		one + "  sasl: {password:hunter2}":                  "c.yml: line 3: put a space after the colon",
		one + "  sasl: {password: *hunter2}":                "c.yml: a value starts with *",
		one + "  sasl:\n    password: {hunter2}":            "c.yml:4: clusters[0].sasl.password: give the secret in quotes",
		one + "  sasl:\n    password: !hunter2":             "c.yml:4: clusters[0].sasl.password: a value starts with !",
		one + "  sasl:\n    mechanism: PLAIN":               "c.yml:3: clusters[0].sasl.username: PLAIN needs a user name",
		one + "  groups: {filter: '(?!a)'}":                 `c.yml:3: clusters[0].groups.filter: "(?!a)": `,
		one + "  checkpoints: [a, 'dbfs:/b/c']":             "c.yml:3: clusters[0].checkpoints[1]: dbfs: ",
		one + "- servers: 127.0.0.1:2":                      "c.yml:2: clusters[0].name: each of several clusters needs a name",
		one + "  name: a\n- {name: A, servers: x:1}":        `c.yml:4: clusters[1].name: two clusters are named "A"`,
		one + "group_settings:\n- window: 1m":               "c.yml:4: group_settings[0].match: give a pattern",
		one + "group_settings: {match: ., cluster: b}":      `c.yml:3: group_settings[0].cluster: no cluster is named "b"`,
		one + "group_settings:\n- labels:\n    my-team: a":  `c.yml:5: group_settings[0].labels.my-team: "my-team" is not a label name`,
		one + "group_settings:\n- labels:\n    __name__: a": `c.yml:5: group_settings[0].labels.__name__: "__name__" is not a label name`,
		one + "group_settings:\n- labels:\n    state: a":    `c.yml:5: group_settings[0].labels.state: the series have a label "state"`,
	} {
		_, err := loadYAML(t, text)
		wantError(t, err, want)
	}
}

func TestAliasesThatMultiplyAreRefused(t *testing.T) {
	inFolder(t, nil)
	_, err := loadYAML(t, fmt.Sprintf("clusters: [&a {servers: [%s]}%s]", strings.Repeat("x:1,", 1000), strings.Repeat(",*a", 1000)))
	if err == nil || !strings.Contains(err.Error(), "more than 200000 settings") {
		t.Error(err)
	}
}
