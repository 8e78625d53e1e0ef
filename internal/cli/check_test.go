package cli

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

func TestCheckSaysWhatWorksAndWhatToFix(t *testing.T) {
	f, empty, halfDown := billingBehind(t, testcluster.Config{}), testcluster.New(t, testcluster.Config{}), testcluster.New(t, testcluster.Config{Brokers: 2})
	f.AddPartitions("orders", 1)
	f.Produce("orders", 0, 200)
	f.Produce("orders", 1, 200)
	f.CreateTopic("wide", 2)
	f.Join(testcluster.MemberConfig{Group: "silent", Topics: []string{"wide"}})
	f.Commit("\xff\x1b[2J", "orders", testcluster.Offsets{0: 1})
	halfDown.Refuse(1)
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
	}))
	defer s3.Close()
	testauth.IsolateAWS(t, s3.URL)
	server, lake := "--kafka.server="+f.Addrs()[0], lakeFlag(t, 0)
	two := "--config.file=" + testauth.File(t, fmt.Sprintf("clusters: [{name: down, servers: '127.0.0.1:1'}, {name: shop, servers: %q}]", f.Addrs()[0]))

	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{server, lake}, 0, `has 1 broker.*commits of 2 groups.*warn .*"silent".*read 1 query.*log ends of 2 topics`},
		{[]string{"--kafka.server=127.0.0.1:1", lake}, 2, `FAIL  connection: .*fix: check the address.*read 1 query`},
		{[]string{"--kafka.server=127.0.0.1:1", "--offline"}, 0, `^ok    configuration: valid\n$`},
		{[]string{"--kafka.server=broker", "--offline"}, 1, `--kafka.server: `},
		{[]string{server, "--offline", "--web.config.file=missing"}, 1, `--web.config.file: `},
		{[]string{"--kafka.server=" + empty.Addrs()[0]}, 2, `FAIL  groups: none is visible`},
		{[]string{"--kafka.server=" + empty.Addrs()[0], lake}, 0, `warn  groups: none is visible.*warn  topic "orders": not on this cluster`},
		{[]string{"--kafka.server=" + halfDown.Addrs()[0]}, 2, `FAIL  broker 1: .*advertised.listeners`},
		{[]string{server, "--spark.checkpoint=s3://bucket/a", "--s3.endpoint=" + s3.URL}, 2, `FAIL  checkpoint "s3://bucket/a": .*s3:ListBucket`},
		{[]string{two}, 2, `FAIL  down: connection.*ok    shop: connection`},

		{[]string{server, "--group=billing", "--metrics.partitions-filter=^x"}, 0, `"billing": its lag on 1 topic is in the metrics, as totals only`},
		{[]string{server, `--group="\xff\x1b[2J"`}, 0, `group "\\xff\\x1b\[2J": its lag`},
		{[]string{server, lake, "--group=lake"}, 0, `"lake": its lag`},
		{[]string{two, "--group=billing"}, 0, `^[^F]*shop: group "billing": its lag`},
		{[]string{server, "--group=billing", "--group.filter=^x"}, 2, `does not match the group filter \^x`},
		{[]string{server, "--group=billing", "--group.exclude=bill"}, 2, `matches the group exclude pattern bill`},
		{[]string{server, "--group=billing", "--topic.exclude=orders"}, 2, `topic filters leave out all`},
		{[]string{server, "--group=billing", "--shard=0/1000"}, 2, `belongs to shard \d+/1000, and this is shard 0/1000`},
		{[]string{server, "--group=silent"}, 2, `has members but no visible commits`},
		{[]string{server, "--group=nobody"}, 2, `check the spelling`},
		{[]string{server, "--group=lake/a", "--spark.checkpoint=lake=missing"}, 2, `FAIL  checkpoint "lake"`},
	} {
		var output bytes.Buffer
		code := Run(t.Context(), append([]string{"check"}, test.args...), &output, &output)
		if code != test.code || !regexp.MustCompile("(?s)"+test.want).Match(output.Bytes()) {
			t.Errorf("%v: exit code %d, want %d and %s:\n%s", test.args, code, test.code, test.want, &output)
		}
	}
}
