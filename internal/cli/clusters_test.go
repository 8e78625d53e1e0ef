package cli

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

func TestShardsExportEachReaderOnceAndFetchOnlyTheirOwn(t *testing.T) {
	f := billingBehind(t, testcluster.Config{})
	want := []string{"billing", "lake"}
	for i := range 20 {
		want = append(want, fmt.Sprint("group", i))
		f.Commit(want[len(want)-1], "orders", testcluster.Offsets{0: 1})
	}
	var mu sync.Mutex
	var fetched, exported []string
	f.Fake.ControlKey(kmsg.OffsetFetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		mu.Lock()
		defer mu.Unlock()
		for _, g := range req.(*kmsg.OffsetFetchRequest).Groups {
			fetched = append(fetched, g.Group)
		}
		return nil, nil, false
	})
	for i := range 3 {
		p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0], "--spark.checkpoint=lake=testdata/checkpoint", fmt.Sprintf("--shard=%d/3", i))
		for _, match := range regexp.MustCompile(`kafka_consumer_group_up\{groupId="(.*)"\} 1`).FindAllStringSubmatch(p.get("/metrics"), -1) {
			exported = append(exported, match[1])
		}
		p.terminate()
	}
	mu.Lock()
	defer mu.Unlock()
	sorted := func(ids ...string) []string { return slices.Sorted(slices.Values(ids)) }
	if !slices.Equal(sorted(exported...), sorted(want...)) || !slices.Equal(sorted(append(fetched, "lake")...), sorted(want...)) {
		t.Errorf("exported %v\nfetched %v", exported, fetched)
	}
}

func TestAClusterThatHangsCostsAnotherNothing(t *testing.T) {
	well, hung := billingBehind(t, testcluster.Config{}), testcluster.New(t, testcluster.Config{})
	hung.Hang(0)
	p := startProgram(t, nil, "--config.file="+testauth.File(t, fmt.Sprintf("clusters: [{name: hung, servers: %q}, {name: well, servers: %q}]", hung.Addrs()[0], well.Addrs()[0])))
	req, _ := http.NewRequest(http.MethodGet, p.url+"/metrics", nil)
	req.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", "4")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); !lagOf("well").Match(body) || !strings.Contains(string(body), `lag_exporter_cluster_up{cluster_name="hung"} 0`) {
		t.Errorf("%s", body)
	}
	p.terminate()
}

func TestCertificatesRotateUnderScraping(t *testing.T) {
	oldCA, ca := testauth.NewCA(t), testauth.NewCA(t)
	f := billingBehind(t, testcluster.Config{TLS: ca.Server(ca)})
	old, id := oldCA.Issue("lag"), ca.Issue("lag")
	cert, key := testauth.File(t, old.CertPEM), testauth.File(t, old.KeyPEM)
	p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0], "--kafka.cluster-name=shop",
		"--tls.ca-file="+testauth.File(t, ca.CertPEM), "--tls.cert-file="+cert, "--tls.key-file="+key)
	p.await(regexp.MustCompile(`lag_exporter_cluster_up\{.*\} 0`))
	testauth.Rewrite(t, cert, id.CertPEM)
	testauth.Rewrite(t, key, id.KeyPEM)
	p.await(lagOf("shop"))

	testauth.Rewrite(t, cert, ca.Issue("lag").CertPEM[:200])
	f.Refuse(0)
	p.await(regexp.MustCompile(`lag_exporter_cluster_up\{.*\} 0`))
	f.Heal(0)
	p.await(lagOf("shop"))
	p.terminate()
}
