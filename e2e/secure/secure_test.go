//go:build e2e

package secure

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testauth"
)

func TestSecureCluster(t *testing.T) {
	c := startCluster(t)
	idle := c.scrapeAndRest(t)
	t.Run("flags reach every listener with the least ACLs", c.flagsReachEveryListener)
	t.Run("one client.properties serves Kafka's tool and us", c.propertiesServeBoth)
	t.Run("one file serves kcat and us", c.propertiesServeKcatToo)
	t.Run("the files of other clients connect", c.otherPropertiesConnect)
	t.Run("check names the cause", c.checkNamesTheCause)
	t.Run("a rotated password needs no restart", c.passwordRotates)
	t.Run("no scrape fails while tokens expire", c.tokensExpire)
	t.Run("connections last from one minute's scrape to the next", idle)
}

// scrapeAndRest scrapes now, so that the minute passes while other tests run.
func (c *cluster) scrapeAndRest(t *testing.T) func(*testing.T) {
	file := testauth.File(t, password)
	exporter := rig.StartExporter(t, c.trusting(saslTLS, "--sasl.mechanism=PLAIN", "--sasl.username=lag", "--sasl.password-file="+file)...)
	exporter.Await(t, lagIsRight)
	next := time.After(time.Minute)
	return func(t *testing.T) {
		// A new connection would be refused.
		testauth.Rewrite(t, file, "dummy-wrong-password")
		<-next
		rig.Check(t, lagIsRight(exporter.Scrape(t)))
	}
}

func lagIsRight(s rig.Scrape) error {
	return errors.Join(s.Is(rig.Lag("SumOffsetLag", "billing"), 7), s.Is(rig.Metric("lag_exporter_cluster_up"), 1))
}

// Every secret in these tests starts so.
var secrets = regexp.MustCompile(`dummy-[a-z-]*(password|secret)`)

func keepsSecrets(t *testing.T, text string) {
	t.Helper()
	if secret := secrets.FindString(text); secret != "" {
		t.Errorf("%s shows in:\n%s", secret, text)
	}
}

// exports checks that the exporter, started so, publishes offset and time lag.
func exports(t *testing.T, env []string, flags ...string) {
	t.Helper()
	exporter := rig.StartExporterEnv(t, env, append(flags, "--log.level=debug")...)
	scrape := exporter.Await(t, func(s rig.Scrape) error {
		if log := exporter.Log(t); strings.Contains(log, "unauthenticated") {
			t.Fatal("the broker refused")
		}
		return errors.Join(lagIsRight(s), s.Between(rig.Lag("EstimatedMaxTimeLag", "billing"), 0.001, 3600))
	})
	keepsSecrets(t, scrape.Text+exporter.Log(t))
}

func (c *cluster) flagsReachEveryListener(t *testing.T) {
	for name, flags := range map[string][]string{
		"TLS":                    c.trusting(tlsOnly),
		"JKS without a password": {c.server(tlsOnly), "--tls.ca-file=" + c.store("trust", "JKS")},
		"a common name alone":    c.trusting(nameOnly, "--tls.server-name=broker.test"),
		"mutual TLS":             c.trusting(mutual, "--tls.cert-file="+testauth.File(t, c.user.CertPEM), "--tls.key-file="+testauth.File(t, c.user.KeyPEM)),
		"PLAIN":                  c.login(t, "plain", "lag", password),
		"SCRAM-SHA-256":          c.login(t, "scram-sha256", "lag", password),
		"SCRAM-SHA-512":          c.login(t, "SCRAM-SHA-512", "lag", password),
		"OAUTHBEARER":            c.oauth(t, testauth.ClientSecret),
		"Kerberos keytab":        c.gssapi("--sasl.username=lag", "--sasl.keytab-path="+c.kdc.UserKeytab),
		"Kerberos password":      c.gssapi("--sasl.username=lag@"+rig.Realm, "--sasl.password-file="+testauth.File(t, rig.KerberosPassword)),
		"Kerberos ticket cache":  c.gssapi("--sasl.ticket-cache-path=" + c.kdc.UserCache),
	} {
		t.Run(name, func(t *testing.T) { exports(t, nil, flags...) })
	}
}

