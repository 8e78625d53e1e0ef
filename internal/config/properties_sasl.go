package config

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/setting"
)

// customLogin is Java code that may get any credentials from anywhere. The classes of Kafka, Strimzi and MSK are understood.
var customLogin = notSupported(`sasl\.(login|client)\.callback\.handler\.class|sasl\.login\.class|sasl\.oauthbearer\.jwt\.retriever\.class`,
	`org\.apache\.kafka\..*\.(\w+Handler|\w+Login|(Default|ClientCredentials|File)JwtRetriever)|io\.strimzi\..*\.JaasClientOauthLoginCallbackHandler|software\.amazon\.msk\..*`,
	"the exporter runs no Java classes, so remove it and give the credentials, or a file with a token, by flags")

func (p *clientConfig) applySASL(s *auth.SASL) {
	jaas := p.get(jaasKey)
	options, err := parseJAAS(jaas.value)
	if err != nil {
		p.fail(jaas, "%v", err)
	}
	for name, value := range options {
		p.values[jaasPrefix+strings.ToLower(name)] = property{jaasKey + ": " + name, value}
	}
	if s.Mechanism == "" {
		p.chooseMechanism(s)
	}
	switch s.Mechanism {
	case auth.OAuthBearer:
		p.applyOAuth(s, options)
	case auth.GSSAPI:
		p.applyKerberos(s)
	case auth.MSKIAM:
		p.set("sasl.aws.profile", &s.AWS.Profile, "jaas awsProfileName")
		p.set("sasl.aws.role_arn", &s.AWS.RoleARN, "jaas awsRoleArn")
		p.set("sasl.aws.external_id", &s.AWS.ExternalID, "jaas awsRoleExternalId")
		p.set("sasl.aws.session_name", &s.AWS.SessionName, "jaas awsRoleSessionName")
		p.refuse(accessKeys)
	default:
		p.set("sasl.username", &s.Username, "jaas username", "sasl.username")
		p.set("sasl.password", &s.Password, "jaas password", "sasl.password")
		p.refuse(delegationToken)
	}
}

