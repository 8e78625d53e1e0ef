package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint"
)

// Flags is the configuration as spelled on the command line and in the environment.
type Flags struct {
	app      *kingpin.Application
	declared []*flag

	file    string
	config  Config
	cluster Cluster
	listen  []string
	s3      sparkcheckpoint.S3Options
}

// flag is a flag and the YAML key that spells the same setting.
type flag struct {
	*kingpin.FlagClause
	key   string
	typed bool
}

func (f *flag) given() bool { return f.typed || f.HasEnvarValue() }

func (f *flag) String() string {
	if !f.typed && f.HasEnvarValue() || f.Model().Hidden {
		return f.Model().Envar
	}
	return "--" + f.Model().Name
}

// AddFlags adds the flags that all commands share.
func AddFlags(app *kingpin.Application) *Flags {
	f := &Flags{app: app, config: Default()}
	app.Flag("config.file", "A YAML file, for several clusters and per-group settings. SIGHUP reloads it.").PlaceHolder("FILE").StringVar(&f.file)
	f.addCluster()
	f.addTLS()
	f.addSASL()
	f.addGeneral()
	f.addCloudWatch()
	return f
}

// theCluster starts the keys of the one cluster that flags can spell.
const theCluster = "clusters[0]."

func (f *Flags) addCluster() {
	c := &f.cluster
	f.add("kafka.server", theCluster+"servers", "localhost:9092", &c.Servers, "Bootstrap brokers, repeated or comma-separated.")
	f.add("kafka.msk-cluster-arn", theCluster+"msk_cluster_arn", "ARN", &c.MSKClusterARN, "Ask MSK for the bootstrap brokers of this cluster.")
	f.add("kafka.client-config", theCluster+"client_config", "FILE", &c.ClientConfig, "A client.properties, as Kafka's own tools take it.")
	f.add("kafka.cluster-name", theCluster+"name", "NAME", &c.Name, "Adds the label cluster_name to the cluster's series.")
	f.add("kafka.client-id", theCluster+"client_id", "lag_exporter", &c.ClientID, "The client id that brokers see.")
	f.add("group.filter", theCluster+"groups.filter", "REGEX", &c.Groups.Include, "Export only groups and Spark queries whose id matches this regular expression.")
	f.add("group.exclude", theCluster+"groups.exclude", "REGEX", &c.Groups.Exclude, "Leave out groups and Spark queries whose id matches.")
	f.add("topic.filter", theCluster+"topics.filter", "REGEX", &c.Topics.Include, "Export only topics that match this regular expression.")
	f.add("topic.exclude", theCluster+"topics.exclude", "REGEX", &c.Topics.Exclude, "Leave out topics that match.")
	f.add("spark.checkpoint", theCluster+"checkpoints", "[NAME=]LOCATION", &c.Checkpoints,
		"A Spark checkpoint, or a folder or prefix above many: s3://, s3a://, s3n://, file: or a path. Repeatable.")
	f.add("s3.endpoint", theCluster+"checkpoints[0].s3.endpoint", "URL", &f.s3.Endpoint, "An S3-compatible store. Without it the AWS SDK's own settings apply.")
	f.add("s3.region", theCluster+"checkpoints[0].s3.region", "REGION", &f.s3.Region, "The region to try first for the checkpoints.")
	f.add("s3.role-arn", theCluster+"checkpoints[0].s3.role_arn", "ARN", &f.s3.RoleARN, "A role to assume for reading the checkpoints.")
}

func (f *Flags) addTLS() {
	t, key := &f.cluster.TLS, theCluster+"tls."
	f.add("tls.enabled", key+"enabled", "", &t.Enabled, "Connect to Kafka with TLS. Any other --tls flag implies it.")
	f.add("tls.ca-file", key+"ca_file", "FILE", &t.CAFile, "The certificates to trust, in place of the system's: PEM, PKCS12 or JKS.")
	f.addSecret("tls.ca-password", key+"ca_password", &t.CAPassword, "the password of --tls.ca-file")
	f.add("tls.cert-file", key+"cert_file", "FILE", &t.CertFile, "The client certificate: PEM, or PKCS12 or JKS with its key.")
	f.addSecret("tls.cert-password", key+"cert_password", &t.CertPassword, "the password of --tls.cert-file")
	f.add("tls.key-file", key+"key_file", "FILE", &t.KeyFile, "The client's PEM key, if it is not in --tls.cert-file.")
	f.addSecret("tls.key-password", key+"key_password", &t.KeyPassword, "the key's own password")
	f.add("tls.server-name", key+"server_name", "NAME", &t.ServerName, "The name to expect in the brokers' certificates, in place of their addresses.")
	f.add("tls.skip-hostname-verify", key+"skip_hostname_verify", "", &t.SkipHostnameVerify, "Accept a trusted certificate that names another host.")
	f.add("tls.insecure-skip-tls-verify", key+"insecure_skip_verify", "", &t.InsecureSkipVerify, "Accept any certificate.")
}

