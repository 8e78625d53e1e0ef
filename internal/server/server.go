// Package server is the running exporter: it connects the collector to the
// outputs, serves the ports, reloads the configuration, and keeps its memory.
package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"

	"lag_exporter/collector"
	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/compat/kafkaexporter"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/output/notify"
	"lag_exporter/internal/server/peers"
	"lag_exporter/internal/server/state"
)

// Options is what the server needs besides its configuration.
type Options struct {
	Reload func() (*config.Config, error) // called on each SIGHUP
	Logger *slog.Logger
	Level  *promslog.Level // which Burrow's API shows and sets
}

// server is the collector and the outputs, under one configuration at a time.
type server struct {
	Options
	registry  *prometheus.Registry // the metrics of the process
	collector *collector.Collector
	outputs   []output.Output
	current   *config.Config // nil before the first commit
	notifiers *notify.Dispatcher
	memory    *state.Memory
	peers     *peers.Group
}

// Validate returns the error with which [Run] would refuse c. It takes the same
// steps as far as the commit, so it reads files and contacts nobody.
func Validate(c *config.Config) error {
	_, next, err := prepareServer(context.Background(), c, Options{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		CloseClusters(next.opened)
	}
	return err
}

func prepareServer(ctx context.Context, c *config.Config, o Options) (*server, *change, error) {
	if err := validateWeb(c); err != nil {
		return nil, nil, err
	}
	s := &server{Options: o, registry: prometheus.NewRegistry()}
	s.registry.MustRegister(versioncollector.NewCollector("lag_exporter"), collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.collector = collector.New(ctx, s.collectorOptions(c), nil)
	s.newMemory(c)
	s.outputs = s.newOutputs(c)
	first, err := s.prepare(c)
	return s, first, err
}

// Run runs the exporter on ports until ctx ends.
func Run(ctx context.Context, c *config.Config, ports *Ports, o Options) error {
	// Most of the heap is history without pointers, so collecting garbage sooner
	// costs little time and saves a fifth of the memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The ports and the collector outlast ctx by the moment that the hand-over takes.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	s, first, err := prepareServer(life, c, o)
	if err != nil {
		return err
	}
	s.commit(first)
	s.Logger.Info("Starting", "version", version.Info(), "clusters", len(c.Clusters))
	reloadsEnded := s.reloadOnHangup(ctx)

	remembering, stopRemembering := context.WithCancel(life)
	var work sync.WaitGroup
	recalled := s.remember(remembering, c, ports, &work)
	work.Go(func() {
		select {
		case <-recalled: // nothing is judged or sent before
			go s.collector.Run()
			s.runOutputs(ctx)
		case <-ctx.Done():
		}
		stopRemembering()
		s.peers.Leave()
		end()
	})
	err = ports.serve(life, s.routes(recalled), s.Logger)
	stop()
	work.Wait()
	<-reloadsEnded
	CloseClusters(s.collector.Clusters())
	return err
}

// runOutputs returns when ctx has ended and the outputs have sent their last.
func (s *server) runOutputs(ctx context.Context) {
	var runners sync.WaitGroup
	for _, out := range s.outputs {
		if runner, ok := out.(output.Runner); ok {
			runners.Go(func() { runner.Run(ctx) })
		}
	}
	runners.Wait()
}

// routes holds back, until recalled is closed, each request whose answer depends on the memory.
func (s *server) routes(recalled <-chan struct{}) http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK\n") }
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.collector)
	mux.HandleFunc("GET /-/healthy", ok)
	mux.HandleFunc("GET /-/ready", ok)
	mux.HandleFunc("GET "+peers.PeerPath, s.peers.ServePeer)
	mux.HandleFunc("GET "+peers.StatePath, s.peers.ServeState)
	var routes http.Handler = mux
	for _, out := range s.outputs {
		if handler, ok := out.(output.Handler); ok {
			routes = handler.Before(routes)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/-/healthy" && r.URL.Path != peers.PeerPath {
			<-recalled
		}
		routes.ServeHTTP(w, r)
	})
}

func (s *server) collectorOptions(c *config.Config) collector.Options {
	o := collector.Options{Interval: c.Interval, Timeout: c.Timeout, Gatherer: s.registry, Owners: c.Metrics.Owners, MaxPositions: c.Metrics.MaxPositions}
	if c.Burrow.Metrics {
		o.Families = append(o.Families, burrow.Families...)
	}
	o.Families = append(o.Families, kafkaexporter.Families(c)...)
	if c.Shard.Count > 1 { // with this, an alert can tell a missing shard from a missing replica
		o.Families = append(o.Families, collector.Family{
			Name: "lag_exporter_shards", Help: "How many shards there are. The label says which this is.",
			Cluster: func(s *collector.Series, _ *collector.View) {
				s.Add(float64(c.Shard.Count), collector.Label{Name: "shard", Value: strconv.Itoa(c.Shard.Index)})
			},
		})
	}
	return o
}
