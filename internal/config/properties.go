package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/setting"
)

// clientConfig is a client.properties that is being applied to a cluster.
type clientConfig struct {
	path   string
	values map[string]property // by lower-case name; JAAS options start with jaasPrefix
	// names has, by key, the property that gives each setting, or would give it if it is missing.
	names map[string]string
	err   error // the first
}

// property is a value, and what to call it.
type property struct{ name, value string }

const (
	jaasKey    = "sasl.jaas.config"
	jaasPrefix = "jaas "
)

var (
	lineEnd        = regexp.MustCompile(`\r\n?`)
	listenerPrefix = regexp.MustCompile(`[\w.-]+://`)
	providerRef    = regexp.MustCompile(`\$\{\w+:[^}]*\}`)
)

// applyClientConfig fills what c lacks from its client.properties. It returns the
// file's names for those settings, by their key within the cluster.
func applyClientConfig(c *Cluster) (map[string]string, error) {
	text, err := setting.ReadText(c.ClientConfig)
	if err != nil {
		return nil, setting.WithKey("client_config", err)
	}
	if strings.TrimSpace(text) == "" { // a failed mount leaves an empty file, which would silently mean plaintext
		return nil, fmt.Errorf("%s: the file is empty", c.ClientConfig)
	}
	// Java's own encoding is Latin-1, but editors save UTF-8.
	loader := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
	if utf8.ValidString(text) {
		loader.Encoding = properties.UTF8
	}
	loaded, err := loader.LoadBytes([]byte(lineEnd.ReplaceAllString(text, "\n") + "\n"))
	if err != nil {
		return nil, fmt.Errorf(`%s: %w; write a backslash in a value as \\`, c.ClientConfig, err)
	}
	p := &clientConfig{path: c.ClientConfig, values: map[string]property{}, names: map[string]string{}}
	for _, name := range loaded.Keys() {
		value, _ := loaded.Get(name)
		p.values[strings.ToLower(name)] = property{name, strings.TrimSpace(value)}
	}
	p.apply(c)
	return p.names, p.err
}

func (p *clientConfig) apply(c *Cluster) {
	if c.Servers == nil && c.MSKClusterARN == "" && p.get("bootstrap.servers").value != "" {
		p.set("servers", &c.Servers, "bootstrap.servers")
		c.Servers[0] = listenerPrefix.ReplaceAllString(c.Servers[0], "")
	}
	p.set("client_id", &c.ClientID, "client.id")

	protocol := p.get("security.protocol")
	switch strings.ToUpper(protocol.value) {
	case "PLAINTEXT":
	case "SSL":
		p.applyTLS(&c.TLS)
	case "SASL_PLAINTEXT":
		p.applySASL(&c.SASL)
	case "SASL_SSL":
		p.applyTLS(&c.TLS)
		p.applySASL(&c.SASL)
	case "":
		if needs := p.get("sasl.mechanism", jaasKey, "ssl.truststore.location", "ssl.keystore.location"); needs.value != "" {
			p.fail(protocol, "%s has no effect without it; give SSL, SASL_SSL or SASL_PLAINTEXT", needs.name)
		} else if !p.isKafkas() {
			p.fail(protocol, "the file sets neither this nor bootstrap.servers; is it a client.properties?")
		}
	default:
		p.fail(protocol, "%v", cmp.Or(setting.CheckPlain(protocol.value), errors.New("give PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")))
	}
}

// isKafkas reports whether a file that sets nothing of ours is still a client's
// configuration. Nearly all of Kafka's settings have a dot in their name.
func (p *clientConfig) isKafkas() bool {
	for name := range p.values {
		if strings.Contains(name, ".") {
			return true
		}
	}
	return len(p.values) == 0
}

func (p *clientConfig) applyTLS(t *auth.TLS) {
	t.Enabled = true
	if t.CAFile == "" {
		p.setStore("tls.ca_file", &t.CAFile, "ssl.truststore.location", &t.CA, "ssl.truststore.certificates")
		p.set("tls.ca_password", &t.CAPassword, "ssl.truststore.password")
	}
	if t.CertFile == "" {
		p.setStore("tls.cert_file", &t.CertFile, "ssl.keystore.location", &t.Cert, "ssl.keystore.certificate.chain")
		p.set("tls.cert_password", &t.CertPassword, "ssl.keystore.password")
		p.set("tls.key_password", &t.KeyPassword, "ssl.key.password")
		if t.KeyFile == "" {
			p.set("tls.key_file", &t.Key, "ssl.keystore.key")
		}
	}
	if algorithm, ok := p.values["ssl.endpoint.identification.algorithm"]; ok && algorithm.value == "" {
		t.SkipHostnameVerify = true
	}
}

// setStore sets a file or its PEM text.
func (p *clientConfig) setStore(key string, file *string, fileName string, text *string, textName string) {
	if p.get(textName).value == "" {
		p.set(key, file, fileName)
		return
	}
	if p.set(key, text, textName); p.get(fileName).value != "" {
		p.fail(p.get(fileName), "%s is set too; keep one of the two", textName)
	}
}

