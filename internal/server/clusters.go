package server

import (
	"log/slog"
	"slices"

	"lag_exporter/collector"
	"lag_exporter/internal/auth"
	"lag_exporter/internal/compat/burrow/zookeeper"
	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
	"lag_exporter/kafka"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/stores"
)

// Cluster is a cluster that is ready to be opened. Its checkpoints are not yet
// among its sources, so that a command can narrow them or try them one by one.
type Cluster struct {
	collector.ClusterConfig
	Settings    *config.Cluster         // as the user gave them
	NameOf      func(key string) string // the flag, or the place in a file, for one of those settings
	Shard       config.Shard
	Checkpoints []stores.Location
	KeepQuery   func(id string) bool
}

// Clusters turns the configured clusters into what the collector needs. It reads
// their certificates and passwords, and contacts nobody.
func Clusters(all *config.Config, logger *slog.Logger) (clusters []Cluster, err error) {
	err = setting.Each("clusters", all.Clusters, func(c *config.Cluster) error {
		cluster, err := newCluster(all, c, logger)
		prefix := setting.Index("clusters", len(clusters))
		cluster.NameOf = func(key string) string { return all.Origin(setting.Join(prefix, key)) }
		clusters = append(clusters, cluster)
		return err
	})
	return clusters, all.NameSetting(err)
}

func newCluster(all *config.Config, c *config.Cluster, logger *slog.Logger) (Cluster, error) {
	authLogger := logger
	if c.Name != "" {
		authLogger = logger.With("cluster", c.Name)
	}
	access, err := auth.New(c.Settings, c.Servers, authLogger)
	if err != nil {
		return Cluster{}, err
	}
	keep := func(id string) bool { return c.Groups.Keep(id) && all.Shard.Keep(id) }
	keepGroup := func(id string) bool {
		return keep(id) && (len(c.KafkaGroups) == 0 || slices.ContainsFunc(c.KafkaGroups, func(f setting.Filter) bool { return f.Keep(id) }))
	}
	var sources []collector.SourceConfig
	for _, z := range c.ZooKeepers {
		open := func(func(string)) (collector.Source, error) {
			return zookeeper.New(zookeeper.Config{
				Servers: z.Servers, Path: z.Path, Timeout: z.Timeout, Expire: z.Expire,
				KeepGroup: func(id string) bool { return keep(id) && z.Groups.Keep(id) }, KeepTopic: c.Topics.Keep,
			}), nil
		}
		sources = append(sources, collector.SourceConfig{Kind: lag.ZooKeeper, Name: "zookeeper", Noun: "group", Open: open})
	}
	return Cluster{Settings: c, Shard: all.Shard, Checkpoints: c.Checkpoints, KeepQuery: keep, ClusterConfig: collector.ClusterConfig{
		Name:       c.Name,
		Kafka:      kafka.Config{Servers: c.Servers, Options: access.Options, Resolve: access.Resolve, Unlisted: c.Unlisted, KeepGroup: keepGroup, KeepTopic: c.Topics.Keep},
		Sources:    sources,
		Policy:     all.Policy(c.Name),
		MaxLookups: all.MaxLookups,
		Logger:     logger,
	}}, nil
}

// Spark returns the source that reads these checkpoints for the cluster.
func (c Cluster) Spark(locations ...stores.Location) collector.SourceConfig {
	return collector.SourceConfig{Kind: lag.Spark, Name: "checkpoint", Noun: "checkpoint", Open: func(onRequest func(string)) (collector.Source, error) {
		return stores.Open(locations, sparkcheckpoint.Options{KeepQuery: c.KeepQuery, KeepTopic: c.Kafka.KeepTopic}, onRequest)
	}}
}

// Open returns the cluster, with its checkpoints as the first source. It contacts nobody.
func (c Cluster) Open() (*collector.Cluster, error) {
	if len(c.Checkpoints) > 0 {
		c.Sources = append([]collector.SourceConfig{c.Spark(c.Checkpoints...)}, c.Sources...)
	}
	return collector.NewCluster(c.ClusterConfig)
}

// CloseClusters closes each of them.
func CloseClusters(clusters []*collector.Cluster) {
	for _, c := range clusters {
		c.Close()
	}
}
