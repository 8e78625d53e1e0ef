package burrowtemplate

import (
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/compat/burrow"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func parsed(t *testing.T, text string) *Template {
	t.Helper()
	template, err := Parse("test", text)
	check(t, err)
	return template
}

// about returns the data of a group that has stalled in one partition.
func about(group, topic, clientID string) Data {
	commit := &burrow.Commit{Offset: 60, Timestamp: 1_800_000_000_000, Lag: &burrow.Lag{Value: 40}}
	p := &burrow.PartitionStatus{Topic: topic, Owner: "/127.0.0.1", ClientID: clientID, Status: burrow.Stall, Start: commit, End: commit, CurrentLag: 40}
	return Data{
		Cluster: "prod", Group: group, ID: "id-1", Start: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC), Event: "open",
		Extras: map[string]string{"key": "hunter2", "raw": `{"a":"⠿"}`, "a/b": "team", "prod": "ops", "layout": "2006", "base": "http://127.0.0.1/api"},
		Result: burrow.GroupStatus{Cluster: "prod", Group: group, Status: burrow.Error, Complete: 1, Partitions: []*burrow.PartitionStatus{p}, Maxlag: p, TotalLag: 40},
	}
}

func TestTemplatesHaveBurrowsDataAndFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`{{.Cluster}} {{.Group}} {{.ID}} {{.Id}} {{.Start.Year}} {{.Extras.key}}`:         "prod a/b id-1 id-1 2027 hunter2",
		`{{with .Result}}{{.Status}} {{eq .Status 3}} {{.TotalLag}} {{.Complete}}{{end}}`: "ERR true 40 1",
		`{{range .Result.Partitions}}{{.Topic}} {{.ClientID}} {{.End.Lag}}{{end}}`:        "orders client {40}",
		`{{topicsbystatus .Result.Partitions | jsonencoder}}`:                             `{"STALL":["orders"]}`,
		`{{partitioncounts .Result.Partitions | jsonencoder}}`:                            `{"rewind":0,"stall":1,"stop":0,"unknown":0,"warn":0}`,
		`{{maxlag .Result.Maxlag}} {{maxlag nil}}`:                                        "40 0",
		`{{formattimestamp .Result.Maxlag.End.Timestamp "2006-01"}}`:                      "2027-01",
		`{{add 7 2}} {{minus 7 2}} {{multiply 7 2}} {{divide 7 2}}`:                       "9 5 14 3",
		`{{.Extras.raw}} ⠿`: `{"a":"⠿"} ⠿`,
		`{{eq .Group "x" "a/b"}} {{.Group | ne "a/b"}} {{lt .Group "b"}} {{len .Group}}`:                  "true false true 3",
		`{{index .Extras .Group}} {{(index .Result.Partitions 0).Topic}}`:                                 "team orders",
		`{{slice .Group 1}} {{eq (slice .Group 0 2) "a/"}} {{len (slice .Result.Partitions 1)}}`:          "/b true 0",
		`{{define "t"}}{{if eq . "orders"}}yes{{end}}{{end}}{{template "t" .Result.Maxlag.Topic}}`:        "yes",
		`{{range .Result.Partitions}}{{with $t := .Topic}}{{if eq $t "orders"}}yes{{end}}{{end}}{{end}}`:  "yes",
		`{{eq .Result.Maxlag nil}} {{printf "%-5s|" .Group}} {{if not .Result.Maxlag.Owner}}none{{end}}.`: "false a/b  | .",
		`{{print .Extras.raw "\"" .Group 1 2}}{{"\n"}}{{.Group | println "\""}}`:                          "{\"a\":\"⠿\"}\"a/b1 2\n\" a/b\n",
		`{{index .Extras .Cluster}} {{formattimestamp 1800000000000 .Extras.layout}} {{.Start.Location}}`: "ops 2027 UTC",
		`{{$g := .Group}}{{len $g}} {{printf "%*d" 3 7}}`:                                                 "3   7",
	} {
		got, err := parsed(t, text).Execute(about("a/b", "orders", "client"), JSON)
		check(t, err)
		equal(t, got, want)
	}
}

func TestATemplateThatFailsShowsNoExtra(t *testing.T) {
	for _, text := range []string{`{{range .Extras.key}}{{end}}`, `{{divide 1 0}}`, `{{slice .Group 9}}`, `{{eq .Nope 1}}`} {
		_, err := parsed(t, text).Execute(about("g", "orders", "client"), JSON)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "test:1:") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestOnlyTheOperatorChoosesTheHostAndThePath(t *testing.T) {
	for _, test := range []struct{ text, group, want string }{ // want is empty for a refusal
		{`{{.Extras.base}}/{{.Group}}`, "a/b", "http://127.0.0.1/api/a%2Fb"},
		{`{{printf "%s/g/%s" .Extras.base .Group}}`, "a/b", "http://127.0.0.1/api/g/a%2Fb"},
		{`http://{{.Cluster}}.invalid/{{.ID}}`, "g", "http://prod.invalid/id-1"},
		{`http://127.0.0.{{if eq .Group "a/b"}}1{{else}}2{{end}}/`, "a/b", "http://127.0.0.1/"},
		{`http://{{.Group}}.invalid/`, "g", ""},
		{`http://127.0.0.1{{urlquery .Group}}/`, "1", ""},
		{`{{printf "http://%s.invalid/" .Group}}`, "g", ""},
		{`http://127.0.0.1/g/{{.Group}}`, "..", ""},
	} {
		got, err := parsed(t, test.text).URL(about(test.group, "orders", "client"))
		if got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%s: got %q, %v", test.text, got, err)
		}
	}
}