func (c *cluster) propertiesServeBoth(t *testing.T) {
	trust := func(kind string) string {
		return fmt.Sprintf("ssl.truststore.location=%s\nssl.truststore.password=%s\n", c.store("trust", kind), storePassword)
	}
	key := func(kind string) string {
		return fmt.Sprintf("security.protocol=SSL\nssl.keystore.location=%s\nssl.keystore.password=%s\n", c.store("key", kind), storePassword)
	}
	sasl := func(mechanism, module, options string) string {
		return trust("JKS") + fmt.Sprintf("security.protocol=SASL_SSL\nsasl.mechanism=%s\nsasl.jaas.config=org.apache.kafka.common.security.%s required \\\n  %s;\n", mechanism, module, options)
	}
	inline := func(pem string) string { return strings.ReplaceAll(strings.TrimSpace(pem), "\n", " \\\n  ") + "\n" }
	user := fmt.Sprintf("username=\"lag\" \\\n  password=%q", password)
	for name, test := range map[string]clientFile{
		"JKS":    {mutual, trust("JKS") + key("JKS") + "ssl.key.password=" + keyPassword},
		"PKCS12": {mutual, trust("PKCS12") + key("PKCS12") + "ssl.truststore.type=PKCS12\nssl.keystore.type=PKCS12"},
		"PEM": {mutual, "security.protocol=SSL\nssl.truststore.type=PEM\nssl.keystore.type=PEM\nssl.truststore.certificates=" + inline(c.ca.CertPEM) +
			"ssl.keystore.certificate.chain=" + inline(c.user.CertPEM) + "ssl.keystore.key=" + inline(c.user.KeyPEM)},
		"PLAIN": {saslTLS, sasl("PLAIN", "plain.PlainLoginModule", user)},
		"SCRAM": {saslTLS, sasl("SCRAM-SHA-512", "scram.ScramLoginModule", user)},
		"OAUTHBEARER": {saslTLS, sasl("OAUTHBEARER", "oauthbearer.OAuthBearerLoginModule", fmt.Sprintf("clientId='lag' clientSecret=%q scope=%s", testauth.ClientSecret, testauth.Scope)) +
			"sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler\n" +
			"sasl.oauthbearer.token.endpoint.url=" + c.tokens.URL + "/token"},
		"Kerberos": {kerberos, "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka\nsasl.jaas.config=" + keytabLogin(c.kdc.UserKeytab, "lag")},
	} {
		t.Run(name, func(t *testing.T) {
			servers, file := c.Bootstrap(test.listener), c.write(t, test)
			exports(t, []string{"KRB5_CONFIG=" + c.kdc.Config}, "--kafka.client-config="+file)

			tool := c.Tool("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
				"--bootstrap-server", servers, "--command-config", file, "--describe", "--group", "billing", "--timeout", "60000")
			tool.Args = slices.Concat(c.java, tool.Args)
			if table := tool.Run(t); !regexp.MustCompile(`billing +orders +0 +3 +10 +7 `).MatchString(table) {
				t.Errorf("Kafka's tool printed:\n%s", table)
			}
		})
	}
}

