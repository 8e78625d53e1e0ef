//go:build e2e

package main

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
)

// contender is a running exporter, ours or a peer.
type contender struct {
	name    string
	addr    string
	process *rig.Process
	lag     selector // its series of each position's offset lag
}

func startOurs(t *testing.T, c *cluster, flags []string) *contender {
	e := rig.StartExporter(t, append([]string{c.flag()}, flags...)...)
	lag := selector{rig.MSKFamily, `name="OffsetLag"`}
	if slices.Contains(flags, "--compat=kafka_exporter") {
		lag = selector{metric: "kafka_consumergroup_lag"}
	}
	return &contender{"lag_exporter", e.Addr, e.Process, lag}
}

// startPeers starts each peer that has a path, with all that is not lag turned
// off, and waits until it reports the whole lag.
func (o *options) startPeers(t *testing.T, c *cluster) []*contender {
	var peers []*contender
	for _, peer := range []struct {
		name, path, metric string
		settings           func(t *testing.T, brokers []string, addr string) rig.Command
	}{
		{"kminion", o.kminion, "kminion_kafka_consumer_group_topic_partition_lag", kminion},
		{"kafka_exporter", o.kafkaExporter, "kafka_consumergroup_lag", kafkaExporter},
		{"Burrow", o.burrow, "burrow_kafka_consumer_partition_lag", burrow},
	} {
		if peer.path == "" {
			continue
		}
		if peer.name == "Burrow" && !c.real {
			fmt.Println("Burrow is left out: it reads __consumer_offsets, which kfake lacks")
			continue
		}
		p := &contender{name: peer.name, addr: rig.FreeAddr(t), lag: selector{peer.metric, groupPrefix}}
		command := peer.settings(t, c.brokers, p.addr)
		var err error
		command.Path, err = filepath.Abs(peer.path)
		rig.Check(t, err)
		p.process = command.Start(t)
		p.process.Until(t, func() error {
			answer, err := p.get(t.Context(), "/metrics", gzipText)
			if err != nil {
				return err
			}
			return p.agrees(answer.text(t), c)
		})
		peers = append(peers, p)
	}
	return peers
}

// agrees returns nil if a scrape holds the cluster's total lag.
func (p *contender) agrees(scrape string, c *cluster) error {
	if sum, series := p.lag.sum(scrape); sum != float64(c.lag) {
		return fmt.Errorf("%s reports a total lag of %.0f in %d series, want %d", p.name, sum, series, c.lag)
	}
	return nil
}

func kminion(t *testing.T, brokers []string, addr string) rig.Command {
	host, port, err := net.SplitHostPort(addr)
	rig.Check(t, err)
	config := fmt.Sprintf(`
logger: {level: warn}
kafka: {brokers: [%s]}
minion:
  topics: {enabled: false}
  logDirs: {enabled: false}
exporter: {host: %s, port: %s}
`, quoted(brokers), host, port)
	return rig.Command{Env: []string{"CONFIG_FILEPATH=" + rig.WriteFile(t, "kminion.yaml", config)}}
}

func kafkaExporter(_ *testing.T, brokers []string, addr string) rig.Command {
	return rig.Command{Args: []string{
		"--kafka.server=" + brokers[0], "--kafka.version=3.6.0", "--refresh.metadata=1h", "--web.listen-address=" + addr,
	}}
}

func burrow(t *testing.T, brokers []string, addr string) rig.Command {
	config := fmt.Sprintf(`
logging.level = "warn"
httpserver.default.address = %q
client-profile.bench.kafka-version = "3.6.0"
cluster.bench = {class-name = "kafka", client-profile = "bench", servers = [%[2]s]}
consumer.bench = {class-name = "kafka", client-profile = "bench", servers = [%[2]s], cluster = "bench"}
`, addr, quoted(brokers))
	return rig.Command{Args: []string{"--config-dir", filepath.Dir(rig.WriteFile(t, "burrow.toml", config))}}
}

func quoted(addrs []string) string { return `"` + strings.Join(addrs, `", "`) + `"` }
