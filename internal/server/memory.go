package server

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"lag_exporter/collector"
	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/output/notify"
	"lag_exporter/internal/server/peers"
	"lag_exporter/internal/server/state"
	"lag_exporter/lag"
)

const (
	// recallTime is the longest that a start waits for the state file and the peers.
	recallTime = 4 * time.Second
	// saveTime is how long the state file normally takes to show a change.
	saveTime = time.Second
)

// newMemory makes the notifiers, the memory that holds their incidents, and the peers that share it.
func (s *server) newMemory(c *config.Config) {
	headStart := saveTime
	if len(c.Peers.Addresses) > 0 {
		headStart = peers.NoticeTime
	}
	s.notifiers = notify.New(s.ownSnapshots, headStart, s.registry, s.Logger)
	s.memory = state.NewMemory(s.notifiers, s.registry, s.Logger)
	s.peers = peers.New(peers.Options{
		Names: c.Peers.Addresses, Shard: cmp.Or(c.Shard, config.Shard{Count: 1}).String(),
		Client: peerClient{c.Peers, c.Web}, Memory: s.memory, Registerer: s.registry, Logger: s.Logger,
		Withdraw: s.notifiers.Withdraw,
		TakeOver: func() {
			s.collector.Invalidate() // the last snapshot may be older than what the peer acted on
			s.notifiers.Wake()
		},
	})
}

// ownSnapshots is for the outputs that only one replica is to feed.
func (s *server) ownSnapshots(ctx context.Context) ([]*lag.Snapshot, error) {
	snapshots, err := s.collector.Snapshots(ctx)
	return s.peers.Own(snapshots), err
}

// open opens a cluster that is judged and filtered by the memory.
func (s *server) open(wanted Cluster) (cluster *collector.Cluster, err error) {
	wanted.Filter = func(readers []lag.Reader) []lag.Reader { return s.hiddenIn(cluster).Filter(readers) }
	wanted.Judge = func(snapshot *lag.Snapshot) {
		s.memory.Judge(snapshot)
		s.peers.Observe(snapshot)
	}
	cluster, err = wanted.Open()
	return cluster, err
}

// hiddenIn returns what Burrow's API has deleted from a cluster.
func (s *server) hiddenIn(c *collector.Cluster) *burrow.Hidden {
	return s.memory.Hidden(output.Cluster{Name: c.Name(), ID: c.Kafka().ID()})
}

// offer tells the peers for which clusters this replica would send. One that has nothing to send must not be chosen.
func (s *server) offer(c *config.Config) {
	var names []string
	if len(c.Notifiers) > 0 || c.CloudWatch.Namespace != "" {
		for _, cluster := range c.Clusters {
			names = append(names, cluster.Name)
		}
	}
	s.peers.Offer(names)
}

// remember restores the memory, and keeps it saved and shared until ctx ends. It closes
// the channel when the memory is restored, or has been waited for long enough.
func (s *server) remember(ctx context.Context, c *config.Config, ports *Ports, work *sync.WaitGroup) <-chan struct{} {
	var sources sync.WaitGroup
	sources.Add(1)
	work.Go(func() { s.peers.Run(ctx, sources.Done) })
	if c.StateDir != "" {
		file := state.NewFile(c.StateDir, fileName(ports, c.Shard), s.memory, s.registry)
		sources.Add(1)
		work.Go(func() {
			file.Load()
			sources.Done()
			// The judge counts a gap of half a window in full, so a crash must leave a shorter one.
			file.Run(ctx, min(max(c.Window/5, time.Second), time.Minute))
		})
	}
	waiting, endWait := context.WithTimeout(ctx, recallTime)
	go func() {
		sources.Wait()
		endWait()
	}()
	return waiting.Done()
}

// fileName tells exporters apart that share a state directory.
func fileName(ports *Ports, shard config.Shard) string {
	if shard.Count <= 1 {
		return ports.name
	}
	return fmt.Sprintf("%s-shard-%d-of-%d", ports.name, shard.Index, shard.Count)
}
