package burrowtemplate

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"maps"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

// FuzzAnIDStaysText starts from ids made of what JSON, URLs, markup and mail give a meaning to.
func FuzzAnIDStaysText(f *testing.F) {
	pieces := []string{
		`"`, `\`, `\"`, `","admin":"`, `\u0022`, "'", "`", "{{.ID}}", "}", ",", "/", "../", "?", "#", "&a=", "%", "%2F", "+", " ", ":", "@",
		"\r\n", "\n", "\n.\n", "\nBcc: x@example.com", "\nContent-Type: text/html\n", "=?utf-8?q?a?=", "\x00", "\t", "\u0085", "\u2028",
		"<", "</a>", "&amp;", "<!channel>", "<@U1>", "@here", "é", "世", "😀", "\u2800", "\u2822", "a", "Z",
	}
	random := rand.New(rand.NewPCG(5, 1))
	for range 300 {
		chosen := make([]string, random.IntN(8))
		for i := range chosen {
			chosen[i] = pieces[random.IntN(len(pieces))]
		}
		f.Add(strings.Join(chosen, ""))
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		id := "g" + text
		data := about(id, id, id)
		checkJSON(t, id, data)
		checkURL(t, id, data)
		checkMarkup(t, id, data)
		checkMail(t, about(text, "Content-Type: text/html", "MIME-version: 1.0"))
	})
}

func checkJSON(t *testing.T, id string, data Data) {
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
		`"{{html .Group}}"`:                                                 html.EscapeString(Text.Escape(id)),
		`"{{$g := printf "%s" .Group}}{{with $g}}{{.}}{{end}}"`:             id,
		`"{{if false}}{{else}}{{block "b" .Group}}{{.}}{{end}}{{end}}"`:     id,
		`"{{print .Group}}{{.Group | printf "%s"}}"`:                        id + id,
		`"{{printf "%.2s" .Group}}"`:                                        fmt.Sprintf("%.2s", id),
		`"{{printf .Group}}"`:                                               fmt.Sprintf(id, []any{}...),
	} {
		body, err := parsed(t, `{"v":`+value+`}`).Execute(data, JSON)
		check(t, err)
		var got map[string]string
		if err := json.Unmarshal([]byte(body), &got); err != nil || !maps.Equal(got, map[string]string{"v": want}) {
			t.Fatalf("%s with %q gives %s (%v)", value, id, body, err)
		}
	}
}

func checkURL(t *testing.T, id string, data Data) {
	text, err := parsed(t, "http://127.0.0.1/g/{{.Group}}/x?a={{.Group}}&b={{urlquery .Group}}&c={{jsonencoder .Group}}").URL(data)
	if strings.Contains(id+"/", "/../") || strings.Contains(id+"/", "/./") {
		equal(t, err != nil, true)
		return
	}
	check(t, err)
	u, err := url.Parse(text)
	check(t, err)
	quoted, _ := json.Marshal(id)
	equal(t, u.Host+u.Path+u.Fragment, "127.0.0.1/g/"+id+"/x")
	equal(t, strings.Count(u.EscapedPath(), "/"), 3)
	equal(t, u.Query().Encode(), url.Values{"a": {id}, "b": {id}, "c": {string(quoted)}}.Encode())
}

func checkMarkup(t *testing.T, id string, data Data) {
	if strings.ContainsAny(id, "\uFFFE\uFFFF") {
		return // XML has no way to write these
	}
	body, err := parsed(t, `<a title="{{.Group}}">{{html .Group}}</a>`).Execute(data, SyntaxOf("text/XML", JSON))
	check(t, err)
	var got struct {
		Title string `xml:"title,attr"`
		Text  string `xml:",chardata"`
	}
	check(t, xml.Unmarshal([]byte(body), &got))
	equal(t, got.Title+got.Text, Text.Escape(id+id))
}

// checkMail needs a topic and a client id that look like headers.
func checkMail(t *testing.T, data Data) {
	got, err := parsed(t, "Subject: <{{.Group}}>\n\n{{.Group}}|\n{{with .Result.Maxlag}}{{.Topic}}\n{{.ClientID}}{{end}}").Mail(data)
	check(t, err)
	line := Text.Escape(data.Group)
	equal(t, strings.ContainsAny(line, "\r\n"), false)
	equal(t, got, Mail{"<" + strings.ReplaceAll(line, "=?", "= ?") + ">", "text/plain", line + "|\nContent-Type: text/html\nMIME-version: 1.0"})
}