func (f *Flags) addSASL() {
	s, key := &f.cluster.SASL, theCluster+"sasl."
	f.add("sasl.mechanism", key+"mechanism", "NAME", &s.Mechanism, "Turns SASL on: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or AWS_MSK_IAM.")
	f.add("sasl.username", key+"username", "NAME", &s.Username, "The user, OAuth client id or Kerberos principal.")
	f.addSecret("sasl.password", key+"password", &s.Password, "the password or OAuth client secret")
	f.add("sasl.oauthbearer-token-url", key+"oauth.token_url", "URL", &s.OAuth.TokenURL, "Where to get tokens with the client credentials grant.")
	f.add("sasl.oauthbearer-scopes", key+"oauth.scopes", "SCOPE", &s.OAuth.Scopes, "Scopes to ask for, repeated or comma-separated.")
	f.add("sasl.oauthbearer-ca-file", key+"oauth.ca_file", "FILE", &s.OAuth.CAFile, "The certificates to trust for the token server.")
	f.add("sasl.service-name", key+"kerberos.service_name", "kafka", &s.Kerberos.ServiceName, "The brokers' Kerberos service name.")
	f.add("sasl.kerberos-config-path", key+"kerberos.config_file", "/etc/krb5.conf", &s.Kerberos.ConfigFile, "The Kerberos configuration.")
	f.add("sasl.realm", key+"kerberos.realm", "REALM", &s.Kerberos.Realm, "The Kerberos realm, if not the principal's or the default one.")
	f.add("sasl.keytab-path", key+"kerberos.keytab_file", "FILE", &s.Kerberos.KeytabFile, "A Kerberos keytab, in place of a password.")
	f.add("sasl.ticket-cache-path", key+"kerberos.cache_file", "FILE", &s.Kerberos.CacheFile, "A Kerberos ticket cache that kinit keeps fresh, in place of a keytab.")
	f.add("sasl.aws-region", key+"aws.region", "REGION", &s.AWS.Region, "The MSK cluster's region, if its ARN or its brokers' names do not give it.")
	f.add("sasl.aws-profile", key+"aws.profile", "NAME", &s.AWS.Profile, "The AWS profile to use for MSK.")
	f.add("sasl.aws-role-arn", key+"aws.role_arn", "ARN", &s.AWS.RoleARN, "A role to assume for MSK.")
	f.add("sasl.aws-external-id", key+"aws.external_id", "ID", &s.AWS.ExternalID, "The external id that the role asks for.")
}

func (f *Flags) addGeneral() {
	c := &f.config
	f.add("shard", "shard", "I/N", &c.Shard, "Export only this share of the groups and Spark queries, with I from 0.")
	f.add("status.window", "status_window", "5m", &c.Window, "The span over which status is judged.")
	f.add("status.allowed-lag", "allowed_lag", "0", &c.AllowedLag, "A partition this many offsets behind is still OK.")
	f.add("collect.interval", "collect_interval", c.Interval.String(), &c.Interval,
		"The longest gap between collections while something other than Prometheus depends on them.")
	f.add("time-lag.max-lookups", "max_lookups", fmt.Sprint(c.MaxLookups), &c.MaxLookups, "Searches by timestamp per collection, to date old records. 0 turns them off.")
	f.add("metrics.owners", "metrics.owners", "", &c.Metrics.Owners, "Export kafka_consumer_group_owner_info, one series per owned partition.")
	f.add("metrics.partitions-filter", "metrics.partitions.filter", "REGEX", &c.Metrics.Partitions.Include,
		"Only groups and Spark queries whose id matches get per-partition series. Totals always stay.")
	f.add("metrics.partitions-exclude", "metrics.partitions.exclude", "REGEX", &c.Metrics.Partitions.Exclude, "Groups and Spark queries whose id matches get totals only.")
	f.add("metrics.max-positions", "metrics.max_positions", fmt.Sprint(c.Metrics.MaxPositions), &c.Metrics.MaxPositions,
		"Positions of a cluster that get series of their own; further groups keep their totals. 0 is no limit.")
	f.add("web.listen-address", "web.listeners", ":11001", &f.listen, "Addresses to listen on. Repeatable.")
	f.add("web.config.file", "web.config_file", "FILE", &c.Web.ConfigFile, "An exporter-toolkit file that turns on TLS or basic auth for every route.")
}

