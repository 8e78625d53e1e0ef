//go:build e2e

package faults

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// silent is a server that takes all and never answers. The channel closes on its first connection.
func silent(t *testing.T) (addr string, reached <-chan struct{}) {
	first := make(chan struct{})
	note := sync.OnceFunc(func() { close(first) })
	return listen(t, func(conn net.Conn) {
		note()
		_, _ = io.Copy(io.Discard, conn)
	}), first
}

func await(t *testing.T, reached <-chan struct{}) {
	t.Helper()
	select {
	case <-reached:
	case <-time.After(rig.Patience):
		t.Fatal("the server that hangs was never asked")
	}
}

func stopInTime(t *testing.T, p *rig.Process, wantCode int) {
	t.Helper()
	began := time.Now()
	code := p.Stop(t)
	t.Logf("exit code %d after %v", code, time.Since(began))
	if time.Since(began) > 2*time.Second || code != wantCode {
		t.Errorf("want exit code %d within 2 s; the output: %s", wantCode, p.Log(t))
	}
}

// request sends a GET, and never reads the answer.
func request(t *testing.T, addr, path string) {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	rig.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: exporter\r\nX-Prometheus-Scrape-Timeout-Seconds: 60\r\n\r\n", path)
	rig.Check(t, err)
}

func TestEveryCommandEndsSoonAfterSIGTERM(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", 1)
	f.Produce("t", 0, 1)
	f.Commit("g", "t", testcluster.Offsets{0: 0})
	healthy := "--kafka.server=" + f.Addrs()[0]

	for name, flags := range map[string]func(addr string) []string{
		"Kafka": func(addr string) []string { return []string{"--kafka.server=" + addr} },
		"TLS":   func(addr string) []string { return []string{"--kafka.server=" + addr, "--tls.enabled"} },
		"Store": func(addr string) []string {
			return []string{healthy, "--spark.checkpoint=s3://bucket/path", "--s3.endpoint=http://" + addr}
		},
	} {
		t.Run("serve/"+name, func(t *testing.T) {
			addr, reached := silent(t)
			exporter := rig.StartExporter(t, flags(addr)...)
			request(t, exporter.Addr, "/metrics")
			await(t, reached)
			stopInTime(t, exporter.Process, 0)
		})
		for command, code := range map[string]int{"check": 1, "describe": 3} {
			t.Run(command+"/"+name, func(t *testing.T) {
				addr, reached := silent(t)
				p := rig.Command{Path: rig.Binary(t), Args: append([]string{command, "--timeout=1m"}, flags(addr)...)}.Start(t)
				await(t, reached)
				stopInTime(t, p, code)
			})
		}
	}

	t.Run("serve/Webhook", func(t *testing.T) {
		addr, reached := silent(t)
		file := filepath.Join(t.TempDir(), "config.yml")
		rig.Check(t, os.WriteFile(file, fmt.Appendf(nil, "status_window: 1s\ncollect_interval: 100ms\ngroup_settings: [{match: ., patience: 1s}]\n"+
			"notifiers: [{url: 'http://%s/', interval: 100ms, timeout: 1m}]\n", addr), 0o600))
		exporter := rig.StartExporter(t, healthy, "--config.file="+file)
		await(t, reached)
		stopInTime(t, exporter.Process, 0)
	})

	t.Run("serve/StalledClient", func(t *testing.T) {
		exporter := rig.StartExporter(t, healthy)
		conn, err := net.Dial("tcp", exporter.Addr)
		rig.Check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "GET /metrics HTTP/1.1\r\nHost: exporter\r\nContent-Length: 10\r\n\r\n") // the body never comes
		rig.Check(t, err)
		exporter.Scrape(t)
		stopInTime(t, exporter.Process, 0)
	})

	t.Run("FileThatHangs", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "config.yml")
		rig.Check(t, syscall.Mkfifo(file, 0o600))
		p := rig.Command{Path: rig.Binary(t), Args: []string{"check", "--offline", healthy, "--config.file=" + file}}.Start(t)
		writer, err := os.OpenFile(file, os.O_WRONLY, 0) // returns once the command reads
		rig.Check(t, err)
		defer writer.Close()
		stopInTime(t, p, 143)
	})
}
