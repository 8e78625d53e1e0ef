//go:build e2e

package rig

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func TestPrometheusScrapesAlertmanager(t *testing.T) {
	alertmanager := StartAlertmanager(t, "route: {receiver: none}\nreceivers: [{name: none}]")
	prometheus := StartPrometheus(t,
		"scrape_configs: [{job_name: rig, scrape_interval: 1s, static_configs: [{targets: ['"+alertmanager.Addr+"']}]}]")
	prometheus.Await(t, "alertmanager_build_info")
}

func TestFurtherListenerAsksForItsOwnCredentials(t *testing.T) {
	kafka := StartKafka(t, KafkaOptions{
		Listeners:  map[string]string{"USERS": "SASL_PLAINTEXT"},
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-256=[name=reader,password=dummy]"},
		Properties: map[string]string{
			"listener.name.users.sasl.enabled.mechanisms":        "SCRAM-SHA-256",
			"listener.name.users.scram-sha-256.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
		},
	})
	ping := func(password string) error {
		return kafka.Client(t,
			kgo.SeedBrokers(kafka.Bootstrap("USERS")),
			kgo.SASL(scram.Auth{User: "reader", Pass: password}.AsSha256Mechanism())).Ping(t.Context())
	}
	Check(t, ping("dummy"))
	if ping("wrong") == nil {
		t.Error("a wrong password was accepted")
	}
}

func TestChildDiesWithAKilledTestBinary(t *testing.T) {
	if os.Getenv("E2E_AS_PARENT") != "" {
		child := Command{Path: "sleep", Args: []string{"600"}}.Start(t)
		fmt.Println(child.PID(), "started")
		child.Wait(t)
		return
	}
	parent := Command{
		Path: os.Args[0],
		Args: []string{"-test.run=" + t.Name()},
		Env:  []string{"E2E_AS_PARENT=1", "TMPDIR=" + t.TempDir()},
	}.Start(t)
	parent.AwaitLog(t, "started")
	pid, err := strconv.Atoi(strings.Fields(parent.Log(t))[0])
	Check(t, err)
	parent.Signal(t, syscall.SIGKILL)
	Eventually(t, func() error {
		// A zombie that nobody reaps has no command line.
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(command) > 0 {
			return errors.New("the child still runs")
		}
		return nil
	})
}
