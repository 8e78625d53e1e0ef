package config

import (
	"strings"

	"lag_exporter/internal/auth"
)

var unsupportedTLS = []unsupported{
	notSupported(`ssl\.crl\.location`, ``, "revocation is not checked, so remove it if that is acceptable"),
	notSupported(`ssl\.engine\.location`, ``, "give the key as a file"),
	notSupported(`ssl\.engine\.factory\.class`, `.*\.DefaultSslEngineFactory`, "give the certificates and the key as files"),
	notSupported(`ssl\.keystore\.type`, `JKS|PKCS12|P12|PEM`, "convert the store to PKCS12 with keytool -importkeystore"),
	notSupported(`ssl\.ca\.certificate\.stores`, `Root`, "export the certificates to a file, and give it as ssl.ca.location"),
}

func (p *clientConfig) applyTLS(t *auth.TLS) {
	t.Enabled = true
	// With "probe", librdkafka looks for the system's certificates.
	if t.CAFile == "" && p.get("ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.pem", "ssl.ca.location").value != "probe" {
		p.setFileOrText("tls.ca_file", &t.CAFile, []string{"ssl.truststore.location", "ssl.ca.location"}, &t.CA, "ssl.truststore.certificates", "ssl.ca.pem")
		p.set("tls.ca_password", &t.CAPassword, "ssl.truststore.password")
	}
	if t.CertFile == "" {
		p.applyIdentity(t)
	} else {
		p.get("ssl.keystore.type") // it describes a store that is not used
	}
	const algorithm = "ssl.endpoint.identification.algorithm"
	t.SkipHostnameVerify = t.SkipHostnameVerify || p.isBlank(algorithm) || strings.EqualFold(p.get(algorithm).value, "none")

	verify := true
	if found := p.get("enable.ssl.certificate.verification"); found.value != "" {
		p.parse(found, &verify)
	}
	t.InsecureSkipVerify = t.InsecureSkipVerify || !verify
	p.refuse(unsupportedTLS...)
}

func (p *clientConfig) applyIdentity(t *auth.TLS) {
	p.setFileOrText("tls.cert_file", &t.CertFile, []string{"ssl.keystore.location", "ssl.certificate.location"},
		&t.Cert, "ssl.keystore.certificate.chain", "ssl.certificate.pem")
	p.set("tls.cert_password", &t.CertPassword, "ssl.keystore.password")
	p.set("tls.key_password", &t.KeyPassword, "ssl.key.password")
	if t.KeyFile == "" && p.get("ssl.keystore.location").value == "" { // a store has its key
		p.setFileOrText("tls.key_file", &t.KeyFile, []string{"ssl.key.location"}, &t.Key, "ssl.keystore.key", "ssl.key.pem")
	}
}

// setFileOrText sets a file, or else the PEM text that stands in for it.
func (p *clientConfig) setFileOrText(key string, file *string, fileNames []string, text any, textNames ...string) {
	switch givenFile, givenText := p.get(fileNames...), p.get(textNames...); {
	case givenText.value == "":
		p.set(key, file, fileNames...)
	case givenFile.value == "":
		p.set(key, text, textNames...)
	default:
		p.fail(givenFile, "%s is set too; keep one of the two", givenText.name)
	}
}
