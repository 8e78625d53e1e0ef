// Package auth turns the settings of a connection to Kafka into client options:
// TLS, and every SASL mechanism.
//
// [Settings] is plain data. [New] checks it, reads its files once so that a
// mistake shows at the start, and contacts nobody. Each new connection reads the
// files again, so a rotated one needs no restart. No error holds a secret.
package auth

import (
	"fmt"
	"strings"

	"lag_exporter/internal/awsconfig"
	"lag_exporter/internal/setting"
)

// Settings says how to reach a cluster, and as whom. The zero value is plaintext.
type Settings struct {
	ClientID      string `yaml:"client_id"`
	MSKClusterARN string `yaml:"msk_cluster_arn"` // finds the bootstrap brokers
	TLS           TLS    `yaml:"tls"`
	SASL          SASL   `yaml:"sasl"`
}

// TLS is on if any of its fields is set.
type TLS struct {
	Enabled bool `yaml:"enabled"`

	CAFile     string         `yaml:"ca_file"` // PEM, PKCS12, JKS or a folder of them; replaces the system's roots
	CAPassword setting.Secret `yaml:"ca_password"`

	CertFile     string         `yaml:"cert_file"` // PEM, or PKCS12 or JKS with the key
	CertPassword setting.Secret `yaml:"cert_password"`
	KeyFile      string         `yaml:"key_file"`     // PEM; without it the key is in CertFile
	KeyPassword  setting.Secret `yaml:"key_password"` // if it differs from CertPassword

	// PEM text in place of the files, as client.properties may hold it.
	CA   string         `yaml:"-"`
	Cert string         `yaml:"-"`
	Key  setting.Secret `yaml:"-"`

	ServerName         string `yaml:"server_name"`
	SkipHostnameVerify bool   `yaml:"skip_hostname_verify"` // the chain is still verified
	InsecureSkipVerify bool   `yaml:"insecure_skip_verify"`
}

// SASL is on if it has a mechanism.
type SASL struct {
	Mechanism Mechanism      `yaml:"mechanism"`
	Username  string         `yaml:"username"` // also OAuth's client id and Kerberos's principal
	Password  setting.Secret `yaml:"password"` // also OAuth's client secret
	OAuth     OAuth          `yaml:"oauth"`
	Kerberos  Kerberos       `yaml:"kerberos"`
	AWS       AWS            `yaml:"aws"`
}

// OAuth is the client credentials grant, or a token that is given.
type OAuth struct {
	Token      setting.Secret    `yaml:"token"`      // in place of the grant
	Extensions map[string]string `yaml:"extensions"` // sent to the broker with the token

	TokenURL   string         `yaml:"token_url"`
	Scopes     []string       `yaml:"scopes"`
	Audience   string         `yaml:"audience"`
	CAFile     string         `yaml:"ca_file"` // of the token server
	CAPassword setting.Secret `yaml:"ca_password"`

	// Only client.properties sets these.
	CA                 string `yaml:"-"` // PEM text in place of CAFile
	SkipHostnameVerify bool   `yaml:"-"`
}

// Kerberos logs in with one of a keytab, a ticket cache and the SASL password.
type Kerberos struct {
	ServiceName string `yaml:"service_name"` // "kafka" if empty
	ConfigFile  string `yaml:"config_file"`  // $KRB5_CONFIG or /etc/krb5.conf if empty
	Realm       string `yaml:"realm"`        // unless the user name or the file gives it
	KeytabFile  string `yaml:"keytab_file"`
	CacheFile   string `yaml:"cache_file"` // kept fresh by kinit
}

// AWS overrides the SDK's own settings, for IAM and for finding an MSK cluster.
type AWS = awsconfig.Settings

// Mechanism is a SASL mechanism, as Kafka spells it.
type Mechanism string

// The mechanisms.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
	OAuthBearer Mechanism = "OAUTHBEARER"
	GSSAPI      Mechanism = "GSSAPI"
	MSKIAM      Mechanism = "AWS_MSK_IAM"
)

var mechanisms = map[string]Mechanism{
	"": "", "PLAIN": Plain, "SCRAMSHA256": ScramSHA256, "SCRAMSHA512": ScramSHA512,
	"OAUTHBEARER": OAuthBearer, "GSSAPI": GSSAPI, "AWSMSKIAM": MSKIAM, "AWSIAM": MSKIAM,
}

// UnmarshalText takes Kafka's and kafka_exporter's spellings, in any letter case.
func (m *Mechanism) UnmarshalText(text []byte) error {
	known, ok := mechanisms[strings.NewReplacer("-", "", "_", "").Replace(strings.ToUpper(strings.TrimSpace(string(text))))]
	if !ok {
		return unknownMechanism(string(text))
	}
	*m = known
	return nil
}

func unknownMechanism(text string) error {
	return fmt.Errorf("%q is not a mechanism; give PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or AWS_MSK_IAM", text)
}

// UsesTLS reports whether connections are encrypted. MSK offers IAM only with TLS.
func (s *Settings) UsesTLS() bool { return s.TLS != TLS{} || s.SASL.Mechanism == MSKIAM }
