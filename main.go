// Command lag_exporter tells Prometheus how far behind the readers of Kafka
// are: consumer groups, and Spark Structured Streaming queries.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"lag_exporter/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly end. A second one ends the process at
	// once, and so does a wait that nothing can interrupt, such as on a dead file system.
	context.AfterFunc(ctx, func() {
		stop()
		time.Sleep(1500 * time.Millisecond)
		os.Exit(128 + int(syscall.SIGTERM))
	})
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
