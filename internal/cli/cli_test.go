package cli

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lag_exporter/internal/testauth"
)

func onLoopback() []string {
	return []string{"--kafka.server=127.0.0.1:1", "--web.listen-address=127.0.0.1:0"}
}

// ended returns a context with which serve stops as soon as it has started.
func ended(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestCheckOfflineRefusesWhatServeRefusesInTheSameWords(t *testing.T) {
	testauth.IsolateAWS(t, "http://127.0.0.1:1")
	t.Setenv("AWS_REGION", "")
	const kafka = "--kafka.server=127.0.0.1:1 "
	yaml := func(text string) string { return "--config.file=" + testauth.File(t, text) }
	burrow := func(text string) string {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "burrow.toml"), []byte("[cluster.a]\nservers=['127.0.0.1:1']\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		return "--log.format=logfmt --config-dir=" + dir + " "
	}
	for _, test := range []struct{ args, want string }{
		{kafka, ""},
		{burrow(""), ""},
		{kafka + "--status.window=1ms", "--status.window: "},
		{kafka + "--tls.ca-file=missing", "--tls.ca-file: "},
		{kafka + "--spark.checkpoint=q=a --spark.checkpoint=q=b", "same ids"},
		{kafka + "--web.config.file=missing", "--web.config.file: "},
		{kafka + "--web.listen-address=127.0.0.1:1 --web.listen-address=127.0.0.1:1", "--web.listen-address: "},
		{kafka + "--cloudwatch.namespace=Lag --cloudwatch.endpoint=http://127.0.0.1:1", "--cloudwatch.region: "},
		{kafka + yaml("notifiers: [{url: 'http://127.0.0.1:1', template_open: missing}]"), ":1: notifiers[0].template_open: "},
		{yaml("clusters:\n- {name: a, servers: '127.0.0.1:1'}\n- {name: b, servers: '127.0.0.1:1', tls: {ca_file: missing}}"), ":3: clusters[1].tls.ca_file: "},
		{burrow("[notifier.a]\nclass-name='http'"), "notifier.a.url-open: "},
		{burrow("") + "--cloudwatch.namespace=AWS/Kafka", "--cloudwatch.namespace: "},
	} {
		args := append(strings.Fields(test.args), "--web.listen-address=127.0.0.1:0", "--log.level=error")
		var byServe, byCheck strings.Builder
		serve := Run(ended(t), append(args, "serve"), io.Discard, &byServe)
		check := Run(t.Context(), append(args, "check", "--offline"), io.Discard, &byCheck)
		if serve != check || (check == 0) != (test.want == "") || byServe.String() != byCheck.String() || !strings.Contains(byCheck.String(), test.want) {
			t.Errorf("%s: want %q\nserve: exit %d: %s\ncheck: exit %d: %s", test.args, test.want, serve, &byServe, check, &byCheck)
		}
	}
}

func TestTheExitCodeForBadArgumentsFollowsTheCommand(t *testing.T) {
	for args, want := range map[string]int{
		"describe --bad":                      3,
		"--bad describe":                      3,
		"--tls.enabled describe --bad":        3,
		"--group.filter check describe --bad": 3,
		"check --group describe --bad":        1,
		"--group.filter describe --bad":       1,
	} {
		if got := Run(ended(t), append(onLoopback(), strings.Fields(args)...), io.Discard, io.Discard); got != want {
			t.Errorf("%s: exit %d, want %d", args, got, want)
		}
	}
}

func TestThePageAndBurrowsAPICanBeTurnedOff(t *testing.T) {
	for flag, off := range map[string][]string{"--web.disable-page": {"/"}, "--burrow.disable-api": {"/v3/config", "/burrow/admin"}} {
		p := startProgram(t, nil, "--kafka.server=127.0.0.1:1", flag)
		for _, path := range []string{"/", "/v3/config", "/burrow/admin", "/metrics"} {
			want := http.StatusOK
			if slices.Contains(off, path) {
				want = http.StatusNotFound
			}
			if got := testauth.StatusOf(testauth.NewCA(t), p.url+path); got != want {
				t.Errorf("%s: %s: %d, want %d", flag, path, got, want)
			}
		}
		p.terminate()
	}
}
