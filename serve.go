package main

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/version"

	"lag_exporter/collector"
	"lag_exporter/internal/config"
)

// defaultListen is MSK's port, so that scrape configurations and firewall rules carry over.
const defaultListen = ":11001"

func serveCommand(app *kingpin.Application) command {
	return command{app.Command("serve", "Serve /metrics.").Default(), func(ctx context.Context, e *env) error {
		c, err := e.load()
		if err != nil {
			return err
		}
		if err := e.logAsBurrow(); err != nil {
			return err
		}
		ports, err := listen(c.Web, defaultListen)
		if err != nil {
			return err
		}
		return serve(ctx, e, c, ports, e.load)
	}}
}

// service is the running exporter, to which each output attaches itself.
type service struct {
	*env
	registry  *prometheus.Registry // the metrics of the process
	collector *collector.Collector
	mux       *http.ServeMux
}

// serve runs the exporter until ctx ends. On SIGHUP it takes what reload returns.
func serve(ctx context.Context, e *env, c *config.Config, ports *ports, reload func() (*config.Config, error)) error {
	defer ports.close()
	clusters, err := openClusters(c, e.logger)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &service{env: e, registry: prometheus.NewRegistry(), mux: http.NewServeMux()}
	s.registry.MustRegister(versioncollector.NewCollector(program), collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.collector = collector.New(ctx, s.collectorOptions(c), clusters)
	defer func() {
		cancel()
		closeClusters(s.collector.Clusters())
	}()
	go s.collector.Run()
	notifiers, cloudWatch := s.startNotifiers(ctx, c), s.startCloudWatch(ctx, c)
	defer s.reloadOnHangup(c, reload, func(c *config.Config) {
		notifiers(c)
		cloudWatch(c)
	})()

	s.mux.Handle("GET /metrics", s.collector)
	s.servePage(ctx)
	for _, probe := range []string{"GET /-/healthy", "GET /-/ready"} {
		s.mux.HandleFunc(probe, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK\n") })
	}
	e.logger.Info("Starting", "version", version.Info(), "clusters", len(clusters))
	return ports.serve(ctx, s.withBurrowAPI(c, s.mux), e.logger)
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
