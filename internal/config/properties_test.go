package config

import (
	"reflect"
	"strings"
	"testing"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
)

const scramProperties = `bootstrap.servers=127.0.0.1:1,127.0.0.1:2
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="lag" \
    password="pä;s=s ${x} \\"q\\" \\\\";
session.timeout.ms=45000
`

func loadProperties(t *testing.T, text string, args ...string) (Cluster, error) {
	testauth.Rewrite(t, "client.properties", text)
	c, err := load(append(args, "--kafka.client-config=client.properties")...)
	if err != nil {
		return Cluster{}, err
	}
	return c.Clusters[0], nil
}

func TestPropertiesAsPeopleSaveThemGiveTheSameResult(t *testing.T) {
	inFolder(t, nil)
	want := Cluster{ClientConfig: "client.properties", Servers: []string{"127.0.0.1:1", "127.0.0.1:2"}}
	want.TLS.Enabled = true
	want.SASL.Mechanism, want.SASL.Username, want.SASL.Password.Text = auth.ScramSHA512, "lag", `pä;s=s ${x} "q" \`
	forms := savedForms(scramProperties)
	for name, change := range map[string]*strings.Replacer{
		"clean":           strings.NewReplacer(),
		"letter case":     strings.NewReplacer("SASL_SSL", "sasl_ssl", "SCRAM-SHA", "scram-sha", "security.p", "Security.P"),
		"spaces":          strings.NewReplacer("protocol=", "protocol = ", "\nsasl.mechanism=", "\n  sasl.mechanism: ", ",", " , ", "username=", "username = "),
		"Latin-1":         strings.NewReplacer("ä", "\xe4"),
		"escaped":         strings.NewReplacer("ä", `\u00e4`),
		"single quotes":   strings.NewReplacer(`"lag"`, `'lag'`),
		"listener scheme": strings.NewReplacer("127.", "SASL_SSL://127."),
	} {
		forms[name] = change.Replace(scramProperties)
	}
	for name, text := range forms {
		if got, err := loadProperties(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v %q, %v", name, got, got.SASL.Password.Text, err)
		}
	}
}

func TestFlagsWinOverProperties(t *testing.T) {
	inFolder(t, map[string]string{"password": "dummy"})
	c, err := loadProperties(t, scramProperties, "--kafka.server=127.0.0.1:3", "--sasl.password-file=password")
	if err != nil || len(c.Servers) != 1 || c.SASL.Password != (setting.Secret{File: "password"}) || c.SASL.Username != "lag" {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestTheVendorsPropertiesAreUnderstood(t *testing.T) {
	inFolder(t, nil)
	t.Setenv("AWS_REGION", "eu-west-1")
	client := auth.SASL{
		Mechanism: auth.OAuthBearer, Username: "id", Password: setting.Secret{Text: "dummy"},
		OAuth: auth.OAuth{TokenURL: "https://127.0.0.1:1/t", Scopes: []string{"a", "b"}},
	}
	confluent := client
	confluent.OAuth.Extensions = map[string]string{"logicalCluster": "lkc-1"}
	const oauth = "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=a.OAuthBearerLoginModule required "
	const url = "sasl.oauthbearer.token.endpoint.url=https://127.0.0.1:1/t\n"
	for text, want := range map[string]auth.SASL{
		"sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=a.IAMLoginModule required awsRoleArn=\"arn:aws:iam::1:role/r\" awsRoleSessionName=s;": {
			Mechanism: auth.MSKIAM, AWS: auth.AWS{RoleARN: "arn:aws:iam::1:role/r", SessionName: "s"},
		},
		oauth + ";\nsasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler":                                           {Mechanism: auth.MSKIAM},
		url + oauth + "clientId='id' clientSecret='dummy' scope='a b' extension_logicalCluster='lkc-1';":                                                         confluent,
		oauth + `oauth.client.id=id oauth.client.secret=dummy oauth.scope="a b" oauth.token.endpoint.uri="https://127.0.0.1:1/t";`:                               client,
		url + oauth + ";\nsasl.oauthbearer.client.credentials.client.id=id\nsasl.oauthbearer.client.credentials.client.secret=dummy\nsasl.oauthbearer.scope=a b": client,
	} {
		if got, err := loadProperties(t, "security.protocol=SASL_SSL\n"+text); !reflect.DeepEqual(got.SASL, want) {
			t.Errorf("%s\ngives %+v, %v", text, got.SASL, err)
		}
	}
}

func TestOnlyAnEmptyAlgorithmTurnsTheHostNameCheckOff(t *testing.T) {
	inFolder(t, nil)
	for line, want := range map[string]bool{"": false, "ssl.endpoint.identification.algorithm=https": false, "ssl.endpoint.identification.algorithm= ": true} {
		if c, err := loadProperties(t, "security.protocol=SSL\n"+line); err != nil || c.TLS != (auth.TLS{Enabled: true, SkipHostnameVerify: want}) {
			t.Errorf("%q: %+v, %v", line, c.TLS, err)
		}
	}
}

func TestAMistakeInPropertiesIsNamedAsTheFileSpellsIt(t *testing.T) {
	inFolder(t, nil)
	const plain = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=a.PlainLoginModule required "
	for text, want := range map[string]string{
		"\n":                       "the file is empty",
		"security.protocol=TLS":    "security.protocol: give PLAINTEXT, SSL, ",
		"sasl.mechanism=PLAIN":     "security.protocol: sasl.mechanism has no effect without it",
		"hunter2":                  "security.protocol: the file sets neither",
		"bootstrap.servers=broker": `bootstrap.servers: "broker" is not a broker's address`,
		"security.protocol=SSL\nssl.truststore.location=missing":    "ssl.truststore.location: open missing",
		"security.protocol=SASL_SSL\nsasl.mechanism=NTLM":           `sasl.mechanism: "NTLM" is not a mechanism`,
		`ssl.truststore.location=C:\users\lag`:                      "properties: Line 1: invalid unicode literal; write a backslash",
		plain + `username="lag";`:                                   "sasl.jaas.config: password: PLAIN needs a password",
		plain + `username="lag" password="hunter2"`:                 "sasl.jaas.config: it ends without its semicolon",
		plain + "\\ \n username=lag password=hunter2;":              "sasl.jaas.config: it ends without its semicolon",
		plain + "username='lag'\u00a0password='hunter2';":           "sasl.jaas.config: it has a no-break space",
		plain + `username=“lag” password=“hunter2”;`:                "sasl.jaas.config: write each option",
		plain + "password=\"${env:P}\";\nconfig.providers=env":      "sasl.jaas.config: password: config providers are not supported",
		strings.Replace(plain, "sasl.mechanism=PLAIN", "", 1) + ";": "sasl.mechanism: it is missing",
	} {
		_, err := loadProperties(t, text)
		wantError(t, err, "client.properties: "+want)
	}
}
