package config

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// The classes of notifier.
const (
	HTTPNotifier  = "http"
	EmailNotifier = "email"
	NullNotifier  = "null" // sends nothing
)

// Notifier is one notifier. A zero field takes its default. The defaults are
// Burrow's, except those of SendInterval and SendClose.
type Notifier struct {
	Name  string `yaml:"name"`  // the class if empty
	Class string `yaml:"class"` // email if there is a Server, else http

	Cluster      string         `yaml:"cluster"` // empty is every cluster
	Groups       setting.Filter `yaml:"groups"`
	Threshold    int            `yaml:"threshold"`     // the lowest group status that is sent: 2, WARN
	Interval     time.Duration  `yaml:"interval"`      // between checks of the groups: 1m
	SendInterval time.Duration  `yaml:"send_interval"` // between reminders: 1h
	SendOnce     bool           `yaml:"send_once"`
	SendClose    *bool          `yaml:"send_close"` // true, unless there is only a TemplateOpen

	Format        string                    `yaml:"format"`         // of the built-in HTTP templates: json or slack
	TemplateOpen  string                    `yaml:"template_open"`  // a file
	TemplateClose string                    `yaml:"template_close"` // a file
	Extras        map[string]setting.Secret `yaml:"extras"`

	Timeout  time.Duration  `yaml:"timeout"` // of one attempt: 5s, or 30s for email
	Username string         `yaml:"username"`
	Password setting.Secret `yaml:"password"`
	ExtraCA  string         `yaml:"extra_ca"` // a PEM file, added to the system's roots
	NoVerify bool           `yaml:"insecure_skip_verify"`

	URL              setting.Secret            `yaml:"url"`          // a template
	URLClose         setting.Secret            `yaml:"url_close"`    // URL if not set
	Method           string                    `yaml:"method"`       // POST
	MethodClose      string                    `yaml:"method_close"` // POST
	Headers          map[string]setting.Secret `yaml:"headers"`
	KeepAlive        time.Duration             `yaml:"keepalive"` // of TCP: 5m
	DisableKeepAlive bool                      `yaml:"disable_http_keepalive"`

	Server   string   `yaml:"server"`
	Port     int      `yaml:"port"` // 587
	From     string   `yaml:"from"`
	To       []string `yaml:"to"`        // each may be a comma-separated list
	AuthType string   `yaml:"auth_type"` // xoauth2 if there is a TokenURL, plain if a Username, else none
	Hello    string   `yaml:"hello"`     // the name to greet the server with: this host's

	// The client credentials grant, for xoauth2. Password is the client secret.
	TokenURL string   `yaml:"token_url"`
	ClientID string   `yaml:"client_id"`
	Scopes   []string `yaml:"scopes"`
}

// WithDefaults returns the settings that are in effect.
func (c Notifier) WithDefaults() Notifier {
	class, timeout, authType := HTTPNotifier, 5*time.Second, "none"
	if c.Server != "" {
		class = EmailNotifier
	}
	if c.Class = cmp.Or(word(c.Class), class); c.Class == EmailNotifier {
		timeout = 30 * time.Second
	}
	if c.Username != "" {
		authType = "plain"
	}
	if c.TokenURL != "" {
		authType = "xoauth2"
	}
	c.Name, c.Format = cmp.Or(c.Name, c.Class), word(c.Format)
	c.Threshold = cmp.Or(c.Threshold, int(lag.Warn))
	c.Interval, c.SendInterval = cmp.Or(c.Interval, time.Minute), cmp.Or(c.SendInterval, time.Hour)
	c.SendClose = cmp.Or(c.SendClose, new(c.TemplateOpen == "" || c.TemplateClose != ""))
	c.Timeout, c.KeepAlive = cmp.Or(c.Timeout, timeout), cmp.Or(c.KeepAlive, 5*time.Minute)
	c.URLClose = cmp.Or(c.URLClose, c.URL)
	c.Method = strings.ToUpper(cmp.Or(word(c.Method), http.MethodPost))
	c.MethodClose = strings.ToUpper(cmp.Or(word(c.MethodClose), http.MethodPost))
	c.Server, c.Port, c.AuthType = word(c.Server), cmp.Or(c.Port, 587), cmp.Or(word(c.AuthType), authType)
	return c
}

func word(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// validate checks the values. Files and templates are checked when the notifier is built.
func (c *Notifier) validate(clusters []Cluster) error {
	named := func(cluster Cluster) bool {
		return strings.EqualFold(c.Cluster, cmp.Or(cluster.Name, lag.UnnamedCluster))
	}
	return cmp.Or(
		setting.Require(c.Cluster == "" || slices.ContainsFunc(clusters, named), "cluster", "no cluster is named %q", c.Cluster),
		setting.Require(c.Class == HTTPNotifier || c.Class == EmailNotifier || c.Class == NullNotifier, "class", "give http, email or null; Slack is reached by http"),
		setting.Require(c.Threshold > 0, "threshold", "give 2 for WARN and ERR, or 3 for ERR alone"),
		setting.Require(c.Interval >= 100*time.Millisecond, "interval", "give at least 100ms, such as 1m"),
		setting.Require(c.SendInterval > 0, "send_interval", "give a positive duration, such as 1h"),
		setting.Require(c.Timeout > 0, "timeout", "give a positive duration, such as 5s"),
		setting.Require(c.Format == "" || c.Format == "json" || c.Format == "slack", "format", "give json or slack"),
		setting.Require(c.Class != HTTPNotifier || c.URL.IsSet(), "url", "give the address to send to, or a server for email"),
		setting.Require(c.Class != EmailNotifier || c.Server != "", "server", "name the mail server, such as smtp.example.com"),
		setting.Require(!*c.SendClose || c.TemplateOpen == "" || c.TemplateClose != "" || c.Class == NullNotifier,
			"template_close", "a receiver with a template of its own needs one for the close too"),
	)
}
