package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// retryWaits are the pauses before each retry of a request that failed because
// a leader or coordinator moved.
var retryWaits = []time.Duration{0, 150 * time.Millisecond}

// findAndRead looks up the coordinators of groups, and reads the groups there.
func (c *Cluster) findAndRead(ctx context.Context, groups []group, results map[string]groupResult) {
	fail := func(g group, err error) { results[g.id] = failed(g, err) }
	for _, wait := range retryWaits {
		if len(groups) == 0 || !pause(ctx, wait) {
			return
		}
		reads := map[*call[*listing]][]group{}
		for b, groups := range c.coordinators(ctx, groups, fail) {
			reads[c.readNamed(b, groups)] = groups
		}
		for read, groups := range reads {
			l, err := read.wait(ctx)
			if err != nil {
				for _, g := range groups {
					fail(g, err)
				}
				continue
			}
			for _, g := range l.results(ctx) {
				results[g.id] = g
			}
		}
		groups = slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return !kerr.IsRetriable(results[g.id].err) })
	}
}

// readNamed reads groups that b has not listed. Their members come first, since they tell the protocol.
func (c *Cluster) readNamed(b *broker, groups []group) *call[*listing] {
	return start(func() error { return b.late(kmsg.DescribeGroups) }, func() (*listing, error) {
		// A broker that hangs on its listing is likely to hang on these calls too.
		if err := b.silentOn(kmsg.ListGroups); err != nil {
			return nil, err
		}
		l := &listing{groups: slices.Clone(groups), members: c.askMembers(b, groups)}
		members, _ := l.members.wait(c.life) // the results report its error
		for i, m := range members {
			l.groups[i].protocol = cmp.Or(m.protocol, l.groups[i].protocol)
		}
		l.offsets = c.askOffsets(b, l.groups)
		return l, nil
	})
}

// coordinators sorts groups by their coordinator. One that has none goes to fail.
func (c *Cluster) coordinators(ctx context.Context, groups []group, fail func(group, error)) map[*broker][]group {
	all := batchOf(groups, func(int, *group) bool { return true })
	found, err := startAny(c, kmsg.FindCoordinator, func() ([]kmsg.FindCoordinatorResponseCoordinator, error) {
		return askAny(c, kmsg.FindCoordinator, all.findCoordinators)
	}).wait(ctx)
	for _, g := range groups {
		fail(g, cmp.Or(err, errLeftOut))
	}
	byBroker := map[*broker][]group{}
	for i, j := range all.match(len(found), func(j int) string { return found[j].Key }) {
		b, err := c.broker(found[j].NodeID)
		if err = cmp.Or(codeFault(found[j].ErrorCode), err); err != nil {
			fail(groups[i], err)
		} else {
			groups[i].coordinator = b
			byBroker[b] = append(byBroker[b], groups[i])
		}
	}
	return byBroker
}

func (b batch) findCoordinators(ctx context.Context, conn *conn) ([]kmsg.FindCoordinatorResponseCoordinator, error) {
	resp, err := (&kmsg.FindCoordinatorRequest{CoordinatorKey: b.ids[0], CoordinatorKeys: b.ids}).RequestWith(ctx, conn)
	if err != nil {
		return nil, err
	}
	if resp.Version >= 4 {
		return resp.Coordinators, nil
	}
	found := make([]kmsg.FindCoordinatorResponseCoordinator, len(b.ids))
	return found, oneByOne(len(b.ids), func(i int) error {
		resp, err := (&kmsg.FindCoordinatorRequest{CoordinatorKey: b.ids[i]}).RequestWith(ctx, conn)
		if err == nil {
			found[i] = kmsg.FindCoordinatorResponseCoordinator{Key: b.ids[i], NodeID: resp.NodeID, ErrorCode: resp.ErrorCode}
		}
		return err
	})
}
