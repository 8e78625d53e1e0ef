// Package peers lets replicas share what they remember, and choose which of them sends.
//
// A replica only ever pulls. Every two seconds it asks each peer for its offers and its
// incidents, and once it takes all that an older peer remembers (ask.go). There is no
// consensus: each replica decides alone, from the answers that it has (choose.go). So
// those that cannot see each other all send.
package peers

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"lag_exporter/internal/output"
	"lag_exporter/internal/server/state"
	"lag_exporter/lag"
)

// The routes on which a replica answers its peers.
const (
	PeerPath  = "/-/peer"  // its offers and incidents
	StatePath = "/-/state" // all that it remembers
)

const (
	askInterval = 2 * time.Second
	// NoticeTime is how long peers normally take to learn of a change.
	NoticeTime = askInterval + time.Second
	// leaveTime is how long a replica that stops goes on answering, for a peer that is between two requests.
	leaveTime = 200 * time.Millisecond
	// patience is how long a peer, or a cluster, may fail to answer before it counts as lost.
	patience = 10 * time.Second
)

// Options connects a [Group] to the rest of the exporter.
type Options struct {
	Names  []string // as host:port
	Shard  string
	Client Client
	Memory *state.Memory

	TakeOver func()               // called when this replica begins to send for a cluster
	Withdraw func(output.Cluster) // called while a peer sends for a cluster, and this replica does not

	Registerer prometheus.Registerer
	Logger     *slog.Logger
}

// Group is this replica's view of itself and its peers.
type Group struct {
	Options
	self        state.Replica // without its offers
	up, sending *prometheus.GaugeVec
	names       []*name       // only Run uses them
	left        chan struct{} // closed by Leave
	encoding    sync.Mutex    // a whole state is large, so only one is encoded at a time

	mu       sync.Mutex
	clusters map[string]*cluster // by name
}

// New returns a group. One without names has no peers, and always sends.
func New(o Options) *Group {
	g := &Group{
		Options: o, self: state.Replica{ID: uuid.NewString(), StartedAt: lag.MillisOf(time.Now()), Shard: o.Shard},
		left: make(chan struct{}),
		up: promauto.With(o.Registerer).NewGaugeVec(prometheus.GaugeOpts{
			Name: "lag_exporter_peer_up", Help: "0 if this address of a peer gave no valid answer when it was last asked, or this name has no address.",
		}, []string{"peer"}),
		sending: promauto.With(o.Registerer).NewGaugeVec(prometheus.GaugeOpts{
			Name: "lag_exporter_sending", Help: "1 if this replica notifies and publishes to CloudWatch for the cluster, and 0 if it leaves that to a peer.",
		}, []string{"cluster_name"}),
	}
	for _, hostPort := range o.Names {
		g.names = append(g.names, &name{hostPort: hostPort})
	}
	return g
}

// Run follows the peers until ctx ends. It calls recalled once it has taken the
// memory of those that answered the first time.
func (g *Group) Run(ctx context.Context, recalled func()) {
	if len(g.Names) == 0 {
		recalled()
		return
	}
	firstPulls := g.round(ctx, PeerPath)
	go func() {
		firstPulls.Wait()
		recalled()
	}()
	for tick := time.Tick(askInterval); ctx.Err() == nil; {
		select {
		case <-tick:
			g.round(ctx, PeerPath+"?wait")
		case <-ctx.Done():
		}
	}
}

// round asks every peer, and then chooses. It returns the pulls that it has started.
func (g *Group) round(ctx context.Context, path string) *sync.WaitGroup {
	var pulls sync.WaitGroup
	var others []state.Replica
	for _, p := range g.askAll(ctx, path) {
		others = append(others, p.replica)
		// An older peer has watched for longer, and has itself taken the memory of those before it.
		if older(p.replica, g.self) && p.pulled != p.replica.ID {
			p.pulled = p.replica.ID
			pulls.Go(func() { g.pull(ctx, p) })
		}
	}
	g.choose(others)
	return &pulls
}

// Leave hands over to the peers. It is called once, when the last message has gone out.
func (g *Group) Leave() {
	if close(g.left); len(g.Names) > 0 {
		time.Sleep(leaveTime)
	}
}

// ServePeer answers at [PeerPath]. With the parameter "wait", it does so only when the next request is
// due, or on [Group.Leave]. So each peer always has a request waiting, and gets a replica's last word.
func (g *Group) ServePeer(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("wait") {
		select {
		case <-time.After(askInterval):
		case <-g.left:
		case <-r.Context().Done():
		}
	}
	g.answer(w, g.Memory.Incidents)
}

// ServeState answers at [StatePath].
func (g *Group) ServeState(w http.ResponseWriter, _ *http.Request) {
	g.encoding.Lock()
	defer g.encoding.Unlock()
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(pullTimeout))
	g.answer(w, g.Memory.State)
}

func (g *Group) answer(w http.ResponseWriter, remembered func() state.State) {
	// The offers are read first. If they show that sending has stopped, the incidents are then final.
	replica := g.describe()
	s := remembered()
	s.Replica = replica
	w.Header().Set("Content-Type", "application/gzip")
	_ = state.Encode(w, s) // the peer notices an answer that is cut short
}