func (p *clientConfig) applySASL(s *auth.SASL) {
	jaas := p.get(jaasKey)
	options, err := parseJAAS(jaas.value)
	if err != nil {
		p.fail(jaas, "%v", err)
	}
	for name, value := range options {
		p.values[jaasPrefix+strings.ToLower(name)] = property{jaasKey + ": " + name, value}
	}
	handlers := p.get("sasl.login.callback.handler.class").value + p.get("sasl.client.callback.handler.class").value
	if s.Mechanism == "" && strings.Contains(handlers, "IAMOAuthBearer") {
		s.Mechanism = auth.MSKIAM
	}
	p.set("sasl.mechanism", &s.Mechanism, "sasl.mechanism")
	if s.Mechanism == "" && jaas.value != "" && !strings.Contains(jaas.value, "Krb5") {
		p.fail(p.get("sasl.mechanism"), "it is missing, and the default, GSSAPI, does not fit %s", jaasKey)
	}
	s.Mechanism = cmp.Or(s.Mechanism, auth.GSSAPI)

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
		if key := p.get("jaas awsRoleAccessKeyId"); key.value != "" {
			p.fail(key, "keys are not read from here; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
	default:
		p.set("sasl.username", &s.Username, "jaas username")
		p.set("sasl.password", &s.Password, "jaas password")
		if token := p.get("jaas tokenauth"); strings.EqualFold(token.value, "true") {
			p.fail(token, "delegation tokens are not supported; give a user's name and password")
		}
	}
}

// applyOAuth takes the property names of Kafka 4.1, of earlier releases, and of Strimzi.
func (p *clientConfig) applyOAuth(s *auth.SASL, options map[string]string) {
	p.set("sasl.username", &s.Username, "jaas clientId", "sasl.oauthbearer.client.credentials.client.id", "jaas oauth.client.id")
	p.set("sasl.password", &s.Password, "jaas clientSecret", "sasl.oauthbearer.client.credentials.client.secret", "jaas oauth.client.secret")
	p.set("sasl.oauth.token_url", &s.OAuth.TokenURL, "sasl.oauthbearer.token.endpoint.url", "jaas oauth.token.endpoint.uri")
	p.set("sasl.oauth.scopes", &s.OAuth.Scopes, "jaas scope", "sasl.oauthbearer.scope", "jaas oauth.scope")
	p.set("sasl.oauth.ca_file", &s.OAuth.CAFile, "jaas ssl.truststore.location", "jaas oauth.ssl.truststore.location")
	p.set("sasl.oauth.ca_password", &s.OAuth.CAPassword, "jaas ssl.truststore.password", "jaas oauth.ssl.truststore.password")
	if s.OAuth.Extensions != nil {
		return
	}
	extensions := map[string]string{}
	for name, value := range options {
		if name, ok := strings.CutPrefix(name, "extension_"); ok {
			extensions[name], s.OAuth.Extensions = value, extensions
		}
	}
}

func (p *clientConfig) applyKerberos(s *auth.SASL) {
	k := &s.Kerberos
	p.set("sasl.username", &s.Username, "jaas principal")
	p.set("sasl.kerberos.service_name", &k.ServiceName, "sasl.kerberos.service.name", "jaas serviceName")
	p.set("sasl.kerberos.keytab_file", &k.KeytabFile, "jaas keyTab")
	if k.KeytabFile == "" && strings.EqualFold(p.get("jaas useTicketCache").value, "true") {
		p.set("sasl.kerberos.cache_file", &k.CacheFile, "jaas ticketCache")
		k.CacheFile = strings.TrimPrefix(cmp.Or(k.CacheFile, os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())), "FILE:")
	}
}

// get returns the first of these properties that has a value, or else the first without.
func (p *clientConfig) get(names ...string) property {
	for _, name := range names {
		if found := p.values[strings.ToLower(name)]; found.value != "" {
			return found
		}
	}
	return property{name: strings.Replace(names[0], jaasPrefix, jaasKey+": ", 1)}
}

// set fills what setting points to from one of these properties, unless it has a value.
func (p *clientConfig) set(key string, setting any, names ...string) {
	v, found := reflect.ValueOf(setting).Elem(), p.get(names...)
	if !v.IsZero() {
		return
	}
	p.names[key] = p.path + ": " + found.name
	if p.get("config.providers").value != "" && providerRef.MatchString(found.value) {
		p.fail(found, "config providers are not supported; write the value out, or give it by a flag or in the YAML file")
	}
	if found.value == "" {
		return
	}
	if err := (value{v}).Set(found.value); err != nil {
		p.fail(found, "%v", err)
	}
}

func (p *clientConfig) fail(wrong property, format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf("%s: %s: %s", p.path, wrong.name, fmt.Sprintf(format, args...)))
}
