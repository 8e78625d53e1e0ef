package burrowconfig_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/compat/burrow/burrowconfig"
	"lag_exporter/internal/config"
	"lag_exporter/internal/server"
	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint/stores"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"} {
		must(0, os.Setenv(name, value))
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noFlags() config.Config {
	c := config.Default()
	c.Clusters = []config.Cluster{{}}
	return c
}

func sample() string { return string(must(os.ReadFile("testdata/burrow.toml"))) }

func load(t *testing.T, name, text string) (*config.Config, error) {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	c, err := burrowconfig.Load(dir, noFlags())
	if err == nil {
		err = server.Validate(c)
	}
	return c, err
}

// effect is all that comes of a file, without the file itself.
func effect(c *config.Config) []any {
	level, logFile := burrowconfig.Logging(c)
	rest := *c
	rest.Origin, rest.Burrow.File, rest.Burrow.Path = nil, nil, ""
	return []any{rest, burrowconfig.Show(c), level, logFile}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestEverySectionReachesTheConfiguration(t *testing.T) {
	loaded := must(burrowconfig.Load("testdata", noFlags()))
	level, logFile := burrowconfig.Logging(loaded)
	c, storage := loaded, setting.Filter{Exclude: regexp.MustCompile("-test$")}
	same(t, "clusters", c.Clusters, []config.Cluster{{
		Name: "shop-eu", Servers: []string{"127.0.0.1:9096", "127.0.0.2:9096"}, Groups: storage,
		Settings: auth.Settings{
			ClientID: "watcher", TLS: auth.TLS{Enabled: true, InsecureSkipVerify: true},
			SASL: auth.SASL{Mechanism: auth.ScramSHA512, Username: "SECRET-user", Password: setting.Secret{Text: " SECRET #1 "}},
		},
		KafkaGroups: []setting.Filter{{Exclude: regexp.MustCompile("^console-")}},
		ZooKeepers: []config.ZooKeeper{{
			Servers: []string{"127.0.0.1:2181"}, Path: "/kafka", Timeout: 30 * time.Second, Groups: setting.Filter{Include: regexp.MustCompile("^old-")},
			Expire: 7 * 24 * time.Hour,
		}},
	}, {
		Name: "topics-only", Servers: []string{"127.0.0.1:9098", "127.0.0.2:9098"}, Groups: storage,
		Settings: auth.Settings{ClientID: "burrow-lagchecker", TLS: auth.TLS{Enabled: true}, SASL: auth.SASL{
			Mechanism: auth.MSKIAM, AWS: auth.AWS{Region: "eu-west-1", RoleARN: "arn:aws:iam::123456789012:role/reader", SessionName: "burrow-session"},
		}},
		KafkaGroups: []setting.Filter{{Exclude: regexp.MustCompile("")}},
	}})
	same(t, "general", fmt.Sprint(c.Interval, c.AllowedLag, c.Burrow.Metrics, c.Web.Listeners), "20s 5 true [{127.0.0.1:8000   }]")
	same(t, "logging", fmt.Sprintln(level, logFile.Filename, logFile.MaxSize, logFile.MaxBackups), "warn burrow.log 100 3\n")

	hook, mail := c.Notifiers[0].WithDefaults(), c.Notifiers[1].WithDefaults()
	same(t, "hook", fmt.Sprintln(hook.Name, hook.URL.Text, hook.Threshold, hook.SendInterval, *hook.SendClose, hook.Extras["api_key"].Text, hook.Headers["authorization"].Text),
		"hook http://127.0.0.1:1/SECRET 3 30s false SECRET SECRET\n")
	same(t, "mail", fmt.Sprintln(mail.Class, mail.Port, mail.AuthType, mail.Threshold, mail.SendInterval, *mail.SendClose), "email 2525 none 2 1m0s true\n")
	same(t, "ignored", c.Burrow.Ignored, []string{
		"client-profile.aws.sasl", "client-profile.secure.kafka-version", "cluster.shop-eu.topic-refresh", "general.pidfile",
		"iam.role.profile", "storage.default.workers", "zookeeper.servers",
	})
}

func TestAFileSavedAnotherWayGivesTheSameResult(t *testing.T) {
	clean := sample()
	var values map[string]any
	if err := toml.Unmarshal([]byte(clean), &values); err != nil {
		t.Fatal(err)
	}
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	asYAML, asJSON := string(must(yaml.Marshal(values))), string(must(json.MarshalIndent(values, "", "\t")))
	want := must(load(t, "burrow.toml", clean))
	for variant, text := range map[string]string{
		"Notepad burrow.toml":    windows(clean),
		"PowerShell burrow.toml": must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(windows(clean))),
		"capitals burrow.toml":   regexp.MustCompile(`(?m)^[^=\n]+`).ReplaceAllStringFunc(clean, strings.ToUpper),
		"mixed burrow.toml":      strings.Replace(clean, "[notifier.mail]", "[Notifier.Mail]", 1),
		"spaced burrow.toml":     strings.ReplaceAll(strings.ReplaceAll(clean, "=", " = "), "\n", " \n\n\t"),
		"plain burrow.yaml":      asYAML,
		"Notepad burrow.yml":     windows(asYAML),
		"Notepad burrow.json":    windows(asJSON),
	} {
		got, err := load(t, strings.Fields(variant)[1], text)
		if err != nil {
			t.Fatalf("%s: %v", variant, err)
		}
		same(t, variant, effect(got), effect(want))
	}
}

func TestTheEnvironmentWinsOverTheFile(t *testing.T) {
	t.Setenv("BURROW_CLUSTER_SHOP_EU_SERVERS", "127.0.0.3:1 127.0.0.4:1")
	t.Setenv("BURROW_SASL_SCRAM_PASSWORD", "a b,c")
	t.Setenv("BURROW_SASL_SCRAM_USERNAME", "")
	t.Setenv("BURROW_NOTIFIER_HOOK_SEND_ONCE", "true")
	t.Setenv("BURROW_NOTIFIER_HOOK_EXTRAS", `{"api_key":"new"}`)
	c := must(burrowconfig.Load("testdata", noFlags()))
	shop, hook := c.Clusters[0], c.Notifiers[0]
	same(t, "settings", fmt.Sprintln(shop.Servers, shop.SASL.Password.Text, shop.SASL.Username, hook.SendOnce, hook.Extras["api_key"].Text),
		"[127.0.0.3:1 127.0.0.4:1] a b,c SECRET-user true new\n")

	t.Setenv("LAG_CLUSTER_SHOP_EU_SERVERS", "no-port")
	_, err := load(t, "burrow.toml", strings.Replace(sample(), `pidfile=""`, `env-var-prefix="lag"`, 1))
	if err == nil || !strings.HasPrefix(err.Error(), "LAG_CLUSTER_SHOP_EU_SERVERS: ") {
		t.Errorf("with another prefix: %v", err)
	}
}

func TestFlagsAddCheckpointsAndWinOverTheFile(t *testing.T) {
	flags := noFlags()
	flags.Clusters[0].Checkpoints = []stores.Location{{URL: "/checkpoints"}}
	if _, err := burrowconfig.Load("testdata", flags); err == nil || !strings.HasPrefix(err.Error(), "--kafka.cluster-name: ") {
		t.Errorf("with two clusters: %v", err)
	}
	flags.Clusters[0].Name, flags.Interval, flags.AllowedLag, flags.Web.Listeners = "Topics-Only", time.Minute, 9, []config.Listener{{Address: "127.0.0.1:1"}}
	c := must(burrowconfig.Load("testdata", flags))
	same(t, "settings", fmt.Sprint(len(c.Clusters[0].Checkpoints), len(c.Clusters[1].Checkpoints), c.Interval, c.AllowedLag, c.Web.Listeners),
		"0 1 1m0s 9 [{127.0.0.1:1   }]")
}

func TestAMistakeIsNamedByBurrowsKeyAndShowsNoSecret(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{`password=" SECRET #1 "`, `password=SECRET`, "burrow.toml: line 30: this is not valid"},
		{"\n", " ", "burrow.toml: line 1: this is not valid"},
		{`password="SECRET"`, `password=["SECRET"]`, "notifier.hook.password: give text"},
		{`"127.0.0.2:9096"`, `"broker"`, `cluster.shop-eu.servers: "broker" is not`},
		{`"127.0.0.1:2181"`, `"zookeeper"`, "consumer.shop-old.servers: "},
		{`client-profile="aws"`, `client-profile="gcp"`, "cluster.topics-only.client-profile: there is no section [client-profile.gcp]"},
		{`noverify=true`, `cafile="none.pem"`, "tls.msk-tls.cafile: "},
		{`cluster="Shop-EU"`, `cluster="shop"`, "consumer.shop.cluster: "},
		{`"kafka_zk"`, `"storm"`, "consumer.shop-old.class-name: "},
		{`"^console-"`, `"(?!a)"`, "consumer.shop.group-blacklist: "},
		{`group-whitelist=""`, `group-denylist="x"`, "consumer.shop.group-blacklist: group-denylist is its new name"},
		{`intervals=15`, `intervals=1000000000`, "storage.default.intervals: "},
		{`intervals=15`, "intervals=15\nIntervals=1", "storage.default.intervals: it is given twice"},
		{`workers=20`, "[storage.second]", "only one storage module"},
		{`workers=20`, "a.b.c.d.e.f.g.h.i=1", "nested more than"},
		{`offset-refresh=20`, `offset-refresh=0`, "cluster.shop-eu.offset-refresh: "},
		{`interval=30`, `interval="30s"`, "notifier.hook.interval: give a whole number of seconds"},
		{`class-name="http"`, `class-name="slack"`, "notifier.hook.class-name: "},
		{`testdata/open.tmpl`, `none.tmpl`, "notifier.hook.template-open: "},
		{`address="127.0.0.1:8000"`, `address="8000"`, "httpserver.default.address: "},
		{`address="127.0.0.1:8000"`, "address=\"127.0.0.1:8000\"\ntls=\"MSK-tls\"", "httpserver.default.tls: give [tls.msk-tls] a certfile"},
		{sample(), "", "cluster: name at least one"},
		{sample(), "[cluster]\nservers=[]", "cluster.servers: give a table"},
	} {
		_, err := load(t, "burrow.toml", strings.ReplaceAll(sample(), test.old, test.new))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v, want %s", test.new, err, test.want)
		}
	}
	for name, text := range map[string]string{"burrow.yaml": "a: 1\nb: @SECRET", "burrow.json": "{\n\"password\": SECRET}"} {
		if _, err := load(t, name, text); err == nil || !strings.Contains(err.Error(), name+": line 2: ") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := load(t, "other.toml", ""); err == nil || !strings.Contains(err.Error(), "holds no burrow.toml") {
		t.Errorf("without a file: %v", err)
	}
}

func TestTheConfigurationRoutesShowNoSecret(t *testing.T) {
	loaded := must(burrowconfig.Load("testdata", noFlags()))
	withoutFile := *loaded
	withoutFile.Burrow.File = nil
	for source, settings := range map[string]*burrow.Settings{"Burrow's file": burrowconfig.Show(loaded), "flags or YAML": burrowconfig.Show(&withoutFile)} {
		shown := string(must(json.Marshal(settings)))
		if strings.Contains(shown, "SECRET") {
			t.Errorf("%s: a secret is in %s", source, shown)
		}
		for _, want := range []string{
			`"shop-eu":{"class-name":"kafka","servers":["127.0.0.1:9096","127.0.0.2:9096"],"client-profile":{`, `"client-id":"watcher"`, `"noverify":true`,
			`"interval":30,"threshold":3,"timeout":5,"keepalive":300,"url-open":"(hidden)"`, `"extra":{"api_key":"(hidden)"}`, `"port":2525`,
		} {
			if !strings.Contains(shown, want) {
				t.Errorf("%s: no %s in %s", source, want, shown)
			}
		}
	}
}
