package hdfs

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"lag_exporter/lag"
)

const (
	// idleTime is how long connections outlast the last request. The library renews
	// a lease every second on each open one, which a reader has no need of.
	idleTime = 500 * time.Millisecond

	loginPause = 5 * time.Second
)

// pool holds the connections to the NameNodes of one name service. The library
// sends one request at a time on each.
type pool struct {
	settings Settings
	host     string

	// connecting lets one handshake run at a time, so that they share one Kerberos login.
	connecting sync.Mutex
	options    *hdfs.ClientOptions // nil when the files must be read again
	refusals   map[string]refusal  // by address

	mu        sync.Mutex
	nameNodes []string // as last read
	idle      []*connection
	closer    *time.Timer
}

// refusal is a failure to authenticate to a NameNode.
type refusal struct {
	err error
	at  time.Time
}

// addresses returns the NameNodes.
func (p *pool) addresses() ([]string, error) {
	p.mu.Lock()
	known := p.nameNodes
	p.mu.Unlock()
	if known != nil {
		return known, nil
	}
	p.connecting.Lock()
	defer p.connecting.Unlock()
	options, err := p.load()
	return options.Addresses, err
}

// load returns the client's options. The caller holds p.connecting.
func (p *pool) load() (hdfs.ClientOptions, error) {
	if p.options != nil {
		return *p.options, nil
	}
	options, err := p.settings.clientOptions(p.host)
	if err != nil {
		return options, configFault(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.options, p.nameNodes = &options, options.Addresses
	return options, nil
}

// forget makes the next connection read the files and log in again.
func (p *pool) forget() {
	p.connecting.Lock()
	defer p.connecting.Unlock()
	p.unload()
}

// unload is forget for a caller that holds p.connecting.
func (p *pool) unload() {
	if p.options != nil && p.options.KerberosClient != nil {
		p.options.KerberosClient.Destroy()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.options, p.nameNodes = nil, nil
}

// use runs request on a connection to one NameNode.
func (p *pool) use(ctx context.Context, address string, request func(*hdfs.Client) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := p.take(address)
	if c == nil {
		if c, err = p.connect(ctx, address); err != nil {
			return err
		}
	}
	if err = c.do(ctx, request); isAnswer(err) && ctx.Err() == nil {
		p.put(c)
	} else {
		c.close()
	}
	return err
}

// connect logs in again if Kerberos fails, since the ticket may have expired or the
// keytab changed. If that fails too, it pauses, or every checkpoint would ask the KDC.
func (p *pool) connect(ctx context.Context, address string) (*connection, error) {
	p.connecting.Lock()
	defer p.connecting.Unlock()
	if last := p.refusals[address]; time.Since(last.at) < loginPause {
		return nil, last.err
	}
	for {
		fresh := p.options == nil
		options, err := p.load()
		if err != nil {
			return nil, err
		}
		c, err := dial(ctx, address, options)
		if err == nil || ctx.Err() != nil || lag.ReasonOf(err) != lag.Unauthenticated {
			return c, err
		}
		if fresh {
			p.refusals[address] = refusal{err, time.Now()}
			return nil, err
		}
		p.unload()
	}
}

func (p *pool) take(address string) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(c *connection) bool { return c.address == address })
	if i < 0 {
		return nil
	}
	c := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return c
}

func (p *pool) put(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	if p.closer == nil {
		p.closer = time.AfterFunc(idleTime, p.closeIdle)
	}
	p.closer.Reset(idleTime)
}

func (p *pool) closeIdle() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, c := range idle {
		c.close()
	}
}
