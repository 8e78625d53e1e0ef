package kafkaexporter

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

// kafka_exporter's defaults, variables and values.
const (
	defaultListen    = ":9308"
	defaultZooKeeper = "localhost:2181"

	passwordVariable = "SASL_USER_PASSWORD"
	tokenURLVariable = "SASL_OAUTHBEARER_TOKEN_URL"

	keytabAuth = "keytabAuth"
	userAuth   = "userAuth"
)

// Apply changes a loaded configuration as kafka_exporter's flags and variables
// say. It does nothing if the mode is off.
func (f *Flags) Apply(c *config.Config) error {
	if !f.on {
		return nil
	}
	if f.metricsPath != "" && !strings.HasPrefix(f.metricsPath, "/") {
		return errors.New("--web.telemetry-path: give a path that starts with /, such as /metrics")
	}
	labels, err := parseLabels(f.labels, c.Clusters[0].Name != "")
	if err != nil {
		return fmt.Errorf("--kafka.labels: %w", err)
	}
	c.KafkaExporter = &config.KafkaExporter{Labels: labels, AssignedOnly: !f.showAll, MetricsPath: f.metricsPath}
	if err := cmp.Or(f.applyToCluster(c), f.applyToPorts(c)); err != nil {
		return err
	}
	return c.NameSetting(c.Validate())
}

func (f *Flags) applyToCluster(c *config.Config) error {
	if len(c.Clusters) > 1 {
		if given := f.firstGiven("sasl.enabled", "sasl.kerberos-auth-type", "use.consumelag.zookeeper"); given != "" {
			return fmt.Errorf("%s: it is for one cluster, and the file names several", given)
		}
		return nil
	}
	cluster := &c.Clusters[0]
	if f.useZooKeeper {
		nameSetting(c, setting.Index("clusters[0].zookeepers", len(cluster.ZooKeepers)), "--zookeeper.server")
		cluster.ZooKeepers = append(cluster.ZooKeepers, config.ZooKeeper{Servers: zooKeeperAddresses(f.zooKeepers)})
	}
	return f.applyToSASL(&cluster.SASL)
}

func zooKeeperAddresses(given []string) []string {
	var addrs []string
	for addr := range strings.SplitSeq(cmp.Or(strings.Join(given, ","), defaultZooKeeper), ",") {
		if addr = strings.TrimSpace(addr); !strings.Contains(addr, ":") {
			addr += ":2181"
		}
		addrs = append(addrs, addr)
	}
	return addrs
}

func (f *Flags) applyToSASL(s *auth.SASL) error {
	if f.saslEnabled {
		s.Mechanism = cmp.Or(s.Mechanism, auth.Plain)
	}
	switch {
	case s.Mechanism != "" && !f.saslEnabled && f.firstGiven("sasl.enabled") != "":
		return errors.New("--no-sasl.enabled: --sasl.mechanism turns SASL on; keep one of the two")
	case f.kerberosAuthType != "" && s.Mechanism != auth.GSSAPI:
		return errors.New("--sasl.kerberos-auth-type: it needs --sasl.mechanism=gssapi")
	case f.kerberosAuthType == keytabAuth && s.Kerberos.KeytabFile == "":
		return errors.New("--sasl.kerberos-auth-type: " + keytabAuth + " needs --sasl.keytab-path")
	case f.kerberosAuthType == userAuth:
		s.Kerberos.KeytabFile = "" // charts pass a keytab with either type, and it would win over the password
	}
	if s.Mechanism != "" && s.Mechanism != auth.MSKIAM && !s.Password.IsSet() && os.Getenv(passwordVariable) != "" {
		s.Password = setting.Secret{Env: passwordVariable}
	}
	if s.Mechanism == auth.OAuthBearer {
		s.OAuth.TokenURL = cmp.Or(s.OAuth.TokenURL, os.Getenv(tokenURLVariable))
	}
	return nil
}

func (f *Flags) applyToPorts(c *config.Config) error {
	if len(c.Web.Listeners) == 0 {
		c.Web.Listeners = []config.Listener{{Address: defaultListen}}
	}
	switch {
	case !f.https && (f.mutualTLS || f.caFile+f.certFile+f.keyFile != ""):
		return errors.New("--server.tls.enabled: the other --server.tls flags need it; add it, or remove them to serve plain HTTP")
	case !f.https:
		return nil
	case f.certFile == "" || f.keyFile == "":
		return errors.New("--server.tls.enabled: it needs --server.tls.cert-file and --server.tls.key-file")
	case f.mutualTLS && f.caFile == "":
		return errors.New("--server.tls.mutual-auth-enabled: it needs --server.tls.ca-file")
	}
	for i := range c.Web.Listeners {
		l, key := &c.Web.Listeners[i], setting.Index("web.listeners", i)
		if l.CertFile, l.KeyFile = f.certFile, f.keyFile; f.mutualTLS {
			l.ClientCAFile = f.caFile
		}
		nameSetting(c, key+".cert_file", "--server.tls.cert-file")
		nameSetting(c, key+".client_ca_file", "--server.tls.ca-file")
	}
	return nil
}

// nameSetting makes errors about the setting at key, or one inside it, name this flag.
func nameSetting(c *config.Config, key, flag string) {
	others := c.Origin
	c.Origin = func(wrong string) string {
		if strings.HasPrefix(wrong, key) {
			return flag
		}
		return others(wrong)
	}
}

// parseLabels reads NAME=VALUE,… as kafka_exporter does, so that the series stay the
// same: an item without "=" is skipped, and a value ends at a second "=".
func parseLabels(text string, clusterHasName bool) (map[string]string, error) {
	labels, taken := map[string]string{}, labelNames
	if clusterHasName {
		taken = append(slices.Clip(taken), "cluster_name")
	}
	for item := range strings.SplitSeq(text, ",") {
		parts := strings.Split(item, "=")
		if len(parts) < 2 {
			continue
		}
		name, value := strings.TrimSpace(parts[0]), parts[1]
		if err := setting.CheckLabelName(name, taken); err != nil {
			return nil, err
		}
		if !utf8.ValidString(value) {
			return nil, fmt.Errorf("the value of %s is not UTF-8", name)
		}
		labels[name] = value
	}
	return labels, nil
}
