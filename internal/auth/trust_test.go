package auth

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

func TestTrustStoresThatJavaAndOpenSSLAcceptWork(t *testing.T) {
	ca := testauth.NewCA(t)
	f := testcluster.New(t, testcluster.Config{TLS: ca.Server(nil)})
	withOldRoot, changeit := []*x509.Certificate{{Raw: testauth.NegativeSerial(t)}, ca.Cert}, setting.Secret{Text: "changeit"}
	folder := t.TempDir()
	testauth.Rewrite(t, filepath.Join(folder, "1a2b3c4d.0"), ca.CertPEM)
	testauth.Rewrite(t, filepath.Join(folder, "README"), "Certificates")
	for name, test := range map[string]struct {
		settings TLS
		warnings int
	}{
		"a negative serial number":  {TLS{CAFile: testauth.File(t, must(pkcs12.Modern.EncodeTrustStore(withOldRoot, "changeit"))), CAPassword: changeit}, 0},
		"a password and no MAC":     {TLS{CAFile: testauth.File(t, must(pkcs12.Passwordless.EncodeTrustStore(withOldRoot, ""))), CAPassword: changeit}, 0},
		"an entry that is unusable": {TLS{CA: testauth.PEM("CERTIFICATE", []byte("unknown")) + ca.CertPEM}, 1},
		"a folder":                  {TLS{CAFile: folder}, 0},
	} {
		var log bytes.Buffer
		access, err := New(Settings{TLS: test.settings}, nil, slog.New(slog.NewTextHandler(&log, nil)))
		if err == nil {
			err = reach(t, access, f.Addrs())
		}
		if wantAccess(t, name, err); strings.Count(log.String(), "\n") != test.warnings {
			t.Errorf("%s: logged %q", name, &log)
		}
	}
}

func TestACommonNameCountsOnlyWhereJavaTakesIt(t *testing.T) {
	for _, test := range []struct {
		commonName, host    string
		names, issuerLimits []string
		want                bool
	}{
		{"broker.test", "Broker.test", nil, nil, true},
		{"*.kafka.test", "a.kafka.test", nil, nil, true},
		{"broker.test", "other.test", nil, nil, false},
		{"", "broker.test", nil, nil, false},
		{"broker.test", "broker.test", []string{"other.test"}, nil, false},
		{"127.0.0.1", "127.0.0.1", nil, nil, false},
		{"broker.test", "broker.test", nil, []string{"other.test"}, false},
	} {
		chain := []*x509.Certificate{{Subject: pkix.Name{CommonName: test.commonName}, DNSNames: test.names}, {PermittedDNSDomains: test.issuerLimits}}
		if err := verifyHostname(chain, test.host); (err == nil) != test.want {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
