package cli

import (
	"context"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/server"
)

// defaultListen is MSK's port, so that scrape configurations and firewall rules carry over.
const defaultListen = ":11001"

func serveCommand(app *kingpin.Application) command {
	app.Command("serve", "Serve /metrics.").Default()
	return command{run: func(ctx context.Context, e *env) error {
		c, err := e.load()
		if err != nil {
			return err
		}
		if e.burrow.dir != "" {
			if e.logger, err = e.burrow.logger(c, e.logging); err != nil {
				return err
			}
		}
		ports, err := server.Listen(c.Web, defaultListen)
		if err != nil {
			return err
		}
		defer ports.Close()
		return server.Run(ctx, c, ports, server.Options{Reload: e.load, Logger: e.logger, Level: e.logging.Level})
	}}
}
