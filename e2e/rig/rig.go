//go:build e2e

// Package rig fetches, caches and starts real servers for end-to-end tests:
// [Kafka], [Spark], [S3], [GCS], [Azurite], [HDFS], [Prometheus], [Alertmanager]
// and the built [Exporter].
//
// Every server listens on loopback and lives as long as the test that started
// it, so subtests share their parent's. A server that cannot be had fails the
// test, and a failed test prints the end of each server's log. The package
// needs Linux, a JDK (17 or later), Maven, micromamba and apt-get.
package rig

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Patience is how long a condition may take to come true. It is sized for a
// loaded two-core machine; a passing test never waits it out.
const Patience = 3 * time.Minute

const pollInterval = 200 * time.Millisecond

// Eventually polls check until it returns nil. After [Patience] it fails the
// test with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %v: %v", Patience, err)
		}
		time.Sleep(pollInterval)
	}
}

// Check fails the test at once if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WriteFile writes text to a new temporary folder and returns the file's path.
func WriteFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// FreeAddr returns a loopback host:port that stays reserved for this test.
//
// The port lies below the kernel's ephemeral range, or an outgoing connection
// could take it while its server restarts. An abstract socket named after it
// keeps other test processes away.
func FreeAddr(t testing.TB) string {
	t.Helper()
	var config net.ListenConfig
	for range 1000 {
		port := strconv.Itoa(20000 + rand.IntN(12000))
		claim, err := config.Listen(t.Context(), "unix", "@lag_exporter-port-"+port)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if probe, err := config.Listen(t.Context(), "tcp", "127.0.0.1:"+port); err == nil {
			Check(t, probe.Close())
			return probe.Addr().String()
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

// freePort is the port of a [FreeAddr].
func freePort(t testing.TB) string {
	t.Helper()
	_, port, _ := strings.Cut(FreeAddr(t), ":")
	return port
}

// Get returns the body of a URL, or an error unless the answer is 200.
func Get(t testing.TB, url string) (string, error) { return get(t, url, nil) }

func get(t testing.TB, url string, header http.Header) (string, error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Header = header
	response, err := httpClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// send fails the test unless a request succeeds.
func send(t testing.TB, method, url string, header http.Header, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	Check(t, err)
	maps.Copy(request.Header, header)
	response, err := httpClient.Do(request)
	Check(t, err)
	defer func() { _ = response.Body.Close() }()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s: %s", method, url, response.Status, answer)
	}
}

// answers returns nil if a GET of url gives 200.
func answers(t testing.TB, url string) error {
	_, err := Get(t, url)
	return err
}

// accepts returns nil if something listens at addr.
func accepts(t testing.TB, addr string) error {
	var dialer net.Dialer
	conn, err := dialer.DialContext(t.Context(), "tcp", addr)
	if err != nil {
		return err
	}
	return conn.Close()
}

var httpClient = &http.Client{Timeout: time.Minute}
