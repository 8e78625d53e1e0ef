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
	Checkpoints []stores.Location
	KeepQuery   func(id string) bool
}

// ClusterConfig turns all.Clusters[i] into what the collector needs. It reads the
// cluster's certificates and passwords, and contacts nobody.
func ClusterConfig(all *config.Config, i int, logger *slog.Logger) (Cluster, error) {
	c, authLogger := &all.Clusters[i], logger
	if c.Name != "" {
		authLogger = logger.With("cluster", c.Name)
	}
	access, err := auth.New(c.Settings, c.Servers, authLogger)
	if err != nil {
		return Cluster{}, all.NameSetting(setting.Blame(setting.Index("clusters", i), err))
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
	return Cluster{Checkpoints: c.Checkpoints, KeepQuery: keep, ClusterConfig: collector.ClusterConfig{
		Name:       c.Name,
		Kafka:      kafka.Config{Servers: c.Servers, Options: access.Options, Resolve: access.Resolve, KeepGroup: keepGroup, KeepTopic: c.Topics.Keep},
		Sources:    sources,
		Policy:     all.Policy(c.Name),
		MaxLookups: all.MaxLookups,
		Logger:     logger,
	}}, nil
}

// Open returns the cluster, with its checkpoints as the first source. It contacts nobody.
func (c Cluster) Open() (*collector.Cluster, error) {
	if len(c.Checkpoints) > 0 {
		open := func(onRequest func(string)) (collector.Source, error) {
			return stores.Open(c.Checkpoints, sparkcheckpoint.Options{KeepQuery: c.KeepQuery, KeepTopic: c.Kafka.KeepTopic}, onRequest)
		}
		c.Sources = append([]collector.SourceConfig{{Kind: lag.Spark, Name: "checkpoint", Noun: "checkpoint", Open: open}}, c.Sources...)
	}
	return collector.NewCluster(c.ClusterConfig)
}

func (s *server) openCluster(all *config.Config, i int) (*collector.Cluster, error) {
	c, err := ClusterConfig(all, i, s.Logger)
	if err != nil {
		return nil, err
	}
	c.AllTopics, c.Filter = all.Burrow.Metrics, s.hiddenIn(c.Name).Filter
	return c.Open()
}

// CloseClusters closes each of them.
func CloseClusters(clusters []*collector.Cluster) {
	for _, c := range clusters {
		c.Close()
	}
}
