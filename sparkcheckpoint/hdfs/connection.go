package hdfs

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// dataNodeTimeout leaves time to read another replica when a DataNode hangs.
const dataNodeTimeout = 3 * time.Second

// connection is a client of one NameNode, for one user at a time. The library takes
// no context, so a request is ended by closing its sockets.
type connection struct {
	client  *hdfs.Client
	address string
	hangUp  context.CancelFunc

	request       context.Context // the one under way
	askedDataNode bool            // during that request
}

func dial(ctx context.Context, address string, options hdfs.ClientOptions) (c *connection, err error) {
	life, hangUp := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, hangUp)()
	c = &connection{address: address, hangUp: hangUp}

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
	options.DatanodeDialFunc = c.dialDataNode
	if c.client, err = hdfs.NewClient(options); err != nil {
		hangUp()
		return nil, nameNodeFault(err)
	}
	return c, nil
}

func (c *connection) dialDataNode(_ context.Context, _, address string) (net.Conn, error) {
	c.askedDataNode = true
	ctx, cancel := context.WithTimeout(c.request, dataNodeTimeout)
	context.AfterFunc(ctx, cancel)
	return dialFor(ctx, address)
}

// dialFor returns a connection that is closed when ctx ends.
func dialFor(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// do runs a request. If ctx ends meanwhile, the connection is of no further use.
func (c *connection) do(ctx context.Context, request func(*hdfs.Client) error) error {
	c.request, c.askedDataNode = ctx, false
	defer context.AfterFunc(ctx, c.hangUp)()
	err := asFileError(request(c.client))
	if c.askedDataNode && !isAnswer(err) && ctx.Err() == nil {
		return dataNodeError{err}
	}
	return err
}

func (c *connection) close() {
	c.hangUp()
	_ = c.client.Close() // hangUp may have closed its socket first.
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
