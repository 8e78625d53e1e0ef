package cli

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

// asKafkaExporter turns the mode on where a chart or an operator writes the arguments.
var asKafkaExporter = []string{"LAG_EXPORTER_COMPAT=kafka_exporter"}

const billingsLag = `kafka_consumergroup_lag{consumergroup="billing",partition="0",topic="orders"} 60`

func TestTheArgumentsOfKafkaExportersChartAndOfStrimziConnect(t *testing.T) {
	ca := testauth.NewCA(t)
	id := ca.Issue("exporter")
	mutualTLS := fmt.Sprintf(" --tls.enabled --tls.ca-file=%s --tls.cert-file=%s --tls.key-file=%s",
		testauth.File(t, ca.CertPEM), testauth.File(t, id.CertPEM), testauth.File(t, id.KeyPEM))
	withSCRAM := testcluster.Config{
		TLS:    ca.Server(ca),
		Fake:   []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "lag", "dummy")},
		Client: []kgo.Opt{kgo.SASL(scram.Auth{User: "lag", Pass: "dummy"}.AsSha512Mechanism())},
	}
	for name, test := range map[string]struct {
		cluster testcluster.Config
		args    string
	}{
		"the chart's defaults": {testcluster.Config{}, "--verbosity=0"},
		"the chart with everything": {withSCRAM, "--kafka.version=1.0.0 --sasl.enabled --sasl.handshake=false --sasl.username=lag --sasl.password=dummy " +
			"--sasl.mechanism=scram-sha512 --sasl.oauthbearer-token-url= --verbosity=1 --log.enable-sarama" + mutualTLS},
		"Strimzi": {testcluster.Config{TLS: ca.Server(ca)}, "--group.filter=.* --topic.filter=.* --group.exclude=^test --topic.exclude=^test " +
			"--log.enable-sarama --offset.show-all --verbosity=0 --kafka.version=4.1.0" + mutualTLS},
	} {
		t.Run(name, func(t *testing.T) {
			f := testcluster.New(t, test.cluster)
			f.CreateTopic("orders", 1)
			f.Produce("orders", 0, 100)
			f.Commit("billing", "orders", testcluster.Offsets{0: 40})
			p := startProgram(t, asKafkaExporter, append(strings.Fields(test.args), "--kafka.server="+f.Addrs()[0])...)
			p.expectIn("/healthz", "OK")
			p.expectIn("/metrics", billingsLag, "\nkafka_brokers 1\n")
			p.terminate()
		})
	}
}

func TestATypedPasswordGivesAWarningAndIsNotLogged(t *testing.T) {
	var log bytes.Buffer
	args := append(onLoopback(), "--sasl.enabled", "--sasl.username=lag", "--sasl.password=dummy-secret", "--log.level=debug")
	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{args, 1, "--sasl.password would show in the process list"},
		{append(args, "--compat=kafka_exporter"), 0, `level=WARN`},
	} {
		log.Reset()
		code := Run(ended(t), test.args, &log, &log)
		if text := log.String(); code != test.code || !strings.Contains(text, test.want) || !strings.Contains(text, "--sasl.password-file") || strings.Contains(text, "dummy-secret") {
			t.Errorf("%s: exit %d: %s", test.args, code, text)
		}
	}
}

func TestShardsHaveEachOfKafkaExportersSeriesOnce(t *testing.T) {
	f := shopCluster(t, "billing", "a", "b", "c")
	var all strings.Builder
	for _, shard := range []string{"0/2", "1/2"} {
		p := startProgram(t, asKafkaExporter, "--kafka.server="+f.Addrs()[0], "--shard="+shard, "--web.telemetry-path=/kafka/metrics")
		all.WriteString(p.get("/kafka/metrics"))
		p.terminate()
	}
	for series, want := range map[string]int{
		"kafka_brokers ": 1, "kafka_broker_info{": 1, `kafka_topic_partitions{topic="orders"}`: 1,
		`kafka_topic_partition_current_offset{partition="0",topic="orders"}`: 1, "kafka_consumergroup_lag{": 4, "# TYPE kafka_consumergroup_lag ": 2,
	} {
		if got := strings.Count(all.String(), "\n"+series); got != want {
			t.Errorf("%s is there %d times, want %d", series, got, want)
		}
	}
}

func TestKafkaExportersServerTLSAdmitsOnlyKnownClients(t *testing.T) {
	ca := testauth.NewCA(t)
	id := ca.Issue("exporter")
	args := []string{
		"--kafka.server=127.0.0.1:1", "--server.tls.enabled", "--server.tls.mutual-auth-enabled=true",
		"--server.tls.cert-file=" + testauth.File(t, id.CertPEM), "--server.tls.key-file=" + testauth.File(t, id.KeyPEM),
	}
	p := startProgram(t, asKafkaExporter, append(args, "--server.tls.ca-file="+testauth.File(t, ca.CertPEM))...)
	url := strings.Replace(p.url, "http", "https", 1) + "/healthz"
	admitted := func(client *testauth.Identity) bool {
		pair := &tls.Certificate{Certificate: [][]byte{client.Cert.Raw}, PrivateKey: client.Key}
		resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
			RootCAs:              ca.Server(ca).ClientCAs,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair, nil },
		}}}).Get(url)
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}
	if known, stranger, nameless := admitted(ca.Issue("prometheus")), admitted(testauth.NewCA(t).Issue("other")), testauth.StatusOf(ca, url); !known || stranger || nameless != 0 {
		t.Errorf("a known client: %v; one of another CA: %v; one without a certificate: %d", known, stranger, nameless)
	}
	p.terminate()

	var stderr bytes.Buffer
	args = append(args, "--compat=kafka_exporter", "--web.listen-address=127.0.0.1:0", "--server.tls.ca-file="+testauth.File(t, "no certificate"))
	if Run(ended(t), args, io.Discard, &stderr); !strings.Contains(stderr.String(), "--server.tls.ca-file: ") {
		t.Errorf("a bad CA file: %s", &stderr)
	}
}
