package kafkaexporter

import (
	"bytes"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
)

const on = "--compat=kafka_exporter "

func declare() (*kingpin.Application, *Flags) {
	app := kingpin.New("lag_exporter", "").DefaultEnvars()
	return app, AddFlags(app, config.AddFlags(app))
}

// load returns the configuration of a command line, and its log. It contacts nobody.
func load(line string) (*config.Config, string, error) {
	app, flags := declare()
	if _, err := app.Parse(strings.Fields(line)); err != nil {
		return nil, "", err
	}
	var log bytes.Buffer
	if err := flags.Review(slog.New(slog.NewTextHandler(&log, nil))); err != nil {
		return nil, "", err
	}
	c, err := flags.shared.Load()
	if err == nil {
		err = flags.Apply(c)
	}
	return c, log.String(), err
}

func mustLoad(t *testing.T, line string) (*config.Config, string) {
	t.Helper()
	c, log, err := load(line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return c, log
}

func TestEachFlagIsInTheManualAndIsRefusedWithoutTheMode(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/switching.md")
	if err != nil {
		t.Fatal(err)
	}
	_, flags := declare()
	for _, flag := range flags.declared {
		name := "--" + flag.Model().Name
		if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("docs/switching.md lacks %s", name)
		}
		line := name + "=userAuth"
		if flag.Model().IsBoolFlag() {
			line = name
		}
		if _, _, err := load(line); err == nil || !strings.HasPrefix(err.Error(), name+" is a flag of kafka_exporter; add --compat=kafka_exporter") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestOnlyTheModeChangesDefaults(t *testing.T) {
	t.Setenv(passwordVariable, "dummy")
	c, _ := mustLoad(t, "--sasl.mechanism=plain")
	if cluster := c.Clusters[0]; c.KafkaExporter != nil || c.Web.Listeners != nil || cluster.Servers[0] != "localhost:9092" || cluster.SASL.Password.IsSet() {
		t.Errorf("without the mode: %+v", c)
	}
	t.Setenv("LAG_EXPORTER_COMPAT", " Kafka-Exporter")
	c, log := mustLoad(t, "")
	if !slices.Equal(c.Web.Listeners, []config.Listener{{Address: ":9308"}}) || c.Clusters[0].Servers[0] != "kafka:9092" || log != "" {
		t.Errorf("with the mode: %+v\n%s", c, log)
	}
}

func TestSASLIsWhatKafkaExporterWouldUse(t *testing.T) {
	t.Setenv(passwordVariable, "dummy")
	t.Setenv(tokenURLVariable, "http://127.0.0.1:1/variable")
	inVariable, typed := setting.Secret{Env: passwordVariable}, setting.Secret{Text: "typed"}
	const kerberos = "--sasl.enabled --sasl.mechanism=gssapi --sasl.keytab-path=keytab --sasl.kerberos-auth-type="
	for line, want := range map[string]auth.SASL{
		"":                                     {},
		"--no-sasl.enabled":                    {},
		"--sasl.enabled":                       {Mechanism: auth.Plain, Password: inVariable},
		"--sasl.enabled --sasl.password=":      {Mechanism: auth.Plain, Password: inVariable},
		"--sasl.enabled --sasl.password=typed": {Mechanism: auth.Plain, Password: typed},
		"--sasl.mechanism=scram-sha512 --sasl.password-file=f":                     {Mechanism: auth.ScramSHA512, Password: setting.Secret{File: "f"}},
		"--sasl.enabled --sasl.mechanism=awsiam --sasl.username= --sasl.password=": {Mechanism: auth.MSKIAM},
		"--sasl.enabled --sasl.mechanism=oauthbearer": {
			Mechanism: auth.OAuthBearer, Password: inVariable, OAuth: auth.OAuth{TokenURL: "http://127.0.0.1:1/variable"},
		},
		"--sasl.enabled --sasl.mechanism=oauthbearer --sasl.oauthbearer-token-url=http://127.0.0.1:1/flag": {
			Mechanism: auth.OAuthBearer, Password: inVariable, OAuth: auth.OAuth{TokenURL: "http://127.0.0.1:1/flag"},
		},
		kerberos + "keytabAuth": {Mechanism: auth.GSSAPI, Password: inVariable, Kerberos: auth.Kerberos{KeytabFile: "keytab"}},
		kerberos + "userAuth":   {Mechanism: auth.GSSAPI, Password: inVariable},
	} {
		// The mode comes last, as it does when it is added to a command line.
		if c, _ := mustLoad(t, line+" "+on); !reflect.DeepEqual(c.Clusters[0].SASL, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", line, c.Clusters[0].SASL, want)
		}
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	const https = "--server.tls.enabled --server.tls.cert-file=c --server.tls.key-file=k "
	several := "--config.file=" + testauth.File(t, "clusters: [{name: a, servers: ['127.0.0.1:1']}, {name: b, servers: ['127.0.0.1:1']}]")
	for line, want := range map[string]string{
		"--no-sasl.enabled --sasl.mechanism=plain":                       "--no-sasl.enabled: ",
		"--sasl.enabled --sasl.kerberos-auth-type=userAuth":              "--sasl.kerberos-auth-type: ",
		"--sasl.mechanism=gssapi --sasl.kerberos-auth-type=keytabAuth":   "--sasl.kerberos-auth-type: ",
		"--tls.key-password=dummy":                                       "--tls.key-password would show",
		"--server.tls.cert-file=c --server.tls.key-file=k":               "--server.tls.enabled: ",
		"--server.tls.mutual-auth-enabled":                               "--server.tls.enabled: ",
		"--server.tls.enabled":                                           "--server.tls.enabled: ",
		https + "--server.tls.mutual-auth-enabled":                       "--server.tls.mutual-auth-enabled: ",
		https + "--web.config.file=web.yml":                              "--server.tls.cert-file: ",
		"--use.consumelag.zookeeper --zookeeper.server=127.0.0.1:1/root": "--zookeeper.server: ",
		"--web.telemetry-path=metrics":                                   "--web.telemetry-path: ",
		"--kafka.labels=my-env=prod":                                     "--kafka.labels: ",
		"--kafka.labels=topic=a":                                         "--kafka.labels: ",
		"--kafka.labels=env=\xff":                                        "--kafka.labels: ",
		"--kafka.labels=cluster_name=a --kafka.cluster-name=a":           "--kafka.labels: ",
		several + " --sasl.enabled":                                      "--sasl.enabled: ",
		several + " --use.consumelag.zookeeper":                          "--use.consumelag.zookeeper: ",
	} {
		if _, _, err := load(on + line); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestFlagsWithoutEffectAreListedInOneLine(t *testing.T) {
	_, log := mustLoad(t, on+"--verbosity=0 --kafka.version=2.8.0 --no-sasl.handshake --zookeeper.server=127.0.0.1:1 --kafka.labels=prod --offset.show-all")
	if want := `flags="--kafka.version --sasl.handshake --verbosity --zookeeper.server --kafka.labels"` + "\n"; !strings.HasSuffix(log, want) || strings.Count(log, "\n") != 1 {
		t.Errorf("got %swant %s", log, want)
	}
}

func TestListsAreReadAsKafkaExporterReadsThem(t *testing.T) {
	labels, err := parseLabels("env=old,prod,, dc=eu=1,env=new,cluster_name=shop", false)
	if want := map[string]string{"env": "new", "dc": "eu", "cluster_name": "shop"}; err != nil || !maps.Equal(labels, want) {
		t.Errorf("got %v, %v; want %v", labels, err, want)
	}
	c, _ := mustLoad(t, on+"--use.consumelag.zookeeper --zookeeper.server=127.0.0.1 --zookeeper.server=127.0.0.1:1,127.0.0.1:2")
	if got, want := c.Clusters[0].ZooKeepers[0].Servers, []string{"127.0.0.1:2181", "127.0.0.1:1", "127.0.0.1:2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
