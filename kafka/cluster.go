// Package kafka connects to a cluster and reads it. It changes nothing there.
//
// A [Cluster] asks each broker directly, with one request per kind of fact, so
// the number of requests grows with brokers alone and a broker that hangs costs
// only its own data. Nothing fails as a whole: each group and partition of a
// [Reading] comes back with its own result, and other trouble is a [Fault].
//
// Requests belong to the cluster, not to a caller. A caller's context says only
// how long that caller waits, so it never cancels a request or marks a broker down.
//
// Groups are listed with kadm, over a client for each broker that does not know
// the others. All other requests are built with kmsg, because kadm would lose
// results or time:
//   - Its calls for offsets, members and configs stop at the first group or
//     topic that is denied, and drop the rest of the answer.
//   - It routes by leader or coordinator and waits for every broker, so one that
//     hangs would hold back the others.
//   - It serves topic names and metadata from a cache that may be seconds old,
//     and that keeps a copy of every partition.
//   - It cannot fetch records, or search each partition for a time of its own.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/semaphore"

	"lag_exporter/lag"
)

// Config says which cluster to read, and what of it. The funcs may be nil.
type Config struct {
	Servers []string  // bootstrap brokers, as host:port
	Options []kgo.Opt // for every connection: TLS, SASL, the client id
	// Resolve finds the bootstrap brokers if there are no Servers. It is called
	// whenever no known broker answers.
	Resolve func(context.Context) ([]string, error)

	KeepGroup func(id string) bool
	KeepTopic func(name string) bool
	// Only names the groups to read, in place of KeepGroup, so that the others need not be listed.
	Only []string
	// Unlisted names groups to ask for even if no broker lists them.
	Unlisted []string

	OnRequest func(api string)
}

// Cluster reads one Kafka cluster. Only one [Reading] may be in use at a time;
// all else may be called at any time.
type Cluster struct {
	config Config
	life   context.Context // ends on Close
	close  context.CancelFunc

	longestSilence atomic.Int64        // a time.Duration
	aside          *semaphore.Weighted // lets callers outside a reading ask one at a time, so that they cannot crowd it out

	mu       sync.Mutex
	id       string
	seeds    []string
	byAddr   map[string]*broker
	byID     map[int32]*broker
	departed map[int32]bool // no longer listed, but still holding replicas
	answered *broker        // the last to answer askAny, which tries it first

	// What the last reading left for the next:
	known    []knownGroup
	wanted   []string // topics
	listings map[*broker]*call[*listing]
}

// New returns a cluster. It does not connect yet.
func New(config Config) *Cluster {
	if config.OnRequest == nil {
		config.OnRequest = func(string) {}
	}
	c := &Cluster{
		config: config, seeds: config.Servers, aside: semaphore.NewWeighted(1),
		byAddr: map[string]*broker{}, departed: map[int32]bool{}, listings: map[*broker]*call[*listing]{},
	}
	c.life, c.close = context.WithCancel(context.Background())
	c.SetTimeout(10 * time.Second)
	return c
}

// SetTimeout sets how long a broker may be silent before it is down; 10 s at first.
// It should be the longest that any caller waits. Calls under way take it up too.
func (c *Cluster) SetTimeout(d time.Duration) { c.longestSilence.Store(int64(d)) }

func (c *Cluster) timeout() time.Duration { return time.Duration(c.longestSilence.Load()) }

// Close ends all requests and connections. It does not wait for that.
func (c *Cluster) Close() { c.close() }

func (c *Cluster) keepGroup(id string) bool {
	if c.config.Only != nil {
		return slices.Contains(c.config.Only, id)
	}
	return c.config.KeepGroup == nil || c.config.KeepGroup(id)
}

// keepTopic also refuses names that no topic can have. Clients write their own
// assignments, and the broker does not check them.
func (c *Cluster) keepTopic(name string) bool {
	return name != "" && utf8.ValidString(name) && (c.config.KeepTopic == nil || c.config.KeepTopic(name))
}

// ID returns the cluster's id, or "" until a broker has reported one.
func (c *Cluster) ID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.id
}

