package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"lag_exporter/collector"
	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/lag"
)

func burrowFamilies(c *config.Config) []collector.Family {
	if c.BurrowMetrics {
		return collector.BurrowFamilies
	}
	return nil
}

// withBurrowAPI serves Burrow's routes, and leaves all others to next.
func (s *service) withBurrowAPI(next http.Handler) http.Handler {
	return burrow.NewAPI(burrow.Options{
		Clusters: s.burrowClusters, Settings: s.BurrowSettings, Level: s.Level,
		AllowChanges: s.AllowChanges, ChangesFlag: "--burrow.allow-changes",
	}).Before(next)
}

func (s *service) burrowClusters() []burrow.Cluster {
	var clusters []burrow.Cluster
	for _, c := range s.collector.Clusters() {
		clusters = append(clusters, burrow.Cluster{
			Name: c.Name(), TopicNames: c.Kafka().TopicNames, Topics: c.Kafka().Topics,
			Forget: func(g *lag.Group, topics []lag.Topic) { s.collector.Forget(c, g, topics) },
			Snapshot: func(ctx context.Context) (*lag.Snapshot, error) {
				all, err := s.collector.Snapshots(ctx)
				if i := slices.IndexFunc(all, func(s *lag.Snapshot) bool { return s.Cluster == c.Name() }); i >= 0 {
					return all[i], nil
				}
				return nil, cmp.Or(err, fmt.Errorf("a reload has removed the cluster %q", c.Name()))
			},
		})
	}
	return clusters
}
