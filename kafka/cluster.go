// Package kafka connects to a cluster and reads it. It changes nothing there.
//
// A [Cluster] asks each broker directly, with one request per kind of fact, so
// the number of requests grows with brokers alone and a broker that hangs costs
// only its own data. Nothing fails as a whole: each group and partition comes
// back with its own result, and other trouble goes to [Config.OnFault].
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
	"time"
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
	seeds    []string
	byAddr   map[string]*broker
	byID     map[int32]*broker
	departed map[int32]bool // no longer listed, but still holding replicas
	answered *broker        // the last to answer a request that any could
	err      error          // why no broker answered

	known  []knownGroup // the groups that the last collection reported
	wanted []string     // the topics that it read
	begun  *logRead     // this collection's reading of those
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

// keepTopic also refuses what cannot be a topic: members write their own assignments.
func (c *Cluster) keepTopic(name string) bool {
	return name != "" && utf8.ValidString(name) && (c.config.KeepTopic == nil || c.config.KeepTopic(name))
}

var errDeparted = &lag.Fault{Reason: lag.Unreachable, Err: errors.New("the broker holds replicas but has left the cluster")}

// Health returns how each broker last answered, and why none did, if so.
func (c *Cluster) Health() ([]lag.Broker, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var brokers []lag.Broker
	for id, b := range c.byID {
		brokers = append(brokers, lag.Broker{ID: id, Err: cmp.Or(b.lastErr(), c.err)})
	}
	for id := range c.departed {
		brokers = append(brokers, lag.Broker{ID: id, Err: errDeparted})
	}
	slices.SortFunc(brokers, func(a, b lag.Broker) int { return cmp.Compare(a.ID, b.ID) })
	return brokers, c.err
}

// connect learns which brokers there are, and describes these topics.
func (c *Cluster) connect(ctx context.Context, topics []string) (*kmsg.MetadataResponse, error) {
	resp, err := c.metadata(ctx, topics, false)
	if err != nil && c.config.Resolve != nil {
		var seeds []string
		if seeds, err = c.config.Resolve(ctx); err == nil {
			c.mu.Lock()
			c.seeds = seeds
			c.mu.Unlock()
			resp, err = c.metadata(ctx, topics, false)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	return resp, err
}

var errStarting = &lag.Fault{Reason: lag.Unavailable, Err: errors.New("the broker is starting and does not know the cluster yet")}

// metadata describes the brokers and these topics; nil means all topics.
func (c *Cluster) metadata(ctx context.Context, topics []string, ahead bool) (*kmsg.MetadataResponse, error) {
	var named []kmsg.MetadataRequestTopic
	if topics != nil {
		named = make([]kmsg.MetadataRequestTopic, len(topics))
		for i := range topics {
			named[i].Topic = &topics[i]
		}
	}
	resp, err := askAny(ctx, c, func(ctx context.Context, b *broker) (*kmsg.MetadataResponse, error) {
		l := &b.main
		if ahead {
			l = &b.ahead
		}
		answer, err := b.requestOn(ctx, l, &kmsg.MetadataRequest{Topics: named, AllowAutoTopicCreation: false})
		resp, _ := answer.(*kmsg.MetadataResponse)
		if err == nil && len(resp.Brokers) == 0 { // it would also call every topic missing
			return nil, errStarting
		}
		return resp, err
	})
	if err == nil {
		c.setBrokers(resp.Brokers)
	}
	return resp, err
}

func (c *Cluster) setBrokers(listed []kmsg.MetadataResponseBroker) {
	c.mu.Lock()
	defer c.mu.Unlock()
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

// candidates returns whom to ask what any broker knows, the likeliest first.
func (c *Cluster) candidates() []*broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Collect(maps.Values(c.byID))
	if i := slices.Index(all, c.answered); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	for _, addr := range c.seeds {
		if b := c.brokerAt(addr); !slices.Contains(all, b) {
			all = append(all, b)
		}
	}
	return all
}

// hedgeAfter is how long one broker may take before the next is asked as well.
const hedgeAfter = time.Second

// askAny returns the first answer that any broker gives.
func askAny[R any](ctx context.Context, c *Cluster, ask func(context.Context, *broker) (R, error)) (R, error) {
	type result struct {
		from   *broker
		answer R
		err    error
	}
	var none R
	waiting := c.candidates()
	results := make(chan result, len(waiting))
	deadline := deadlineOf(ctx)
	hedge := time.NewTicker(max(min(hedgeAfter, time.Until(deadline)/4), time.Millisecond))
	defer hedge.Stop()
	var err error
	for asked := 0; asked > 0 || len(waiting) > 0; {
		if len(waiting) > 0 {
			b := waiting[0]
			waiting, asked = waiting[1:], asked+1
			go func() {
				// Cancelling the losers would close connections that others share.
				ctx, cancel := context.WithDeadline(c.life, deadline)
				defer cancel()
				answer, err := ask(ctx, b)
				results <- result{b, answer, err}
			}()
		}
		select {
		case <-hedge.C:
		case r := <-results:
			if r.err == nil {
				c.mu.Lock()
				c.answered = r.from
				c.mu.Unlock()
				return r.answer, nil
			}
			// A refusal says more than a broker that is down.
			if asked--; err == nil || lag.ReasonOf(r.err) == lag.Unauthenticated {
				err = r.err
			}
		}
	}
	return none, cmp.Or(err, errors.New("no bootstrap broker is known"))
}

// defaultTimeout bounds a call whose context has no deadline.
const defaultTimeout = 10 * time.Second

func deadlineOf(ctx context.Context) time.Time {
	if deadline, ok := ctx.Deadline(); ok {
		return deadline
	}
	return time.Now().Add(defaultTimeout)
}

// Share returns a context that has this fraction of the time that ctx has left,
// so that a step that hangs leaves time for the next.
func Share(ctx context.Context, fraction float64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(fraction*float64(time.Until(deadlineOf(ctx)))))
}
