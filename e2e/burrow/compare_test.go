//go:build e2e

package burrow_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"lag_exporter/e2e/rig"
)

const sharedConfig = `
[general]
pidfile="burrow.pid"
access-control-allow-origin="*"

[zookeeper]
servers=[%[1]q]
timeout=6
root-path="/burrow"

[httpserver.default]
address=%[2]q

[storage.default]
class-name="inmemory"
intervals=4

[evaluator.default]
class-name="caching"
expire-cache=1

[consumer.old]
class-name="kafka_zk"
cluster="local"
servers=[%[1]q]
zookeeper-path="/compared"

[notifier.hook]
class-name="http"
url-open="http://127.0.0.1:1/open"
template-open=%[3]q
threshold=4
extras={key="value"}

[notifier.mail]
class-name="email"
server="127.0.0.1"
port=1
from="burrow@example.com"
to="team@example.com"
template-open=%[3]q
threshold=4

[notifier.nothing]
class-name="null"
template-open=%[3]q
`

// The requests whose answers are compared, in order.
var requests = []string{
	"GET /burrow/admin", "GET /burrow/admin/ready",
	"GET /v3/kafka", "GET K", "GET /v3/kafka/none",
	"GET K/topic", "GET /v3/kafka/none/topic",
	"GET K/topic/orders", "GET K/topic/unread", "GET K/topic/none", "GET /v3/kafka/none/topic/orders",
	"GET K/topic/orders/consumers", "GET K/topic/none/consumers", "GET /v3/kafka/none/topic/orders/consumers",
	"GET K/consumer", "GET /v3/kafka/none/consumer",
	"GET K/consumer/billing", "GET K/consumer/legacy", "GET K/consumer/none", "GET /v3/kafka/none/consumer/billing",
	"GET K/consumer/billing/lag", "GET K/consumer/legacy/lag", "GET K/consumer/none/lag", "GET /v3/kafka/none/consumer/billing/lag",
	"GET K/consumer/billing/status", "GET K/consumer/none/status",
	"GET /v3/config",
	"GET /v3/config/storage", "GET /v3/config/storage/default", "GET /v3/config/storage/none",
	"GET /v3/config/evaluator", "GET /v3/config/evaluator/default", "GET /v3/config/evaluator/none",
	"GET /v3/config/cluster", "GET /v3/config/cluster/local", "GET /v3/config/cluster/none",
	"GET /v3/config/consumer", "GET /v3/config/consumer/local", "GET /v3/config/consumer/old", "GET /v3/config/consumer/none",
	"GET /v3/config/notifier", "GET /v3/config/notifier/hook", "GET /v3/config/notifier/mail", "GET /v3/config/notifier/nothing",
	"GET /v3/config/notifier/none",
	"GET /v3/admin/loglevel", `POST /v3/admin/loglevel {"level":"WARN"}`, `POST /v3/admin/loglevel {"level":"loud"}`, "POST /v3/admin/loglevel {",
	"GET /v3/admin/loglevel",
	"GET /v3/none", "PUT /v3/kafka", "OPTIONS /v3/kafka",
	"DELETE K/consumer/billing/topic/none", "DELETE K/consumer/none", "DELETE /v3/kafka/none/consumer/billing", "DELETE K/consumer/billing",
}

// unequal matches the places whose values differ by design; docs/burrow.md says why.
var unequal = regexp.MustCompile(`\.(timestamp|observedAt|lag|complete|status|start\.offset|offsets\[[012]\]\.offset|url-open|extra\.key|to)$`)

// olderCommit matches all but the newest of the four: each keeps those that it saw.
var olderCommit = regexp.MustCompile(`^\.topics\..*\.offsets\[[012]\]$`)

// E2E_BURROW names a Burrow binary to compare with in place of Debian's.
func compareRoutes(t *testing.T, kafka *rig.Kafka, zookeeper rig.ZooKeeper) {
	kafka.CreateTopic(t, "orders", 3)
	kafka.CreateTopic(t, "unread", 2)
	kafka.Produce(t, "orders", 100, 200, 300)
	kafka.Produce(t, "unread", 7, 8)
	kafka.Commit(t, "billing", "orders", 10, 20)
	zookeeper.Write(t, map[string]string{"/compared/consumers/legacy/offsets/orders/0": "70"})

	theirs := rig.FreeAddr(t)
	dir := configDir(t, kafka, fmt.Sprintf(sharedConfig, zookeeper.Addr, theirs, rig.WriteFile(t, "open.tmpl", "Subject: {{.Group}}\n")))
	exporter := rig.StartExporter(t, "--config-dir", dir, "--burrow.allow-changes")
	ours := exporter.Addr
	exporter.Until(t, func() error { return lagIs(t, ours, "billing", 270) })
	binary := os.Getenv("E2E_BURROW")
	if binary == "" {
		binary = rig.Debian(t, "burrow", "usr/bin/Burrow")
	}
	burrow := rig.Command{Path: binary, Args: []string{"--config-dir", dir}}.Start(t)
	burrow.Until(t, func() error {
		// Burrow drops a commit that it sees before the log's end, so they are repeated.
		kafka.Commit(t, "billing", "orders", 40, 50)
		zookeeper.Write(t, map[string]string{"/compared/consumers/legacy/offsets/orders/0": "70"})
		return cmp.Or(lagIs(t, theirs, "billing", 210), lagIs(t, ours, "billing", 210), lagIs(t, theirs, "legacy", 30))
	})

	// Debian's Burrow is old. It lacks some routes and fields, and has older names for others.
	ready, err := ask(t, theirs, http.MethodGet, "/burrow/admin/ready", "")
	rig.Check(t, err)
	current := ready.code == http.StatusOK
	if current {
		compareMetrics(t, burrow, theirs, exporter)
	}
	for _, request := range requests {
		method, rest, _ := strings.Cut(strings.Replace(request, " K", " /v3/kafka/local", 1), " ")
		path, body, _ := strings.Cut(rest, " ")
		want, wantErr := ask(t, theirs, method, path, body)
		got, err := ask(t, ours, method, path, body)
		rig.Check(t, errors.Join(wantErr, err))
		if !current && strings.Contains(want.body, "invalid request type") && path != "/v3/none" {
			t.Logf("this Burrow has no %s", request)
		} else if err := (comparison{current, strings.HasSuffix(path, "/status")}).answers(want, got); err != nil {
			t.Errorf("%s:\n%v\nBurrow: %s\nours:   %s", request, err, want.body, got.body)
		}
	}
}

