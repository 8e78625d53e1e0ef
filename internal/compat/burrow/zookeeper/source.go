// Package zookeeper reads the offsets that old consumers keep in ZooKeeper,
// under /consumers/GROUP/offsets/TOPIC/PARTITION. It only reads.
package zookeeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"lag_exporter/lag"
)

// ZooKeeper answers one node a request, so many are kept in flight.
const (
	groupsAtOnce     = 16
	partitionsAtOnce = 32 // of each group
)

// Config says where the offsets are, and which to read. The funcs may be nil.
type Config struct {
	Servers   []string      // as host:port
	Path      string        // Kafka's root in the tree, above /consumers
	Timeout   time.Duration // of the session; 30s if zero
	Expire    time.Duration // a topic without a commit for this long is left out; 0 is never
	KeepGroup func(id string) bool
	KeepTopic func(name string) bool
}

// Source reads one tree of consumers. It connects on its first read.
type Source struct {
	config Config
	root   string
	conn   session
	known  []string // the groups of the last listing, except those without offsets
}

// session is the part of [zk.Conn] that a source uses.
type session interface {
	Children(node string) ([]string, *zk.Stat, error)
	Get(node string) ([]byte, *zk.Stat, error)
	Close()
}

// New returns a source.
func New(config Config) *Source {
	return &Source{config: config, root: path.Join("/", config.Path, "consumers")}
}

// Close ends the session.
func (s *Source) Close() {
	if s.conn != nil {
		s.conn.Close()
	}
}

// Read returns every group that has offsets, by the end of ctx. If the groups
// cannot be listed, it returns those of the last listing with the error. If there
// are none, it returns one reader named after the tree, so that the error is seen.
func (s *Source) Read(ctx context.Context) []lag.Reader {
	if s.conn == nil {
		conn, err := connect(s.config.Servers, cmp.Or(s.config.Timeout, 30*time.Second))
		if err != nil {
			return s.unreadable(fault(ctx, err))
		}
		s.conn = conn
	}
	// The client takes no context: only closing it ends a request.
	keep := context.AfterFunc(ctx, s.conn.Close)
	defer func() {
		if !keep() {
			s.conn = nil
		}
	}()
	ids, err := s.children(s.root, s.config.KeepGroup)
	if err != nil {
		return s.unreadable(fault(ctx, err))
	}
	readers := make([]lag.Reader, len(ids))
	var groups errgroup.Group
	groups.SetLimit(groupsAtOnce)
	for i, id := range ids {
		groups.Go(func() error {
			topics, err := s.group(id)
			readers[i] = lag.Reader{ID: id, Kind: lag.ZooKeeper, Topics: topics, Err: fault(ctx, err)}
			return nil
		})
	}
	_ = groups.Wait()
	readers = slices.DeleteFunc(readers, func(r lag.Reader) bool { return r.Err == nil && len(r.Topics) == 0 })
	s.known = s.known[:0]
	for _, r := range readers {
		s.known = append(s.known, r.ID)
	}
	return readers
}

func (s *Source) unreadable(err error) []lag.Reader {
	ids := s.known
	if len(ids) == 0 {
		ids = []string{"zk://" + strings.Join(s.config.Servers, ",") + s.root}
	}
	readers := make([]lag.Reader, len(ids))
	for i, id := range ids {
		readers[i] = lag.Reader{ID: id, Kind: lag.ZooKeeper, Err: err}
	}
	return readers
}

func (s *Source) group(id string) ([]lag.Positions, error) {
	offsets := s.root + "/" + id + "/offsets"
	names, err := s.children(offsets, s.config.KeepTopic)
	if err != nil {
		return nil, err
	}
	var topics []lag.Positions
	for _, name := range names {
		partitions, err := s.topic(offsets + "/" + name)
		if err != nil {
			return nil, err
		}
		if len(partitions) > 0 {
			topics = append(topics, lag.Positions{Topic: name, Partitions: partitions})
		}
	}
	return topics, nil
}

func (s *Source) topic(node string) ([]lag.Position, error) {
	names, err := s.children(node, nil)
	if err != nil {
		return nil, err
	}
	positions, written := make([]lag.Position, len(names)), make([]lag.Millis, len(names))
	var reads errgroup.Group
	reads.SetLimit(partitionsAtOnce)
	for i, name := range names {
		positions[i].Offset = lag.Unknown
		partition, err := strconv.ParseUint(name, 10, 31)
		if err != nil { // Kafka 0.7 named its nodes BROKER-PARTITION
			continue
		}
		positions[i].Partition = int32(partition)
		reads.Go(func() (err error) {
			positions[i].Offset, written[i], err = s.offset(node + "/" + name)
			return err
		})
	}
	if err := reads.Wait(); err != nil || len(names) == 0 {
		return nil, err
	}
	// Unlike Kafka, ZooKeeper keeps the offsets of a retired consumer for ever.
	if s.config.Expire > 0 && time.Since(slices.Max(written).Time()) > s.config.Expire {
		return nil, nil
	}
	return slices.DeleteFunc(positions, func(p lag.Position) bool { return p.Offset < 0 }), nil
}

// offset returns [lag.Unknown] for a node that is gone or still empty.
func (s *Source) offset(node string) (offset int64, written lag.Millis, err error) {
	data, stat, err := s.conn.Get(node)
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return lag.Unknown, 0, fmt.Errorf("read %s: %w", node, err)
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return lag.Unknown, 0, nil
	}
	offset, err = strconv.ParseInt(text, 10, 64)
	if err != nil {
		return lag.Unknown, 0, &lag.Fault{Reason: lag.Invalid, Err: fmt.Errorf("%s holds no offset", node)}
	}
	return offset, lag.Millis(stat.Mtime), nil
}

// children returns no names, and no error, for a node that does not exist.
func (s *Source) children(node string, keep func(string) bool) ([]string, error) {
	names, _, err := s.conn.Children(node)
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return nil, fmt.Errorf("list %s: %w", node, err)
	}
	return slices.DeleteFunc(names, func(name string) bool { return keep != nil && !keep(name) }), nil
}

// fault attaches a [lag.Reason] to err. It returns nil for nil.
func fault(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, zk.ErrNoAuth):
		return &lag.Fault{Reason: lag.Denied, Err: err}
	case ctx.Err() != nil:
		return &lag.Fault{Reason: lag.Timeout, Err: fmt.Errorf("no answer from ZooKeeper in time: %w", err)}
	case errors.Is(err, zk.ErrNoServer), errors.Is(err, zk.ErrConnectionClosed):
		return &lag.Fault{Reason: lag.Unreachable, Err: err}
	}
	return err
}
