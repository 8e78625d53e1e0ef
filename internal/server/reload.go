package server

import (
	"context"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"lag_exporter/collector"
	"lag_exporter/internal/compat/kafkaexporter"
	"lag_exporter/internal/config"
)

// change is a configuration that is ready to take effect, and can no longer fail.
type change struct {
	config   *config.Config
	commits  []func()             // of the outputs
	clusters []*collector.Cluster // one for each cluster of config
	opened   []*collector.Cluster // those that are new, and need closing if there is no commit
}

// prepare does all that can fail, and changes nothing.
func (s *server) prepare(c *config.Config) (*change, error) {
	next := &change{config: c}
	for _, out := range s.outputs {
		commit, err := out.Prepare(c)
		if err != nil {
			return nil, c.NameSetting(err)
		}
		next.commits = append(next.commits, commit)
	}
	configured, err := Clusters(c, s.Logger)
	if err != nil {
		return nil, err
	}
	for i, wanted := range configured {
		cluster := s.unchangedCluster(c, i)
		if cluster == nil {
			wanted.AllTopics = c.Burrow.Metrics || kafkaexporter.ShowsCluster(c)
			if cluster, err = s.open(wanted); err != nil {
				CloseClusters(next.opened)
				return nil, err
			}
			next.opened = append(next.opened, cluster)
		}
		next.clusters = append(next.clusters, cluster)
	}
	return next, nil
}

// unchangedCluster returns the running cluster that has the settings of
// c.Clusters[i], or nil. It keeps its connections and its history.
func (s *server) unchangedCluster(c *config.Config, i int) *collector.Cluster {
	for at, running := range s.collector.Clusters() {
		if reflect.DeepEqual(s.current.Clusters[at], c.Clusters[i]) && s.current.MaxLookups == c.MaxLookups {
			return running
		}
	}
	return nil
}

func (s *server) commit(next *change) {
	retired := slices.DeleteFunc(slices.Clone(s.collector.Clusters()), func(c *collector.Cluster) bool { return slices.Contains(next.clusters, c) })
	for _, c := range next.clusters {
		c.SetPolicy(next.config.Policy(c.Name()))
	}
	s.offer(next.config)
	s.collector.Replace(s.collectorOptions(next.config), next.clusters)
	for _, commit := range next.commits {
		commit()
	}
	s.current = next.config
	// The delay lets a collection or request that has just picked up a retired cluster finish.
	time.AfterFunc(collector.DefaultTimeout, func() { CloseClusters(retired) })
}

func (s *server) reload() error {
	c, err := s.Reload()
	if err != nil {
		return err
	}
	next, err := s.prepare(c)
	if err != nil {
		return err
	}
	s.commit(next)
	s.Logger.Info("Reloaded", "clusters", len(next.clusters), "unchanged", len(next.clusters)-len(next.opened))
	return nil
}

// reloadOnHangup reloads on each SIGHUP until ctx ends, and then closes the channel.
func (s *server) reloadOnHangup(ctx context.Context) <-chan struct{} {
	worked := promauto.With(s.registry).NewGauge(prometheus.GaugeOpts{
		Name: "lag_exporter_config_last_reload_successful",
		Help: "0 if the last reload failed, so that an earlier configuration is in use.",
	})
	workedAt := promauto.With(s.registry).NewGauge(prometheus.GaugeOpts{
		Name: "lag_exporter_config_last_reload_success_timestamp_seconds",
		Help: "When the configuration in use was loaded.",
	})
	worked.Set(1)
	workedAt.SetToCurrentTime()

	hangups, ended := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		defer close(ended)
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
			}
			if err := s.reload(); err != nil {
				worked.Set(0)
				s.Logger.Error("Reload failed; the previous configuration stays", "err", err)
				continue
			}
			worked.Set(1)
			workedAt.SetToCurrentTime()
		}
	}()
	return ended
}
