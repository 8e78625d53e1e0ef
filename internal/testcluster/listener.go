package testcluster

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	maxFrameBytes = 100 << 20 // Kafka's socket.request.max.bytes
	maxPipelined  = 256       // requests of one connection that can be on their way at once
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
	closePort func()        // nil while the port is closed
	healed    chan struct{} // nil unless the broker hangs
}

func newListener(cluster *Cluster) *listener {
	l := &listener{cluster: cluster, accepted: make(chan net.Conn)}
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

// pipe is a broker's end of a relayed connection, with the address of the real client.
type pipe struct {
	net.Conn

	from net.Addr
}

func (p pipe) RemoteAddr() net.Addr { return p.from }

// dial opens the connection to the broker that a client's requests are relayed to.
func (l *listener) dial(from net.Addr) (net.Conn, error) {
	client, broker := net.Pipe()
	select {
	case l.accepted <- pipe{broker, from}:
		return client, nil
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

// relay carries one connection to the broker until either side, or ctx, ends.
func (l *listener) relay(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	broker, err := l.dial(client.RemoteAddr())
	if err != nil {
		return
	}
	defer func() { _ = broker.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type request struct {
		frame []byte
		due   time.Time
	}
	underway := make(chan request, maxPipelined)
	go func() {
		defer cancel()
		for {
			frame, err := readFrame(client)
			if err != nil {
				return
			}
			header := kbin.Reader{Src: frame[4:]}
			l.cluster.count(kmsg.Key(header.Int16()))
			select {
			case underway <- request{frame, time.Now().Add(l.cluster.config.RoundTrip)}:
			case <-ctx.Done():
				return
			}
		}
	}()
	go func() {
		defer cancel()
		_, _ = io.Copy(client, broker)
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-underway:
			time.Sleep(time.Until(r.due))
			l.awaitHealth(ctx)
			if ctx.Err() != nil {
				return
			}
			if _, err := broker.Write(r.frame); err != nil {
				return
			}
		}
	}
}

// readFrame reads one request, with the four bytes of its size.
func readFrame(r io.Reader) ([]byte, error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size < 4 || size > maxFrameBytes {
		return nil, fmt.Errorf("frame of %d bytes", size)
	}
	frame := make([]byte, 4+size)
	copy(frame, head[:])
	_, err := io.ReadFull(r, frame[4:])
	return frame, err
}
