//go:build e2e

package secure

import (
	"crypto/x509"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/oauth2/clientcredentials"
	"software.sslmate.com/src/go-pkcs12"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testauth"
)

// clientFile is a client's properties, without the brokers of its listener.
type clientFile struct{ listener, properties string }

func (c *cluster) write(t *testing.T, f clientFile) string {
	return rig.WriteFile(t, "client.properties", "bootstrap.servers="+c.Bootstrap(f.listener)+"\n"+f.properties+"\n")
}

func login(mechanism string) string {
	return "security.protocol=SASL_SSL\nsasl.mechanisms=" + mechanism + "\nsasl.username=lag\nsasl.password=" + password + "\n"
}

// kcatFiles are those that Debian's kcat can use too.
func (c *cluster) kcatFiles(t *testing.T) map[string]clientFile {
	trust := "ssl.ca.location=" + c.caFile + "\n"
	return map[string]clientFile{
		"PLAIN":      {saslTLS, trust + login("PLAIN") + "session.timeout.ms=45000"},
		"unverified": {saslTLS, login("PLAIN") + "enable.ssl.certificate.verification=false"},
		"PEM": {mutual, trust + fmt.Sprintf("security.protocol=ssl\nssl.certificate.location=%s\nssl.key.location=%s",
			testauth.File(t, c.user.CertPEM), testauth.File(t, c.user.KeyPEM))},
		"PKCS12": {mutual, trust + fmt.Sprintf("security.protocol=ssl\nssl.keystore.location=%s\nssl.keystore.password=%s", c.store("key", "PKCS12"), storePassword)},
	}
}

func (c *cluster) propertiesServeKcatToo(t *testing.T) {
	var libraries []string
	for _, pkg := range []string{"librdkafka1", "libyajl2", "libsasl2-2"} {
		dirs, _ := filepath.Glob(rig.Debian(t, pkg, "usr/lib/*-linux-gnu"))
		libraries = append(libraries, dirs...)
	}
	kcat := rig.Command{Path: rig.Debian(t, "kcat", "usr/bin/kcat"), Env: []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}}
	for name, f := range c.kcatFiles(t) {
		t.Run(name, func(t *testing.T) {
			file := c.write(t, f)
			exports(t, nil, "--kafka.client-config="+file)
			kcat.Args = []string{"-F", file, "-m", "60", "-Q", "-t", "orders:0:-1"}
			if got := kcat.Run(t); !strings.Contains(got, "orders [0] offset 10") {
				t.Errorf("kcat printed:\n%s", got)
			}
		})
	}
}

// otherFiles need a client or a plug-in that the tests do not have.
func (c *cluster) otherFiles(t *testing.T) map[string]clientFile {
	grant := clientcredentials.Config{ClientID: "lag", ClientSecret: testauth.ClientSecret, TokenURL: c.tokens.URL + "/token", Scopes: []string{testauth.Scope}}
	token, err := grant.Token(t.Context())
	rig.Check(t, err)
	tokenFile := testauth.File(t, token.AccessToken+"\n")
	cacerts, err := pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{{Raw: testauth.NegativeSerial(t)}, c.ca.Cert}, "")
	rig.Check(t, err)
	oneLine := func(pem string) string { return strings.ReplaceAll(pem, "\n", `\n`) + "\n" }
	return map[string]clientFile{
		"librdkafka's OAuth": {saslTLS, fmt.Sprintf("security.protocol=sasl_ssl\nssl.ca.location=%s\nsasl.mechanisms=OAUTHBEARER\nsasl.oauthbearer.method=oidc\n"+
			"sasl.oauthbearer.client.id=lag\nsasl.oauthbearer.client.secret=%s\nsasl.oauthbearer.scope=%s\nsasl.oauthbearer.token.endpoint.url=%s\n"+
			"sasl.oauthbearer.extensions=logicalCluster=lkc-1", filepath.Dir(c.caFile), testauth.ClientSecret, testauth.Scope, grant.TokenURL)},
		"librdkafka's SCRAM":    {saslTLS, login("SCRAM-SHA-256") + "ssl.ca.location=" + c.caFile}, // Kafka 4 refuses that of Debian's release
		"librdkafka's Kerberos": {kerberos, "security.protocol=sasl_plaintext\nsasl.kerberos.principal=lag\nsasl.kerberos.keytab=" + c.kdc.UserKeytab},
		"librdkafka's PEM text": {mutual, "security.protocol=ssl\nssl.ca.pem=" + oneLine(c.ca.CertPEM) +
			"ssl.certificate.pem=" + oneLine(c.user.CertPEM) + "ssl.key.pem=" + oneLine(c.user.KeyPEM)},
		"Strimzi's audience":   c.strimzi(c.strimziGrant(testauth.Audience)),
		"Strimzi's token file": c.strimzi(fmt.Sprintf("oauth.access.token.location=%q", tokenFile)),
		"Kafka's token file":   {saslTLS, c.strimzi("").properties + "\nsasl.oauthbearer.token.endpoint.url=file:" + tokenFile},
		"a copy of cacerts":    {tlsOnly, "security.protocol=SSL\nssl.truststore.password=changeit\nssl.truststore.location=" + testauth.File(t, cacerts)},
	}
}

func (c *cluster) strimzi(options string) clientFile {
	return clientFile{saslTLS, "security.protocol=SASL_SSL\nssl.truststore.location=" + c.store("trust", "JKS") + "\nsasl.mechanism=OAUTHBEARER\n" +
		"sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required " + options + ";"}
}

func (c *cluster) strimziGrant(audience string) string {
	return fmt.Sprintf("oauth.client.id=lag oauth.client.secret=%q oauth.scope=%q oauth.token.endpoint.uri=%q oauth.audience=%q",
		testauth.ClientSecret, testauth.Scope, c.tokens.URL+"/token", audience)
}

func (c *cluster) otherPropertiesConnect(t *testing.T) {
	for name, f := range c.otherFiles(t) {
		t.Run(name, func(t *testing.T) {
			exports(t, []string{"KRB5_CONFIG=" + c.kdc.Config}, "--kafka.client-config="+c.write(t, f))
		})
	}
}
