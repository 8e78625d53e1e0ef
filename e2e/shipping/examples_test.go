//go:build e2e

package shipping

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

func TestComposeStackIsValidAndStaysOnLoopback(t *testing.T) {
	t.Parallel()
	compose := rig.Conda(t, "docker-compose=5.5.1", "docker-compose")
	stack := decode[struct {
		Services map[string]struct {
			Command []string
			Ports   []map[string]string
			Volumes []struct{ Type, Source, Target string }
		}
	}](t, rig.Command{Path: compose, Args: []string{"--file", inRepo(t, "deploy/compose/compose.yaml"), "config"}}.Run(t))
	if len(stack.Services) != 5 {
		t.Fatalf("%d services, want Kafka, the exporter, Prometheus, Alertmanager and Grafana", len(stack.Services))
	}
	for name, service := range stack.Services {
		for _, port := range service.Ports {
			if port["host_ip"] != "127.0.0.1" {
				t.Errorf("%s publishes %v", name, port)
			}
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil { // Docker would mount an empty folder.
				t.Errorf("%s: %v", name, err)
			}
		}
	}

	rig.Command{Path: rig.Binary(t), Args: append([]string{"check", "--offline"}, stack.Services["exporter"].Command...)}.Run(t)
	root := t.TempDir()
	for _, volume := range stack.Services["prometheus"].Volumes {
		write(t, root+volume.Target, read(t, volume.Source))
	}
	wantIn(t, rig.Promtool(t, "check", "config", root+"/etc/prometheus/prometheus.yml").Run(t), "1 rule files found")
}

func TestKEDAsQueryIsTheLagOrNothing(t *testing.T) {
	t.Parallel()
	spec := decode[struct {
		Spec struct {
			MinReplicaCount int `yaml:"minReplicaCount"`
			Triggers        []struct{ Metadata map[string]string }
		}
	}](t, read(t, inRepo(t, "deploy/keda/scaledobject.yaml"))).Spec
	trigger := spec.Triggers[0].Metadata
	if spec.MinReplicaCount < 1 || trigger["ignoreNullValues"] != "false" {
		t.Errorf("an absent series could scale down: %+v", spec)
	}

	f := laggingCluster(t, testcluster.Config{})
	replicas := []string{rig.StartExporter(t, "--kafka.server="+f.Addrs()[0]).Addr, rig.StartExporter(t, "--kafka.server="+f.Addrs()[0]).Addr}
	prometheus := rig.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 2s}
scrape_configs: [{job_name: lag_exporter, static_configs: [{targets: [%q, %q]}]}]`, replicas[0], replicas[1]))
	prometheus.Await(t, "count("+rig.Lag("SumOffsetLag", group(7)).String()+") == 2")

	if got := prometheus.Query(t, strings.ReplaceAll(trigger["query"], "billing", group(7))); len(got) != 1 || float64(got[0].Value) != lagOf(7) {
		t.Errorf("lag = %v, want %v", got, lagOf(7))
	}
	if got := prometheus.Query(t, trigger["query"]); len(got) > 0 {
		t.Errorf("the lag of an unknown group = %v", got)
	}
}
