package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"

	"lag_exporter/internal/setting"
)

// clientConfig is a client's properties, Java's or librdkafka's, that are being applied
// to a cluster. Where several names give one setting, Java's come first and win.
type clientConfig struct {
	path       string
	librdkafka bool                // the file is written for it, and not for Java
	values     map[string]property // by lower-case name; JAAS options start with jaasPrefix
	read       map[string]bool     // the names that get was asked for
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

	// These match a line, or a name, that only one of the two clients knows.
	javaOnly       = regexp.MustCompile(`(?im)^\s*(sasl\.jaas\.config|ssl\.truststore\.|ssl\.keystore\.(key|certificate))`)
	librdkafkaOnly = regexp.MustCompile(`(?im)^\s*(metadata\.broker\.list|https\.ca\.|ssl\.(ca\.|certificate\.|key\.(location|pem))|` +
		`sasl\.(mechanisms|username|password|kerberos\.(principal|keytab)|oauthbearer\.(method|client\.(id|secret))))`)

	securityLine = regexp.MustCompile(`(?im)^\s*(ssl|sasl|https)\..*`)
)

// applyClientConfig fills what c lacks from its client.properties. It returns the
// file's names for those settings, by their key within the cluster.
func applyClientConfig(c *Cluster) (map[string]string, error) {
	text, err := setting.ReadText(c.ClientConfig)
	if err != nil {
		return nil, setting.WithKey("client_config", err)
	}
	p, err := parseClientConfig(c.ClientConfig, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.ClientConfig, err)
	}
	p.apply(c)
	return p.names, p.err
}

func parseClientConfig(path, text string) (*clientConfig, error) {
	if strings.TrimSpace(text) == "" { // a failed mount leaves an empty file, which would silently mean plaintext
		return nil, errors.New("the file is empty")
	}
	text = lineEnd.ReplaceAllString(text, "\n") + "\n"
	p := &clientConfig{
		path: path, librdkafka: librdkafkaOnly.MatchString(text) && !javaOnly.MatchString(text),
		values: map[string]property{}, read: map[string]bool{}, names: map[string]string{},
	}
	if p.librdkafka {
		text = securityLine.ReplaceAllStringFunc(text, keepBackslashes)
	}
	// Java's own encoding is Latin-1, but editors save UTF-8.
	loader := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
	if utf8.ValidString(text) {
		loader.Encoding = properties.UTF8
	}
	loaded, err := loader.LoadBytes([]byte(text))
	if err != nil {
		return nil, fmt.Errorf(`%w; write a backslash in a value as \\`, err)
	}
	for _, name := range loaded.Keys() {
		value, _ := loaded.Get(name)
		p.values[strings.ToLower(name)] = property{name, strings.TrimSpace(value)}
	}
	return p, nil
}

var asKcatReadsIt = strings.NewReplacer(`\:`, `:`, `\=`, `=`, `\`, `\\`)

// keepBackslashes escapes a line for Java's syntax, so that a backslash stays part of a password
// or path, as it does for kcat. PEM text has none of its own, and needs them to span lines.
func keepBackslashes(line string) string {
	if name, _, _ := strings.Cut(line, "="); strings.HasSuffix(strings.ToLower(strings.TrimSpace(name)), ".pem") {
		return line
	}
	return asKcatReadsIt.Replace(line)
}

func (p *clientConfig) apply(c *Cluster) {
	if servers := []string{"bootstrap.servers", "metadata.broker.list"}; c.Servers == nil && c.MSKClusterARN == "" && p.get(servers...).value != "" {
		p.set("servers", &c.Servers, servers...)
		c.Servers[0] = listenerPrefix.ReplaceAllString(c.Servers[0], "")
	}
	p.set("client_id", &c.ClientID, "client.id")

	protocol := p.get("security.protocol")
	if !c.UsesTLS() {
		p.names["tls.enabled"] = p.path + ": " + protocol.name
	}
	if c.SASL.Mechanism == "" && c.SASL.Username == "" && !c.SASL.Password.IsSet() {
		p.names["sasl.mechanism"] = p.path + ": " + protocol.name // unless the file turns SASL on
	}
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
		needs := p.get("sasl.mechanism", "sasl.mechanisms", jaasKey, "sasl.username", "ssl.truststore.location", "ssl.truststore.certificates",
			"ssl.keystore.location", "ssl.keystore.key", "ssl.ca.location", "ssl.ca.pem", "ssl.key.location", "ssl.key.pem")
		if needs.value != "" {
			p.fail(protocol, "%s has no effect without it; give SSL, SASL_SSL or SASL_PLAINTEXT", needs.name)
		} else if !p.isKafkas() {
			p.fail(protocol, "the file sets neither this nor bootstrap.servers; is it a client.properties?")
		}
	default:
		p.fail(protocol, "%v", cmp.Or(setting.CheckPlain(protocol.value), errors.New("give PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, without quotes")))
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

// get returns the first of these properties that has a value. If none has, it
// returns the name under which the file's own client would look for it.
func (p *clientConfig) get(names ...string) property {
	var first property
	for _, name := range slices.Backward(names) {
		p.read[strings.ToLower(name)] = true
		if found := p.values[strings.ToLower(name)]; found.value != "" {
			first = found
		}
	}
	if first.value != "" {
		return first
	}
	if i := slices.IndexFunc(names, librdkafkaOnly.MatchString); p.librdkafka && i >= 0 {
		return property{name: names[i]}
	}
	return property{name: strings.Replace(names[0], jaasPrefix, jaasKey+": ", 1)}
}

// isBlank reports whether one of these properties is given, and has no value.
func (p *clientConfig) isBlank(names ...string) bool {
	return p.get(names...).value == "" && slices.ContainsFunc(names, func(name string) bool { return p.values[name].name != "" })
}

// set fills what setting points to from one of these properties, unless it has a value.
func (p *clientConfig) set(key string, setting any, names ...string) {
	found := p.get(names...)
	if !reflect.ValueOf(setting).Elem().IsZero() {
		return
	}
	p.names[key] = p.path + ": " + found.name
	if p.get("config.providers").value != "" && providerRef.MatchString(found.value) {
		p.fail(found, "config providers are not supported; write the value out, or give it by a flag or in the YAML file")
	}
	if found.value != "" {
		p.parse(found, setting)
	}
}

// parse sets what setting points to from a property's value.
func (p *clientConfig) parse(found property, setting any) {
	if err := (value{reflect.ValueOf(setting).Elem()}).Set(found.value); err != nil {
		p.fail(found, "%v", err)
	}
}

func (p *clientConfig) fail(wrong property, format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf("%s: %s: %s", p.path, wrong.name, fmt.Sprintf(format, args...)))
}

// unsupported is a kind of property that changes who the client is or whom it trusts,
// in a way that the exporter cannot follow. Leaving it out in silence would mislead.
type unsupported struct {
	names    *regexp.Regexp // in lower case
	harmless *regexp.Regexp // the values with which it changes nothing
	advice   string
}

func notSupported(names, harmless, advice string) unsupported {
	return unsupported{regexp.MustCompile(`^(` + names + `)$`), regexp.MustCompile(`(?i)^(|` + harmless + `)$`), advice}
}

// refuse fails on the first property of these kinds that has not been read.
func (p *clientConfig) refuse(kinds ...unsupported) {
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		for _, kind := range kinds {
			if found := p.values[name]; !p.read[name] && kind.names.MatchString(name) && !kind.harmless.MatchString(found.value) {
				p.fail(found, "it is not supported; %s", kind.advice)
			}
		}
	}
}