func (f *Flags) addCloudWatch() {
	c, key := &f.config.CloudWatch, "cloudwatch."
	f.add("cloudwatch.namespace", key+"namespace", "NAME", &c.Namespace, "Publish MSK's lag metrics to CloudWatch under this namespace, once a minute. AWS bills each series.")
	f.add("cloudwatch.cluster-name", key+"cluster_name", "NAME", &c.ClusterName,
		"The dimension Cluster Name of a cluster that has no name. Without it: the name in its MSK ARN, or default.")
	f.add("cloudwatch.group-filter", key+"groups.filter", "REGEX", &c.Groups.Include, "Publish only groups and Spark queries whose id matches.")
	f.add("cloudwatch.group-exclude", key+"groups.exclude", "REGEX", &c.Groups.Exclude, "Do not publish groups and Spark queries whose id matches.")
	f.add("cloudwatch.partitions", key+"partitions", "", &c.Partitions, "Publish OffsetLag and EstimatedTimeLag too: two more series a partition.")
	f.add("cloudwatch.region", key+"region", "REGION", &c.Region, "The region to publish in. Without it the AWS SDK's own settings apply.")
	f.add("cloudwatch.endpoint", key+"endpoint", "URL", &c.Endpoint, "An address in place of the region's, such as a VPC endpoint.")
	f.add("cloudwatch.role-arn", key+"role_arn", "ARN", &c.RoleARN, "A role to assume for publishing.")
}

// add declares a flag that sets what setting points to. The help shows example
// after the name: the default, or the kind of value.
func (f *Flags) add(name, key, example string, setting any, help string) *flag {
	added := &flag{FlagClause: f.app.Flag(name, help).PlaceHolder(example), key: key}
	added.IsSetByUser(&added.typed).SetValue(value{reflect.ValueOf(setting).Elem()})
	f.declared = append(f.declared, added)
	return added
}

// addSecret declares NAME-file, and NAME for the environment alone.
func (f *Flags) addSecret(name, key string, secret *setting.Secret, what string) {
	f.add(name+"-file", key, "FILE", &secret.File, "A file that holds "+what+".")
	text := f.add(name, key, "", &secret.Text, "")
	text.Hidden().PreAction(func(*kingpin.ParseContext) error {
		return fmt.Errorf("--%s would show in the process list; use --%[1]s-file or %s", name, text)
	})
}

// value makes a setting a kingpin.Value that reads text as the YAML file does.
type value struct{ setting reflect.Value }

func (v value) String() string { return "" }

func (v value) IsBoolFlag() bool { return v.setting.Kind() == reflect.Bool }

func (v value) IsCumulative() bool { return v.setting.Kind() == reflect.Slice }

func (v value) Set(text string) error {
	if b, ok := v.setting.Addr().Interface().(*bool); ok && (text == "0" || text == "1") { // usual in the environment
		*b = text == "1"
		return nil
	}
	if !v.IsCumulative() {
		return parse(v.setting, text)
	}
	item := reflect.New(v.setting.Type().Elem()).Elem()
	err := parse(item, text)
	v.setting.Set(reflect.Append(v.setting, item))
	return err
}

// ClusterFlag returns the name of a flag that was given and spells part of a
// cluster, or "". Flags that start with one of except do not count.
func (f *Flags) ClusterFlag(except ...string) string {
	for _, flag := range f.declared {
		counts := flag.given() && strings.HasPrefix(flag.key, theCluster)
		for _, prefix := range except {
			counts = counts && !strings.HasPrefix(flag.Model().Name, prefix)
		}
		if counts {
			return flag.String()
		}
	}
	return ""
}

// File returns the value of --config.file.
func (f *Flags) File() string { return f.file }
