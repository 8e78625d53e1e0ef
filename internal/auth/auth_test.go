package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
	"lag_exporter/lag"
)

var quiet = slog.New(slog.DiscardHandler)

// A request that some SDK default aims beyond loopback ends at a closed port.
func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("HTTP_PROXY", "127.0.0.1:1"), os.Setenv("HTTPS_PROXY", "127.0.0.1:1"), os.Unsetenv("NO_PROXY"), os.Unsetenv("no_proxy")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// reach opens new connections, and returns why no broker answered.
func reach(t *testing.T, access *Access, servers []string) error {
	c := kafka.New(kafka.Config{Servers: servers, Options: access.Options, Resolve: access.Resolve})
	defer c.Close()
	return collect(t, c)
}

func collect(t *testing.T, c *kafka.Cluster) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	reading := c.Read(false)
	reading.Groups(ctx)
	err := reading.Err()
	for _, b := range c.Brokers() {
		if err == nil {
			err = b.Err
		}
	}
	return err
}

func wantRefusal(t *testing.T, when string, err error) {
	t.Helper()
	if err == nil || lag.ReasonOf(err) != lag.Unauthenticated {
		t.Errorf("%s: got %v, want a refusal", when, err)
	}
}

func wantAccess(t *testing.T, when string, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("%s: %v", when, err)
	}
}

func TestTheNextConnectionUsesARotatedPassword(t *testing.T) {
	for _, mechanism := range []Mechanism{Plain, ScramSHA256, ScramSHA512} {
		f := testcluster.New(t, testcluster.Config{
			Fake:   []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "admin", "dummy"), kfake.Superuser(string(mechanism), "lag", "dummy-new")},
			Client: []kgo.Opt{kgo.SASL(plain.Auth{User: "admin", Pass: "dummy"}.AsMechanism())},
		})
		file := testauth.File(t, "dummy-old")
		access := must(New(Settings{SASL: SASL{Mechanism: mechanism, Username: "lag", Password: setting.Secret{File: file}}}, nil, quiet))
		if reach(t, access, f.Addrs()) == nil {
			t.Errorf("%s: the old password works", mechanism)
		}
		testauth.Rewrite(t, file, "dummy-new\n")
		wantAccess(t, "rotated", reach(t, access, f.Addrs()))
		testauth.Rewrite(t, file, "")
		wantAccess(t, "caught while it is written", reach(t, access, f.Addrs()))
	}
}

func TestASecretFileIsReadAsEditorsSaveIt(t *testing.T) {
	for _, content := range []string{"p w", "p w\n", "p w\r\n", "\ufeffp w\r\n\r\n", "\xff\xfep\x00 \x00w\x00\r\x00\n\x00"} {
		if got := must(setting.Secret{File: testauth.File(t, content)}.Read()); got != "p w" {
			t.Errorf("%q gives %q", content, got)
		}
	}
}

func TestSettingsNeverPrintASecret(t *testing.T) {
	s := Settings{SASL: SASL{Password: setting.Secret{Text: "hunter2"}}, TLS: TLS{Key: setting.Secret{Text: "hunter2"}}}
	var printed strings.Builder
	fmt.Fprintf(&printed, "%v %+v %#v", s, &s, s)
	slog.New(slog.NewJSONHandler(&printed, nil)).Info("Settings", "settings", s)
	if strings.Contains(printed.String(), "hunter2") {
		t.Error(printed.String())
	}
}

func TestAWrongSettingIsBlamed(t *testing.T) {
	testauth.IsolateAWS(t, "http://127.0.0.1:1")
	secret, junk := setting.Secret{Text: "hunter2"}, testauth.File(t, "\x05\x02\x00\x00\x00\x7fhunter2")
	krb5 := testauth.File(t, "[libdefaults]\ndefault_realm = EXAMPLE.TEST\n")
	for _, test := range []struct {
		key  string
		sasl SASL
	}{
		{"sasl.mechanism", SASL{Username: "lag"}},
		{"sasl.mechanism", SASL{Mechanism: "NTLM", Username: "lag", Password: secret}},
		{"sasl.mechanism", SASL{Mechanism: Plain, AWS: AWS{Region: "eu-west-1"}}},
		{"sasl.mechanism", SASL{Mechanism: MSKIAM, Password: secret}},
		{"sasl.username", SASL{Mechanism: Plain, Password: secret}},
		{"sasl.password", SASL{Mechanism: Plain, Username: "lag"}},
		{"sasl.password", SASL{Mechanism: Plain, Username: "lag", Password: setting.Secret{Env: "NO_SUCH_VARIABLE"}}},
		{"sasl.password", SASL{Mechanism: Plain, Username: "lag", Password: setting.Secret{Text: "hunter2", File: junk}}},
		{"sasl.password", SASL{Mechanism: Plain, Username: "lag", Password: setting.Secret{File: testauth.File(t, make([]byte, setting.MaxFileSize+1))}}},
		{"sasl.oauth.token_url", SASL{Mechanism: OAuthBearer, Username: "lag", Password: secret, OAuth: OAuth{TokenURL: "https://lag:hunter2@127.0.0.1:1"}}},
		{"sasl.kerberos.keytab_file", SASL{Mechanism: GSSAPI, Username: "lag", Kerberos: Kerberos{ConfigFile: krb5}}},
		{"sasl.kerberos.keytab_file", SASL{Mechanism: GSSAPI, Username: "lag", Kerberos: Kerberos{ConfigFile: krb5, KeytabFile: junk}}},
		{"sasl.kerberos.cache_file", SASL{Mechanism: GSSAPI, Kerberos: Kerberos{ConfigFile: krb5, CacheFile: junk}}},
		{"sasl.aws.region", SASL{Mechanism: MSKIAM}},
		{"sasl.aws.role_arn", SASL{Mechanism: MSKIAM, AWS: AWS{RoleARN: "reader"}}},
		{"sasl.aws.profile", SASL{Mechanism: MSKIAM, AWS: AWS{Region: "eu-west-1", Profile: "missing"}}},
	} {
		_, err := New(Settings{SASL: test.sasl}, nil, quiet)
		if blamed, ok := errors.AsType[*setting.Error](err); !ok || blamed.Key != test.key || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %#v (%v), want %s blamed", test.sasl, err, err, test.key)
		}
	}
}
