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

	"lag_exporter/collector"
	"lag_exporter/internal/config"
)

// reloader swaps a running service's configuration: all of it, or nothing.
type reloader struct {
	*service
	current *config.Config
	load    func() (*config.Config, error)
	applied func(*config.Config)
}

// reloadOnHangup calls load on each SIGHUP, and moves the service from c to the
// result. It then calls applied, which may be nil, for the outputs to follow.
// Once stop returns, the clusters change no more.
func (s *service) reloadOnHangup(c *config.Config, load func() (*config.Config, error), applied func(*config.Config)) (stop func()) {
	worked := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "lag_exporter_config_last_reload_successful",
		Help: "0 if the last reload failed, so that an earlier configuration is in use.",
	})
	workedAt := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "lag_exporter_config_last_reload_success_timestamp_seconds",
		Help: "When the configuration in use was loaded.",
	})
	s.registry.MustRegister(worked, workedAt)
	worked.Set(1)
	workedAt.SetToCurrentTime()

	r := &reloader{service: s, current: c, load: load, applied: applied}
	hangups, stopped := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(hangups, syscall.SIGHUP)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
			}
			if err := r.reload(); err != nil {
				worked.Set(0)
				s.Logger.Error("Reload failed; the previous configuration stays", "err", err)
				continue
			}
			worked.Set(1)
			workedAt.SetToCurrentTime()
		}
	}()
	return func() {
		cancel()
		<-stopped
		signal.Stop(hangups)
	}
}

func (r *reloader) reload() error {
	next, err := r.load()
	if err != nil {
		return err
	}
	old := r.collector.Clusters()
	clusters := make([]*collector.Cluster, len(next.Clusters))
	var opened []*collector.Cluster
	for i := range next.Clusters {
		same := func(c config.Cluster) bool { return reflect.DeepEqual(c, next.Clusters[i]) }
		if at := slices.IndexFunc(r.current.Clusters, same); at >= 0 && next.MaxLookups == r.current.MaxLookups {
			clusters[i] = old[at]
			continue
		}
		if clusters[i], err = openCluster(next, &next.Clusters[i], r.Logger); err != nil {
			CloseClusters(opened)
			return err
		}
		opened = append(opened, clusters[i])
	}

	for _, c := range clusters {
		c.SetPolicy(next.Policy(c.Name()))
	}
	r.collector.Replace(r.collectorOptions(next), clusters)
	if r.current = next; r.applied != nil {
		r.applied(next)
	}
	// A collection or request that has just picked up a retired cluster still gets its answers.
	retired := slices.DeleteFunc(slices.Clone(old), func(c *collector.Cluster) bool { return slices.Contains(clusters, c) })
	time.AfterFunc(collector.DefaultTimeout, func() { CloseClusters(retired) })
	r.Logger.Info("Reloaded", "clusters", len(clusters), "unchanged", len(clusters)-len(opened))
	return nil
}
