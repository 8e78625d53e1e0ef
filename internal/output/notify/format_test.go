package notify

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/lag"
)

func renderBuiltIn(t *testing.T, name string, m message) string {
	t.Helper()
	got, err := map[string]func(message) (string, error){"json": jsonBody, "slack": slackBody, "email": func(m message) (string, error) {
		mail, err := plainMail(m)
		return strings.TrimSpace(mail.Body), err
	}}[name](m)
	check(t, err)
	return got
}

func TestTheBuiltInBodies(t *testing.T) {
	open, gone := about(opening, group("g", lag.Stop)), newIncident(Incident{Cluster: output.Cluster{Name: "prod"}, Group: "g", ID: "id-1"}).message(closing, nil, nil)
	commit := `{"offset":60,"timestamp":1800000000000,"observedAt":1800000000000,"lag":40}`
	equal(t, renderBuiltIn(t, "json", open), `{"event":"open","id":"id-1","start":"2027-01-02T03:04:05Z","cluster":"prod","group":"g",`+
		`"kind":"consumer","status":"ERR","lag":40,"time_lag_seconds":0,"urgency":"page",`+
		`"cause":"","topic":"","summary":"","evidence":"","next":"","partition_counts":{"rewind":0,"stall":0,"stop":1,"unknown":0,"warn":0},"partitions":[`+
		`{"topic":"orders","partition":0,"owner":"/127.0.0.1","client_id":"client","status":"STOP","start":`+commit+`,"end":`+commit+`,"current_lag":40,"complete":1}]}`)
	equal(t, strings.Contains(renderBuiltIn(t, "json", gone), `"status":"NOTFOUND","lag":null`), true)
	for want, m := range map[string]message{
		":red_circle: `g` on prod is *ERR* (a page), with a lag of 40\\nSTOP `orders` partition 0, lag 40": open,
		":white_check_mark: `g` on prod is *OK*, with a lag of 40":                                         about(closing, group("g", lag.OK)),
		":white_check_mark: `g` on prod is gone":                                                           gone,
	} {
		equal(t, renderBuiltIn(t, "slack", m), `{"text":"`+want+`","unfurl_links":false}`)
	}
}

// deserted is a group that has had no members for ten minutes.
func deserted() lag.Group {
	g := group("g", lag.Stop)
	t := &g.Topics[0]
	t.Cause, t.MaxTimeLag, t.Usual = lag.NoConsumers, 10*time.Minute, time.Minute
	return g
}

func TestTheBuiltInBodiesSayWhatIsWrongAndWhatToDo(t *testing.T) {
	const evidence = "has waited 10m; usually at most 1m."
	for format, wants := range map[string][]string{
		"json":  {`"time_lag_seconds":600,"urgency":"page","cause":"no_consumers","topic":"orders","summary":"The reader has stopped`, evidence},
		"slack": {`*ERR* (a page), with a lag of 40, 10m behind\n*The reader has stopped`, evidence},
		"email": {"Urgency:  page\n", "Time lag: 10m\n", " (no_consumers)\n", evidence + "\nNext: "},
	} {
		got := renderBuiltIn(t, format, about(opening, deserted()))
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %q in %s", format, want, got)
			}
		}
	}
}

func TestALowerBoundIsMarkedOrLeftOut(t *testing.T) {
	for _, test := range []struct {
		condition    lag.Condition
		format, want string
	}{
		{lag.StaleEnd, "json", `"lag":null,"time_lag_seconds":null`},
		{lag.StaleEnd, "slack", "partition 0, lag at least 40"},
		{lag.UncountedRecords, "json", `"lag":null,"time_lag_seconds":null`},
		{lag.UncountedRecords, "email", "The oldest of at least 40 unread offsets has waited at least 10m"},
		{lag.TimeUnknown, "json", `"lag":40,"time_lag_seconds":null`},
	} {
		g := deserted()
		g.Topics[0].Conditions, g.Topics[0].Partitions[0].Conditions = test.condition, test.condition
		if got := renderBuiltIn(t, test.format, about(opening, g)); !strings.Contains(got, test.want) {
			t.Errorf("%v: no %q in %s", test.condition, test.want, got)
		}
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

func TestAPartitionWithoutACommitDoesNotCostTheMessage(t *testing.T) {
	g := group("g", lag.Stop)
	g.Topics[0].Partitions = append(g.Topics[0].Partitions, lag.Partition{ID: 1, Offset: lag.Unknown, Lag: lag.Unknown, Status: lag.Warn})
	url, requests := receive(t)
	n := mustNotifier(t, config.Notifier{URL: secret(url), TemplateOpen: file(t, `{{range .Result.Partitions}}{{.Partition}}:{{.End.Offset}} {{end}}`)})
	check(t, n.attempt(t.Context(), about(opening, g)))
	equal(t, next(t, requests).body, "0:60 ")
}

func TestATemplateThatFailsIsNotRetried(t *testing.T) {
	broken := file(t, "Subject: {{divide 1 0}}")
	for _, c := range []config.Notifier{{URL: nowhere}, {Server: "127.0.0.1", Port: 1, From: "a@example.com", To: []string{"b@example.com"}}} {
		c.TemplateOpen = broken
		equal(t, errors.As(mustNotifier(t, c).attempt(t.Context(), stopped), new(*refusal)), true)
	}
}

func FuzzAnIDStaysTextInTheBuiltInFormats(f *testing.F) {
	for _, id := range []string{`","admin":"`, `\`, "`<!channel> <@U1> @here", "\r\nBcc: x@example.com\n.\n", "=?utf-8?q?a?=", "世\u2028\x00"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		id = strings.ToValidUTF8(id, "?")
		g := deserted()
		g.Name, g.Topics[0].Name, g.Owners[0].ClientID = id, id, id
		m := about(opening, g)
		m.Finding.Evidence += id

		var got struct{ Group, Text string }
		check(t, json.Unmarshal([]byte(renderBuiltIn(t, "json", m)), &got))
		equal(t, got.Group, id)

		check(t, json.Unmarshal([]byte(renderBuiltIn(t, "slack", m)), &got))
		if strings.ContainsAny(strings.ReplaceAll(got.Text, "@\u200b", ""), "<>@") || strings.Count(got.Text, "`") != 4 {
			t.Errorf("Slack gets %q", got.Text)
		}

		composed, err := mustNotifier(t, config.Notifier{Server: "127.0.0.1", From: "a@example.com", To: []string{"b@example.com"}}).sender.(*mailer).compose(m)
		check(t, err)
		mail := readLetter(t, composed.NewReader())
		equal(t, strings.Join(slices.Sorted(maps.Keys(mail.Header)), " "),
			"Auto-Submitted Content-Transfer-Encoding Content-Type Date From Message-Id Mime-Version Subject To")
		equal(t, strings.Contains(mail.subject, "=?"), false)
		equal(t, strings.Count(mail.text, "\n"), 13)
	})
}
