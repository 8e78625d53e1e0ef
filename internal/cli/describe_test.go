package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/crypto/bcrypt"

	"lag_exporter/internal/server"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
	"lag_exporter/sparkcheckpoint/stores"
)

// described returns the output of describe, with single spaces, and its exit code.
func described(t *testing.T, args ...string) (string, int) {
	t.Helper()
	var out strings.Builder
	code := Run(t.Context(), append([]string{"describe"}, args...), &out, &out)
	return regexp.MustCompile(` +`).ReplaceAllString(out.String(), " "), code
}

// billingCluster has a group whose oldest unread record is 80 minutes old.
func billingCluster(t *testing.T) (f *testcluster.Fixture, server string) {
	f = testcluster.New(t, testcluster.Config{})
	f.CreateTopic("orders", 2)
	for p := range int32(2) {
		f.ProduceAt("orders", p, testcluster.Times(100, time.Now().Add(-2*time.Hour), time.Minute)...)
	}
	f.Commit("billing", "orders", testcluster.Offsets{0: 40, 1: 100})
	return f, "--kafka.server=" + f.Addrs()[0]
}

func TestDescribeFindsGroupsAndQueriesAndSetsTheExitCode(t *testing.T) {
	f, server := billingCluster(t)
	f.Commit("\xff", "orders", testcluster.Offsets{0: 99})
	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"", 0, `CAUSE\nWARN ≥ticket billing Empty 0 60 1h(19|20|21)m No live consumers\n`},
		{"--urgency=Page", 0, `^No group matches`},
		{"--group=billing", 0, `\nbilling orders 0 40 100 60 1h\d+m WARN time_unchecked\nbilling orders 1 100 100 0 0s OK -\n`},
		{`--group="\xff"`, 0, `orders 0 99 100 1 `},
		{"--group=lake", 0, `^lake Spark query`},
		{"--group=billing --warning=59 --critical=2h", 1, `^LAG WARNING`},
		{"--group=billing --warning=59 --critical=1h", 2, `^LAG CRITICAL`},
		{"--group=nobody --critical=1", 3, `^LAG UNKNOWN`},
	} {
		got, code := described(t, append(strings.Fields(test.args), server, "--group.exclude=^lake$", lakeFlag(t, 20*time.Minute))...)
		if code != test.code || !regexp.MustCompile(test.want).MatchString(got) || strings.Contains(got, "\x1b") {
			t.Errorf("%s: exit %d:\n%s", test.args, code, got)
		}
	}
}

func TestDescribeOfOneGroupAsksNothingOfOthers(t *testing.T) {
	f, server := billingCluster(t)
	f.CreateTopic("__consumer_offsets", 1) // as a real cluster with groups has
	requests := func() map[kmsg.Key]int {
		f.ResetRequests()
		if got, code := described(t, server, "--group=billing", "--time-lag.max-lookups=0"); code != 0 {
			t.Fatal(got)
		}
		return f.Requests()
	}
	alone := requests()
	f.CreateTopic("other", 1)
	for i := range 50 {
		f.Commit(fmt.Sprint("other-", i), "other", testcluster.Offsets{0: 0})
	}
	crowded := requests()
	maps.DeleteFunc(crowded, func(key kmsg.Key, n int) bool { return n <= alone[key] || key == kmsg.ApiVersions })
	if len(crowded) > 0 || alone[kmsg.ListGroups] > 0 {
		t.Errorf("alone: %v; more among other groups: %v", alone, crowded)
	}
}

func TestDescribeOfOneQuerySearchesOnlyItsLocation(t *testing.T) {
	c := server.Cluster{Checkpoints: []stores.Location{
		{Name: "lake", URL: "/a"}, {Name: "lakeside", URL: "/b"}, {URL: "s3://bucket/jobs/"}, {URL: "s3://bucket/job"},
	}}
	narrow(&c, []string{"spark:lake", "s3://bucket/jobs/clicks"})
	if len(c.Checkpoints) != 2 || c.Checkpoints[0].URL != "/a" || c.Checkpoints[1].URL != "s3://bucket/jobs/" {
		t.Errorf("locations: %v", c.Checkpoints)
	}
	if !c.KeepQuery("lake") || !c.KeepQuery("s3://bucket/jobs/clicks") || c.KeepQuery("s3://bucket/jobs/views") {
		t.Error("the wrong queries are read")
	}
}

func TestDescribeReadsEachClusterOfAFile(t *testing.T) {
	f, _ := billingCluster(t)
	file := filepath.Join(t.TempDir(), "config.yaml")
	f.Must(os.WriteFile(file, fmt.Appendf(nil, "clusters: [{name: east, servers: ['%s']}, {name: west, servers: ['127.0.0.1:1']}]", f.Addrs()[0]), 0o600))
	if got, code := described(t, "--config.file="+file, "--critical=100"); code != 3 || !strings.Contains(got, "cluster west") || !strings.Contains(got, "east billing") {
		t.Errorf("both: exit %d:\n%s", code, got)
	}
	if got, code := described(t, "--config.file="+file, "--critical=100", "--cluster=east"); code != 0 {
		t.Errorf("one: exit %d:\n%s", code, got)
	}
}

