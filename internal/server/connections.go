package server

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// maxConnections leaves most of the usual 1,024 descriptors to brokers and checkpoints.
	maxConnections = 256

	// How long a connection is safe from being closed for a newer one.
	safeWithoutRequest = 250 * time.Millisecond
	safeWithRequest    = 30 * time.Second
)

// connections limits the clients of all ports. A plain limit would let idle clients
// lock out a probe or a scrape, so a new connection takes the place of an old one.
type connections struct {
	mu        sync.Mutex
	safeUntil map[net.Conn]time.Time
}

// limitConnections returns a function for [http.Server.ConnState]. The server calls it for a
// new connection before it accepts the next, so while it waits, clients queue in the kernel.
func limitConnections(ctx context.Context) func(net.Conn, http.ConnState) {
	all := &connections{safeUntil: map[net.Conn]time.Time{}}
	return func(conn net.Conn, state http.ConnState) {
		if state != http.StateNew {
			all.update(conn, state)
			return
		}
		for !all.admit(conn) && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// admit adds conn if there is room, or if another connection can be closed to make some.
func (c *connections) admit(conn net.Conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.safeUntil) >= maxConnections {
		var oldest net.Conn
		earliest := time.Now()
		for other, until := range c.safeUntil {
			if until.Before(earliest) {
				oldest, earliest = other, until
			}
		}
		if oldest == nil {
			return false
		}
		delete(c.safeUntil, oldest)
		go oldest.Close() // with TLS, closing writes to the client and may block
	}
	c.safeUntil[conn] = time.Now().Add(safeWithoutRequest)
	return true
}

func (c *connections) update(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch _, admitted := c.safeUntil[conn]; {
	case admitted && state == http.StateActive:
		c.safeUntil[conn] = time.Now().Add(safeWithRequest)
	case admitted && state == http.StateIdle:
		c.safeUntil[conn] = time.Now().Add(safeWithoutRequest)
	default:
		delete(c.safeUntil, conn)
	}
}
