// Package config holds the one configuration type, the ways to spell it, and
// its validation. An error is one line that names the setting and the fix.
package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// Config is everything that a user can set.
type Config struct {
	Clusters []Cluster

	Window     time.Duration // over which status is judged
	Interval   time.Duration // between collections that no scrape asks for
	MaxLookups int

	Metrics Metrics
	Web     Web
}

// Cluster is one Kafka cluster and the checkpoints of the queries that read it.
type Cluster struct {
	Name        string
	Servers     []string
	Groups      Filter
	Topics      Filter
	Checkpoints []sparkcheckpoint.Location
}

// Metrics chooses among the series.
type Metrics struct {
	Owners       bool
	MaxPositions int
}

// Web is the exporter's own port.
type Web struct {
	Listen     []string // empty means the command's default
	ConfigFile string   // exporter-toolkit's, for TLS and basic auth
}

// Policy returns how the groups are judged.
func (c *Config) Policy() lag.Policy { return lag.Policy{Window: c.Window} }

// Validate returns the first thing that is wrong.
func (c *Config) Validate() error {
	switch {
	case c.Window < time.Second:
		return errors.New("--status.window: give at least 1s, such as 5m")
	case c.Interval < 100*time.Millisecond:
		return errors.New("--collect.interval: give at least 100ms, such as 30s")
	case c.MaxLookups < 0:
		return errors.New("--time-lag.max-lookups: give 0, which turns searches off, or more")
	case c.Metrics.MaxPositions < 0:
		return errors.New("--metrics.max-positions: give 0, which is no limit, or more")
	}
	for _, addr := range c.Web.Listen {
		if _, port, err := net.SplitHostPort(addr); err != nil || !isPort(port, 0) {
			return fmt.Errorf("--web.listen-address: %q is not an address; write it as :11001 or 127.0.0.1:11001", addr)
		}
	}
	for i := range c.Clusters {
		if err := c.Clusters[i].validate(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) validate() error {
	if !utf8.ValidString(c.Name) {
		return fmt.Errorf("--kafka.cluster-name: %q is not UTF-8", c.Name)
	}
	if len(c.Servers) == 0 {
		return errors.New("--kafka.server: name a broker, such as broker1:9092")
	}
	for _, addr := range c.Servers {
		if strings.Contains(addr, "@") {
			return errors.New("--kafka.server: an address takes no user or password; write it as host:port")
		}
		host, port, err := net.SplitHostPort(addr)
		if err != nil || host == "" || strings.ContainsAny(host, "/ \t\"'") || !isPort(port, 1) {
			return fmt.Errorf("--kafka.server: %q is not a broker's address; write it as host:port, such as broker1:9092", addr)
		}
	}
	for _, l := range c.Checkpoints {
		if err := validEndpoint(l.S3.Endpoint); err != nil {
			return err
		}
		if err := l.Validate(); err != nil {
			return fmt.Errorf("--spark.checkpoint: %w", err)
		}
	}
	return nil
}

func validEndpoint(endpoint string) error {
	u, err := url.Parse(endpoint)
	if endpoint != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("--s3.endpoint: write it as a URL without a user or password, such as https://s3.example.com:9000")
	}
	return nil
}

func isPort(s string, lowest uint64) bool {
	port, err := strconv.ParseUint(s, 10, 16)
	return err == nil && port >= lowest
}
