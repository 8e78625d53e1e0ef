package config

import (
	"reflect"
	"strings"
	"testing"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/setting"
)

// settingsOf applies a file without opening the files that it names.
func settingsOf(t *testing.T, text string) (auth.Settings, error) {
	t.Helper()
	p, err := parseClientConfig("client.properties", text)
	if err != nil {
		t.Fatal(err)
	}
	var c Cluster
	p.apply(&c)
	return c.Settings, p.err
}

const (
	withTLS   = "security.protocol=ssl\n"
	withSASL  = "security.protocol=sasl_plaintext\n"
	withOAuth = withSASL + "sasl.mechanism=OAUTHBEARER\n"
	oauthJAAS = withOAuth + "sasl.jaas.config=a.OAuthBearerLoginModule required "
)

func TestTLSPropertiesOfLibrdkafka(t *testing.T) {
	for text, want := range map[string]auth.TLS{
		"ssl.ca.location=C:\\users\\ca.pem\nssl.certificate.location=a.cert\nssl.key.location=a.key\nssl.key.password=p\\n": {
			CAFile: `C:\users\ca.pem`, CertFile: "a.cert", KeyFile: "a.key", KeyPassword: setting.Secret{Text: `p\n`},
		},
		"ssl.ca.pem=a\\nb\nssl.certificate.pem=c \\\n d\nssl.key.pem=e":           {CA: "a\nb", Cert: "c d", Key: setting.Secret{Text: "e"}},
		"ssl.ca.location=probe\nssl.keystore.location=a.p12":                      {CertFile: "a.p12"},
		"ssl.endpoint.identification.algorithm=none":                              {SkipHostnameVerify: true},
		"enable.ssl.certificate.verification=false":                               {InsecureSkipVerify: true},
		"enable.ssl.certificate.verification=true\nssl.protocol=TLSv1.3":          {},
		"ssl.ca.location=ca.pem\nssl.truststore.location=a.jks\nssl.crl.location": {CAFile: "a.jks"},
	} {
		want.Enabled = true
		if got, err := settingsOf(t, withTLS+text); err != nil || got.TLS != want {
			t.Errorf("%s\ngives %+v, %v", text, got.TLS, err)
		}
	}
}