var (
	accessKeys      = notSupported(`jaas awsrole(accesskeyid|secretaccesskey|sessiontoken)`, ``, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	delegationToken = notSupported(`jaas tokenauth`, `false`, "give a user's name and password, not a delegation token")
	kinitCommand    = notSupported(`sasl\.kerberos\.kinit\.cmd`, ``, "the exporter runs no commands, so give sasl.kerberos.keytab")
)

func (p *clientConfig) chooseMechanism(s *auth.SASL) {
	p.refuse(customLogin)
	if handlers := p.get("sasl.login.callback.handler.class").value + p.get("sasl.client.callback.handler.class").value; strings.Contains(handlers, "IAMOAuthBearer") {
		s.Mechanism = auth.MSKIAM
	}
	names := []string{"sasl.mechanism", "sasl.mechanisms"}
	p.set("sasl.mechanism", &s.Mechanism, names...)
	if login := p.get(jaasKey, "sasl.username"); s.Mechanism == "" && login.value != "" && !strings.Contains(login.value, "Krb5") {
		p.fail(p.get(names...), "it is missing, and the default, GSSAPI, does not fit %s", login.name)
	}
	s.Mechanism = cmp.Or(s.Mechanism, auth.GSSAPI)
}

func (p *clientConfig) applyKerberos(s *auth.SASL) {
	k := &s.Kerberos
	p.set("sasl.username", &s.Username, "jaas principal", "sasl.kerberos.principal")
	p.set("sasl.kerberos.service_name", &k.ServiceName, "sasl.kerberos.service.name", "jaas serviceName")
	if !strings.EqualFold(p.get("jaas useKeyTab").value, "false") {
		p.set("sasl.kerberos.keytab_file", &k.KeytabFile, "jaas keyTab", "sasl.kerberos.keytab")
	}
	if k.KeytabFile != "" || s.Password.IsSet() {
		return
	}
	if p.librdkafka && k.CacheFile == "" {
		p.refuse(kinitCommand)
	}
	if p.librdkafka || strings.EqualFold(p.get("jaas useTicketCache").value, "true") {
		p.set("sasl.kerberos.cache_file", &k.CacheFile, "jaas ticketCache", "sasl.kerberos.keytab")
		k.CacheFile = auth.TicketCache(k.CacheFile)
	}
}

const otherGrant = "give a client id and secret, or a file with a token"

var unsupportedOAuth = []unsupported{
	notSupported(`sasl\.oauthbearer\.(assertion\..*|config)`, ``, otherGrant),
	notSupported(`sasl\.oauthbearer\.grant\.type`, `client_credentials`, otherGrant),
	notSupported(`sasl\.oauthbearer\.metadata\.authentication\.type`, `none`, otherGrant),
	notSupported(`enable\.sasl\.oauthbearer\.unsecure\.jwt`, `false`, otherGrant),
	// Each callback handler has options of its own, so one that is not known may matter.
	notSupported(`jaas .*`, `client_credentials`, "remove it if the token does not depend on it; else "+otherGrant),
}

// oauthTuning matches the JAAS options that change neither the token nor who is trusted.
var oauthTuning = regexp.MustCompile(`timeout|retr(y|ies)|metrics|debug|config\.id|accept\.header|username\.(claim|prefix)|is\.jwt|not\.jwt|token\.expiry|` +
	`ssl\.(truststore\.type|protocol|enabled\.protocols|secure\.random)`)

// applyOAuth takes the names of Kafka 4.1, of earlier releases, of Strimzi and of librdkafka.
func (p *clientConfig) applyOAuth(s *auth.SASL, options map[string]string) {
	o := &s.OAuth
	p.set("sasl.username", &s.Username, "jaas clientId", "sasl.oauthbearer.client.credentials.client.id", "jaas oauth.client.id", "sasl.oauthbearer.client.id")
	p.set("sasl.password", &s.Password, "jaas clientSecret", "sasl.oauthbearer.client.credentials.client.secret", "jaas oauth.client.secret", "sasl.oauthbearer.client.secret")
	p.set("sasl.oauth.scopes", &o.Scopes, "jaas scope", "sasl.oauthbearer.scope", "jaas oauth.scope")
	p.set("sasl.oauth.audience", &o.Audience, "jaas oauth.audience")
	p.applyTokenSource(o)

	p.setFileOrText("sasl.oauth.ca_file", &o.CAFile, []string{"jaas ssl.truststore.location", "jaas oauth.ssl.truststore.location", "https.ca.location"},
		&o.CA, "jaas ssl.truststore.certificates", "jaas oauth.ssl.truststore.certificates", "https.ca.pem")
	if o.CAFile == "probe" {
		o.CAFile = ""
	}
	p.set("sasl.oauth.ca_password", &o.CAPassword, "jaas ssl.truststore.password", "jaas oauth.ssl.truststore.password")
	o.SkipHostnameVerify = p.isBlank("jaas ssl.endpoint.identification.algorithm", "jaas oauth.ssl.endpoint.identification.algorithm")

	if extensions := p.extensions(options); o.Extensions == nil && len(extensions) > 0 {
		o.Extensions = extensions
	}
	for name := range options {
		if oauthTuning.MatchString(strings.ToLower(name)) {
			p.get(jaasPrefix + name)
		}
	}
	p.refuse(unsupportedOAuth...)
}

// applyTokenSource sets the token server, or the token itself. Kafka takes a file's URL in place of the server's.
func (p *clientConfig) applyTokenSource(o *auth.OAuth) {
	const endpointKey, strimziKey = "sasl.oauthbearer.token.endpoint.url", "jaas oauth.token.endpoint.uri"
	endpoint, file, text := p.get(endpointKey, strimziKey), p.get("jaas oauth.access.token.location"), p.get("jaas oauth.access.token")
	switch u, err := url.Parse(endpoint.value); {
	case o.TokenURL != "" || o.Token.IsSet():
	case file.value != "":
		p.set("sasl.oauth.token", &o.Token.File, "jaas oauth.access.token.location")
	case text.value != "":
		p.set("sasl.oauth.token", &o.Token, "jaas oauth.access.token")
	case err == nil && u.Scheme == "file":
		p.names["sasl.oauth.token"] = p.path + ": " + endpoint.name
		p.parse(property{endpoint.name, cmp.Or(u.Path, u.Opaque)}, &o.Token.File)
	default:
		p.set("sasl.oauth.token_url", &o.TokenURL, endpointKey, strimziKey)
	}
}

// extensions returns what is sent to the broker with the token.
func (p *clientConfig) extensions(options map[string]string) map[string]string {
	extensions := map[string]string{}
	for option := range options {
		for _, prefix := range []string{"extension_", "oauth.sasl.extension."} {
			if name, ok := strings.CutPrefix(option, prefix); ok {
				extensions[name] = p.get(jaasPrefix + option).value
			}
		}
	}
	list := p.get("sasl.oauthbearer.extensions")
	for _, pair := range splitList([]string{list.value}) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || setting.CheckPlain(pair) != nil {
			p.fail(list, "write it as name=value,name=value, on a line of its own")
		}
		extensions[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return extensions
}
