package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
)

// burrowDir returns a folder with a Burrow file for f, as the cluster Shop.
func burrowDir(t *testing.T, f *testcluster.Fixture, more string) string {
	t.Helper()
	dir := t.TempDir()
	f.Must(os.WriteFile(filepath.Join(dir, "burrow.toml"), fmt.Appendf(nil, `
[zookeeper]
servers=["127.0.0.1:1"]
[cluster.Shop]
class-name="kafka"
servers=[%q]
[consumer.all]
class-name="kafka"
cluster="Shop"
group-blacklist="^quick-"
%s`, f.Addrs()[0], more), 0o600))
	return dir
}

func shopCluster(t *testing.T, groups ...string) *testcluster.Fixture {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("orders", 2)
	f.Produce("orders", 0, 100)
	for _, group := range groups {
		f.Commit(group, "orders", testcluster.Offsets{0: 40})
	}
	return f
}

func (p *process) expectIn(path string, parts ...string) {
	p.t.Helper()
	body := p.get(path)
	for _, part := range parts {
		if !strings.Contains(body, part) {
			p.t.Errorf("%s: no %s in %s", path, part, body)
		}
	}
}

func (p *process) deleteStatus(path string) int {
	p.t.Helper()
	request, _ := http.NewRequestWithContext(p.t.Context(), http.MethodDelete, p.url+path, nil)
	resp, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestBurrowsFileGivesItsAPIAndMetrics(t *testing.T) {
	f := shopCluster(t, "billing", "quick-1", "quick-2")
	dir := burrowDir(t, f, "[consumer.exception]\nclass-name='kafka'\ncluster='shop'\ngroup-allowlist='^quick-2$'")
	p := startProgram(t, nil, "-config-dir", dir, "--spark.checkpoint=quick-lake=testdata/checkpoint", "--burrow.allow-changes", "--log.format=logfmt")
	p.expectIn("/v3/kafka", `"clusters":["shop"]`)
	p.metricsWith(func(body string) bool { return strings.Contains(body, `consumer_group="quick-lake"`) })
	p.expectIn("/metrics", `burrow_kafka_consumer_lag_total{cluster="shop",consumer_group="billing"} 60`)
	p.expectIn("/v3/kafka/Shop/consumer", `"consumers":["billing","quick-2","quick-lake"]`)

	if code := p.deleteStatus("/v3/kafka/shop/consumer/billing"); code != http.StatusOK {
		t.Fatalf("DELETE: %d", code)
	}
	p.expectIn("/v3/kafka/shop/consumer", `"consumers":["quick-2","quick-lake"]`)
	if body := p.get("/metrics"); strings.Contains(body, "billing") {
		t.Errorf("a deleted group is in %s", body)
	}
	f.Commit("billing", "orders", testcluster.Offsets{0: 41})
	p.expectIn("/metrics", `consumer_group="billing"} 59`)
	p.terminate()
}

func TestPollingEveryGroupAndTopicCostsLittle(t *testing.T) {
	var groups []string
	for i := range 100 {
		groups = append(groups, "group-"+strconv.Itoa(i))
	}
	f := shopCluster(t, groups...)
	f.CreateTopic("unread", 1)
	p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0])
	f.ResetRequests()
	began := time.Now()
	for _, group := range groups {
		p.expectIn("/v3/kafka/default/consumer/"+group+"/lag", `"totallag":60`)
	}
	collections := func() int { return f.Requests()[kmsg.ListGroups] }
	polled := collections()
	if most := 1 + int(time.Since(began)/(5*time.Second)); polled < 1 || polled > most {
		t.Errorf("%d collections, want at most %d", polled, most)
	}
	for n := range 3 {
		p.expectIn("/v3/kafka/default/topic/unread", fmt.Sprintf(`"offsets":[%d]`, n))
		f.Produce("unread", 0, 1)
	}
	if collections() != polled {
		t.Error("the topic route ran a collection")
	}
	p.expectIn("/v3/kafka/default/topic", `"topics":["orders","unread"]`)
	p.expectIn("/v3/kafka/default", f.Addrs()[0])
	if code := p.deleteStatus("/v3/kafka/default/consumer/group-1"); code != http.StatusForbidden {
		t.Errorf("DELETE without the flag: %d", code)
	}
	if strings.Contains(p.get("/metrics"), "burrow_kafka_") {
		t.Error("Burrow's metrics are published without its file")
	}
	p.terminate()
}

func TestBurrowsListenerAndLogFileAreUsed(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log", "burrow.log")
	dir := burrowDir(t, shopCluster(t), fmt.Sprintf("[httpserver.default]\naddress='127.0.0.1:0'\n[logging]\nfilename=%q", log))
	p := &process{Cmd: exec.CommandContext(t.Context(), os.Args[0], "--config-dir="+dir), t: t}
	p.Env = append(os.Environ(), asProgram+"=1")
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	var lines []byte
	for deadline := time.Now().Add(time.Minute); p.url == ""; time.Sleep(20 * time.Millisecond) {
		lines, _ = os.ReadFile(log)
		if address := regexp.MustCompile(`"Listening on","address":"(.+?)"`).FindSubmatch(lines); address != nil {
			p.url = "http://" + string(address[1])
		} else if time.Now().After(deadline) {
			t.Fatalf("not listening: %s", lines)
		}
	}
	var first struct{ Keys string }
	if err := json.NewDecoder(bytes.NewReader(lines)).Decode(&first); err != nil || first.Keys != "zookeeper.servers" {
		t.Errorf("the keys without effect are not in the first line (%v): %s", err, lines)
	}
	p.expectIn("/burrow/admin", "GOOD")
	p.terminate()
}

func TestBurrowsFileRefusesFlagsThatItWouldOverride(t *testing.T) {
	for _, arg := range []string{"--kafka.server=127.0.0.1:1", "--group.filter=a", "--config.file=other.yaml"} {
		var stderr bytes.Buffer
		code := Run(t.Context(), []string{"--config-dir", t.TempDir(), arg}, io.Discard, &stderr)
		if flag, _, _ := strings.Cut(arg, "="); code != 1 || !strings.Contains(stderr.String(), "leave out "+flag) {
			t.Errorf("%s: exit %d: %s", arg, code, &stderr)
		}
	}
}

func TestANotifierInBurrowsFileSendsItsTemplate(t *testing.T) {
	bodies := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case bodies <- r.Method + " " + r.Header.Get("X-Team") + " " + string(body):
		default:
		}
	}))
	defer receiver.Close()
	f := shopCluster(t)
	f.Commit("billing", "orders", testcluster.Offsets{0: 100})
	template := filepath.Join(t.TempDir(), "open.tmpl")
	f.Must(os.WriteFile(template, []byte(`{"text":"{{.Cluster}} {{.Group}} {{.Result.Status}} {{.Extras.app}}"}`), 0o600))
	p := startProgram(t, []string{"BURROW_NOTIFIER_HOOK_URL_OPEN=" + receiver.URL}, "--log.format=logfmt", "--config-dir", burrowDir(t, f, fmt.Sprintf(`
[notifier.hook]
class-name="http"
method-open="PUT"
template-open=%q
threshold=1
interval=1
extras={App="till"}
headers={X-Team="money"}`, template)))
	select {
	case got := <-bodies:
		if want := `PUT money {"text":"shop billing OK till"}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	case <-time.After(time.Minute):
		t.Error("nothing was sent")
	}
	p.terminate()
}