var errDeparted = &lag.Fault{Reason: lag.Unreachable, Err: errors.New("the broker holds replicas but has left the cluster")}

// Brokers returns each broker, and why it is down, if so.
func (c *Cluster) Brokers() []lag.Broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	var brokers []lag.Broker
	for id, b := range c.byID {
		brokers = append(brokers, lag.Broker{ID: id, Addr: b.addr, Err: b.health()})
	}
	for id := range c.departed {
		brokers = append(brokers, lag.Broker{ID: id, Err: errDeparted})
	}
	slices.SortFunc(brokers, func(a, b lag.Broker) int { return cmp.Compare(a.ID, b.ID) })
	return brokers
}

// describe learns which brokers there are, and describes these topics; nil means all topics.
func (c *Cluster) describe(topics []string) *call[*kmsg.MetadataResponse] {
	return startAny(c, kmsg.Metadata, func() (*kmsg.MetadataResponse, error) {
		resp, err := c.metadata(topics)
		if err == nil || c.config.Resolve == nil {
			return resp, err
		}
		ctx, cancel := context.WithTimeout(c.life, c.timeout())
		defer cancel()
		seeds, err := c.config.Resolve(ctx)
		if err != nil {
			return nil, err
		}
		c.mu.Lock()
		c.seeds = seeds
		c.mu.Unlock()
		return c.metadata(topics)
	})
}

var errStarting = &lag.Fault{Reason: lag.Unavailable, Err: errors.New("the broker is starting and does not know the cluster yet")}

func (c *Cluster) metadata(topics []string) (*kmsg.MetadataResponse, error) {
	var named []kmsg.MetadataRequestTopic
	if topics != nil {
		named = mapped(topics, func(name *string) kmsg.MetadataRequestTopic { return kmsg.MetadataRequestTopic{Topic: name} })
	}
	resp, err := askAny(c, kmsg.Metadata, func(ctx context.Context, conn *conn) (*kmsg.MetadataResponse, error) {
		resp, err := (&kmsg.MetadataRequest{Topics: named, AllowAutoTopicCreation: false}).RequestWith(ctx, conn)
		if err == nil && len(resp.Brokers) == 0 { // it would also call every topic missing
			return nil, errStarting
		}
		return resp, err
	})
	if err == nil {
		c.setBrokers(resp)
	}
	return resp, err
}

func (c *Cluster) setBrokers(resp *kmsg.MetadataResponse) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if resp.ClusterID != nil {
		c.id = *resp.ClusterID
	}
	byID, used := make(map[int32]*broker, len(resp.Brokers)), map[string]bool{}
	for _, m := range resp.Brokers {
		b := c.brokerAt(net.JoinHostPort(m.Host, strconv.Itoa(int(m.Port))))
		byID[m.NodeID], used[b.addr] = b, true
		delete(c.departed, m.NodeID)
	}
	for id := range c.byID {
		if byID[id] == nil {
			c.departed[id] = true
		}
	}
	c.byID = byID
	for addr, b := range c.byAddr {
		if !used[addr] && !slices.Contains(c.seeds, addr) {
			delete(c.byAddr, addr)
			b.end()
		}
	}
}

// forgetRetired drops the departed brokers that are not among the hosts of replicas.
func (c *Cluster) forgetRetired(hosts map[int32]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.departed, func(id int32, _ bool) bool { return !hosts[id] })
}

// brokerAt needs c.mu.
func (c *Cluster) brokerAt(addr string) *broker {
	b := c.byAddr[addr]
	if b == nil {
		b = newBroker(c, addr)
		c.byAddr[addr] = b
	}
	return b
}

func (c *Cluster) brokers() map[int32]*broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID // replaced, never changed
}

func (c *Cluster) broker(id int32) (*broker, error) {
	if b := c.brokers()[id]; b != nil {
		return b, nil
	}
	return nil, &lag.Fault{Reason: lag.Unavailable, Err: fmt.Errorf("broker %d is not in the cluster", id)}
}
