package notify

import (
	"encoding/json"
	"strings"
	"testing"

	"lag_exporter/lag"
)

func render(t *testing.T, text string, out syntax, m message) (string, error) {
	t.Helper()
	f, err := parseForm("test", text, out)
	check(t, err)
	masked, err := f.execute(m.masked(map[string]string{"key": "hunter2", "raw": `{"a":"⠿"}`, "a/b": "team"}))
	return restore(masked, out.escape), err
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
	} {
		got, err := render(t, text, inJSON, about(opening, group("a/b", lag.Stall)))
		check(t, err)
		equal(t, got, want)
	}
}

func TestAPartitionWithoutACommitDoesNotCostTheMessage(t *testing.T) {
	g := group("g", lag.Stop)
	g.Topics[0].Partitions = append(g.Topics[0].Partitions, lag.Partition{ID: 1, Offset: lag.Unknown, Lag: lag.Unknown, Status: lag.Warn})
	got, err := render(t, `{{range .Result.Partitions}}{{.Partition}}:{{.End.Offset}} {{end}}`, inText, about(opening, g))
	check(t, err)
	equal(t, got, "0:60 ")
}

func TestATemplateThatFailsIsNotRetriedAndShowsNoExtra(t *testing.T) {
	for _, text := range []string{`{{range .Extras.key}}{{end}}`, `{{divide 1 0}}`, `{{slice .Group 9}}`, `{{eq .Nope 1}}`} {
		_, err := render(t, text, inJSON, about(opening, group("g", lag.Stop)))
		if !is[*refusal](err) || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "test:1:") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func renderBuiltIn(t *testing.T, name string, m message) string {
	t.Helper()
	text, err := readTemplate("", name)
	check(t, err)
	got, err := render(t, text, inJSON, m)
	check(t, err)
	return strings.TrimSpace(got)
}

func TestTheBuiltInBodies(t *testing.T) {
	open, gone := about(opening, group("g", lag.Stop)), (&incident{id: "id-1"}).message(closing, key{"prod", "g"}, nil, nil)
	commit := `{"offset":60,"timestamp":1800000000000,"observedAt":1800000000000,"lag":40}`
	equal(t, renderBuiltIn(t, "json", open), `{"event":"open","id":"id-1","start":"2027-01-02T03:04:05Z","cluster":"prod","group":"g",`+
		`"kind":"consumer","status":"ERR","lag":40,"partition_counts":{"rewind":0,"stall":0,"stop":1,"unknown":0,"warn":0},"partitions":[`+
		`{"topic":"orders","partition":0,"owner":"/127.0.0.1","client_id":"client","status":"STOP","start":`+commit+`,"end":`+commit+`,"current_lag":40,"complete":1}]}`)
	equal(t, strings.Contains(renderBuiltIn(t, "json", gone), `"status":"NOTFOUND","lag":null`), true)
	for want, m := range map[string]message{
		":red_circle: `g` on prod is *ERR*, with a lag of 40\\nSTOP `orders` partition 0, lag 40": open,
		":white_check_mark: `g` on prod is *OK*, with a lag of 40":                                about(closing, group("g", lag.OK)),
		":white_check_mark: `g` on prod is gone":                                                  gone,
	} {
		equal(t, renderBuiltIn(t, "slack", m), `{"text":"`+want+`","unfurl_links":false}`)
	}
}

func TestTheBuiltInBodiesStaySmallForAWideTopic(t *testing.T) {
	g := group("g", lag.Stop)
	for id := range int32(999) {
		g.Topics[0].Partitions = append(g.Topics[0].Partitions, lag.Partition{ID: id + 1, Status: lag.Stop})
	}
	var body struct{ Partitions []struct{} }
	check(t, json.Unmarshal([]byte(renderBuiltIn(t, "json", about(opening, g))), &body))
	equal(t, len(body.Partitions), 100)
	equal(t, strings.Contains(renderBuiltIn(t, "slack", about(opening, g)), "and 990 more"), true)
	equal(t, strings.HasSuffix(renderBuiltIn(t, "email", about(opening, g)), "and 900 more"), true)
}