type comparison struct {
	current   bool // Burrow is; an old one may lack fields
	byVerdict bool // which partitions are listed depends on their status
}

func (c comparison) answers(want, got answer) error {
	if want.code != got.code || want.contentType != got.contentType {
		return fmt.Errorf("got %d %s, want %d %s", got.code, got.contentType, want.code, want.contentType)
	}
	if want.contentType != "application/json" {
		if want.body != got.body {
			return errors.New("the bodies differ")
		}
		return nil
	}
	if !c.current {
		want.body = strings.ReplaceAll(want.body, `"group-whitelist"`, `"group-allowlist"`)
	}
	// JSON is YAML, whose nodes keep the order of fields.
	var theirs, ours yaml.Node
	err := errors.Join(json.Unmarshal([]byte(got.body), &struct{}{}), yaml.Unmarshal([]byte(want.body), &theirs), yaml.Unmarshal([]byte(got.body), &ours))
	if err != nil {
		return fmt.Errorf("not JSON: %w", err)
	}
	return c.nodes("", theirs.Content[0], ours.Content[0])
}

func (c comparison) nodes(at string, want, got *yaml.Node) error {
	kind := func(n *yaml.Node) string { return strings.Replace(n.ShortTag(), "float", "int", 1) }
	switch {
	case olderCommit.MatchString(at) && (kind(got) == "!!null" || kind(want) == "!!null"):
		return nil
	case kind(want) != kind(got):
		return fmt.Errorf("%s is %s, want %s", at, kind(got), kind(want))
	case want.Kind == yaml.MappingNode:
		return c.objects(at, want, got)
	case want.Kind == yaml.SequenceNode:
		return c.arrays(at, want, got)
	case want.Value != got.Value && !unequal.MatchString(at):
		return fmt.Errorf("%s is %q, want %q", at, got.Value, want.Value)
	}
	return nil
}

func (c comparison) objects(at string, want, got *yaml.Node) error {
	fields := func(n *yaml.Node) (names []string, values map[string]*yaml.Node) {
		values = map[string]*yaml.Node{}
		for pair := range slices.Chunk(n.Content, 2) {
			names, values[pair[0].Value] = append(names, pair[0].Value), pair[1]
		}
		return names, values
	}
	wantNames, wantValues := fields(want)
	gotNames, gotValues := fields(got)
	if !c.current {
		gotNames = slices.DeleteFunc(gotNames, func(name string) bool { return wantValues[name] == nil })
	}
	if !slices.Equal(wantNames, gotNames) {
		return fmt.Errorf("%s has %v, want %v", at, gotNames, wantNames)
	}
	var errs []error
	for _, name := range wantNames {
		errs = append(errs, c.nodes(at+"."+name, wantValues[name], gotValues[name]))
	}
	return errors.Join(errs...)
}

func (c comparison) arrays(at string, want, got *yaml.Node) error {
	wanted := want.Content
	if len(wanted) > 0 && wanted[0].ShortTag() == "!!str" {
		// Burrow's lists are in no order, and hold a group for its own reading of commits.
		wanted = slices.DeleteFunc(wanted, func(n *yaml.Node) bool { return n.Value == "burrow-local" })
		slices.SortFunc(wanted, func(a, b *yaml.Node) int { return strings.Compare(a.Value, b.Value) })
	}
	if len(wanted) != len(got.Content) && (!c.byVerdict || len(got.Content) > 0) {
		return fmt.Errorf("%s has %d items, want %d", at, len(got.Content), len(wanted))
	}
	var errs []error
	for i := range got.Content {
		errs = append(errs, c.nodes(fmt.Sprintf("%s[%d]", at, i), wanted[i], got.Content[i]))
	}
	return errors.Join(errs...)
}

// compareMetrics wants each of Burrow's series of lag and log ends, with its labels and value.
func compareMetrics(t *testing.T, burrow *rig.Process, theirs string, exporter *rig.Exporter) {
	t.Helper()
	peer := &rig.Exporter{Process: burrow, Addr: theirs, Timeout: exporter.Timeout}
	want, got := peer.Scrape(t), exporter.Scrape(t)
	billing := func(name string) rig.Selector { return rig.Metric(name).With("consumer_group", "billing") }
	for _, selector := range []rig.Selector{
		billing("burrow_kafka_consumer_lag_total"),
		billing("burrow_kafka_consumer_partition_lag").Partition(1),
		rig.Metric("burrow_kafka_topic_partition_offset").With("topic", "unread").Partition(1),
	} {
		theirs, ours := want.Select(selector), got.Select(selector)
		if len(theirs) != 1 || len(ours) != 1 || theirs[0].Value != ours[0].Value || !maps.Equal(theirs[0].Metric, ours[0].Metric) {
			t.Errorf("%v: Burrow has %v, and we %v", selector, theirs, ours)
		}
	}
}
