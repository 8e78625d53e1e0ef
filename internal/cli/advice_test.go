package cli

import (
	"fmt"
	"strings"
	"testing"

	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

func TestAdviceNamesTheSettingWhereTheUserGivesIt(t *testing.T) {
	addr := testcluster.New(t, testcluster.Config{TLS: testauth.NewCA(t).Server(nil)}).Addrs()[0]
	t.Chdir(t.TempDir())
	for _, test := range []struct{ flag, file, text, want string }{
		{"--tls.enabled --kafka.server=" + addr, "unused", "%s", "with --tls.ca-file\n"},
		{"--config.file=c.yml", "c.yml", "clusters:\n- servers: %s\n  tls: {enabled: true}", "with clusters[0].tls.ca_file (c.yml:3)\n"},
		{"--kafka.client-config=java", "java", "bootstrap.servers=%s\nsecurity.protocol=SSL", "with ssl.truststore.location (java)\n"},
		{"--kafka.client-config=kcat", "kcat", "metadata.broker.list=%s\nsecurity.protocol=ssl", "with ssl.ca.location (kcat)\n"},
		{"--config-dir=.", "burrow.toml", "[cluster.a]\nservers=['%s']\nclient-profile='p'\n[client-profile.p]\ntls='t'", "with tls.t.cafile (burrow.toml)\n"},
	} {
		testauth.Rewrite(t, test.file, fmt.Sprintf(test.text, addr))
		var out strings.Builder
		if Run(t.Context(), append(strings.Fields(test.flag), "check", "--log.level=error"), &out, &out); !strings.Contains(out.String(), test.want) {
			t.Errorf("%s: want %q in\n%s", test.flag, test.want, &out)
		}
	}
}

func TestCheckRunsTheTemplatesThatServeOnlyWarnsOf(t *testing.T) {
	file := testauth.File(t, "notifiers: [{url: 'http://127.0.0.1:1', template_open: "+testauth.File(t, "{{.NoSuchField}}")+"}]")
	for command, want := range map[string]int{"check --offline": 1, "serve": 0} {
		var out lockedBuffer
		args := append(strings.Fields(command), append(onLoopback(), "--config.file="+file)...)
		if got := Run(ended(t), args, &out, &out); got != want || !strings.Contains(out.String(), "NoSuchField") {
			t.Errorf("%s: exit %d: %s", command, got, out.String())
		}
	}
}
