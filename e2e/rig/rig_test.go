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
)

func TestPrometheusScrapesAlertmanager(t *testing.T) {
	alertmanager := StartAlertmanager(t, "route: {receiver: none}\nreceivers: [{name: none}]")
	prometheus := StartPrometheus(t,
		"scrape_configs: [{job_name: rig, scrape_interval: 1s, static_configs: [{targets: ['"+alertmanager.Addr+"']}]}]")
	prometheus.Await(t, "alertmanager_build_info")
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
