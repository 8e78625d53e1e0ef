// Package config holds the one configuration type, the ways to spell it, and
// its validation. An error is one line that names the setting and the fix.
//
// A spelling fills a [Config], starting from [Default], and calls
// [Config.Validate]. That blames a setting by its YAML key, which the spelling
// turns into its own name for it with [setting.Spell].
package config

import (
	"time"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/output/cloudwatch"
	"lag_exporter/internal/output/notify"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// Config is everything that a user can set. A new section is one field here and
// one line in [Config.Validate].
type Config struct {
	Clusters []Cluster `yaml:"clusters"`

	Window     time.Duration `yaml:"status_window"` // over which status is judged
	AllowedLag int64         `yaml:"allowed_lag"`
	Rules      []Rule        `yaml:"group_settings"`

	Interval   time.Duration `yaml:"collect_interval"` // between collections that no scrape asks for
	MaxLookups int           `yaml:"max_lookups"`
	Metrics    Metrics       `yaml:"metrics"`

	Notifiers  []notify.Config   `yaml:"notifiers"`
	CloudWatch cloudwatch.Config `yaml:"cloudwatch"`

	// These belong to one process, and no reload changes them.
	Shard         Shard `yaml:"-"`
	Web           Web   `yaml:"-"`
	BurrowMetrics bool  `yaml:"-"` // the burrow_kafka_ families too
}

// Default returns the settings that hold unless a user gives others. It has no cluster.
func Default() Config {
	return Config{Window: lag.DefaultWindow, Interval: 30 * time.Second, MaxLookups: 20_000, Metrics: Metrics{MaxPositions: 2_000_000}}
}

// Cluster is one Kafka cluster and the checkpoints of the queries that read it.
type Cluster struct {
	Name    string   `yaml:"name"`
	Servers []string `yaml:"servers"`
	// ClientConfig is a Java client.properties. [Flags.Load] fills from it
	// whatever is not set otherwise.
	ClientConfig  string `yaml:"client_config"`
	auth.Settings `yaml:",inline"`

	Groups      setting.Filter             `yaml:"groups"`
	Topics      setting.Filter             `yaml:"topics"`
	Checkpoints []sparkcheckpoint.Location `yaml:"checkpoints"`

	// Only Burrow's file spells these, one for each of its consumer modules.
	KafkaGroups []setting.Filter `yaml:"-"` // if there are any, a group in Kafka must pass one too
	ZooKeepers  []ZooKeeper      `yaml:"-"`
}

// ZooKeeper is a tree of consumers that keep their offsets there.
type ZooKeeper struct {
	Servers []string
	Path    string
	Timeout time.Duration
	Expire  time.Duration // offsets that are this old are left out
	Groups  setting.Filter
}

// Metrics chooses among the series.
type Metrics struct {
	Owners       bool `yaml:"owners"`
	MaxPositions int  `yaml:"max_positions"`
	// Partitions chooses the groups that get per-partition series.
	Partitions setting.Filter `yaml:"partitions"`
}

// Web is the exporter's own ports.
type Web struct {
	Listeners  []Listener // none means the command's default
	ConfigFile string     // exporter-toolkit's, for TLS and basic auth
}

// Listener is one address. With a certificate it serves HTTPS.
type Listener struct {
	Address           string
	CertFile, KeyFile string
}
