package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/cli/demo"
	"lag_exporter/internal/config"
	"lag_exporter/internal/server"
	"lag_exporter/sparkcheckpoint/stores"
)

func demoCommand(app *kingpin.Application) command {
	app.Command("demo", "Run the exporter against a simulated cluster, on loopback.")
	return command{run: runDemo}
}

func runDemo(ctx context.Context, e *env) error {
	if e.kafkaExporter.On() {
		return errors.New("--compat: the demo has no such mode; leave it out")
	}
	given, err := e.flags.Load()
	if err != nil {
		return err
	}
	ports, err := server.Listen(given.Web, "127.0.0.1"+defaultListen)
	if err != nil {
		return err
	}
	defer ports.Close()
	simulation, err := demo.Start(ctx)
	if err != nil {
		return fmt.Errorf("start the simulation: %w", err)
	}
	defer simulation.Close()

	// Of the given settings, only these few apply: a simulation must notify nobody.
	c := &config.Config{
		Clusters: []config.Cluster{{
			Servers:     simulation.Brokers(),
			Checkpoints: []stores.Location{{Name: "spark", URL: simulation.Checkpoints()}},
		}},
		Window: demo.Window, Interval: time.Second / 2,
		MaxLookups: given.MaxLookups, Metrics: given.Metrics, Web: given.Web, Burrow: given.Burrow, Origin: given.Origin,
	}
	for reader, team := range demo.Teams() {
		c.Rules = append(c.Rules, config.Rule{Match: regexp.MustCompile("^(spark/)?" + reader + "$"), Labels: map[string]string{"team": team}})
	}
	_, _ = fmt.Fprintf(e.stdout, `This is a simulation: the exporter is real, its Kafka cluster and readers are not.

  Open http://%s/

Three readers are late from the start, and three more fail while you watch. Within
a minute these three call for a page, and billing-cron's waits are known to be usual.
Metrics are at /metrics. Press Ctrl-C to stop.
`, ports.Addr())
	reload := func() (*config.Config, error) { return c, nil }
	return server.Run(ctx, c, ports, server.Options{Reload: reload, Logger: e.logger, Level: e.logging.Level})
}
