package notify

import (
	"embed"
	"errors"
	"slices"
	"strings"
	"text/template"
	"time"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

//go:embed templates
var builtIn embed.FS

// The events.
const (
	opening = "open"
	closing = "close"
)

// message is one notification, and the data of its templates.
type message struct {
	Cluster, Group string
	ID             string    // of the incident; empty without one
	Start          time.Time // of the incident
	Extras         map[string]string
	Result         burrow.GroupStatus

	// Burrow has none of these.
	Event string
	Kind  lag.Kind
	Lag   *burrow.Lag // Result.TotalLag, or nil if that lacks a part
}

// Id is how one of the templates that come with Burrow spells ID.
func (m message) Id() string { return m.ID } //nolint:revive // templates use this name

// masked returns a copy with stand-ins for all text that comes from Kafka or a checkpoint.
func (m message) masked(extras map[string]string) message {
	partition := func(p *burrow.PartitionStatus) *burrow.PartitionStatus {
		if p == nil {
			return nil
		}
		masked := *p
		masked.Topic, masked.Owner, masked.ClientID = mask(p.Topic), mask(p.Owner), mask(p.ClientID)
		return &masked
	}
	m.Cluster, m.Group, m.Extras = trusted(m.Cluster), mask(m.Group), map[string]string{}
	for name, value := range extras {
		m.Extras[name] = trusted(value)
	}
	r := &m.Result
	r.Cluster, r.Group, r.Maxlag, r.Partitions = m.Cluster, m.Group, partition(r.Maxlag), slices.Clone(r.Partitions)
	for i, p := range r.Partitions {
		r.Partitions[i] = partition(p)
	}
	return m
}

// form is a parsed template.
type form struct {
	template *template.Template
	syntax   syntax
}

func parseForm(name, text string, out syntax) (*form, error) {
	t, err := template.New(name).Funcs(functions(out)).Parse(trusted(text))
	if err != nil {
		return nil, err
	}
	for _, defined := range t.Templates() {
		revealToInspectors(defined.Root)
	}
	return &form{t, out}, nil
}

// loadForms returns the templates by event: the user's files, or else the
// built-in one of this name. choose checks a text, and tells its syntax.
func loadForms(c *Config, name string, choose func(text string) (syntax, error)) (map[string]*form, error) {
	load := func(path string) (*form, error) {
		text, err := readTemplate(path, name)
		if err != nil {
			return nil, err
		}
		out, err := choose(text)
		if err != nil {
			return nil, err
		}
		return parseForm(path, text, out)
	}
	open, err := load(c.TemplateOpen)
	if err != nil || !*c.SendClose {
		return map[string]*form{opening: open}, setting.Blame("template_open", err)
	}
	closed, err := load(c.TemplateClose)
	return map[string]*form{opening: open, closing: closed}, setting.Blame("template_close", err)
}

func readTemplate(path, fallback string) (string, error) {
	if path == "" {
		text, err := builtIn.ReadFile("templates/" + fallback + ".tmpl")
		return string(text), err
	}
	text, err := setting.ReadText(path)
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

// execute returns the output for a masked message, stand-ins and all.
func (f *form) execute(m message) (string, error) {
	var out strings.Builder
	err := f.template.Execute(&out, m)
	if err != nil {
		// Templates written for Burrow count on every listed partition having a commit.
		m.Result.Partitions = slices.DeleteFunc(slices.Clone(m.Result.Partitions), func(p *burrow.PartitionStatus) bool { return p.End == nil })
		out.Reset()
		err = f.template.Execute(&out, m)
	}
	if err == nil {
		return out.String(), nil
	}
	reason := err.Error()
	for _, secret := range m.Extras {
		if secret != "" {
			reason = strings.ReplaceAll(reason, secret, "<secret>")
		}
	}
	return "", &refusal{errors.New(restore(strings.ReplaceAll(reason, unmaskName+" ", ""), oneLine))}
}
