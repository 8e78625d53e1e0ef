//go:build e2e

package faults

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/e2e/rig"
)

// relay stands between an exporter and a lone broker, and delays the requests of chosen APIs.
type relay struct {
	addr   string
	broker string
	delays sync.Map // of time.Duration, by kmsg.Key
}

func startRelay(t *testing.T, broker string) *relay {
	r := &relay{broker: broker}
	r.addr = listen(t, r.carry)
	return r
}

// listen serves each connection to a free loopback port, until the test ends.
func listen(t *testing.T, serve func(net.Conn)) (addr string) {
	t.Helper()
	port, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { _ = port.Close() })
	go func() {
		for {
			conn, err := port.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return port.Addr().String()
}

func (r *relay) delay(api kmsg.Key, d time.Duration) { r.delays.Store(api, d) }

func (r *relay) carry(client net.Conn) {
	broker, err := net.Dial("tcp", r.broker)
	if err != nil {
		return
	}
	defer broker.Close()
	// The broker advertises the relay's address in place of its own.
	own, relayed := advertised(r.broker), advertised(client.LocalAddr().String())
	go copyFrames(client, broker, func(answer []byte) []byte { return bytes.ReplaceAll(answer, own, relayed) })
	copyFrames(broker, client, func(request []byte) []byte {
		if d, ok := r.delays.Load(kmsg.Key(binary.BigEndian.Uint16(request))); ok {
			time.Sleep(d.(time.Duration))
		}
		return request
	})
}

// advertised returns an address as an answer has it: the host, and then the port in four bytes.
func advertised(addr string) []byte {
	parsed := netip.MustParseAddrPort(addr)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// copyFrames passes each message through change, which must keep its size, until a connection ends.
func copyFrames(to, from net.Conn, change func([]byte) []byte) {
	for {
		size := make([]byte, 4)
		if _, err := io.ReadFull(from, size); err != nil {
			return
		}
		message := make([]byte, binary.BigEndian.Uint32(size))
		if _, err := io.ReadFull(from, message); err != nil {
			return
		}
		if _, err := to.Write(append(size, change(message)...)); err != nil {
			return
		}
	}
}
