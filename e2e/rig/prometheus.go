//go:build e2e

package rig

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"github.com/prometheus/common/model"
)

// Prometheus is a running Prometheus server.
type Prometheus struct {
	*Process
	URL string
}

// StartPrometheus starts Debian's Prometheus with the given YAML configuration.
// Scraping begins about five seconds later.
func StartPrometheus(t testing.TB, config string, flags ...string) *Prometheus {
	t.Helper()
	addr := FreeAddr(t)
	p := &Prometheus{URL: "http://" + addr}
	p.Process = Command{Path: Debian(t, "prometheus", "usr/bin/prometheus"), Args: append([]string{
		"--config.file=" + WriteFile(t, "prometheus.yml", config),
		"--storage.tsdb.path=" + t.TempDir(),
		"--web.listen-address=" + addr,
		"--web.external-url=" + p.URL,
	}, flags...)}.Start(t)
	p.Until(t, func() error { return answers(t, p.URL+"/-/ready") })
	return p
}

// Promtool returns the command for promtool.
func Promtool(t testing.TB, args ...string) Command {
	t.Helper()
	return Command{Path: Debian(t, "prometheus", "usr/bin/promtool"), Args: args}
}

// Query evaluates PromQL now. A query that is refused, or that gives no instant
// vector, fails the test.
func (p *Prometheus) Query(t testing.TB, query string) model.Vector {
	t.Helper()
	body, err := Get(t, p.URL+"/api/v1/query?query="+url.QueryEscape(query))
	Check(t, err)
	var answer struct {
		Data struct{ Result model.Vector }
	}
	Check(t, json.Unmarshal([]byte(body), &answer))
	return answer.Data.Result
}

// Await evaluates PromQL until it gives a result, and returns that.
func (p *Prometheus) Await(t testing.TB, query string) model.Vector {
	t.Helper()
	var result model.Vector
	p.Until(t, func() error {
		if result = p.Query(t, query); len(result) == 0 {
			return fmt.Errorf("no result for %s", query)
		}
		return nil
	})
	return result
}

// Alertmanager is a running Alertmanager.
type Alertmanager struct {
	*Process
	Addr string // host:port, as a target of Prometheus
}

// StartAlertmanager starts Debian's Alertmanager, without peers, with the given
// YAML configuration.
func StartAlertmanager(t testing.TB, config string) *Alertmanager {
	t.Helper()
	a := &Alertmanager{Addr: FreeAddr(t)}
	// This build reads its templates from /usr/share, so it gets a mount
	// namespace of its own with the unpacked folder there.
	usr := Debian(t, "prometheus-alertmanager", "usr")
	a.Process = Command{Name: "Alertmanager", Path: "unshare", Args: []string{
		"--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" /usr/share && exec "$@"`, usr + "/share",
		usr + "/bin/prometheus-alertmanager",
		"--config.file=" + WriteFile(t, "alertmanager.yml", config),
		"--storage.path=" + t.TempDir(),
		"--web.listen-address=" + a.Addr,
		"--cluster.listen-address=",
	}}.Start(t)
	a.Until(t, func() error { return answers(t, "http://"+a.Addr+"/-/ready") })
	return a
}