func TestSASLPropertiesOfLibrdkafkaAndStrimzi(t *testing.T) {
	t.Setenv("KRB5CCNAME", "FILE:/cache")
	secret := setting.Secret{Text: "dummy"}
	oauth := func(o auth.OAuth) auth.SASL { return auth.SASL{Mechanism: auth.OAuthBearer, OAuth: o} }
	for text, want := range map[string]auth.SASL{
		withSASL + "sasl.mechanisms=PLAIN\nsasl.username=u\nsasl.password=a\\b\\=#c\\\nsasl.kerberos.service.name=kafka": {
			Mechanism: auth.Plain, Username: "u", Password: setting.Secret{Text: `a\b=#c\`},
		},
		withSASL + "sasl.kerberos.principal=u\nsasl.kerberos.keytab=k\nsasl.kerberos.kinit.cmd=kinit": {
			Mechanism: auth.GSSAPI, Username: "u", Kerberos: auth.Kerberos{KeytabFile: "k"},
		},
		withSASL + "sasl.mechanisms=GSSAPI": {Mechanism: auth.GSSAPI, Kerberos: auth.Kerberos{CacheFile: "/cache"}},
		withSASL + "sasl.jaas.config=a.Krb5LoginModule required useKeyTab=false keyTab=k useTicketCache=true;": {
			Mechanism: auth.GSSAPI, Kerberos: auth.Kerberos{CacheFile: "/cache"},
		},
		withOAuth + "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=u\nsasl.oauthbearer.client.secret=dummy\nhttps.ca.location=ca.pem\n" +
			"sasl.oauthbearer.token.endpoint.url=https\\://127.0.0.1:1/t\nsasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=pool-1": {
			Mechanism: auth.OAuthBearer, Username: "u", Password: secret,
			OAuth: auth.OAuth{TokenURL: "https://127.0.0.1:1/t", CAFile: "ca.pem", Extensions: map[string]string{"logicalCluster": "lkc-1", "identityPoolId": "pool-1"}},
		},
		oauthJAAS + `oauth.audience=brokers oauth.sasl.extension.poolId=1 oauth.ssl.truststore.certificates="pem" oauth.ssl.truststore.type=PEM ` +
			`oauth.ssl.endpoint.identification.algorithm="" oauth.connect.timeout.seconds=5 oauth.username.claim=name;`: oauth(auth.OAuth{
			Audience: "brokers", Extensions: map[string]string{"poolId": "1"}, CA: "pem", SkipHostnameVerify: true,
		}),
		oauthJAAS + `oauth.access.token.location="/run/token";`:                oauth(auth.OAuth{Token: setting.Secret{File: "/run/token"}}),
		oauthJAAS + `oauth.access.token="dummy";`:                              oauth(auth.OAuth{Token: secret}),
		oauthJAAS + ";\nsasl.oauthbearer.token.endpoint.url=file:///run/a%20b": oauth(auth.OAuth{Token: setting.Secret{File: "/run/a b"}}),
	} {
		forms := savedForms(text + "\n")
		delete(forms, "BOM")    // these two are undone when
		delete(forms, "UTF-16") // the file is read
		for form, text := range forms {
			if got, err := settingsOf(t, text); err != nil || !reflect.DeepEqual(got.SASL, want) {
				t.Errorf("%s: %s\ngives %+v, %v", form, text, got.SASL, err)
			}
		}
	}
}

func TestAnOptionThatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for start, options := range map[string][]string{
		withTLS: {"ssl.crl.location=a", "ssl.engine.location=a", "ssl.engine.factory.class=com.example.Spiffe", "ssl.keystore.type=PKCS11"},
		withOAuth: {
			"sasl.oauthbearer.assertion.file=a", "sasl.oauthbearer.config=principal=admin", "sasl.oauthbearer.grant.type=urn:jwt-bearer",
			"sasl.oauthbearer.metadata.authentication.type=azure_imds", "enable.sasl.oauthbearer.unsecure.jwt=true",
			"sasl.login.callback.handler.class=com.example.Handler",
			"sasl.oauthbearer.jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever",
		},
		withSASL + "sasl.mechanisms=GSSAPI\n": {"sasl.kerberos.kinit.cmd=kinit other"},
		oauthJAAS + "clientId=u ": {
			"oauth.password.grant.username=u;", "oauth.refresh.token=hunter2;", "oauth.client.assertion.location=a;",
			"ssl.keystore.location=a;", "unsecuredLoginStringClaim_sub=admin;",
		},
		withSASL + "sasl.mechanism=SCRAM-SHA-256\nsasl.jaas.config=a.ScramLoginModule required ": {"tokenauth=true;"},
		withSASL + "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=a.IAMLoginModule required ":     {"awsRoleSecretAccessKey=hunter2;"},
	} {
		for _, option := range options {
			name, _, _ := strings.Cut(option, "=")
			if strings.HasSuffix(option, ";") {
				name = jaasKey + ": " + name
			}
			_, err := settingsOf(t, start+option)
			wantError(t, err, "client.properties: "+name+": it is not supported; ")
		}
	}
}

func TestWhatIsMissingIsNamedAsLibrdkafkaWouldHaveIt(t *testing.T) {
	inFolder(t, nil)
	for text, want := range map[string]string{
		withSASL + "sasl.username=u":                        "sasl.mechanisms: it is missing",
		withSASL + "sasl.mechanisms=PLAIN\nsasl.username=u": "sasl.password: PLAIN needs a password",
		"ssl.ca.location=ca.pem":                            "security.protocol: ssl.ca.location has no effect without it",
		"metadata.broker.list=broker":                       `metadata.broker.list: "broker" is not`,
	} {
		_, err := loadProperties(t, text)
		wantError(t, err, "client.properties: "+want)
	}
}
