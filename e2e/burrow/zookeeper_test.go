//go:build e2e

package burrow_test

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"lag_exporter/e2e/rig"
)

func zooKeeperOffsets(t *testing.T, kafka *rig.Kafka, zookeeper rig.ZooKeeper) {
	kafka.CreateTopic(t, "clicks", 2)
	kafka.Produce(t, "clicks", 100, 100)
	kafka.Commit(t, "both", "clicks", 99, 99)
	const root = "/kafka/consumers/"
	nodes := map[string]string{
		root + "old/offsets/clicks/0": "10", root + "old/offsets/clicks/1": "20\n", root + "old/offsets/clicks/1-0": "5",
		root + "half/offsets/clicks/0": "60", root + "half/offsets/clicks/1": "",
		root + "both/offsets/clicks/0":    "50",
		root + "damaged/offsets/clicks/0": "ten",
		root + "locked/offsets/clicks/0":  "1",
		root + "quick-1/offsets/clicks/0": "1",
		root + "moved/ids/member":         "",
	}
	for i := range 100 {
		nodes[root+"many-"+strconv.Itoa(i)+"/offsets/clicks/0"] = strconv.Itoa(i)
	}
	zookeeper.Write(t, nodes)
	conn := zookeeper.Connect(t)
	defer conn.Close()
	_, err := conn.SetACL(root+"locked/offsets", zk.DigestACL(zk.PermAll, "dummy", "dummy"), -1)
	rig.Check(t, err)

	// One server of the ensemble is down, and so is all of [zookeeper].
	exporter := rig.StartExporter(t, "--config-dir", configDir(t, kafka, fmt.Sprintf(`
[zookeeper]
servers=["127.0.0.1:1"]

[consumer.zk]
class-name="kafka_zk"
cluster="local"
servers=["127.0.0.1:1", %q]
zookeeper-path="/kafka"
group-blacklist="^quick-"
`, zookeeper.Addr)))
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Lag("SumOffsetLag", "old"), 170), s.Is(rig.Group("info", "old").With("kind", "zookeeper"), 1),
			s.Is(rig.Lag("SumOffsetLag", "half"), 40), s.Lacks(rig.Lag("OffsetLag", "half").Partition(1)),
			s.Is(rig.Lag("SumOffsetLag", "both"), 2), s.Is(rig.Lag("SumOffsetLag", "zookeeper:both"), 50),
			s.Is(rig.Lag("SumOffsetLag", "many-99"), 1),
			s.Is(rig.Group("up", "damaged"), 0), s.Is(rig.Group("up", "locked"), 0),
			s.Lacks(rig.Group("up", "quick-1")), s.Lacks(rig.Group("up", "moved")),
			lagIs(t, exporter.Addr, "old", 170),
		)
	})

	zookeeper.Signal(t, syscall.SIGSTOP)
	patient := exporter.Timeout
	exporter.Timeout = 3 * time.Second
	exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Group("up", "old"), 0), s.Lacks(rig.Lag("SumOffsetLag", "old")), s.Is(rig.Lag("SumOffsetLag", "both"), 2))
	})
	if got, err := ask(t, exporter.Addr, http.MethodGet, "/v3/kafka/local/consumer/old/lag", ""); got.code != http.StatusServiceUnavailable {
		t.Errorf("while ZooKeeper hangs: %+v, %v", got, err)
	}

	zookeeper.Signal(t, syscall.SIGCONT)
	exporter.Timeout = patient
	zookeeper.Write(t, map[string]string{root + "old/offsets/clicks/0": "100"})
	exporter.Await(t, func(s rig.Scrape) error { return s.Is(rig.Lag("SumOffsetLag", "old"), 80) })

	expiring := rig.StartExporter(t, "--config-dir", configDir(t, kafka, fmt.Sprintf(`
[storage.default]
expire-group=2

[consumer.zk]
class-name="kafka_zk"
cluster="local"
servers=[%q]
zookeeper-path="/kafka"
`, zookeeper.Addr)))
	rig.Eventually(t, func() error {
		zookeeper.Write(t, map[string]string{root + "old/offsets/clicks/0": "100"})
		s := expiring.Scrape(t)
		return errors.Join(s.Is(rig.Lag("SumOffsetLag", "old"), 80), s.Lacks(rig.Group("up", "half")))
	})
}
