package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// listing is the groups that a broker coordinates, and the calls that read them.
type listing struct {
	groups  []group
	refusal error // the broker answered, but with an error code
	offsets *call[[]offsets]
	members *call[[]membership]
}

// list asks b for its groups, and then about them.
func (c *Cluster) list(b *broker) *call[*listing] {
	return start(func() error { return b.late(kmsg.ListGroups) }, func() (*listing, error) {
		l, err := ask(b, kmsg.ListGroups, c.listGroups).wait(c.life)
		if err != nil {
			return nil, err
		}
		l.offsets, l.members = c.askOffsets(b, l.groups), c.askMembers(b, l.groups)
		return l, nil
	})
}

func (c *Cluster) listGroups(ctx context.Context, conn *conn) (*listing, error) {
	var l listing
	var listed kadm.ListedGroups
	err := conn.send(ctx, kmsg.ListGroups, func(client *kgo.Client) (err error) {
		listed, err = kadm.NewClient(client).ListGroups(ctx)
		if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
			err = shards.Errs[0].Err // the only one
		}
		if code, ok := errors.AsType[*kerr.Error](err); ok && !refusedHandshake(err) {
			l.refusal, err = codeFault(code.Code), nil
		}
		return err
	})
	l.groups = make([]group, 0, len(listed))
	for _, g := range listed {
		if p := protocolOf(g); p != unknownProtocol && c.keepGroup(g.Group) {
			l.groups = append(l.groups, group{id: g.Group, state: g.State, protocol: p, everJoined: g.ProtocolType != "", coordinator: conn.broker})
		}
	}
	return &l, err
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
