package peers

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"lag_exporter/internal/output"
	"lag_exporter/internal/server/state"
	"lag_exporter/lag"
)

// cluster is this replica's standing in one configured cluster.
type cluster struct {
	output.Cluster
	reached      bool      // a collection has reached it
	failingSince time.Time // zero if the last one did
	sending      bool
}

// Offer names the clusters for which this replica has something to send.
func (g *Group) Offer(names []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	clusters := map[string]*cluster{}
	for _, name := range names {
		clusters[name] = cmp.Or(g.clusters[name], &cluster{Cluster: output.Cluster{Name: name}})
	}
	for name := range g.clusters {
		if clusters[name] == nil {
			g.sending.DeleteLabelValues(name)
		}
	}
	g.clusters = clusters
}

// Observe notes whether a collection has reached its cluster.
func (g *Group) Observe(s *lag.Snapshot) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch c := g.clusters[s.Cluster]; {
	case c == nil:
	case s.Err == nil:
		*c = cluster{Cluster: output.ClusterOf(s), reached: true, sending: c.sending && c.ID == s.ClusterID}
	case c.failingSince.IsZero():
		c.failingSince = time.Now()
	}
}

// able reports whether this replica can send for c. It stays so for a while after
// a failure, in which its last messages go out. It needs g.mu.
func (g *Group) able(c *cluster) bool {
	select {
	case <-g.left:
		return false
	default:
		return c.reached && (c.failingSince.IsZero() || time.Since(c.failingSince) < patience)
	}
}

// sends reports whether this replica is the one that sends for c. It needs g.mu.
func (g *Group) sends(c *cluster) bool { return len(g.Names) == 0 || c != nil && c.sending }

func (g *Group) describe() state.Replica {
	g.mu.Lock()
	defer g.mu.Unlock()
	self := g.self
	for _, c := range g.clusters {
		if g.able(c) {
			self.Offers = append(self.Offers, state.Offer{Cluster: c.Cluster, Sending: g.sends(c)})
		}
	}
	return self
}

// choose decides, for each cluster, whether this replica sends.
func (g *Group) choose(peers []state.Replica) {
	var tookOver bool
	var theirs []output.Cluster
	g.mu.Lock()
	for _, c := range g.clusters {
		outranked, peerSends := g.compare(c, peers)
		send := g.able(c) && !outranked
		if !send && peerSends {
			theirs = append(theirs, c.Cluster)
		}
		if send != c.sending {
			g.Logger.Info("This replica's role has changed", "cluster", c.Name, "sending", send)
			c.sending, tookOver = send, tookOver || send
		}
		g.sending.WithLabelValues(c.Name).Set(gauge(send))
	}
	g.mu.Unlock()
	for _, c := range theirs {
		g.Withdraw(c)
	}
	if tookOver {
		g.TakeOver()
	}
}

// compare ranks the replicas that offer c: one that sends comes before one that does not,
// and then the older before the younger. So the role moves only when it must.
func (g *Group) compare(c *cluster, peers []state.Replica) (outranked, peerSends bool) {
	for _, peer := range peers {
		for _, offer := range peer.Offers {
			if offer.Cluster == c.Cluster {
				outranked = outranked || offer.Sending && !c.sending || offer.Sending == c.sending && older(peer, g.self)
				peerSends = peerSends || offer.Sending
			}
		}
	}
	return outranked, peerSends
}

func gauge(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func older(a, b state.Replica) bool {
	return cmp.Or(cmp.Compare(a.StartedAt, b.StartedAt), cmp.Compare(a.ID, b.ID)) < 0
}

var errNotOwn = errors.New("this replica does not send for the cluster")

// Own returns the snapshots for an output that only one replica is to feed. In them, a cluster
// that this replica does not send for is down, and no output says anything about such a one.
func (g *Group) Own(snapshots []*lag.Snapshot) []*lag.Snapshot {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := slices.Clone(snapshots)
	for i, s := range own {
		if !g.sends(g.clusters[s.Cluster]) {
			own[i] = &lag.Snapshot{Cluster: s.Cluster, ClusterID: s.ClusterID, At: s.At, Err: errNotOwn}
		}
	}
	return own
}
