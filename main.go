// Command lag_exporter tells Prometheus how far behind the readers of Kafka
// are: consumer groups, and Spark Structured Streaming queries.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"lag_exporter/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly end. A second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
