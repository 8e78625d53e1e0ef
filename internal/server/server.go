// Package server is the running exporter: it connects the collector to the
// outputs, serves the ports, and reloads the configuration.
package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"

	"lag_exporter/collector"
	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output/web"
)

// Options is what the server needs besides its configuration.
type Options struct {
	Reload         func() (*config.Config, error) // called on each SIGHUP
	Logger         *slog.Logger
	Level          *promslog.Level
	BurrowSettings func() *burrow.Settings
	AllowChanges   bool
}

// service is the running exporter, to which each output attaches itself.
type service struct {
	Options
	registry  *prometheus.Registry // the metrics of the process
	collector *collector.Collector
	mux       *http.ServeMux
}

// Run runs the exporter until ctx ends.
func Run(ctx context.Context, c *config.Config, ports *Ports, o Options) error {
	// Most of the heap is history without pointers, so collecting sooner costs
	// little time and saves a quarter of the memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(45)
	}
	clusters, err := openClusters(c, o.Logger)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &service{Options: o, registry: prometheus.NewRegistry(), mux: http.NewServeMux()}
	s.registry.MustRegister(versioncollector.NewCollector("lag_exporter"), collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.collector = collector.New(ctx, s.collectorOptions(c), clusters)
	defer func() {
		cancel()
		CloseClusters(s.collector.Clusters())
	}()
	go s.collector.Run()
	notifiers, cloudWatch := s.startNotifiers(ctx, c), s.startCloudWatch(ctx, c)
	defer s.reloadOnHangup(c, o.Reload, func(c *config.Config) {
		notifiers(c)
		cloudWatch(c)
	})()

	s.mux.Handle("GET /metrics", s.collector)
	web.Register(s.mux, s.collector.Snapshots)
	for _, probe := range []string{"GET /-/healthy", "GET /-/ready"} {
		s.mux.HandleFunc(probe, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK\n") })
	}
	o.Logger.Info("Starting", "version", version.Info(), "clusters", len(clusters))
	return ports.serve(ctx, s.withBurrowAPI(s.mux), o.Logger)
}

func (s *service) collectorOptions(c *config.Config) collector.Options {
	return collector.Options{
		Interval: c.Interval, Gatherer: s.registry, Owners: c.Metrics.Owners, MaxPositions: c.Metrics.MaxPositions,
		Families: slices.Concat(burrowFamilies(c), shardFamilies(c.Shard)),
	}
}

// shardFamilies lets an alert tell a missing shard from a missing replica.
func shardFamilies(shard config.Shard) []collector.Family {
	if shard.Count <= 1 {
		return nil
	}
	return []collector.Family{{
		Name: "lag_exporter_shards", Help: "How many shards there are. The label says which this is.",
		Cluster: func(s *collector.Series, _ *collector.View) {
			s.Add(float64(shard.Count), collector.Label{Name: "shard", Value: strconv.Itoa(shard.Index)})
		},
	}}
}
