package config

import (
	"log/slog"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
)

func newFlags() (*kingpin.Application, *Flags) {
	app := kingpin.New("lag_exporter", "").DefaultEnvars()
	return app, AddFlags(app)
}

func load(args ...string) (*Config, error) {
	app, flags := newFlags()
	if _, err := app.Parse(args); err != nil {
		return nil, err
	}
	c, err := flags.Load()
	if err != nil {
		return nil, err
	}
	// The server does this next, and its errors must name the flag or line too.
	if err := setting.Each("clusters", c.Clusters, func(cluster *Cluster) error {
		_, err := auth.New(cluster.Settings, cluster.Servers, slog.New(slog.DiscardHandler))
		return err
	}); err != nil {
		return nil, c.NameSetting(err)
	}
	c.Origin = nil // so that results can be compared
	return c, nil
}

func mustLoad(t *testing.T, args ...string) *Config {
	t.Helper()
	c, err := load(args...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// inFolder runs the test in a folder of its own, so that messages have short paths.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	testauth.IsolateAWS(t, "http://127.0.0.1:1")
	for name, content := range files {
		testauth.Rewrite(t, name, content)
	}
}

// wantError also checks what holds for every error: one line, and no secret.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestFlagsAndYAMLGiveTheSameConfiguration(t *testing.T) {
	inFolder(t, map[string]string{"password": "dummy", "c.yml": `
status_window: 1d
allowed_lag: 100
metrics: {owners: true, partitions: {filter: ^billing}}
clusters:
  - name: Shop
    servers: [127.0.0.1:1, 127.0.0.1:2]
    tls: {enabled: true}
    sasl: {mechanism: SCRAM-SHA-512, username: lag, password: {file: password}}
    groups: {exclude: ^test-, filter: ""}
    checkpoints:
      - {name: lake, url: s3://bucket/a, s3: {region: eu-west-1, role_arn: "arn:aws:iam::1:role/r"}}
`})
	t.Setenv("LAG_EXPORTER_METRICS_OWNERS", "1")
	byFlags := mustLoad(t, "--status.window=24h", "--status.allowed-lag=100", "--metrics.partitions-filter=^billing", "--kafka.cluster-name=Shop",
		"--kafka.server=127.0.0.1:1, 127.0.0.1:2", "--tls.enabled", "--sasl.mechanism=scram-sha512", "--sasl.username=lag", "--sasl.password-file=password",
		"--group.exclude=^test-", "--spark.checkpoint=lake=s3://bucket/a", "--s3.region=eu-west-1", "--s3.role-arn=arn:aws:iam::1:role/r")
	_ = os.Unsetenv("LAG_EXPORTER_METRICS_OWNERS")
	if byFile := mustLoad(t, "--config.file=c.yml"); !reflect.DeepEqual(byFile, byFlags) {
		t.Errorf("file:  %+v\nflags: %+v", byFile, byFlags)
	}
}

func TestAFileWithoutClustersLeavesThemToFlags(t *testing.T) {
	inFolder(t, map[string]string{"c.yml": "group_settings: [{match: ., allowed_lag: 5}]"})
	c := mustLoad(t, "--config.file=c.yml", "--kafka.server=127.0.0.1:1")
	if len(c.Rules) != 1 || c.Clusters[0].Servers[0] != "127.0.0.1:1" {
		t.Errorf("%+v", c)
	}
}

func TestAFlagAndTheFileNeverCompete(t *testing.T) {
	inFolder(t, map[string]string{"c.yml": "status_window: 1m\nclusters: [{servers: 127.0.0.1:1}]"})
	_, err := load("--config.file=c.yml", "--status.window=5m")
	wantError(t, err, "c.yml:1: status_window: --status.window sets this too")
	_, err = load("--config.file=c.yml", "--group.filter=a")
	wantError(t, err, "c.yml:2: clusters: the file sets the clusters, so --group.filter has no effect")
	t.Setenv("LAG_EXPORTER_SASL_PASSWORD", "hunter2")
	_, err = load("--config.file=c.yml")
	wantError(t, err, "c.yml:2: clusters: the file sets the clusters, so LAG_EXPORTER_SASL_PASSWORD has no effect")
}

func TestAPasswordComesFromTheEnvironmentButNotTheCommandLine(t *testing.T) {
	_, err := load("--sasl.password=hunter2")
	wantError(t, err, "--sasl.password would show in the process list; use --sasl.password-file or LAG_EXPORTER_SASL_PASSWORD")
	t.Setenv("LAG_EXPORTER_SASL_PASSWORD", " a,b ")
	if got := mustLoad(t, "--sasl.mechanism=plain", "--sasl.username=lag").Clusters[0].SASL.Password.Text; got != " a,b " {
		t.Errorf("got %q", got)
	}
}

func TestAnErrorNamesTheFlag(t *testing.T) {
	inFolder(t, nil)
	for args, want := range map[string]string{
		"--sasl.username=lag":                                  "--sasl.mechanism: a user name or password needs one",
		"--sasl.mechanism=plain --sasl.username=lag":           "--sasl.password-file: PLAIN needs a password",
		"--tls.ca-file=missing":                                "--tls.ca-file: open missing",
		"--kafka.client-config=missing":                        "--kafka.client-config: open missing",
		"--config.file=missing":                                "--config.file: open missing",
		"--kafka.server=lag:hunter2@127.0.0.1:1":               "--kafka.server: an address takes no user",
		"--kafka.msk-cluster-arn=shop":                         `--kafka.msk-cluster-arn: "shop" is not`,
		"--kafka.msk-cluster-arn=a --kafka.server=127.0.0.1:1": "--kafka.msk-cluster-arn: it finds the brokers",
		"--spark.checkpoint=q=a --spark.checkpoint=q=b":        `--spark.checkpoint: the locations "a" and "b" would give their queries the same ids`,
		"--s3.role-arn=reader":                                 "--s3.role-arn: ",
		"--status.allowed-lag=-1":                              "--status.allowed-lag: give 0 or more",
		"--web.listen-address=11001":                           `--web.listen-address: "11001" is not an address`,
	} {
		_, err := load(strings.Fields(args)...)
		wantError(t, err, want)
	}
}
