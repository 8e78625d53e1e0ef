package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"lag_exporter/lag"
)

// protocol says which calls describe a group and give its offsets.
type protocol uint8

const (
	unknownProtocol protocol = iota
	classicProtocol
	consumerProtocol // KIP-848
	streamsProtocol  // KIP-1071
	shareProtocol    // KIP-932
)

func (p protocol) kind() lag.Kind {
	return [...]lag.Kind{lag.Consumer, lag.Consumer, lag.Consumer, lag.Streams, lag.Share}[p]
}

type knownGroup struct {
	id       string
	protocol protocol
}

// group is a group whose positions and members are being read.
type group struct {
	lag.Reader
	protocol protocol
}

const (
	stateEmpty  = "Empty"
	stateStable = "Stable"
	stateDead   = "Dead"
)

// retryWaits are the pauses before each retry of a request that failed because
// a leader or coordinator moved.
var retryWaits = []time.Duration{0, 150 * time.Millisecond}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Groups returns every consumer group with its positions and members. A group
// that was there before stays, with an error if need be, until its coordinator
// says that it is gone.
func (c *Cluster) Groups(ctx context.Context) []lag.Reader {
	groups, listed, err := c.listAndRead(ctx)
	var lost []*group
	find := func(id string, p protocol) {
		groups[id] = &group{lag.Reader{ID: id, Err: err}, p}
		lost = append(lost, groups[id])
	}
	for id, g := range groups {
		if g.Err != nil && lag.ReasonOf(g.Err) != lag.Denied {
			find(id, g.protocol)
		}
	}
	for _, k := range c.known {
		if groups[k.id] == nil {
			find(k.id, k.protocol)
		}
	}
	for _, id := range c.config.Only {
		if groups[id] == nil && !listed {
			find(id, unknownProtocol)
		}
	}
	if err == nil {
		c.findAndRead(ctx, lost)
	}
	for _, g := range lost {
		if g.Err == nil && len(g.Topics) == 0 && len(g.Members) == 0 {
			delete(groups, g.ID)
		}
	}

	readers := make([]lag.Reader, 0, len(groups))
	c.known = c.known[:0]
	for id, g := range groups {
		g.Kind = g.protocol.kind()
		g.Rebalancing = len(g.Members) > 0 && g.State != stateStable
		readers, c.known = append(readers, g.Reader), append(c.known, knownGroup{id, g.protocol})
	}
	return readers
}

// listAndRead asks each broker for its groups, and then about them.
func (c *Cluster) listAndRead(ctx context.Context) (groups map[string]*group, listed bool, err error) {
	ctx, cancel := WithBudget(ctx, 0.75)
	defer cancel()
	groups = make(map[string]*group, len(c.known))
	// Named groups need no listing, unless the cluster shows no offsets topic:
	// asking for a coordinator would then create it.
	topics := []string{}
	if c.config.Only != nil {
		topics = []string{"__consumer_offsets"}
	}
	described, err := c.connect(ctx, topics)
	if err != nil || c.config.Only != nil && !slices.ContainsFunc(described.Topics, isMissing) {
		return groups, false, err
	}
	var mu sync.Mutex
	var brokers sync.WaitGroup
	brokers.Go(func() { c.beginLogs(ctx) })
	for id, b := range c.brokers() {
		brokers.Go(func() {
			own, err := c.list(ctx, b)
			if err != nil && b.lastErr() == nil { // else the broker's health says it
				c.config.OnFault(fmt.Sprintf("groups of broker %d", id), err)
			}
			var calls sync.WaitGroup
			calls.Go(func() { c.readMembers(ctx, b, own) })
			c.readPositions(ctx, b, own)
			calls.Wait()

			mu.Lock()
			defer mu.Unlock()
			for _, g := range own {
				// Of two brokers that list a group, one is no longer its coordinator.
				if groups[g.ID] != nil {
					g.Err = codeFault(kerr.NotCoordinator.Code)
				}
				groups[g.ID] = g
			}
		})
	}
	brokers.Wait()
	return groups, true, nil
}

