package kafka

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// listing waits for the groups that one broker coordinates.
type listing func() ([]*group, error)

func (c *Cluster) startListing(ctx context.Context, b *broker) listing {
	wait := sync.OnceValues(func() ([]*group, error) {
		answer, err := ifResponsive(ctx, b, kmsg.ListGroups, b.conns[scrapeConn].listGroups)
		backing := make([]group, 0, len(answer.groups))
		groups := make([]*group, 0, len(answer.groups))
		for _, g := range answer.groups {
			if p := protocolOf(g); p != unknownProtocol && c.keepGroup(g.Group) {
				backing = append(backing, group{lag.Reader{ID: g.Group, State: g.State}, p})
				groups = append(groups, &backing[len(backing)-1])
			}
		}
		return groups, cmp.Or(err, answer.refusal)
	})
	go func() { _, _ = wait() }()
	return wait
}

// listedGroups is a broker's answer to ListGroups.
type listedGroups struct {
	groups  kadm.ListedGroups
	refusal error // the broker answered, but not with its groups
}

// listGroups lists the groups of this broker alone. kadm asks a random broker
// for the list of brokers, and then each of those for its groups. The client's
// dialer refuses all other brokers at once, so nothing waits for them.
func (c *conn) listGroups(ctx context.Context) (listedGroups, error) {
	client, err := c.open()
	if err != nil {
		return listedGroups{}, transportFault(c.addr, kmsg.ListGroups, err)
	}
	c.cluster.config.OnRequest(kmsg.Metadata.Name())
	c.cluster.config.OnRequest(kmsg.ListGroups.Name())
	// The client has two connections, and the broker may have closed both.
	for retries := 2; ; {
		groups, err := kadm.NewClient(client).ListGroups(ctx)
		err = ownError(err)
		code, coded := errors.AsType[*kerr.Error](err)
		switch {
		case err == nil:
			return listedGroups{groups: groups}, nil
		case errors.Is(err, errStarting):
			return listedGroups{refusal: err}, nil
		case coded && !refusedHandshake(err):
			return listedGroups{refusal: codeFault(code.Code)}, nil
		case ctx.Err() == nil && errors.Is(err, errOtherBroker):
			// kgo picks each broker once and then the seed, so this one's turn comes.
		case ctx.Err() == nil && retries > 0 && kgo.IsRetryableBrokerErr(err):
			retries--
		default:
			return listedGroups{}, transportFault(c.addr, kmsg.ListGroups, cmp.Or(ctx.Err(), err))
		}
	}
}

// ownError picks this broker's error from kadm's errors for all brokers. It
// returns errOtherBroker if kadm asked another for the list of brokers.
func ownError(err error) error {
	shards, ok := errors.AsType[*kadm.ShardErrors](err)
	if !ok {
		return err
	}
	for _, shard := range shards.Errs {
		if shard.Broker.NodeID < 0 || !errors.Is(shard.Err, errOtherBroker) {
			return shard.Err
		}
	}
	if shards.AllFailed { // the broker is not in its own list of brokers
		return errStarting
	}
	return nil
}

// protocolOf returns unknownProtocol for groups that read no topic, such as
// those of Kafka Connect workers and Schema Registry.
func protocolOf(g kadm.ListedGroup) protocol {
	switch strings.ToLower(g.GroupType) {
	case "consumer":
		return consumerProtocol
	case "streams":
		return streamsProtocol
	case "share":
		return shareProtocol
	}
	if g.ProtocolType == "consumer" || g.ProtocolType == "" {
		return classicProtocol
	}
	return unknownProtocol
}
