package hdfs

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"lag_exporter/lag"
)

func TestAServerThatIsNoNameNodeIsAFault(t *testing.T) {
	for name, test := range map[string]struct {
		serve  func(conn net.Conn, giveUp func()) // nil if nothing listens
		reason lag.Reason
		want   string
	}{
		"nothing listens": {nil, lag.Unreachable, "connection refused"},
		"a web server":    {func(c net.Conn, _ func()) { _, _ = c.Write([]byte("HTTP/1.1 400 Bad Request\r\n\r\n")) }, lag.Unsupported, "not a NameNode's RPC port"},
		"it hangs up":     {func(c net.Conn, _ func()) { _ = c.Close() }, lag.Unreachable, "it closed the connection"},
		"it hangs":        {func(_ net.Conn, giveUp func()) { giveUp() }, lag.Timeout, "no answer in time"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			var server sync.WaitGroup
			defer server.Wait()
			defer func() { _ = listener.Close() }()
			if test.serve == nil {
				_ = listener.Close()
			}
			server.Go(func() {
				if conn, err := listener.Accept(); err == nil {
					t.Cleanup(func() { _ = conn.Close() })
					test.serve(conn, cancel)
				}
			})
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(site()), 0o600); err != nil {
				t.Fatal(err)
			}
			store := Settings{ConfDir: dir, User: "lag"}.Opener(func(string) {})(listener.Addr().String())
			defer store.Close()

			_, _, err = store.List(ctx, "/", 10)
			// An arrow would come with the local port, which differs each time.
			if err == nil || lag.ReasonOf(err) != test.reason || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "->") {
				t.Errorf("got %v, want %s: %s", err, test.reason, test.want)
			}
		})
	}
}
