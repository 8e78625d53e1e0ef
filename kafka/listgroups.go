package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// list returns the groups that b coordinates.
func (c *Cluster) list(ctx context.Context, b *broker) ([]*group, error) {
	answer, err := ifResponsive(ctx, b, kmsg.ListGroups, b.listGroups)
	backing := make([]group, 0, len(answer.groups))
	groups := make([]*group, 0, len(answer.groups))
	for _, g := range answer.groups {
		if p := protocolOf(g); p != unknownProtocol && c.keepGroup(g.Group) {
			backing = append(backing, group{lag.Reader{ID: g.Group, State: g.State}, p})
			groups = append(groups, &backing[len(backing)-1])
		}
	}
	return groups, cmp.Or(err, answer.refusal)
}

// listedGroups is a broker's answer to ListGroups.
type listedGroups struct {
	groups  kadm.ListedGroups
	refusal error // the broker answered, but with an error code
}

func (b *broker) listGroups(ctx context.Context) (listedGroups, error) {
	b.listing.Lock()
	defer b.listing.Unlock()
	client, err := b.conns[listConn].open()
	if err != nil {
		return listedGroups{}, transportFault(b.addr, kmsg.ListGroups, err)
	}
	b.cluster.config.OnRequest(kmsg.ListGroups.Name())
	list := func() (kadm.ListedGroups, error) {
		groups, err := kadm.NewClient(client).ListGroups(ctx)
		if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
			err = shards.Errs[0].Err // the only one
		}
		return groups, err
	}
	groups, err := list()
	if ctx.Err() == nil && kgo.IsRetryableBrokerErr(err) { // as in conn.Request
		groups, err = list()
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok && !refusedHandshake(err) {
		return listedGroups{refusal: codeFault(code.Code)}, nil
	}
	if err != nil {
		// The client's attempt to connect outlives ctx, and the next listing would wait for it.
		b.conns[listConn].reset()
		return listedGroups{}, transportFault(b.addr, kmsg.ListGroups, cmp.Or(ctx.Err(), err))
	}
	return listedGroups{groups: groups}, nil
}

// noDiscovery keeps a client from learning of other brokers. Before each
// listing, kadm asks for the brokers, and then asks and waits for all of them.
// This connection answers that Metadata request itself, with no broker, so the
// listing goes to the client's seed alone. It takes one request at a time.
//
// A dialer that refuses the other brokers would do the same, but its cost grows
// with the square of their number: 200 ms of CPU in each scrape of 100 brokers.
type noDiscovery struct {
	net.Conn
	reply bytes.Buffer
}

// Write takes a whole request, which starts with its size, key, version and correlation id.
func (c *noDiscovery) Write(request []byte) (int, error) {
	if len(request) < 12 || kmsg.Key(binary.BigEndian.Uint16(request[4:])) != kmsg.Metadata {
		return c.Conn.Write(request)
	}
	empty := kmsg.NewMetadataResponse()
	empty.Version = int16(binary.BigEndian.Uint16(request[6:]))
	reply := bytes.Clone(request[8:12])
	if empty.IsFlexible() {
		reply = append(reply, 0) // the header has no tagged fields
	}
	reply = empty.AppendTo(reply)
	c.reply.Write(binary.BigEndian.AppendUint32(nil, uint32(len(reply))))
	c.reply.Write(reply)
	return len(request), nil
}

func (c *noDiscovery) Read(p []byte) (int, error) {
	if c.reply.Len() > 0 {
		return c.reply.Read(p)
	}
	return c.Conn.Read(p)
}

// withoutDiscovery returns options that wrap each connection in [noDiscovery],
// above the TLS that the given options may set up.
func withoutDiscovery(options []kgo.Opt) ([]kgo.Opt, error) {
	plain, err := kgo.NewClient(options...) // only for its dialer; it connects to nothing
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	dial := plain.OptValue(kgo.Dialer).(func(context.Context, string, string) (net.Conn, error))
	return append(options, kgo.DialTLSConfig(nil), kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &noDiscovery{Conn: conn}, nil
	})), nil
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
