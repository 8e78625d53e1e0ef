//go:build e2e

package memory

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
)

// takeOver has a open an incident, and b close it after fault has struck a.
func (s *scene) takeOver(broker string, fault func(sender *rig.Exporter)) {
	addrs := []string{rig.FreeAddr(s.t), rig.FreeAddr(s.t)}
	a := s.run(addrs[0], s.command(addrs[0], broker, peerFlags(addrs...)...))
	s.await(a, sending, 1)
	b := s.start(addrs[1], peerFlags(addrs...)...)
	s.awaitRhythm(a, b)
	s.leave()
	s.want(s.messages, 1, "open")
	settle()
	rig.Check(s.t, b.Scrape(s.t).Is(sending, 0))

	fault(a)
	struck := time.Now()
	s.join()
	s.want(s.messages, 1, "open", "close")
	took := time.Since(struck)
	if s.t.Logf("the close came after %v", took); took > time.Minute {
		s.t.Error("that is more than a minute")
	}
	rig.Check(s.t, b.Scrape(s.t).Is(sending, 1))
	settle()
	s.want(s.messages, 1, "open", "close")
}

func theOtherTakesOverFromASenderThatIsKilled(_ *testing.T, s *scene) {
	s.takeOver(s.kafka.Bootstrap(rig.Plaintext), func(sender *rig.Exporter) { sender.Kill() })
}

func theOtherTakesOverFromASenderThatLosesKafka(t *testing.T, s *scene) {
	broker := rig.FreeAddr(t)
	cut := link(t, broker, s.kafka.Bootstrap(rig.Plaintext))
	s.takeOver(broker, func(*rig.Exporter) { cut() })
}

func replicasThatCannotSeeEachOtherBothSend(t *testing.T, s *scene) {
	addrA, addrB, toA, toB := rig.FreeAddr(t), rig.FreeAddr(t), rig.FreeAddr(t), rig.FreeAddr(t)
	cutA, cutB := link(t, toA, addrA), link(t, toB, addrB)
	a := s.start(addrA, "--peer="+toB)
	s.await(a, sending, 1)
	b := s.start(addrB, "--peer="+toA)
	s.awaitRhythm(a, b)
	rig.Check(t, b.Scrape(t).Is(sending, 0))
	cutA()
	cutB()
	s.leave()
	s.want(s.messages, 2, "open", "open")

	link(t, toA, addrA)
	link(t, toB, addrB)
	s.await(b, sending, 0)
	settle()
	s.join()
	s.want(s.messages, 2, "open", "open", "close", "close")
}

// link forwards connections from one address to another until cut is called. Where
// a broker names its own address in an answer, the link puts the first in its place.
func link(t *testing.T, from, to string) (cut func()) {
	ctx, cancel := context.WithCancel(t.Context())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", from)
	rig.Check(t, err)
	onTheWire := func(addr string) []byte {
		parsed := netip.MustParseAddrPort(addr)
		return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
	}
	forward := func(dst, src net.Conn) {
		defer dst.Close()
		defer context.AfterFunc(ctx, func() { _ = src.Close() })()
		for buffer := make([]byte, 1<<16); ; {
			n, err := src.Read(buffer)
			if _, writeErr := dst.Write(bytes.ReplaceAll(buffer[:n], onTheWire(to), onTheWire(from))); err != nil || writeErr != nil {
				return
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(ctx, "tcp", to)
			if err != nil {
				_ = client.Close()
				continue
			}
			go forward(server, client)
			go forward(client, server)
		}
	}()
	cut = func() {
		cancel()
		_ = listener.Close()
	}
	t.Cleanup(cut)
	return cut
}
