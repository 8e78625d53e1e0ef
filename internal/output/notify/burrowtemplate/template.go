// Package burrowtemplate runs the templates that users write for notifications.
// They are Go text templates with Burrow's data and functions.
//
// Whoever can reach Kafka chooses group ids, topics and client ids, and templates
// written for Burrow print them without escaping. So, as in html/template, every
// value that a template prints passes through an escaper. Only the template's own
// text and the configured extras are sent as written.
package burrowtemplate

import (
	"errors"
	"slices"
	"strings"
	"text/template"
	"time"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
)

// Data is what a template can print. Users' templates depend on the field names.
type Data struct {
	Cluster, Group string
	ID             string    // of the incident; empty without one
	Start          time.Time // of the incident
	Extras         map[string]string
	Result         burrow.GroupStatus

	// Burrow has none of these.
	Event   string
	Kind    lag.Kind
	Lag     *burrow.Lag    // Result.TotalLag, or nil if the lag of a partition is unknown
	TimeLag *time.Duration // the largest of the group's topics, or nil if that is unknown
	Urgency lag.Urgency
	Finding diagnosis.Finding // for the topic that is worst off; empty in a close
}

// Id is how one of the templates that come with Burrow spells ID.
func (d Data) Id() string { return d.ID } //nolint:revive // templates use this name

// Template is a parsed template. It is safe for concurrent use.
type Template struct{ parsed *template.Template }

// Parse parses a template. The name appears in errors.
func Parse(name, text string) (*Template, error) {
	t, err := template.New(name).Funcs(functions).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range t.Templates() {
		addEscapers(defined.Root)
	}
	return &Template{t}, nil
}

// Execute returns the output, with each printed value escaped for the syntax.
// An error quotes no extra, since extras may be secrets.
func (t *Template) Execute(data Data, syntax Syntax) (string, error) {
	return t.execute(data, escaper{syntax, syntax.Escape})
}

const placeholder = "\x00"

// outline returns the output with a placeholder in place of each value that
// could come from Kafka. It shows which parts of the output the operator wrote,
// and has the same lines as the output in any syntax.
func (t *Template) outline(data Data) (string, error) {
	return t.execute(data, escaper{Text, func(text string) string {
		if slices.Contains([]string{data.Cluster, data.ID, data.Event, string(data.Kind)}, text) {
			return Text.Escape(text)
		}
		return placeholder
	}})
}

func (t *Template) execute(data Data, e escaper) (string, error) {
	bound, err := t.parsed.Clone()
	if err != nil {
		return "", err
	}
	bound.Funcs(template.FuncMap{escapeValue: e.value, escapeOperand: e.operand})
	root := struct {
		Data
		Extras map[string]extra
	}{data, map[string]extra{}}
	for name, value := range data.Extras {
		root.Extras[name] = extra(value)
	}

	var out strings.Builder
	if err = bound.Execute(&out, root); err != nil {
		// Templates written for Burrow count on every listed partition having a commit.
		root.Result.Partitions = slices.DeleteFunc(slices.Clone(data.Result.Partitions), func(p *burrow.PartitionStatus) bool { return p.End == nil })
		out.Reset()
		err = bound.Execute(&out, root)
	}
	if err == nil {
		return out.String(), nil
	}
	reason := err.Error()
	for _, secret := range data.Extras {
		if secret != "" {
			reason = strings.ReplaceAll(reason, secret, "<secret>")
		}
	}
	return "", errors.New(Text.Escape(reason))
}
