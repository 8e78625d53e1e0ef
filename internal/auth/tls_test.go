package auth

import (
	"bytes"
	"crypto/x509"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

func jks(t *testing.T, id *testauth.Identity, storePassword, keyPassword string, chain ...*x509.Certificate) string {
	entry := keystore.PrivateKeyEntry{PrivateKey: must(x509.MarshalPKCS8PrivateKey(id.Key))}
	for _, cert := range chain {
		entry.CertificateChain = append(entry.CertificateChain, keystore.Certificate{Type: "X.509", Content: cert.Raw})
	}
	store, data := keystore.New(), new(bytes.Buffer)
	if err := errors.Join(store.SetPrivateKeyEntry("lag", entry, []byte(keyPassword)), store.Store(data, []byte(storePassword))); err != nil {
		t.Fatal(err)
	}
	return testauth.File(t, data.Bytes())
}

func TestEveryFormOfCertificateAndKeyConnects(t *testing.T) {
	ca := testauth.NewCA(t)
	middle := ca.Intermediate()
	id := middle.Issue("lag")
	f := testcluster.New(t, testcluster.Config{TLS: ca.Server(ca)})
	file := func(text string) string { return testauth.File(t, text) }
	caFile, chain, secret := file(ca.CertPEM), id.CertPEM+middle.CertPEM, setting.Secret{Text: "dummy"}
	saved := func(pem string) string { return file("\ufeff  " + strings.ReplaceAll(pem, "\n", " \r\n  ")) }
	p12 := testauth.File(t, must(pkcs12.Modern.Encode(id.Key, id.Cert, []*x509.Certificate{ca.Cert, middle.Cert, ca.Cert}, "dummy")))
	for name, settings := range map[string]TLS{
		"PEM":                 {CAFile: caFile, CertFile: file(chain), KeyFile: file(id.KeyPEM)},
		"one file, any order": {CAFile: caFile, CertFile: file(middle.CertPEM + id.KeyPEM + id.CertPEM)},
		"saved on Windows":    {CAFile: saved(ca.CertPEM), CertFile: saved(chain), KeyFile: saved(id.KeyPEM)},
		"on one line":         {CA: strings.ReplaceAll(ca.CertPEM, "\n", ""), Cert: strings.ReplaceAll(chain, "\n", " "), Key: setting.Secret{Text: id.KeyPEM}},
		"DER and an EC key":   {CAFile: testauth.File(t, ca.Cert.Raw), CertFile: file(chain + testauth.PEM("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(id.Key))))},
		"an encrypted key": {
			CAFile: caFile, CertFile: file(chain), KeyPassword: secret,
			KeyFile: file(testauth.PEM("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(id.Key, []byte("dummy"), nil)))),
		},
		"PKCS12": {
			CAFile: testauth.File(t, must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{ca.Cert}, "dummy"))), CAPassword: secret,
			CertFile: p12, CertPassword: secret,
		},
		"one PKCS12 for both": {CAFile: p12, CAPassword: secret, CertFile: p12, CertPassword: secret},
		"JKS":                 {CAFile: caFile, CertFile: jks(t, id, "dummy", "other", id.Cert, middle.Cert), CertPassword: secret, KeyPassword: setting.Secret{Text: "other"}},
	} {
		access, err := New(Settings{TLS: settings}, nil, quiet)
		if err == nil {
			err = reach(t, access, f.Addrs())
		}
		wantAccess(t, name, err)
	}
}

func TestCertificatesAreVerifiedUnlessTheUserSaysOtherwise(t *testing.T) {
	ca := testauth.NewCA(t)
	f := testcluster.New(t, testcluster.Config{TLS: ca.Server(nil)})
	try := func(settings TLS) error { return reach(t, must(New(Settings{TLS: settings}, nil, quiet)), f.Addrs()) }
	wantRefusal(t, "the system's roots", try(TLS{Enabled: true}))
	wantRefusal(t, "another name", try(TLS{CA: ca.CertPEM, ServerName: "other.test"}))
	wantRefusal(t, "any name, another CA", try(TLS{CA: testauth.NewCA(t).CertPEM, SkipHostnameVerify: true}))
	wantAccess(t, "any name", try(TLS{CA: ca.CertPEM, ServerName: "other.test", SkipHostnameVerify: true}))
	wantAccess(t, "insecure", try(TLS{InsecureSkipVerify: true}))
}

func TestTheNextConnectionUsesRotatedCertificates(t *testing.T) {
	oldCA, ca := testauth.NewCA(t), testauth.NewCA(t)
	old, id, next := oldCA.Issue("lag"), ca.Issue("lag"), ca.Issue("lag")
	f := testcluster.New(t, testcluster.Config{TLS: ca.Server(ca)})
	files := TLS{CAFile: testauth.File(t, oldCA.CertPEM), CertFile: testauth.File(t, old.CertPEM), KeyFile: testauth.File(t, old.KeyPEM)}
	var log bytes.Buffer
	access := must(New(Settings{TLS: files}, nil, slog.New(slog.NewTextHandler(&log, nil))))
	wantRefusal(t, "before", reach(t, access, f.Addrs()))

	testauth.Rewrite(t, files.CAFile, ca.CertPEM)
	testauth.Rewrite(t, files.CertFile, id.CertPEM)
	testauth.Rewrite(t, files.KeyFile, id.KeyPEM)
	wantAccess(t, "rotated", reach(t, access, f.Addrs()))

	testauth.Rewrite(t, files.CertFile, next.CertPEM)
	for range 2 {
		wantAccess(t, "a new certificate with the old key", reach(t, access, f.Addrs()))
	}
	if got := strings.Count(log.String(), "\n"); got != 1 {
		t.Errorf("logged %d lines, want 1: %s", got, &log)
	}
}

func TestABadStoreIsBlamedWithItsCause(t *testing.T) {
	id, wrong := testauth.NewCA(t), setting.Secret{Text: "wrong"}
	p12 := testauth.File(t, must(pkcs12.Modern.Encode(id.Key, id.Cert, nil, "dummy")))
	store := jks(t, id, "dummy", "other", id.Cert)
	for _, test := range []struct {
		settings   TLS
		key, cause string
	}{
		{TLS{CAFile: testauth.File(t, "hello")}, "tls.ca_file", "not PEM, PKCS12 or JKS"},
		{TLS{CA: id.CertPEM[:100]}, "tls.ca_file", "cut short"},
		{TLS{CA: id.KeyPEM}, "tls.ca_file", "no certificate"},
		{TLS{CAFile: p12}, "tls.ca_password", "needs a password"},
		{TLS{CertFile: p12, CertPassword: wrong}, "tls.cert_password", "does not open"},
		{TLS{CertFile: store, CertPassword: wrong}, "tls.cert_password", "does not open"},
		{TLS{CertFile: store, CertPassword: setting.Secret{Text: "dummy"}, KeyPassword: wrong}, "tls.key_password", "does not open the key"},
		{TLS{Cert: id.CertPEM}, "tls.key_file", "no private key"},
		{TLS{Cert: id.CertPEM + id.Issue("other").KeyPEM}, "tls.cert_file", "belongs to the key"},
		{TLS{Key: setting.Secret{Text: id.KeyPEM}}, "tls.cert_file", "needs its certificate"},
	} {
		_, err := New(Settings{TLS: test.settings}, nil, quiet)
		if blamed, ok := errors.AsType[*setting.Error](err); !ok || blamed.Key != test.key || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("got %#v (%v), want %s: %s", err, err, test.key, test.cause)
		}
	}
}
