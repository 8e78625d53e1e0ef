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
)

// ClusterConfig turns all.Clusters[i] into what the collector needs. It reads the
// cluster's certificates and passwords, and contacts nobody.
func ClusterConfig(all *config.Config, i int, logger *slog.Logger) (collector.ClusterConfig, error) {
	c, authLogger := &all.Clusters[i], logger
	if c.Name != "" {
		authLogger = logger.With("cluster", c.Name)
	}
	access, err := auth.New(c.Settings, c.Servers, authLogger)
	if err != nil {
		return collector.ClusterConfig{}, all.NameSetting(setting.Blame(setting.Index("clusters", i), err))
	}
	keep := func(id string) bool { return c.Groups.Keep(id) && all.Shard.Keep(id) }
	keepGroup := func(id string) bool {
		return keep(id) && (len(c.KafkaGroups) == 0 || slices.ContainsFunc(c.KafkaGroups, func(f setting.Filter) bool { return f.Keep(id) }))
	}
	var sources []collector.Source
	for _, z := range c.ZooKeepers {
		sources = append(sources, zookeeper.New(zookeeper.Config{
			Servers: z.Servers, Path: z.Path, Timeout: z.Timeout, Expire: z.Expire,
			KeepGroup: func(id string) bool { return keep(id) && z.Groups.Keep(id) }, KeepTopic: c.Topics.Keep,
		}))
	}
	return collector.ClusterConfig{
		Name:        c.Name,
		Kafka:       kafka.Config{Servers: c.Servers, Options: access.Options, Resolve: access.Resolve, KeepGroup: keepGroup, KeepTopic: c.Topics.Keep},
		Checkpoints: c.Checkpoints,
		KeepQuery:   keep,
		Sources:     sources,
		AllEnds:     all.Burrow.Metrics,
		Policy:      all.Policy(c.Name),
		MaxLookups:  all.MaxLookups,
		Logger:      logger,
	}, nil
}

func openCluster(all *config.Config, i int, logger *slog.Logger) (*collector.Cluster, error) {
	config, err := ClusterConfig(all, i, logger)
	if err != nil {
		return nil, err
	}
	return collector.NewCluster(config)
}

// CloseClusters closes each of them.
func CloseClusters(clusters []*collector.Cluster) {
	for _, c := range clusters {
		c.Close()
	}
}
