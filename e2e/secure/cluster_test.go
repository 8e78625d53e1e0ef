//go:build e2e

// Package secure tests every kind of authentication against one real broker.
package secure

import (
	"crypto/x509"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"software.sslmate.com/src/go-pkcs12"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testauth"
)

// The broker's listeners, beside rig.Plaintext.
const (
	tlsOnly  = "TLS"
	mutual   = "MUTUAL"
	nameOnly = "NAME" // its certificate has the common name broker.test, and no other
	saslTLS  = "SASL" // PLAIN, SCRAM and OAUTHBEARER; an OAuth session lasts three seconds
	kerberos = "KERBEROS"
)

const (
	password      = "dummy-password"
	storePassword = "dummy-store-password"
	keyPassword   = "dummy-key-password"
)

// cluster is a broker on which the group billing is 7 behind in the topic orders.
// The user lag has the least ACLs that docs/connecting.md gives.
type cluster struct {
	*rig.Kafka
	ca, user *testauth.Identity
	caFile   string
	stores   string // a folder of keytool's files
	tokens   *testauth.TokenServer
	kdc      *rig.KDC
	java     []string // options for every JVM
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{ca: testauth.NewCA(t), tokens: testauth.NewTokenServer(t), kdc: rig.StartKDC(t, "kafka/127.0.0.1")}
	c.user, c.caFile = c.ca.Issue("lag"), testauth.File(t, c.ca.CertPEM)
	c.java = []string{
		"-Djava.security.krb5.conf=" + c.kdc.Config,
		// No name is looked up, so that Java asks for a ticket to kafka/127.0.0.1.
		"-Djdk.net.hosts.file=" + testauth.File(t, ""),
		"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + c.tokens.URL + "/jwks," + c.tokens.URL + "/token",
	}
	const module = "org.apache.kafka.common.security."
	broker, named := c.ca.Issue("broker"), c.ca.IssueNameOnly("broker.test")
	c.Kafka = rig.StartKafka(t, rig.KafkaOptions{
		Release:   rig.KafkaRelease, // older ones spell some of these settings otherwise
		Listeners: map[string]string{tlsOnly: "SSL", mutual: "SSL", nameOnly: "SSL", saslTLS: "SASL_SSL", kerberos: "SASL_PLAINTEXT"},
		ACLs:      true, JavaOptions: c.java,
		FormatArgs: []string{
			"--add-scram", "SCRAM-SHA-256=[name=lag,password=" + password + "]",
			"--add-scram", "SCRAM-SHA-512=[name=lag,password=" + password + "]",
		},
		Properties: map[string]string{
			"super.users":                              "User:ANONYMOUS",
			"ssl.keystore.type":                        "PEM",
			"ssl.keystore.location":                    testauth.File(t, broker.KeyPEM+broker.CertPEM),
			"ssl.truststore.type":                      "PEM",
			"ssl.truststore.location":                  c.caFile,
			"ssl.principal.mapping.rules":              "RULE:^CN=(.*)$/$1/",
			"listener.name.mutual.ssl.client.auth":     "required",
			"listener.name.name.ssl.keystore.location": testauth.File(t, named.KeyPEM+named.CertPEM),

			"listener.name.sasl.sasl.enabled.mechanisms":               "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			"listener.name.sasl.oauthbearer.connections.max.reauth.ms": "3000",
			"listener.name.sasl.plain.sasl.jaas.config": fmt.Sprintf(
				module+`plain.PlainLoginModule required user_lag=%q user_nobody=%[1]q user_groups=%[1]q user_lister=%[1]q user_full=%[1]q;`, password),
			"listener.name.sasl.scram-sha-256.sasl.jaas.config":                 module + "scram.ScramLoginModule required;",
			"listener.name.sasl.scram-sha-512.sasl.jaas.config":                 module + "scram.ScramLoginModule required;",
			"listener.name.sasl.oauthbearer.sasl.jaas.config":                   module + "oauthbearer.OAuthBearerLoginModule required;",
			"listener.name.sasl.oauthbearer.sasl.server.callback.handler.class": module + "oauthbearer.OAuthBearerValidatorCallbackHandler",
			"sasl.oauthbearer.jwks.endpoint.url":                                c.tokens.URL + "/jwks",
			"sasl.oauthbearer.expected.audience":                                testauth.Audience,
			"sasl.oauthbearer.expected.issuer":                                  testauth.Issuer,

			"sasl.kerberos.service.name":                     "kafka",
			"listener.name.kerberos.sasl.enabled.mechanisms": "GSSAPI",
			"listener.name.kerberos.gssapi.sasl.jaas.config": keytabLogin(c.kdc.ServiceKeytab, "kafka/127.0.0.1"),
		},
	})
	c.CreateTopic(t, "orders", 1)
	c.Produce(t, "orders", 10)
	c.Commit(t, "billing", "orders", 3)
	c.allow(t,
		kadm.NewACLs().Allow("User:lag", "User:full").Groups("*").Topics("*").Operations(kadm.OpDescribe),
		kadm.NewACLs().Allow("User:full").Topics("*").Operations(kadm.OpRead, kadm.OpDescribeConfigs),
		kadm.NewACLs().Allow("User:groups").Groups("*").Operations(kadm.OpDescribe),
		kadm.NewACLs().Allow("User:lister").Clusters().Operations(kadm.OpDescribe),
	)
	c.makeStores(t)
	return c
}

