// Package demo simulates a small shop's Kafka cluster and its readers, some
// healthy and some in trouble, for the real exporter to watch.
//
// The brokers speak Kafka's protocol on loopback and the Spark checkpoints are
// files in Spark's format. Only the work of the readers is pretended: they move
// their positions without fetching. Retention bounds memory and files.
package demo

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"lag_exporter/internal/simcluster"
)

const (
	tick      = time.Second // rates count records a tick
	heartbeat = 500 * time.Millisecond
)

// Demo is a running simulation.
type Demo struct {
	cluster     *simcluster.Cluster
	checkpoints string
	streams     []*stream
	stop        func()
}

// Start sets up the simulation with its past, and runs it until ctx ends or
// [Demo.Close] is called. The caller must call Close in either case.
func Start(ctx context.Context) (*Demo, error) {
	d, err := build(ctx, time.Now())
	if err != nil {
		return nil, fmt.Errorf("start simulation: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	d.stop = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		d.run(ctx)
	}()
	return d, nil
}

// Brokers returns the addresses of the brokers.
func (d *Demo) Brokers() []string { return d.cluster.Addrs() }

// Checkpoints returns the temporary folder above the Spark checkpoints.
func (d *Demo) Checkpoints() string { return d.checkpoints }

// Close stops the simulation and removes its files.
func (d *Demo) Close() {
	d.stop()
	d.cluster.Close()
	_ = os.RemoveAll(d.checkpoints)
}

// build sets up every scenario as it stands at the time now.
func build(ctx context.Context, now time.Time) (*Demo, error) {
	cluster, err := simcluster.Start(simcluster.Config{
		Brokers: 3,
		Listen:  net.Listen,
		// Retention deletes whole batches, and frees only whole segments.
		Client: []kgo.Opt{kgo.ProducerBatchMaxBytes(2048)},
		Fake: []kfake.Opt{kfake.BrokerConfigs(map[string]string{
			"log.segment.bytes":                    "65536",
			"log.cleaner.backoff.ms":               "10000",
			"group.consumer.heartbeat.interval.ms": fmt.Sprint(heartbeat.Milliseconds()),
		})},
	})
	if err != nil {
		return nil, err
	}
	d := &Demo{cluster: cluster, streams: make([]*stream, len(scenarios)), stop: func() {}}
	if d.checkpoints, err = os.MkdirTemp("", "lag-demo-"); err != nil {
		cluster.Close()
		return nil, err
	}
	var group errgroup.Group
	for i := range scenarios {
		group.Go(func() (err error) {
			d.streams[i], err = d.newStream(ctx, i, now)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Demo) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			// As with real clients, the next try makes up for a failed one,
			// and a lasting failure shows as lag.
			_ = d.step(ctx, now)
		}
	}
}

// step simulates the tick that ends at now.
func (d *Demo) step(ctx context.Context, now time.Time) error {
	var group errgroup.Group
	for _, s := range d.streams {
		group.Go(func() error { return s.step(ctx, now) })
	}
	return group.Wait()
}
