package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// Flags is the configuration as spelled on the command line and in the environment.
type Flags struct {
	config Config

	clusterName                                          string
	servers, checkpoints                                 []string
	s3Endpoint                                           string
	groupFilter, groupExclude, topicFilter, topicExclude string
}

// AddFlags adds the flags that all commands share.
func AddFlags(app *kingpin.Application) *Flags {
	f := &Flags{}
	app.Flag("kafka.server", "Bootstrap brokers, repeated or comma-separated.").
		PlaceHolder("localhost:9092").StringsVar(&f.servers)
	app.Flag("kafka.cluster-name", "Adds the label cluster_name to the cluster's series.").
		PlaceHolder("NAME").StringVar(&f.clusterName)
	app.Flag("group.filter", "Export only groups and Spark queries whose id matches this regular expression.").
		PlaceHolder("REGEX").StringVar(&f.groupFilter)
	app.Flag("group.exclude", "Leave out groups and Spark queries whose id matches.").
		PlaceHolder("REGEX").StringVar(&f.groupExclude)
	app.Flag("topic.filter", "Export only topics that match this regular expression.").
		PlaceHolder("REGEX").StringVar(&f.topicFilter)
	app.Flag("topic.exclude", "Leave out topics that match.").
		PlaceHolder("REGEX").StringVar(&f.topicExclude)
	app.Flag("spark.checkpoint", "A Spark checkpoint, or a folder or prefix above many: s3://, s3a://, s3n://, file: or a path. Repeatable.").
		PlaceHolder("[NAME=]LOCATION").StringsVar(&f.checkpoints)
	app.Flag("s3.endpoint", "An S3-compatible store. Without it the AWS SDK's own settings apply.").
		PlaceHolder("URL").StringVar(&f.s3Endpoint)
	app.Flag("status.window", "The span over which status is judged.").
		Default(lag.DefaultWindow.String()).DurationVar(&f.config.Window)
	app.Flag("collect.interval", "The longest gap between collections while something other than Prometheus depends on them.").
		Default("30s").DurationVar(&f.config.Interval)
	app.Flag("time-lag.max-lookups", "Searches by timestamp per collection, to date old records. 0 turns them off.").
		Default("20000").IntVar(&f.config.MaxLookups)
	app.Flag("metrics.owners", "Export kafka_consumer_group_owner_info, one series per owned partition.").
		BoolVar(&f.config.Metrics.Owners)
	app.Flag("metrics.max-positions", "Positions of a cluster that get series of their own; further groups keep their totals. 0 is no limit.").
		Default("2000000").IntVar(&f.config.Metrics.MaxPositions)
	app.Flag("web.listen-address", "Addresses to listen on. Repeatable.").
		PlaceHolder(":11001").StringsVar(&f.config.Web.Listen)
	app.Flag("web.config.file", "An exporter-toolkit file that turns on TLS or basic auth for every route.").
		PlaceHolder("FILE").StringVar(&f.config.Web.ConfigFile)
	return f
}

// Load returns the valid configuration that the parsed flags spell.
func (f *Flags) Load() (*Config, error) {
	cluster := Cluster{Name: f.clusterName, Servers: []string{"localhost:9092"}}
	if len(f.servers) > 0 {
		cluster.Servers = splitList(f.servers)
	}
	var errs [4]error
	cluster.Groups.Include, errs[0] = pattern("--group.filter", f.groupFilter)
	cluster.Groups.Exclude, errs[1] = pattern("--group.exclude", f.groupExclude)
	cluster.Topics.Include, errs[2] = pattern("--topic.filter", f.topicFilter)
	cluster.Topics.Exclude, errs[3] = pattern("--topic.exclude", f.topicExclude)
	if err := cmp.Or(cmp.Or(errs[:]...), validEndpoint(f.s3Endpoint)); err != nil {
		return nil, err
	}
	for _, s := range f.checkpoints {
		location, err := sparkcheckpoint.ParseLocation(s)
		if err != nil {
			return nil, fmt.Errorf("--spark.checkpoint: %w", err)
		}
		location.S3.Endpoint = f.s3Endpoint
		cluster.Checkpoints = append(cluster.Checkpoints, location)
	}
	config := f.config
	config.Clusters = []Cluster{cluster}
	return &config, config.Validate()
}

func splitList(lists []string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
