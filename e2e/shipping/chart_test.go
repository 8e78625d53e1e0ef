//go:build e2e

package shipping

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

// renderFor renders an example with the cluster's address in place of its own.
func renderFor(t *testing.T, f *testcluster.Fixture, example string) manifests {
	t.Helper()
	return render(t, inRepo(t, chartDir), example, "--set", "config.clusters[0].servers[0]="+f.Addrs()[0])
}

func TestDefaultChartServesLagFromOneRestrictedPod(t *testing.T) {
	t.Parallel()
	m := renderFor(t, laggingCluster(t, testcluster.Config{}), "default")
	deployment := m.one(t, "Deployment")
	awaitLag(t, m.start(t, deployment.Spec.Template.Spec, secrets{}))
	wantIn(t, deployment.text, "runAsNonRoot: true", "readOnlyRootFilesystem: true", "allowPrivilegeEscalation: false", "- ALL", "RuntimeDefault", "httpGet",
		"maxUnavailable: 0", "podAntiAffinity", "emptyDir")
	if len(m) != 4 {
		t.Errorf("%d kinds, want a Deployment, Secret, Service and ServiceAccount, which need no operator", len(m))
	}
}

func TestShardsOfTheChartExportEachGroupOnce(t *testing.T) {
	t.Parallel()
	m := renderFor(t, laggingCluster(t, testcluster.Config{}), "sharded")
	if len(m["Deployment"]) != 3 || len(m["PodDisruptionBudget"]) != 3 {
		t.Fatalf("want a Deployment and a budget for each of 3 shards: %v", m)
	}
	wantIn(t, m.one(t, "ServiceMonitor").text, "replacement: lag_exporter", "release: monitoring")

	var shards []*rig.Exporter
	for _, deployment := range m["Deployment"] {
		if deployment.Spec.Replicas != 2 {
			t.Errorf("want 2 replicas:\n%s", deployment.text)
		}
		shards = append(shards, m.start(t, deployment.Spec.Template.Spec, secrets{}))
	}
	rig.Eventually(t, func() error {
		var all rig.Scrape
		for _, shard := range shards {
			all.Series = append(all.Series, shard.Scrape(t).Series...)
		}
		for i := range groups {
			if err := all.Is(rig.Lag("SumOffsetLag", group(i)), lagOf(i)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestSecuredChartUsesItsSecretsOnBothSides(t *testing.T) {
	t.Parallel()
	const (
		password = "dummy"
		hashed   = "$2a$04$m.mtMQ7ZP2qmx8RpvcZeBu4YbqZF0g/TNt98aTPB/JzWXlWhYjiFa" // bcrypt of password
	)
	ca, roots := testauth.NewCA(t), x509.NewCertPool()
	roots.AddCert(ca.Cert)
	trusting, server := &tls.Config{RootCAs: roots}, ca.Issue("lag-exporter")
	m := renderFor(t, laggingCluster(t, testcluster.Config{
		TLS:    ca.Server(nil),
		Fake:   []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "lag-exporter", password)},
		Client: []kgo.Opt{kgo.SASL(scram.Auth{User: "lag-exporter", Pass: password}.AsSha512Mechanism())},
	}), "secured")
	p, account := m.one(t, "Deployment").Spec.Template.Spec, m.one(t, "ServiceAccount").Metadata
	if p.ServiceAccountName != account.Name || account.Annotations["eks.amazonaws.com/role-arn"] == "" {
		t.Errorf("the pod runs as %q, and the role is not in %+v", p.ServiceAccountName, account)
	}
	wantIn(t, m.one(t, "ServiceMonitor").text, "scheme: https", "basicAuth:")
	existing := secrets{
		"kafka-user": {"ca.crt": ca.CertPEM, "password": password},
		"lag-exporter-web": {"tls.crt": server.CertPEM, "tls.key": server.KeyPEM, "peer-password": password, "web.yml": `
tls_server_config: {cert_file: tls.crt, key_file: tls.key}
basic_auth_users: {prometheus: "` + hashed + `"}`},
	}
	e := m.start(t, p, existing)
	m.start(t, p, existing, e).AwaitLog(t, "Took the state of a peer")

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: trusting}}
	scrapeAs := func(user string) string {
		response, err := client.Get("https://" + user + e.Addr + "/metrics")
		rig.Check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		rig.Check(t, err)
		return string(body)
	}
	wantIn(t, scrapeAs(""), "Unauthorized")
	e.Until(t, func() error {
		if want := `{name="SumOffsetLag",groupId="group-7",topic="orders"} 93`; !strings.Contains(scrapeAs("prometheus:"+password+"@"), want) {
			return fmt.Errorf("no %s", want)
		}
		return nil
	})
}

func TestChartRefusesMistakesByName(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--set shard=3":                           "'shard' not allowed",
		"--set shards=0":                          "/shards",
		"--set serviceMonitor.enable=true":        "'enable' not allowed",
		"--set resources.limit.memory=1Gi":        "'limit' not allowed",
		"--set prometheusRule.settings.seconds=1": "the settings are offset_lag_critical",
		"--set prometheusRule.thresholds=false":   "set prometheusRule.thresholds to true",
		"--set image.repository=":                 "set image.repository",
		"--set config.clusters=null":              "name the brokers",
		"--set state.existingClaim=mine":          "set state.readWriteMany",
	} {
		helm := helmTemplate(t, inRepo(t, chartDir), "sharded", strings.Fields(args)...).Start(t)
		if helm.Wait(t) == 0 {
			t.Errorf("%s is accepted", args)
		}
		wantIn(t, helm.Log(t), want)
	}
}

