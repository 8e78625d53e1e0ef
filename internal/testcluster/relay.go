package testcluster

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	maxFrameBytes = 100 << 20 // Kafka's socket.request.max.bytes
	maxPipelined  = 256       // requests of one connection that can be on their way at once

	// Where the answers that the exporter reads have their throttle time: after the
	// size, the correlation id and the empty tags of the header.
	throttleField = 9
)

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

	var opened int
	l.change(func(f *faults) { opened = f.swallowed })

	type request struct {
		frame []byte
		api   kmsg.Key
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
			api := kmsg.Key(header.Int16())
			l.cluster.count(api)
			select {
			case underway <- request{frame, api, time.Now().Add(l.cluster.config.RoundTrip)}:
			case <-ctx.Done():
				return
			}
		}
	}()
	var throttleNext atomic.Int32 // milliseconds
	go func() {
		defer cancel()
		for {
			frame, err := readFrame(broker)
			if err != nil {
				return
			}
			if millis := throttleNext.Swap(0); millis > 0 {
				binary.BigEndian.PutUint32(frame[throttleField:], uint32(millis))
			}
			if _, err := client.Write(frame); err != nil {
				return
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-underway:
			var now faults
			var delay time.Duration
			l.change(func(f *faults) { now, delay = *f, f.delays[r.api] })
			if now.swallowed != opened {
				continue
			}
			if r.api != kmsg.ApiVersions {
				throttleNext.Store(int32(now.throttle.Milliseconds()))
			}
			if wait := max(time.Until(r.due), 0) + delay; wait > 0 {
				select {
				case <-time.After(wait):
				case <-ctx.Done():
				}
			}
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

// readFrame reads one request or answer, with the four bytes of its size.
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
