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

// ClusterConfig turns a cluster as the user spelled it into what collects it.
func ClusterConfig(all *config.Config, c *config.Cluster, logger *slog.Logger) (collector.ClusterConfig, error) {
	authLogger := logger
	if c.Name != "" {
		authLogger = logger.With("cluster", c.Name)
	}
	access, err := auth.New(c.Settings, c.Servers, authLogger)
	if err != nil {
		return collector.ClusterConfig{}, err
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
		AllEnds:     all.BurrowMetrics,
		Policy:      all.Policy(c.Name),
		MaxLookups:  all.MaxLookups,
		Logger:      logger,
	}, nil
}

// openClusters opens all of the configured clusters, or none.
func openClusters(all *config.Config, logger *slog.Logger) ([]*collector.Cluster, error) {
	var clusters []*collector.Cluster
	for i := range all.Clusters {
		cluster, err := openCluster(all, &all.Clusters[i], logger)
		if err != nil {
			CloseClusters(clusters)
			return nil, err
		}
		clusters = append(clusters, cluster)
	}
	return clusters, nil
}

func openCluster(all *config.Config, c *config.Cluster, logger *slog.Logger) (*collector.Cluster, error) {
	config, err := ClusterConfig(all, c, logger)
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