func TestChartLeavesOutFixedThresholdsUnlessAsked(t *testing.T) {
	t.Parallel()
	rule := render(t, inRepo(t, chartDir), "default", "--set", "prometheusRule.enabled=true,prometheusRule.alertLabels.namespace=monitoring").one(t, "PrometheusRule")
	if len(rule.Spec.Groups) != 3 {
		t.Fatalf("%d groups of rules, want only those of rules.yml", len(rule.Spec.Groups))
	}
	for _, r := range rule.Spec.Groups[0].Rules {
		if r.Alert != "" && r.Labels["namespace"] != "monitoring" {
			t.Errorf("%s has the labels %v, want the namespace that was given", r.Alert, r.Labels)
		}
	}
}

// holdsTheRulesAndDashboards compares the sharded example with the repository's files.
func holdsTheRulesAndDashboards(t *testing.T, m manifests) {
	t.Helper()
	asInExample := strings.NewReplacer(
		"vector(10000)", "vector(2000000)",
		"url: docs/runbook.md", "url: https://wiki.example.com/kafka-lag",
		`url: ""`, "url: https://lag.example.com",
		"          notify:", "          env: production\n          namespace: default\n          notify:")
	var want ruleFile
	for _, file := range []string{"rules.yml", "thresholds.yml"} {
		want.Groups = append(want.Groups, decode[ruleFile](t, asInExample.Replace(read(t, inRepo(t, "deploy/prometheus/"+file)))).Groups...)
	}
	if got := m.one(t, "PrometheusRule"); len(want.Groups) == 0 || !reflect.DeepEqual(got.Spec.Groups, want.Groups) {
		t.Errorf("the rules differ from the files:\n%s", got.text)
	}

	rendered := map[string]string{}
	for _, o := range m["ConfigMap"] {
		maps.Copy(rendered, o.Data)
	}
	files, err := filepath.Glob(inRepo(t, "grafana/dashboards/*.json"))
	if len(files) == 0 || len(files) != len(rendered) {
		t.Fatalf("%d ConfigMaps for the dashboards %v (%v)", len(rendered), files, err)
	}
	for _, file := range files {
		if strings.TrimSpace(rendered["lag_exporter-"+filepath.Base(file)]) != strings.TrimSpace(read(t, file)) {
			t.Errorf("the ConfigMap of %s differs from the file", file)
		}
	}
}
