package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"lag_exporter/internal/testcluster"
)

func TestAHangingCloudWatchHoldsUpNeitherAScrapeNorTheEnd(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{Brokers: 1})
	f.CreateTopic("orders", 1)
	f.Produce("orders", 0, 100)
	f.Commit("billing", "orders", testcluster.Offsets{0: 40})
	var asked atomic.Bool
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked.Store(true)
		<-t.Context().Done()
	}))
	t.Cleanup(endpoint.Close)

	p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0],
		"--cloudwatch.namespace=Lag", "--cloudwatch.region=eu-west-1", "--cloudwatch.endpoint="+endpoint.URL)
	if p.metricsWith(func(string) bool { return asked.Load() }); !asked.Load() {
		t.Fatal("nothing was published")
	}
	body := p.get("/metrics")
	for _, want := range []string{`name="SumOffsetLag",groupId="billing",topic="orders"} 60`, `lag_exporter_cloudwatch_points_total{result="sent"} 0`} {
		if !strings.Contains(body, want) {
			t.Errorf("the scrape lacks %s:\n%s", want, body)
		}
	}
	p.terminate()
}
