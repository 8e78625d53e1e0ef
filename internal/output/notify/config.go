package notify

import (
	"cmp"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

// Config is one notifier.
type Config = config.Notifier

// The classes of notifier.
const (
	HTTP  = config.HTTPNotifier
	Email = config.EmailNotifier
	Null  = config.NullNotifier
)

// check returns the first setting that is wrong in itself, without reading a file.
func (n *notifier) check() error {
	c := &n.Config
	return cmp.Or(
		setting.Require(c.Class == HTTP || c.Class == Email || c.Class == Null, "class", "give http, email or null; Slack is reached by http"),
		setting.Require(c.Threshold > 0, "threshold", "give 2 for WARN and ERR, or 3 for ERR alone"),
		setting.Require(c.Interval >= 100*time.Millisecond, "interval", "give at least 100ms, such as 1m"),
		setting.Require(c.SendInterval > 0, "send_interval", "give a positive duration, such as 1h"),
		setting.Require(c.Timeout > 0, "timeout", "give a positive duration, such as 5s"),
		setting.Require(c.Format == "" || c.Format == "json" || c.Format == "slack", "format", "give json or slack"),
		setting.Require(c.Class != HTTP || c.URL.IsSet(), "url", "give the address to send to, or a server for email"),
		setting.Require(c.Class != Email || c.Server != "", "server", "name the mail server, such as smtp.example.com"),
		setting.Require(!*c.SendClose || c.TemplateOpen == "" || c.TemplateClose != "" || c.Class == Null,
			"template_close", "a receiver with a template of its own needs one for the close too"),
	)
}