func keytabLogin(keytab, principal string) string {
	return fmt.Sprintf(`com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal="%s@%s";`, keytab, principal, rig.Realm)
}

func (c *cluster) allow(t *testing.T, acls ...*kadm.ACLBuilder) {
	want := 0
	for _, acl := range acls {
		created, err := c.Admin.CreateACLs(t.Context(), acl.ResourcePatternType(kadm.ACLPatternLiteral))
		rig.Check(t, err)
		for _, result := range created {
			rig.Check(t, result.Err)
		}
		want += len(created)
	}
	rig.Eventually(t, func() error {
		all := kadm.NewACLs().AnyResource().Allow().AllowHosts().Operations().ResourcePatternType(kadm.ACLPatternAny)
		found, err := c.Admin.DescribeACLs(t.Context(), all)
		if err == nil && len(found[0].Described) != want {
			err = fmt.Errorf("the broker has %d of %d ACLs", len(found[0].Described), want)
		}
		return err
	})
}

// makeStores has keytool write trust.KIND and key.KIND. As in Kafka's own
// instructions, a key store also holds the CA.
func (c *cluster) makeStores(t *testing.T) {
	c.stores = t.TempDir()
	source, err := pkcs12.Modern.Encode(c.user.Key, c.user.Cert, []*x509.Certificate{c.ca.Cert}, storePassword)
	rig.Check(t, err)
	for kind, keyPassword := range map[string]string{"JKS": keyPassword, "PKCS12": storePassword} {
		keytool := func(args ...string) {
			rig.Command{Path: "keytool", Args: append(args, "-noprompt", "-J-XX:TieredStopAtLevel=1")}.Run(t)
		}
		keytool("-importkeystore", "-srckeystore", testauth.File(t, source), "-srcstorepass", storePassword, "-srcalias", "1", "-destalias", "lag",
			"-destkeystore", c.store("key", kind), "-deststoretype", kind, "-deststorepass", storePassword, "-destkeypass", keyPassword)
		for _, name := range []string{"trust", "key"} {
			keytool("-importcert", "-alias", "CARoot", "-file", c.caFile, "-keystore", c.store(name, kind), "-storetype", kind, "-storepass", storePassword)
		}
	}
}

func (c *cluster) store(name, kind string) string { return filepath.Join(c.stores, name+"."+kind) }

func (c *cluster) server(listener string) string { return "--kafka.server=" + c.Bootstrap(listener) }

// trusting returns the flags for a listener with TLS.
func (c *cluster) trusting(listener string, flags ...string) []string {
	return slices.Concat([]string{c.server(listener), "--tls.ca-file=" + c.caFile}, flags)
}

// login returns the flags for the SASL listener.
func (c *cluster) login(t *testing.T, mechanism, user, secret string, flags ...string) []string {
	return append(c.trusting(saslTLS, flags...), "--sasl.mechanism="+mechanism, "--sasl.username="+user, "--sasl.password-file="+testauth.File(t, secret+"\n"))
}

func (c *cluster) oauth(t *testing.T, secret string) []string {
	return c.login(t, "oauthbearer", "lag", secret, "--sasl.oauthbearer-token-url="+c.tokens.URL+"/token", "--sasl.oauthbearer-scopes="+testauth.Scope)
}

func (c *cluster) gssapi(flags ...string) []string {
	return append(flags, c.server(kerberos), "--sasl.mechanism=gssapi", "--sasl.kerberos-config-path="+c.kdc.Config)
}
