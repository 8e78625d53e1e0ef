package testcluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// listener stands between one broker and the network. Its port can close and
// open again without the broker noticing.
type listener struct {
	cluster  *Cluster
	addr     net.Addr
	accepted chan net.Conn
	life     context.Context
	end      context.CancelFunc

	mu        sync.Mutex
	port      context.Context // ends when the port closes
	closePort func()          // nil while the port is closed
	healed    chan struct{}   // nil unless the broker hangs
	faults    faults
}

// faults is what a broker does to requests that it does answer.
type faults struct {
	delays    map[kmsg.Key]time.Duration
	throttle  time.Duration
	swallowed int // how often its connections were swallowed
}

func newListener(cluster *Cluster, id int) *listener {
	l := &listener{cluster: cluster, accepted: make(chan net.Conn), faults: faults{delays: map[kmsg.Key]time.Duration{}}}
	if cluster.config.InMemory {
		l.addr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1 + id}
	}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.end()
	l.refuse()
	return nil
}

// open listens on the port. Once the cluster runs, the caller holds mu.
func (l *listener) open(address string) error {
	if l.cluster.config.InMemory {
		l.port, l.closePort = context.WithCancel(l.life)
		return nil
	}
	port, err := new(net.ListenConfig).Listen(l.life, "tcp", address)
	if err != nil {
		return fmt.Errorf("open broker port: %w", err)
	}
	if l.addr == nil {
		l.addr = port.Addr()
	}
	if l.cluster.config.TLS != nil {
		port = tls.NewListener(port, l.cluster.config.TLS)
	}
	ctx, cancel := context.WithCancel(l.life)
	l.port = ctx
	l.closePort = func() {
		cancel()
		_ = port.Close()
	}
	go func() {
		for {
			conn, err := port.Accept()
			if err != nil {
				return
			}
			go l.relay(ctx, conn)
		}
	}()
	return nil
}

// connect opens a connection that does not pass through the port.
func (l *listener) connect() (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closePort == nil {
		return nil, syscall.ECONNREFUSED
	}
	client, server := net.Pipe()
	go l.relay(l.port, pipe{server, l.addr})
	return pipe{client, l.addr}, nil
}

// change calls f with the faults.
func (l *listener) change(f func(*faults)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(&l.faults)
}

func (l *listener) refuse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closePort != nil {
		l.closePort()
		l.closePort = nil
	}
}

func (l *listener) hang() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.healed == nil {
		l.healed = make(chan struct{})
	}
}

func (l *listener) heal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.faults.delays)
	l.faults.throttle = 0
	if l.healed != nil {
		close(l.healed)
		l.healed = nil
	}
	if l.closePort != nil {
		return nil
	}
	return l.open(l.addr.String())
}

// awaitHealth returns once the broker does not hang, or ctx ends.
func (l *listener) awaitHealth(ctx context.Context) {
	l.mu.Lock()
	healed := l.healed
	l.mu.Unlock()
	if healed != nil {
		select {
		case <-healed:
		case <-ctx.Done():
		}
	}
}
