package kafka

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestConnectionsLeftOverFromASlowSpellAreClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(Config{})
		defer c.Close()
		b := newBroker(c, "127.0.0.1:1")
		useAtOnce := func(n int) {
			var taken []*conn
			for range n {
				taken = append(taken, b.takeConn(kmsg.ListOffsets))
			}
			for _, conn := range taken {
				b.returnConn(conn, nil)
			}
		}
		useAtOnce(20)
		for range 11 {
			time.Sleep(30 * time.Second)
			useAtOnce(3)
		}
		if len(b.idle) != 3 {
			t.Errorf("%d connections are kept, want the 3 in use", len(b.idle))
		}
	})
}
