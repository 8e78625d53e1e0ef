package burrowtemplate

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzTemplate holds that any template runs without a panic, and that its errors show no extra.
func FuzzTemplate(f *testing.F) {
	f.Add(`{"a": "{{.Group}} {{.Extras.key | printf "%q"}}", "b": {{jsonencoder .Result.Partitions}}}`)
	f.Add("Subject: {{slack .Group}}\nContent-Type: text/html\n{{range $i, $p := .Result.Partitions}}{{divide 1 $i}}{{else}}-{{end}}")
	f.Add(`http://127.0.0.1/{{define "a"}}{{print . "/"}}{{end}}{{with .Extras.key}}{{template "a" .}}{{index . 9}}{{end}}`)
	longLoop := regexp.MustCompile(`(?s)range.*([\d_]{3}|\de|0[xX]|Timestamp|Start|')`)
	f.Fuzz(func(t *testing.T, text string) {
		template, err := Parse("fuzz", text)
		if err != nil || longLoop.MatchString(text) {
			return
		}
		data := about("group", "topic", "client")
		_, bodyErr := template.Execute(data, JSON)
		_, urlErr := template.URL(data)
		_, mailErr := template.Mail(data)
		for _, err := range []error{bodyErr, urlErr, mailErr} {
			if err != nil && strings.Contains(err.Error(), data.Extras["key"]) {
				t.Errorf("%q: %v", text, err)
			}
		}
	})
}
