package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/compat/burrow/burrowconfig"
	"lag_exporter/internal/config"
	"lag_exporter/lag"
)

// burrowAPI is Burrow's API as an output.
type burrowAPI struct {
	*burrow.API
	settings atomic.Pointer[burrow.Settings]
}

func (s *server) newBurrowAPI(c *config.Config) *burrowAPI {
	b := &burrowAPI{}
	b.API = burrow.NewAPI(burrow.Options{
		Clusters: s.burrowClusters, Settings: b.settings.Load, Level: s.Level,
		AllowChanges: c.Burrow.AllowChanges, ChangesFlag: "--burrow.allow-changes",
	})
	return b
}

func (b *burrowAPI) Prepare(c *config.Config) (commit func(), err error) {
	settings := burrowconfig.Show(c)
	return func() { b.settings.Store(settings) }, nil
}

func (s *server) burrowClusters() []burrow.Cluster {
	var clusters []burrow.Cluster
	for _, c := range s.collector.Clusters() {
		clusters = append(clusters, burrow.Cluster{
			Name: c.Name(), TopicNames: c.Kafka().TopicNames, Topics: c.Kafka().Topics,
			Forget: func(g *lag.Group, topics []lag.Topic) {
				s.hiddenIn(c).Hide(g, topics)
				s.collector.Invalidate()
			},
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
