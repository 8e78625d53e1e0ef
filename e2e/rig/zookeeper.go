//go:build e2e

package rig

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper is a running server, for consumers that keep their offsets there.
type ZooKeeper struct {
	*Process
	Addr string // host:port
}

// StartZooKeeper runs Debian's library package, which has the server and no service.
func StartZooKeeper(t testing.TB) ZooKeeper {
	t.Helper()
	const jar = "/usr/share/java/zookeeper.jar"
	if _, err := os.Stat(jar); err != nil {
		install := exec.CommandContext(t.Context(), "apt-get", "install", "-qq", "-y", "--no-install-recommends", "libzookeeper-java")
		install.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
		if output, err := install.CombinedOutput(); err != nil {
			t.Fatalf("install libzookeeper-java, which needs root: %v\n%s", err, output)
		}
	}
	addr := FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	config := WriteFile(t, "zoo.cfg",
		fmt.Sprintf("dataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\nforceSync=no\n", t.TempDir(), host, port))
	return ZooKeeper{Java("ZooKeeper", jar, "org.apache.zookeeper.server.ZooKeeperServerMain", config).Start(t), addr}
}

// Connect returns a session, once the server answers. The caller closes it.
func (z ZooKeeper) Connect(t testing.TB) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect([]string{z.Addr}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	Check(t, err)
	z.Until(t, func() error {
		_, _, err := conn.Exists("/")
		return err
	})
	return conn
}

// Write sets nodes, and makes those above them.
func (z ZooKeeper) Write(t testing.TB, nodes map[string]string) {
	t.Helper()
	conn := z.Connect(t)
	defer conn.Close()
	made := map[string]bool{"/": true}
	var create func(node string)
	create = func(node string) {
		if made[node] {
			return
		}
		made[node] = true
		create(path.Dir(node))
		if _, err := conn.Create(node, nil, 0, zk.WorldACL(zk.PermAll)); !errors.Is(err, zk.ErrNodeExists) {
			Check(t, err)
		}
	}
	for node, data := range nodes {
		create(node)
		_, err := conn.Set(node, []byte(data), -1)
		Check(t, err)
	}
}