// findAndRead looks up the coordinators of groups that the listing missed or
// could not read, and reads the groups there.
func (c *Cluster) findAndRead(ctx context.Context, groups []*group) {
	failAll(groups, &lag.Fault{Reason: lag.Timeout, Err: errors.New("no time was left to find the group's coordinator")})
	for _, wait := range retryWaits {
		if len(groups) == 0 || !pause(ctx, wait) {
			return
		}
		var brokers sync.WaitGroup
		for id, groups := range c.coordinators(ctx, groups) {
			brokers.Go(func() {
				b, err := c.broker(id)
				if err != nil {
					failAll(groups, err)
					return
				}
				c.readMembers(ctx, b, groups) // first, since it tells their protocol
				c.readPositions(ctx, b, groups)
			})
		}
		brokers.Wait()
		var again []*group
		for _, g := range groups {
			if g.Err != nil && kerr.IsRetriable(g.Err) {
				again = append(again, g)
			}
		}
		groups = again
	}
}

func failAll(groups []*group, err error) {
	for _, g := range groups {
		g.Err = err
	}
}

// idsOf returns the ids to ask for, and a func that finds the group of the ith
// answer, or nil. Brokers mostly answer in order, which saves building an index.
func idsOf(groups []*group) ([]string, func(i int, id string) *group) {
	var byID map[string]*group
	return mapped(groups, func(g **group) string { return (*g).ID }), func(i int, id string) *group {
		if i < len(groups) && groups[i].ID == id {
			return groups[i]
		}
		if byID == nil {
			byID = make(map[string]*group, len(groups))
			for _, g := range groups {
				byID[g.ID] = g
			}
		}
		return byID[id]
	}
}

// coordinators sorts groups by their coordinator. One that has none gets an error.
func (c *Cluster) coordinators(ctx context.Context, groups []*group) map[int32][]*group {
	ids, find := idsOf(groups)
	found, err := askAny(ctx, c, func(ctx context.Context, b *broker) ([]kmsg.FindCoordinatorResponseCoordinator, error) {
		resp, err := (&kmsg.FindCoordinatorRequest{CoordinatorKey: ids[0], CoordinatorKeys: ids}).RequestWith(ctx, b)
		if err != nil {
			return nil, err
		}
		if resp.Version >= 4 {
			return resp.Coordinators, nil
		}
		found := make([]kmsg.FindCoordinatorResponseCoordinator, len(ids))
		return found, oneByOne(len(ids), func(i int) error {
			resp, err := (&kmsg.FindCoordinatorRequest{CoordinatorKey: ids[i]}).RequestWith(ctx, b)
			if err == nil {
				found[i] = kmsg.FindCoordinatorResponseCoordinator{Key: ids[i], NodeID: resp.NodeID, ErrorCode: resp.ErrorCode}
			}
			return err
		})
	})
	failAll(groups, cmp.Or(err, errLeftOut))
	byBroker := map[int32][]*group{}
	for i, f := range found {
		if g := find(i, f.Key); g != nil && errors.Is(g.Err, errLeftOut) { // the first answer for it
			if g.Err = codeFault(f.ErrorCode); g.Err == nil {
				byBroker[f.NodeID] = append(byBroker[f.NodeID], g)
			}
		}
	}
	return byBroker
}

var errLeftOut error = &lag.Fault{Reason: lag.Unavailable, Err: errors.New("the broker left the group out of its answer")}

// pipelined is how many requests wait on a connection to a broker that cannot batch.
const pipelined = 64

// oneByOne makes n requests that a newer broker would take as one.
func oneByOne(n int, request func(i int) error) error {
	var requests errgroup.Group
	requests.SetLimit(pipelined)
	for i := range n {
		requests.Go(func() error { return request(i) })
	}
	return requests.Wait()
}
