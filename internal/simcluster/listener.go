package simcluster

import "net"

// listener gives a broker the connections to its port, and those made inside the process.
type listener struct {
	net.Listener

	accepted chan net.Conn
	closed   chan struct{}
}

func newListener(port net.Listener) *listener {
	l := &listener{port, make(chan net.Conn), make(chan struct{})}
	go func() {
		defer close(l.closed)
		for {
			conn, err := port.Accept()
			if err != nil {
				return
			}
			l.accepted <- conn // the broker accepts until l.closed is closed
		}
	}()
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// pipe is a broker's end of a connection inside the process.
type pipe struct {
	net.Conn

	from net.Addr
}

func (p pipe) RemoteAddr() net.Addr { return p.from }

// clientHost is an IP address that prints as Kafka reports a member's host.
type clientHost string

func (clientHost) Network() string { return "pipe" }

func (h clientHost) String() string { return "/" + string(h) }

// dial connects to the broker inside the process.
func (l *listener) dial(from net.Addr) (net.Conn, error) {
	client, broker := net.Pipe()
	select {
	case l.accepted <- pipe{broker, from}:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}
