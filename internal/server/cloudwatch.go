package server

import (
	"context"
	"strings"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output/cloudwatch"
)

// startCloudWatch publishes as c says until ctx ends. follow moves it to a
// reloaded configuration.
func (s *service) startCloudWatch(ctx context.Context, c *config.Config) (follow func(*config.Config)) {
	publisher := cloudwatch.New(s.collector.Snapshots, s.registry, s.Logger)
	follow = func(c *config.Config) {
		// They have been validated, so this fails only if AWS's files have changed since.
		if err := publisher.Replace(cloudWatchConfig(c)); err != nil {
			s.Logger.Error("The CloudWatch settings were not loaded", "err", err)
		}
	}
	follow(c)
	go publisher.Run(ctx)
	return follow
}

// cloudWatchConfig gives a cluster without a name the one that MSK's own metrics
// have, which its ARN holds as …:cluster/NAME/UUID. Such a cluster is the only one.
func cloudWatchConfig(c *config.Config) cloudwatch.Config {
	settings := c.CloudWatch
	if parts := strings.Split(c.Clusters[0].MSKClusterARN, "/"); settings.Namespace != "" && settings.ClusterName == "" && len(parts) > 1 {
		settings.ClusterName = parts[1]
	}
	return settings
}