func TestDescribeShowsOnlyTheChosenCluster(t *testing.T) {
	east, _ := billingCluster(t)
	west := testcluster.New(t, testcluster.Config{})
	west.CreateTopic("orders", 1) // one partition fewer than the query reads
	west.Produce("orders", 0, 10)
	west.Commit("billing", "orders", testcluster.Offsets{0: 3})
	lake := strings.TrimPrefix(lakeFlag(t, 20*time.Minute), "--spark.checkpoint=")
	file := "--config.file=" + testauth.File(t, fmt.Sprintf(`clusters:
  - {name: east, servers: %q, checkpoints: [%[3]q]}
  - {name: west, servers: %[2]q, checkpoints: [%[3]q]}
  - {name: north, servers: "127.0.0.1:1"}`, east.Addrs()[0], west.Addrs()[0], lake))
	p := startProgram(t, nil, file)
	rows := regexp.MustCompile(`(east|west) (billing|lake) \S+ \S+ \S+|(billing|lake) on \w+|cluster north|named "south"`)
	for _, source := range []string{file, "--exporter=" + p.url} {
		for _, test := range []struct {
			args string
			code int
			want string
		}{
			{"--cluster=east", 0, `^east billing Empty 0 60, east lake \S+ - \d+$`},
			{"--cluster=west", 0, `^west billing Empty 0 7$`},
			{"--cluster=west --group=billing --critical=10", 0, `^billing on west$`},
			{"--cluster=east --group=billing --critical=10", 2, `^billing on east, billing on east$`},
			{"--cluster=west --group=lake", 3, `^$`},
			{"--cluster=north", 3, `^cluster north$`},
			{"--cluster=south", 3, `^named "south"$`},
		} {
			got, code := described(t, append(strings.Fields(test.args), source)...)
			shown := strings.Join(slices.Sorted(slices.Values(rows.FindAllString(got, -1))), ", ")
			if code != test.code || !regexp.MustCompile(test.want).MatchString(shown) {
				t.Errorf("%s %s: exit %d, showing %q:\n%s", source, test.args, code, shown, got)
			}
		}
	}
	p.terminate()
}

func TestDescribeReadsAnExporterThroughTLSAndAPassword(t *testing.T) {
	_, server := billingCluster(t)
	ca := testauth.NewCA(t)
	port, client, trusted := ca.Issue("exporter"), ca.Issue("client"), testauth.File(t, ca.CertPEM)
	hash, _ := bcrypt.GenerateFromPassword([]byte("dummy"), bcrypt.MinCost)
	p := startProgram(t, nil, server, "--web.config.file="+testauth.File(t, fmt.Sprintf(
		"tls_server_config: {cert_file: %s, key_file: %s, client_auth_type: RequireAndVerifyClientCert, client_ca_file: %s}\nbasic_auth_users: {admin: %q}",
		testauth.File(t, port.CertPEM), testauth.File(t, port.KeyPEM), trusted, hash)))
	secure := strings.Replace(p.url, "http:", "https:", 1)
	for _, test := range []struct {
		address, trusted, password string
		code                       int
		want                       string
	}{
		{secure, trusted, "\ufeffdummy\r\n", 0, "ticket billing"},
		{secure, trusted, "dummy2", 3, "401 Unauthorized"},
		{secure, testauth.File(t, testauth.NewCA(t).CertPEM), "dummy", 3, "unknown authority"},
		{p.url, trusted, "dummy", 3, "begin the address with https://"},
	} {
		got, code := described(t, "--exporter="+test.address, "--exporter.ca-file="+test.trusted,
			"--exporter.cert-file="+testauth.File(t, client.CertPEM), "--exporter.key-file="+testauth.File(t, client.KeyPEM),
			"--exporter.username=admin", "--exporter.password-file="+testauth.File(t, test.password))
		if code != test.code || !strings.Contains(got, test.want) || strings.Contains(got, "dummy") {
			t.Errorf("exit %d, want %d and %q:\n%s", code, test.code, test.want, got)
		}
	}
	p.terminate()
}

func TestBadArgumentsToDescribeAreUnknownToNagios(t *testing.T) {
	for _, args := range []string{
		"--no-such-flag", "--warning=many", "--warning=2 --critical=1", "--watch --critical=1", "--sample=1ms", "--timeout=0s",
		"--urgency=high", "--label=team", "--urgency=page --warning=1", "--exporter.username=admin", "--exporter=127.0.0.1:1",
		"--output=xml", "--cluster=nowhere", "--group.filter=[", "--config.file=no-such-file",
	} {
		got, code := described(t, append(strings.Fields(args), "--kafka.server=127.0.0.1:1")...)
		if name := regexp.MustCompile(`^[^= ]+`).FindString(args); code != 3 || strings.Count(got, "\n") != 1 || !strings.Contains(got, strings.TrimSuffix(name, ".username")) {
			t.Errorf("%s: exit %d: %s", args, code, got)
		}
	}
}
