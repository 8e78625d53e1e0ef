package config

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint/stores"
)

// Validate returns the first thing that is wrong, as a [*setting.Error]. It contacts nobody.
func (c *Config) Validate() error {
	return cmp.Or(
		setting.Require(c.Window >= time.Second, "status_window", "give at least 1s, such as 5m"),
		setting.Require(c.AllowedLag >= 0, "allowed_lag", "give 0 or more"),
		setting.Require(c.Interval >= 100*time.Millisecond, "collect_interval", "give at least 100ms, such as 30s"),
		setting.Require(c.Timeout == 0 || c.Timeout >= time.Second && c.Timeout <= 2*time.Minute, "collect_timeout", "give 1s to 2m, such as 30s"),
		setting.Require(c.MaxLookups >= 0, "max_lookups", "give 0, which turns searches off, or more"),
		setting.Require(c.Metrics.MaxPositions >= 0, "metrics.max_positions", "give 0, which is no limit, or more"),
		setting.Each("web.listeners", c.Web.Listeners, c.Web.validateListener),
		setting.WithKey("peers", c.Peers.validate()),
		c.validateClusters(),
		setting.Each("group_settings", c.Rules, c.validateRule),
		setting.Each("notifiers", c.Notifiers, func(n *Notifier) error { return new(n.WithDefaults()).validate(c.Clusters) }),
		setting.Require(c.CloudWatch.ClusterName == "" || len(c.Clusters) == 1 && c.Clusters[0].Name == "",
			"cloudwatch.cluster_name", "CloudWatch gets a named cluster under that name; keep one of the two"),
	)
}

func (c *Config) validateClusters() error {
	named := map[string]bool{}
	return cmp.Or(
		setting.Require(len(c.Clusters) > 0, "clusters", "name at least one cluster"),
		setting.Each("clusters", c.Clusters, func(cluster *Cluster) error {
			// Burrow's API finds a cluster in any letter case.
			name := strings.ToLower(cluster.Name)
			taken := named[name]
			named[name] = true
			return cmp.Or(
				setting.Require(name != "" || len(c.Clusters) == 1, "name", "each of several clusters needs a name"),
				setting.Require(!taken, "name", "two clusters are named %q; rename one", cluster.Name),
				cluster.validate(),
			)
		}),
	)
}

func (c *Cluster) validate() error {
	return cmp.Or(
		setting.Require(utf8.ValidString(c.Name), "name", "%q is not UTF-8", c.Name),
		setting.Require(len(c.Servers) > 0 || c.MSKClusterARN != "", "servers", "name a broker, such as broker1:9092"),
		setting.Require(len(c.Servers) == 0 || c.MSKClusterARN == "", "msk_cluster_arn", "it finds the brokers, so give it or their addresses, not both"),
		setting.Each("servers", c.Servers, validateServer),
		setting.WithKey("checkpoints", stores.Validate(c.Checkpoints)),
		setting.Each("zookeepers", c.ZooKeepers, validateZooKeeper),
	)
}

func validateServer(addr *string) error {
	host, port, err := net.SplitHostPort(*addr)
	return cmp.Or(
		setting.Require(!strings.Contains(*addr, "@"), "", "an address takes no user or password; write it as host:port"),
		setting.Require(err == nil && host != "" && !strings.ContainsAny(host, "/ \t\"'") && isPort(port, 1),
			"", "%q is not a broker's address; write it as host:port, such as broker1:9092", *addr),
	)
}

func validateZooKeeper(z *ZooKeeper) error {
	ok := len(z.Servers) > 0 && setting.Each("", z.Servers, validateServer) == nil
	return setting.Require(ok, "servers", "name each ZooKeeper server as host:port, such as zookeeper1:2181")
}

func (w *Web) validateListener(l *Listener) error {
	_, port, err := net.SplitHostPort(l.Address)
	if err != nil || !isPort(port, 0) {
		return setting.Errorf("address", "%q is not an address; write it as :11001 or 127.0.0.1:11001", l.Address)
	}
	first := slices.IndexFunc(w.Listeners, func(other Listener) bool { return other.Address == l.Address })
	return cmp.Or(
		setting.Require(port == "0" || &w.Listeners[first] == l, "address", "%q is given twice; remove one", l.Address),
		setting.Require(w.ConfigFile == "" || l.CertFile == "", "cert_file", "--web.config.file sets TLS for every listener; keep one of the two"),
	)
}

func isPort(s string, lowest uint64) bool {
	port, err := strconv.ParseUint(s, 10, 16)
	return err == nil && port >= lowest
}
