package server

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/internal/config"
)

type countedConn struct {
	net.Conn
	closed *atomic.Int32
}

func (c *countedConn) Close() error {
	c.closed.Add(1)
	return nil
}

func TestANewConnectionReplacesAnIdleOneBeforeABusyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		track, began := limitConnections(t.Context()), time.Now()
		connect := func(closed *atomic.Int32, states ...http.ConnState) {
			conn := &countedConn{closed: closed}
			for _, state := range states {
				track(conn, state)
			}
			synctest.Wait()
		}
		var busy, idle, gone atomic.Int32
		for range maxConnections - 1 {
			connect(&gone, http.StateNew, http.StateActive, http.StateClosed)
			connect(&busy, http.StateNew, http.StateActive)
		}
		connect(&idle, http.StateNew, http.StateActive, http.StateIdle)
		connect(&busy, http.StateNew, http.StateActive)
		if waited := time.Since(began); idle.Load() != 1 || busy.Load() != 0 || waited < safeWithoutRequest || waited > time.Second {
			t.Errorf("after %s, %d idle and %d busy connections are closed", waited, idle.Load(), busy.Load())
		}
		connect(&busy, http.StateNew)
		if waited := time.Since(began); busy.Load() != 1 || gone.Load() != 0 || waited < safeWithRequest {
			t.Errorf("after %s, %d stalled connections are closed", waited, busy.Load())
		}
	})
}

func TestSilentClientsDoNotLockOutAProbe(t *testing.T) {
	p, err := Listen(config.Web{}, "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = p.serve(t.Context(), http.NotFoundHandler(), slog.New(slog.DiscardHandler)) }()
	var silent []net.Conn
	for range maxConnections + 50 {
		conn, err := net.Dial("tcp", p.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		silent = append(silent, conn)
	}
	resp, err := http.Get("http://" + p.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	// The server's own time-out for headers is later than this.
	_ = silent[0].SetDeadline(time.Now().Add(5 * time.Second))
	if _, err := silent[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest connection is still open: %v", err)
	}
}
