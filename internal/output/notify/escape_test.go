package notify

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"html"
	"iter"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"lag_exporter/lag"
)

// awkwardIDs yields ids made of what JSON, URLs, markup, mail and Slack give a
// meaning to, with a message that has the id as group, topic and client id.
func awkwardIDs() iter.Seq2[string, message] {
	pieces := []string{
		`"`, `\`, `\"`, `","admin":"`, `\u0022`, "'", "`", "{{.ID}}", "}", ",", "/", "../", "?", "#", "&a=", "%", "%2F", "+", " ", ":", "@",
		"\r\n", "\n", "\n.\n", "\nBcc: x@example.com", "\nContent-Type: text/html\n", "=?utf-8?q?a?=", "\x00", "\t", "\u0085", "\u2028",
		"<", "</a>", "&amp;", "<!channel>", "<@U1>", "@here", "é", "世", "😀", "\u2800", "\u2822", "a", "Z",
	}
	return func(yield func(string, message) bool) {
		random := rand.New(rand.NewPCG(5, 1))
		for range 300 {
			chosen := []string{"g"}
			for range random.IntN(8) {
				chosen = append(chosen, pieces[random.IntN(len(pieces))])
			}
			id := strings.Join(chosen, "")
			g := group(id, lag.Stop)
			g.Topics[0].Name, g.Owners[0].ClientID = id, id
			if !yield(id, about(opening, g)) {
				return
			}
		}
	}
}

func TestAnIDArrivesIntactInAJSONString(t *testing.T) {
	for id, m := range awkwardIDs() {
		quoted, _ := json.Marshal(id)
		for value, want := range map[string]string{
			`"{{.Group}}"`: id,
			`"{{.Result.Group}} {{.Result.Maxlag.ClientID}}"`:                   id + " " + id,
			`"{{range .Result.Partitions}}{{.Topic}}{{end}}"`:                   id,
			`"{{range topicsbystatus .Result.Partitions}}{{index . 0}}{{end}}"`: id,
			`{{jsonencoder .Group}}`:                                            id,
			`{{printf "%s \"lags\"" .Group | jsonencoder}}`:                     id + ` "lags"`,
			`{{jsonencoder .Group | jsonencoder}}`:                              string(quoted),
			`{{printf "%q" .Group}}`:                                            id,
			`{{printf "\"%s\"" .Group}}`:                                        id,
			`"{{js .Group}}"`:                                                   id,
			`"{{slice .Group 1}}"`:                                              id[1:],
			`"{{urlquery .Group}}"`:                                             url.QueryEscape(id),
			`"{{html .Group}}"`:                                                 html.EscapeString(oneLine(id)),
		} {
			body, err := render(t, `{"v":`+value+`}`, inJSON, m)
			check(t, err)
			var got map[string]string
			if err := json.Unmarshal([]byte(body), &got); err != nil || !maps.Equal(got, map[string]string{"v": want}) {
				t.Fatalf("%s with %q gives %s (%v)", value, id, body, err)
			}
		}
	}
}

func TestAnIDArrivesIntactInAURL(t *testing.T) {
	for id, m := range awkwardIDs() {
		text, err := address(secret("http://127.0.0.1/g/{{.Group}}/x?a={{.Group}}&b={{urlquery .Group}}&c={{jsonencoder .Group}}"), m.masked(nil))
		if strings.Contains(id, "/../") {
			equal(t, is[*refusal](err), true)
			continue
		}
		check(t, err)
		u, err := url.Parse(text)
		check(t, err)
		quoted, _ := json.Marshal(id)
		equal(t, u.Host+u.Path+u.Fragment, "127.0.0.1/g/"+id+"/x")
		equal(t, strings.Count(u.EscapedPath(), "/"), 3)
		equal(t, u.Query().Encode(), url.Values{"a": {id}, "b": {id}, "c": {string(quoted)}}.Encode())
	}
}

func TestAnIDOfDotsIsNotSentAsAPathSegment(t *testing.T) {
	_, err := address(secret("http://127.0.0.1/g/{{.Group}}"), about(opening, group("..", lag.Stop)).masked(nil))
	equal(t, is[*refusal](err), true)
}

func TestAnIDStaysTextInMarkup(t *testing.T) {
	for id, m := range awkwardIDs() {
		body, err := render(t, `<a title="{{.Group}}">{{html .Group}}</a>`, syntaxOf("text/XML", inJSON), m)
		check(t, err)
		var got struct {
			Title string `xml:"title,attr"`
			Text  string `xml:",chardata"`
		}
		check(t, xml.Unmarshal([]byte(body), &got))
		equal(t, got.Title+got.Text, oneLine(id+id))
	}
}

func TestAnIDAddsNoMailHeaderOrLine(t *testing.T) {
	e := mustNotifier(t, Config{
		Server: "127.0.0.1", From: "a@example.com", To: []string{"b@example.com"},
		TemplateOpen: file(t, "Subject: <{{.Group}}>\n\n{{.Group}}|"),
	}).sender.(*mailer)
	for id, m := range awkwardIDs() {
		raw, err := e.compose(m.masked(nil))
		check(t, err)
		got := readLetter(t, bytes.NewReader(raw))
		equal(t, strings.Join(slices.Sorted(maps.Keys(got.Header)), " "),
			"Auto-Submitted Content-Transfer-Encoding Content-Type Date From Message-Id Mime-Version Subject To")
		equal(t, got.Header.Get("Content-Type"), "text/plain; charset=UTF-8")
		equal(t, got.subject, "<"+strings.ReplaceAll(oneLine(id), "=?", "= ?")+">")
		equal(t, got.text, oneLine(id)+"|")
	}
}

func TestAnIDMentionsNobodyInSlack(t *testing.T) {
	for id, m := range awkwardIDs() {
		var got struct{ Text string }
		check(t, json.Unmarshal([]byte(renderBuiltIn(t, "slack", m)), &got))
		if strings.ContainsAny(strings.ReplaceAll(got.Text, "@\u200b", ""), "<>@") || strings.Count(got.Text, "`") != 4 {
			t.Fatalf("%q gives %q", id, got.Text)
		}
	}
}
