package hdfs

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const (
	// idleTime is how long connections outlast the last request. The library renews
	// a lease every second on each open one, which a reader has no need of.
	idleTime = 500 * time.Millisecond

	// dataNodeTimeout leaves time to read another replica when a DataNode hangs.
	dataNodeTimeout = 3 * time.Second
)

// pool holds the connections to the NameNodes of one name service. The library
// sends one request at a time on each.
type pool struct {
	settings Settings
	host     string

	// connecting lets one handshake run at a time, so that they share one Kerberos login.
	connecting sync.Mutex
	options    *hdfs.ClientOptions // nil when the files must be read again

	mu        sync.Mutex
	nameNodes []string // as last read
	idle      []*connection
	closer    *time.Timer
}

// connection is a client of one NameNode. The library takes no context, so a
// request is ended by closing its sockets.
type connection struct {
	client  *hdfs.Client
	address string
	hangUp  context.CancelFunc
	request context.Context // of the present user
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
	if p.options != nil && p.options.KerberosClient != nil {
		p.options.KerberosClient.Destroy()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.options, p.nameNodes = nil, nil
}

// use runs request on a connection to one NameNode.
func (p *pool) use(ctx context.Context, address string, request func(*hdfs.Client) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := p.take(address)
	if c == nil {
		var err error
		if c, err = p.connect(ctx, address); err != nil {
			return err
		}
	}
	c.request = ctx
	stop := context.AfterFunc(ctx, c.hangUp)
	err := asFileError(request(c.client))
	if stop() && isAnswer(err) {
		p.put(c)
	} else {
		c.close()
	}
	return err
}

func (p *pool) connect(ctx context.Context, address string) (*connection, error) {
	p.connecting.Lock()
	defer p.connecting.Unlock()
	options, err := p.load()
	if err != nil {
		return nil, err
	}
	life, hangUp := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, hangUp)()
	c := &connection{address: address, hangUp: hangUp}

	// With one address the library does no failover of its own, which would not
	// get past a NameNode that hangs.
	options.Addresses = []string{address}
	options.NamenodeDialFunc = func(_ context.Context, _, address string) (net.Conn, error) {
		conn, err := dialFor(life, address)
		if err != nil {
			return nil, err
		}
		return &rpcConn{Conn: conn}, nil
	}
	options.DatanodeDialFunc = func(_ context.Context, _, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(c.request, dataNodeTimeout)
		context.AfterFunc(ctx, cancel)
		return dialFor(ctx, address)
	}
	if c.client, err = hdfs.NewClient(options); err != nil {
		hangUp()
		return nil, err
	}
	return c, nil
}

// dialFor returns a connection that is closed when ctx ends.
func dialFor(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

func (c *connection) close() {
	c.hangUp()
	_ = c.client.Close() // Its socket is closed already.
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

var errNotRPC = errors.New("this is not a NameNode's RPC port: give the port of dfs.namenode.rpc-address, such as 8020")

// rpcConn refuses a server that speaks another protocol, such as the NameNode's web
// port. The library would take "HTTP" for a length, and allocate over a gigabyte.
type rpcConn struct {
	net.Conn
	checked bool
}

func (c *rpcConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if n > 0 && !c.checked {
		if c.checked = true; b[0] != 0 { // the first answer is far below 16 MiB
			return 0, errNotRPC
		}
	}
	return n, err
}
