package zookeeper

import (
	"io"
	"log"
	"time"

	"github.com/go-zookeeper/zk"
)

// maxAnswer is many times the 1 MiB that ZooKeeper allows by default.
const maxAnswer = 32 << 20

// connect returns at once; the session is made, and made again, in the background.
func connect(servers []string, timeout time.Duration) (*zk.Conn, error) {
	conn, _, err := zk.Connect(servers, timeout,
		zk.WithHostProvider(&hosts{}), zk.WithLogger(log.New(io.Discard, "", 0)),
		zk.WithMaxBufferSize(maxAnswer), zk.WithMaxConnBufferSize(64<<10))
	return conn, err
}

// hosts cycles through the servers, whose names are resolved at each dial. The client's
// own provider resolves them only once, and fails as a whole if one of them is unknown.
type hosts struct {
	servers     []string
	next, tries int
}

func (h *hosts) Init(servers []string) error {
	h.servers = servers
	return nil
}

func (h *hosts) Len() int { return len(h.servers) }

func (h *hosts) Next() (server string, allFailed bool) {
	allFailed = h.tries > 0 && h.tries%len(h.servers) == 0
	h.next, h.tries = (h.next+1)%len(h.servers), h.tries+1
	return h.servers[h.next], allFailed
}

func (h *hosts) Connected() { h.tries = 0 }