func (c *cluster) checkNamesTheCause(t *testing.T) {
	stranger := testauth.NewCA(t).Issue("lag")
	plain := func(user string, flags ...string) []string { return c.login(t, "plain", user, password, flags...) }
	for name, test := range map[string]struct {
		flags []string
		code  int
		want  string
	}{
		"all is allowed":          {plain("full"), 0, `(?s)1 group.*1 topic.*ok +retention.*ok +transaction markers`},
		"the least ACLs":          {plain("lag"), 0, `(?s)1 group.*1 topic.*optional: grant DescribeConfigs.*optional: grant Read`},
		"no ACL":                  {plain("nobody"), 2, `(?s)none is visible.*Describe on the groups`},
		"no ACL on topics":        {plain("groups"), 2, `(?s)no commits are visible for "billing".*Describe on the topics`},
		"only the cluster's ACL":  {plain("lister"), 2, `"billing".*Describe on the group`},
		"one group":               {plain("lag", "--group=billing"), 0, `is in the metrics`},
		"one group, denied":       {plain("nobody", "--group=billing"), 2, `Describe on the group`},
		"one group, topic hidden": {plain("groups", "--group=billing"), 2, `Describe on the topics`},
		"one group, unknown":      {plain("lag", "--group=biling"), 2, `check the spelling`},

		"TLS is missing":             {[]string{c.server(tlsOnly)}, 2, `fix: .*--tls.enabled`},
		"TLS is not offered":         {c.trusting(rig.Plaintext), 2, `fix: .*not speak TLS`},
		"unknown CA":                 {[]string{c.server(tlsOnly), "--tls.enabled"}, 2, `fix: .*--tls.ca-file`},
		"another host's certificate": {c.trusting(tlsOnly, "--tls.server-name=other.test"), 2, `fix: .*--tls.server-name`},
		"no client certificate":      {c.trusting(mutual), 2, `fix: .*--tls.cert-file`},
		"a stranger's certificate":   {c.trusting(mutual, "--tls.cert-file="+testauth.File(t, stranger.CertPEM+stranger.KeyPEM)), 2, `fix: .*--tls.cert-file`},
		"SASL is missing":            {c.trusting(saslTLS), 2, `fix: .*--sasl.mechanism`},
		"SASL is not offered":        {append(plain("lag")[1:], c.server(tlsOnly)), 2, `fix: .*does not use SASL`},
		"another mechanism":          {append(plain("lag")[2:], c.server(kerberos)), 2, `fix: .*does not offer PLAIN`},
		"wrong PLAIN password":       {c.login(t, "plain", "lag", "dummy-wrong-password"), 2, `fix: .*user name and password`},
		"wrong SCRAM password":       {c.login(t, "scram-sha512", "lag", "dummy-wrong-password"), 2, `fix: .*user name and password`},
		"wrong client secret":        {c.oauth(t, "dummy-wrong-secret"), 2, `(?s)401.*invalid_client.*fix: .*secret`},
		"another audience":           {[]string{"--kafka.client-config=" + c.write(t, c.strimzi(c.strimziGrant("others")))}, 2, `fix: .*audience`},
		"wrong Kerberos password":    {c.gssapi("--sasl.username=lag", "--sasl.password-file="+testauth.File(t, "dummy-wrong-password")), 2, `fix: .*principal`},
		"wrong store password": {
			[]string{c.server(tlsOnly), "--tls.ca-file=" + c.store("trust", "PKCS12"), "--tls.ca-password-file=" + testauth.File(t, "dummy-wrong-password")},
			1, `--tls.ca-password-file: the password does not open`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			check := rig.Command{Path: rig.Binary(t), Args: append([]string{"check"}, test.flags...)}.Start(t)
			code, output := check.Wait(t), check.Log(t)
			if t.Log(output); code != test.code || !regexp.MustCompile(test.want).MatchString(output) {
				t.Errorf("exit code %d; want %d and %s", code, test.code, test.want)
			}
			keepsSecrets(t, output)
		})
	}
}

func (c *cluster) passwordRotates(t *testing.T) {
	file := testauth.File(t, "dummy-old-password")
	exporter := rig.StartExporter(t, c.trusting(saslTLS, "--sasl.mechanism=SCRAM-SHA-512", "--sasl.username=lag", "--sasl.password-file="+file)...)
	rig.Check(t, exporter.Scrape(t).Is(rig.Metric("lag_exporter_cluster_up"), 0))
	testauth.Rewrite(t, file, password+"\r\n")
	exporter.Await(t, lagIsRight)
	keepsSecrets(t, exporter.Log(t))
}

func (c *cluster) tokensExpire(t *testing.T) {
	c.tokens.Lifetime.Store(5)
	exporter := rig.StartExporter(t, c.oauth(t, testauth.ClientSecret)...)
	exporter.Timeout = time.Minute
	until := c.tokens.Issued.Load() + 4
	exporter.Await(t, func(s rig.Scrape) error {
		rig.Check(t, lagIsRight(s))
		if left := until - c.tokens.Issued.Load(); left > 0 {
			return fmt.Errorf("%d more tokens to go", left)
		}
		return nil
	})
}
