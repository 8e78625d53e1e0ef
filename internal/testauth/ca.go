// Package testauth gives tests certificates and an OAuth token server.
package testauth

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Identity is a certificate for 127.0.0.1 and its key. It may sign others.
type Identity struct {
	Cert *x509.Certificate
	Key  *ecdsa.PrivateKey

	CertPEM, KeyPEM string

	t testing.TB
}

// NewCA returns an identity that signs itself.
func NewCA(t testing.TB) *Identity { return (&Identity{t: t}).issue("CA "+rand.Text(), true, loopback) }

// Issue returns an identity with this common name, for a server or a client.
func (ca *Identity) Issue(name string) *Identity { return ca.issue(name, false, loopback) }

// IssueNameOnly returns an identity with a common name and no alternative names, as old instructions made them.
func (ca *Identity) IssueNameOnly(name string) *Identity { return ca.issue(name, false, nil) }

// Intermediate returns a CA that ca has signed.
func (ca *Identity) Intermediate() *Identity { return ca.issue("intermediate", true, loopback) }

var loopback = []net.IP{net.IPv4(127, 0, 0, 1)}

func (ca *Identity) issue(name string, isCA bool, addresses []net.IP) *Identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(ca.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: addresses,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: isCA, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature,
	}
	if isCA {
		template.KeyUsage = x509.KeyUsageCertSign
	}
	parent, signer := ca.Cert, ca.Key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	check(ca.t, err)
	cert, err := x509.ParseCertificate(der)
	check(ca.t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(ca.t, err)
	return &Identity{Cert: cert, Key: key, CertPEM: PEM("CERTIFICATE", der), KeyPEM: PEM("PRIVATE KEY", keyDER), t: ca.t}
}

// NegativeSerial returns a certificate such as a few old public roots have. Go makes none, so it flips a bit.
func NegativeSerial(t testing.TB) []byte {
	cert := NewCA(t).Cert
	der := bytes.Clone(cert.Raw)
	serial := cert.SerialNumber.Bytes()
	at := bytes.Index(der, serial)
	if serial[0] >= 0x80 { // a zero byte stands before it
		at--
	}
	der[at] = 0x80
	return der
}

// Server returns the TLS of a server that ca vouches for. Unless clients is nil,
// it wants certificates that clients has signed.
func (ca *Identity) Server(clients *Identity) *tls.Config {
	server := ca.Issue("server")
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{server.Cert.Raw}, PrivateKey: server.Key}}}
	if clients != nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(clients.Cert)
	}
	return config
}

// PEM encodes one block.
func PEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// File writes content to a new temporary file, and returns its path.
func File[T string | []byte](t testing.TB, content T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	Rewrite(t, path, content)
	return path
}

// Rewrite replaces a file's content.
func Rewrite[T string | []byte](t testing.TB, path string, content T) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

// IsolateAWS leaves the AWS SDK dummy keys, no files, and nothing to call but endpoint.
func IsolateAWS(t testing.TB, endpoint string) {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy-secret",
		"AWS_SESSION_TOKEN": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_ENDPOINT_URL": endpoint,
		// The credential chain's own STS client heeds only this one.
		"AWS_ENDPOINT_URL_STS": endpoint,
	} {
		t.Setenv(name, value)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
