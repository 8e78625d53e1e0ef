package auth

import (
	"crypto/tls"
	"io"
	"net"
	"testing"

	"lag_exporter/lag"
)

func TestHandshakeThatJustEndsIsNoRefusal(t *testing.T) {
	for name, test := range map[string]struct {
		serve func(*net.TCPConn)
		want  lag.Reason
	}{
		"closed":  {func(*net.TCPConn) {}, lag.Unreachable},
		"reset":   {func(c *net.TCPConn) { _ = c.SetLinger(0) }, lag.Unreachable},
		"not TLS": {func(c *net.TCPConn) { _, _ = io.WriteString(c, "HTTP/1.1 400 Bad Request\r\n\r\n") }, lag.Unauthenticated},
	} {
		port := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		go func() {
			if conn, err := port.AcceptTCP(); err == nil {
				_, _ = conn.Read(make([]byte, 16<<10))
				test.serve(conn)
				_ = conn.Close()
			}
		}()
		_, err := dialTLS(func(host string) *tls.Config { return &tls.Config{ServerName: host} })(t.Context(), "tcp", port.Addr().String())
		if _ = port.Close(); lag.ReasonOf(err) != test.want {
			t.Errorf("%s: %s: %v", name, lag.ReasonOf(err), err)
		}
	}
}
