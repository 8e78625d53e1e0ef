package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"

	"lag_exporter/internal/setting"
)

// login makes a Kerberos client from files that have been read.
type login func() (*client.Client, error)

// gssapi logs in again for each connection, so no ticket needs renewing and a changed
// keytab is used at once. Connections are long-lived, so the load on the KDC is small.
type gssapi struct {
	service string
	login   func() login
}

func newKerberos(s *SASL, logger *slog.Logger) (sasl.Mechanism, error) {
	current, err := rotating(s.readKerberos, logger)
	return &gssapi{cmp.Or(s.Kerberos.ServiceName, "kafka"), current}, err
}

func (*gssapi) Name() string { return string(GSSAPI) }

func (g *gssapi) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	c, err := g.login()()
	if err != nil {
		return nil, nil, noCredentials("a Kerberos ticket", err)
	}
	defer c.Destroy() // the session needs only the ticket's key
	session, first, err := kerberos.Auth{Client: c, Service: g.service}.AsMechanism().Authenticate(ctx, host)
	if err != nil {
		return nil, nil, noCredentials("a Kerberos ticket", err)
	}
	return session, first, nil
}

// Client reads the keytab or ticket cache as it is now, and returns a Kerberos
// client for a service other than Kafka. The caller must destroy it.
func (k Kerberos) Client(principal string) (*client.Client, error) {
	login, err := (&SASL{Username: principal, Kerberos: k}).readKerberos()
	if err != nil {
		return nil, err
	}
	return login()
}

// TicketCache returns the path of a ticket cache: the given one, or else the one that kinit uses.
func TicketCache(given string) string {
	return strings.TrimPrefix(cmp.Or(given, os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())), "FILE:")
}

func (s *SASL) readKerberos() (login, error) {
	k := &s.Kerberos
	conf, err := readKrb5(cmp.Or(k.ConfigFile, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, setting.WithKey("sasl.kerberos.config_file", err)
	}
	// Active Directory does not answer FAST negotiation.
	noFAST := client.DisablePAFXFAST(true)
	if k.CacheFile != "" {
		cache := new(credentials.CCache)
		err := readBinary(k.CacheFile, "a ticket cache", cache.Unmarshal)
		return func() (*client.Client, error) { return client.NewFromCCache(cache, conf, noFAST) }, setting.WithKey("sasl.kerberos.cache_file", err)
	}

	user, realm, _ := strings.Cut(s.Username, "@")
	realm = cmp.Or(realm, k.Realm, conf.LibDefaults.DefaultRealm)
	switch {
	case user == "":
		return nil, setting.Errorf("sasl.username", "%s needs a principal, such as lag@EXAMPLE.COM", GSSAPI)
	case realm == "":
		return nil, setting.Errorf("sasl.kerberos.realm", "neither the principal nor the Kerberos configuration names a realm; give one")
	case k.KeytabFile != "":
		keys := keytab.New()
		err := readBinary(k.KeytabFile, "a keytab", keys.Unmarshal)
		return func() (*client.Client, error) { return client.NewWithKeytab(user, realm, keys, conf, noFAST), nil }, setting.WithKey("sasl.kerberos.keytab_file", err)
	case !s.Password.IsSet():
		return nil, setting.Errorf("sasl.kerberos.keytab_file", "%s needs a keytab, a ticket cache or a password", GSSAPI)
	}
	secret, err := password{"sasl.password", s.Password}.read()
	return func() (*client.Client, error) { return client.NewWithPassword(user, realm, secret, conf, noFAST), nil }, err
}

// canonicalize matches a line of krb5.conf that is removed before parsing. It is not
// needed here, and the library refuses its default on Red Hat, "fallback".
var canonicalize = regexp.MustCompile(`(?im)^\s*dns_canonicalize_hostname\b.*`)

func readKrb5(path string) (*config.Config, error) {
	text, err := setting.ReadText(path)
	if err != nil {
		return nil, err
	}
	conf, err := config.NewFromString(canonicalize.ReplaceAllString(text, ""))
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return conf, nil
}

// readBinary replaces the library's errors, which quote the keys in the file. It
// also recovers from the panic that a truncated file can cause.
func readBinary(path, what string, unmarshal func([]byte) error) (err error) {
	data, err := setting.ReadFile(path)
	if err != nil {
		return err
	}
	damaged := fmt.Errorf("%s is not %s, or is cut short", path, what)
	defer func() {
		if recover() != nil {
			err = damaged
		}
	}()
	if unmarshal(data) != nil {
		return damaged
	}
	return nil
}
