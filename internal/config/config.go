// Package config is the configuration as plain data. It reads it from flags, a
// YAML file and client.properties, and validates the values.
//
// It builds no client and no output. What can only be found wrong by building
// one, such as a certificate or a template, is found by the server's Validate.
// Both report a setting by its YAML key, and [Config.NameSetting] turns the key
// into the flag or line that the user wrote.
package config

import (
	"errors"
	"fmt"
	"time"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint/stores"
)

// Config is everything that a user can set.
type Config struct {
	Clusters []Cluster `yaml:"clusters"`

	Window     time.Duration `yaml:"status_window"` // over which status is judged
	AllowedLag int64         `yaml:"allowed_lag"`
	Rules      []Rule        `yaml:"group_settings"`

	Interval   time.Duration `yaml:"collect_interval"` // between collections that no scrape asks for
	Timeout    time.Duration `yaml:"collect_timeout"`  // of those; 0 follows the scrapes
	MaxLookups int           `yaml:"max_lookups"`
	Metrics    Metrics       `yaml:"metrics"`

	Notifiers  []Notifier `yaml:"notifiers"`
	CloudWatch CloudWatch `yaml:"cloudwatch"`

	// The YAML file has no keys for these. A reload never changes the shard, the ports, the state directory or the peers.
	StateDir string `yaml:"-"` // empty if nothing is saved
	Peers    Peers  `yaml:"-"`
	Shard    Shard  `yaml:"-"`
	Web      Web    `yaml:"-"`
	Burrow   Burrow `yaml:"-"`
	// KafkaExporter is nil without --compat=kafka_exporter.
	KafkaExporter *KafkaExporter `yaml:"-"`

	// Origin returns the flag, variable or line of a file that sets a key. It may be nil.
	Origin func(key string) string `yaml:"-"`
}

// NameSetting puts the user's name for a setting in front of a [*setting.Error] about it.
func (c *Config) NameSetting(err error) error {
	if wrong, ok := errors.AsType[*setting.Error](err); ok && c.Origin != nil {
		return fmt.Errorf("%s: %w", c.Origin(wrong.Key), wrong.Err)
	}
	return err
}

// Default returns the settings that hold unless a user gives others. It has no cluster.
func Default() Config {
	return Config{Window: lag.DefaultWindow, Interval: 30 * time.Second, MaxLookups: 200_000, Metrics: Metrics{MaxPositions: 2_000_000}}
}

// Cluster is one Kafka cluster and the checkpoints of the queries that read it.
type Cluster struct {
	Name    string   `yaml:"name"`
	Servers []string `yaml:"servers"`
	// ClientConfig is a client.properties, Java's or librdkafka's. [Flags.Load] fills from it
	// whatever is not set otherwise.
	ClientConfig  string `yaml:"client_config"`
	auth.Settings `yaml:",inline"`

	Groups      setting.Filter    `yaml:"groups"`
	Unlisted    []string          `yaml:"unlisted_groups"` // asked for by name, since brokers may not list them
	Topics      setting.Filter    `yaml:"topics"`
	Checkpoints []stores.Location `yaml:"checkpoints"`

	// Burrow's file sets these, one for each of its consumer modules. A flag of kafka_exporter's adds a ZooKeeper.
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

// CloudWatch says what is published, and where. The zero value publishes nothing.
type CloudWatch struct {
	Namespace   string         `yaml:"namespace"`    // turns the output on
	ClusterName string         `yaml:"cluster_name"` // for a cluster that has no name: "default"
	Groups      setting.Filter `yaml:"groups"`
	Partitions  bool           `yaml:"partitions"`

	// Where one of these is empty, the AWS SDK's own settings apply.
	Region   string `yaml:"region"`
	Endpoint string `yaml:"endpoint"`
	RoleARN  string `yaml:"role_arn"`
}

// Web is the exporter's own ports.
type Web struct {
	Listeners   []Listener // none means the command's default
	ConfigFile  string     // exporter-toolkit's, for TLS and basic auth
	DisablePage bool
}

// Burrow is what is offered to the users of Burrow.
type Burrow struct {
	DisableAPI   bool
	AllowChanges bool
	Metrics      bool // the burrow_kafka_ families

	// File holds the tables of Burrow's file, secrets included, or is nil without one.
	File    map[string]any
	Path    string
	Ignored []string // the file's keys that have no effect
}

// KafkaExporter is what is offered to the users of kafka_exporter.
type KafkaExporter struct {
	Labels       map[string]string // added to its series
	AssignedOnly bool              // a group's series cover only the partitions that its members own
	MetricsPath  string            // answers as /metrics does; may be empty
}

// Listener is one address. With a certificate it serves HTTPS.
type Listener struct {
	Address           string
	CertFile, KeyFile string
	ClientCAFile      string // if set, clients need a certificate that it vouches for
}
