package zookeeper

import (
	"context"
	"net"
	"testing"
	"time"

	"lag_exporter/lag"
)

// Reading offsets is tested against a real server, in e2e/burrow.

func TestAServerThatFailsShowsAsAnUnreadableReader(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, test := range []struct {
		addr    string
		timeout time.Duration
		want    lag.Reason
	}{
		{"127.0.0.1:1", time.Minute, lag.Unreachable},
		{silent.Addr().String(), 100 * time.Millisecond, lag.Timeout},
	} {
		source := New(Config{Servers: []string{test.addr}, Path: "kafka/"})
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), test.timeout)
			readers := source.Read(ctx)
			cancel()
			if len(readers) != 1 || readers[0].ID != "zk://"+test.addr+"/kafka/consumers" || lag.ReasonOf(readers[0].Err) != test.want {
				t.Errorf("%+v, want one that is %s", readers, test.want)
			}
		}
		source.Close()
	}
}
