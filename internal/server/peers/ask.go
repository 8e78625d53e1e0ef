package peers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"lag_exporter/internal/server/state"
)

const (
	resolveTimeout = 2 * time.Second
	askTimeout     = askInterval + 1500*time.Millisecond
	// A whole state may take this long, this many times.
	pullTimeout, pullAttempts = 30 * time.Second, 3
)

// Client reaches the ports of peers.
type Client interface {
	// Resolve returns the addresses of a host.
	Resolve(ctx context.Context, host string) ([]string, error)
	// Get returns the state that the host, at this one of its addresses, serves at path.
	Get(ctx context.Context, host, address, path string) (state.State, error)
}

// name is one value of --peer.
type name struct {
	hostPort string
	peers    []*peer // at the addresses that it last resolved to
	failing  bool
}

// peer is one address.
type peer struct {
	host, address string
	replica       state.Replica // as it last answered
	answeredAt    time.Time
	failing       bool
	pulled        string // the id of the last replica whose memory was asked for
}

// askAll asks all addresses side by side, and takes in their incidents. It returns the
// other replicas of this shard that have answered lately.
func (g *Group) askAll(ctx context.Context, path string) []*peer {
	var all sync.WaitGroup
	for _, n := range g.names {
		all.Go(func() {
			g.resolve(ctx, n)
			for _, p := range n.peers {
				if p.replica.ID != g.self.ID {
					all.Go(func() { g.ask(ctx, p, path) })
				}
			}
		})
	}
	all.Wait()
	var alive []*peer
	for _, n := range g.names {
		for _, p := range n.peers {
			if g.isPartner(p.replica) && time.Since(p.answeredAt) < patience {
				alive = append(alive, p)
			}
		}
	}
	return alive
}

func (g *Group) isPartner(r state.Replica) bool { return r.Shard == g.self.Shard && r.ID != g.self.ID }

// resolve keeps the last addresses of a name that cannot be resolved.
func (g *Group) resolve(life context.Context, n *name) {
	ctx, cancel := context.WithTimeout(life, resolveTimeout)
	defer cancel()
	host, port, _ := net.SplitHostPort(n.hostPort) // the configuration is valid
	addresses, err := g.Client.Resolve(ctx, host)
	if err != nil {
		g.report(life, n.hostPort, &n.failing, err)
		return
	}
	if n.failing {
		n.failing = false
		g.up.DeleteLabelValues(n.hostPort)
	}
	known := n.peers
	n.peers = nil
	for _, ip := range addresses {
		p := &peer{host: host, address: net.JoinHostPort(ip, port)}
		if at := slices.IndexFunc(known, func(other *peer) bool { return other.address == p.address }); at >= 0 {
			p = known[at]
			known = slices.Delete(known, at, at+1)
		}
		n.peers = append(n.peers, p)
	}
	for _, gone := range known {
		g.up.DeleteLabelValues(gone.address)
	}
}

func (g *Group) ask(life context.Context, p *peer, path string) {
	s, err := g.get(life, p, path, askTimeout)
	if g.report(life, p.address, &p.failing, err); err != nil {
		return
	}
	if p.replica, p.answeredAt = s.Replica, time.Now(); g.isPartner(s.Replica) {
		g.Memory.Restore(s)
	}
}

// pull takes all that a peer remembers. It runs beside later rounds, so it reads only p's address.
func (g *Group) pull(life context.Context, p *peer) {
	for attempt := 1; life.Err() == nil; attempt++ {
		s, err := g.get(life, p, StatePath, pullTimeout)
		if err == nil && !g.isPartner(s.Replica) {
			err = fmt.Errorf("it has the shard %q", s.Replica.Shard)
		}
		switch {
		case err == nil:
			g.Memory.Restore(s)
			g.Logger.Info("Took the state of a peer", "peer", p.address, "clusters", len(s.Clusters), "incidents", len(s.Incidents))
			return
		case attempt == pullAttempts:
			g.Memory.CountDiscarded(state.PeerFailed)
			g.Logger.Error("The state of a peer could not be taken", "peer", p.address, "err", err)
			return
		}
	}
}

func (g *Group) get(life context.Context, p *peer, path string, timeout time.Duration) (state.State, error) {
	ctx, cancel := context.WithTimeout(life, timeout)
	defer cancel()
	s, err := g.Client.Get(ctx, p.host, p.address, path)
	if err == nil && s.Replica.ID == "" {
		err = errors.New("the answer names no replica")
	}
	return s, err
}

// report sets the metric of a name or an address, and logs when it begins or ceases to fail.
func (g *Group) report(life context.Context, peer string, failing *bool, err error) {
	switch {
	case life.Err() != nil:
		return
	case err != nil && !*failing:
		g.Logger.Warn("A peer does not answer", "peer", peer, "err", err)
	case err == nil && *failing:
		g.Logger.Info("A peer answers again", "peer", peer)
	}
	*failing = err != nil
	g.up.WithLabelValues(peer).Set(gauge(err == nil))
}
