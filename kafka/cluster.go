// Package kafka connects to a cluster and reads it. It changes nothing there.
//
// A [Cluster] asks each broker directly, with one request per kind of fact, so
// the number of requests grows with brokers alone and a broker that hangs costs
// only its own data. Nothing fails as a whole: each group and partition comes
// back with its own result, and other trouble goes to [Config.OnFault].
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
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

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

	OnRequest func(api string)
	OnFault   func(subject string, err error)
}

// Cluster reads one Kafka cluster. A collection calls [Cluster.Groups] and then
// [Cluster.Logs], and must not overlap another; all else may be called at any time.
type Cluster struct {
	config Config
	life   context.Context // ends on Close
	close  context.CancelFunc

	mu       sync.Mutex
	id       string
	seeds    []string
	byAddr   map[string]*broker
	byID     map[int32]*broker
	departed map[int32]bool // no longer listed, but still holding replicas
	answered *broker        // the last to answer askAny, which tries it first
	err      error          // why no broker answered

	known     []knownGroup // the groups that the last collection reported
	wanted    []string     // the topics that it read
	allTopics bool         // it read all topics, with their replicas
	begun     *logRead     // the read of those topics that Groups starts and Logs completes
}

// New returns a cluster. It does not connect yet.
func New(config Config) *Cluster {
	if config.OnRequest == nil {
		config.OnRequest = func(string) {}
	}
	if config.OnFault == nil {
		config.OnFault = func(string, error) {}
	}
	c := &Cluster{config: config, seeds: config.Servers, byAddr: map[string]*broker{}, departed: map[int32]bool{}}
	c.life, c.close = context.WithCancel(context.Background())
	return c
}

// Close ends all connections.
func (c *Cluster) Close() {
	c.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.byAddr {
		b.close()
	}
}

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

// Health returns how each broker last answered, and why none did, if so.
func (c *Cluster) Health() ([]lag.Broker, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var brokers []lag.Broker
	for id, b := range c.byID {
		brokers = append(brokers, lag.Broker{ID: id, Addr: b.addr, Err: cmp.Or(b.lastErr(), c.err)})
	}
	for id := range c.departed {
		brokers = append(brokers, lag.Broker{ID: id, Err: errDeparted})
	}
	slices.SortFunc(brokers, func(a, b lag.Broker) int { return cmp.Compare(a.ID, b.ID) })
	return brokers, c.err
}

// connect learns which brokers there are, and describes these topics.
func (c *Cluster) connect(ctx context.Context, topics []string) (*kmsg.MetadataResponse, error) {
	resp, err := c.metadata(ctx, topics, scrapeConn)
	if err != nil && c.config.Resolve != nil {
		var seeds []string
		if seeds, err = c.config.Resolve(ctx); err == nil {
			c.mu.Lock()
			c.seeds = seeds
			c.mu.Unlock()
			resp, err = c.metadata(ctx, topics, scrapeConn)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	return resp, err
}

var errStarting = &lag.Fault{Reason: lag.Unavailable, Err: errors.New("the broker is starting and does not know the cluster yet")}

// metadata describes the brokers and these topics; nil means all topics.
func (c *Cluster) metadata(ctx context.Context, topics []string, role connRole) (*kmsg.MetadataResponse, error) {
	var named []kmsg.MetadataRequestTopic
	if topics != nil {
		named = make([]kmsg.MetadataRequestTopic, len(topics))
		for i := range topics {
			named[i].Topic = &topics[i]
		}
	}
	resp, err := askAny(ctx, c, func(ctx context.Context, b *broker) (*kmsg.MetadataResponse, error) {
		answer, err := b.requestOn(ctx, role, &kmsg.MetadataRequest{Topics: named, AllowAutoTopicCreation: false})
		resp, _ := answer.(*kmsg.MetadataResponse)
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
	listed := resp.Brokers
	byID, used := make(map[int32]*broker, len(listed)), map[string]bool{}
	for _, m := range listed {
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
			go b.close()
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
