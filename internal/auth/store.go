package auth

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"lag_exporter/internal/setting"
)

// source is a setting that gives certificates or a key, as a file or as PEM text.
type source struct{ key, file, text string }

func (s source) isSet() bool { return s.file != "" || s.text != "" }

func (s source) String() string { return cmp.Or(s.file, "the PEM text") }

// password is a secret, and the setting that an error names if it is wrong.
type password struct {
	key string
	setting.Secret
}

func (p password) read() (string, error) {
	text, err := p.Read()
	return text, setting.WithKey(p.key, err)
}

func (p password) wrong(what string) error {
	if !p.IsSet() {
		return setting.Errorf(p.key, "%s needs a password", what)
	}
	return setting.Errorf(p.key, "the password does not open %s", what)
}

// store is what a PEM, PKCS12 or JKS file holds.
type store struct {
	certs []*x509.Certificate
	key   crypto.PrivateKey // the first, if there are several
	// unusable is why the first certificate that could not be parsed was left out.
	unusable error
}

// openTrusted also takes a folder, as OpenSSL does, and passes over its files that hold no certificate.
func (s source) openTrusted(p password) (*store, error) {
	entries, err := os.ReadDir(s.file)
	if err != nil {
		return s.open(p, nil)
	}
	all := &store{}
	for _, entry := range entries {
		if one, err := (source{key: s.key, file: filepath.Join(s.file, entry.Name())}).open(p, nil); err == nil {
			all.certs = append(all.certs, one.certs...)
		}
	}
	return all, nil
}

// open detects the format from the content, since Java also accepts JKS and PKCS12
// whatever the configured type. It reads private keys only if keyPassword is not nil.
func (s source) open(storePassword password, keyPassword *password) (*store, error) {
	data, err := []byte(s.text), error(nil)
	if s.file != "" {
		if data, err = setting.ReadFile(s.file); err != nil {
			return nil, setting.WithKey(s.key, err)
		}
	}
	found := &store{}
	switch text := setting.Decode(data); {
	case strings.Contains(text, "-----BEGIN"):
		err = found.readPEM(s, text, keyPassword)
	case bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		err = found.readJKS(s, data, storePassword, keyPassword)
	case isCertificate(data): // a lone one, as keytool -exportcert writes it
		found.addCert(data)
	case bytes.HasPrefix(data, []byte{0x30}):
		err = found.readPKCS12(s, data, storePassword)
	default:
		return nil, setting.Errorf(s.key, "%s is not PEM, PKCS12 or JKS", s)
	}
	if _, hasKey := errors.AsType[*setting.Error](err); err != nil && !hasKey {
		err = setting.Errorf(s.key, "%s: %w", s, err)
	}
	return found, err
}

func isCertificate(der []byte) bool {
	_, err := x509.ParseCertificate(der)
	return err == nil
}

func (s *store) addCert(der []byte) {
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		s.unusable = cmp.Or(s.unusable, err)
		return
	}
	s.certs = append(s.certs, cert)
}

// pemEdge finds the BEGIN and END lines of a block. In client.properties a block is all on
// one line, and in a pasted one the lines are often indented.
var pemEdge = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

func (s *store) readPEM(from source, text string, keyPassword *password) error {
	rest, blocks := []byte(pemEdge.ReplaceAllString(text, "\n$1\n")), 0
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		var err error
		switch blocks++; {
		case block.Type == "CERTIFICATE":
			s.addCert(block.Bytes)
		case strings.HasSuffix(block.Type, "PRIVATE KEY") && keyPassword != nil && s.key == nil:
			s.key, err = parseKey(from, block, keyPassword)
		}
		if err != nil {
			return err
		}
	}
	if blocks != strings.Count(text, "-----BEGIN") {
		return errors.New("a PEM block is damaged or cut short")
	}
	return nil
}

func parseKey(from source, block *pem.Block, p *password) (crypto.PrivateKey, error) {
	switch {
	case block.Headers["DEK-Info"] != "":
		return nil, errors.New("the key has OpenSSL's old encryption; convert it with openssl pkcs8 -topk8")
	case block.Type == "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	case block.Type != "ENCRYPTED PRIVATE KEY":
		return x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	text, err := p.read()
	if err != nil {
		return nil, err
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(text))
	switch {
	case err == nil:
		return key, nil
	case text == "" || strings.Contains(err.Error(), "incorrect password"): // the library has no error values
		return nil, p.wrong("the key in " + from.String())
	}
	return nil, fmt.Errorf("%w; encrypt the key anew with openssl pkcs8 -topk8 -v2 aes256", err)
}

func (s *store) readPKCS12(from source, data []byte, p password) error {
	text, err := p.read()
	if err != nil {
		return err
	}
	s.certs, err = pkcs12.DecodeTrustStore(data, text)
	// Java's own cacerts has no password from JDK 18 on, and Java takes any for it. The library has no error value.
	if err != nil && strings.Contains(err.Error(), "no MAC") {
		text = ""
		s.certs, err = pkcs12.DecodeTrustStore(data, text)
	}
	if err == nil {
		return nil
	}
	key, first, others, keyErr := pkcs12.DecodeChain(data, text)
	switch {
	case keyErr == nil:
		s.key, s.certs = key, append([]*x509.Certificate{first}, others...)
		return nil
	case errors.Is(keyErr, pkcs12.ErrIncorrectPassword):
		return p.wrong(from.String())
	case err.Error() == keyErr.Error():
		return err
	}
	return fmt.Errorf("as a trust store: %w; as a key store: %w", err, keyErr)
}

func (s *store) readJKS(from source, data []byte, storePassword password, keyPassword *password) error {
	text, err := storePassword.read()
	if err != nil {
		return err
	}
	jks := keystore.New(keystore.WithOrderedAliases())
	switch err := jks.Load(bytes.NewReader(data), []byte(text)); {
	case err == nil:
	case err.Error() != "got invalid digest":
		return err
	case text != "": // the password only guards against damage, and Java reads a store without it
		return storePassword.wrong(from.String())
	}
	for _, alias := range jks.Aliases() {
		// An entry is a certificate or a key. Reading it as the other kind gives nothing.
		certs, _ := jks.GetPrivateKeyEntryCertificateChain(alias)
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			certs = append(certs, trusted.Certificate)
		}
		for _, cert := range certs {
			s.addCert(cert.Content)
		}
		if keyPassword == nil || s.key != nil || !jks.IsPrivateKeyEntry(alias) {
			continue
		}
		if text, err = keyPassword.read(); err != nil {
			return err
		}
		entry, err := jks.GetPrivateKeyEntry(alias, []byte(text))
		if err != nil {
			return keyPassword.wrong("the key in " + from.String())
		}
		if s.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
			return err
		}
	}
	return nil
}

// chain returns the key's certificate and its issuers. A store also holds
// certificates that it merely trusts, and in any order.
func (s *store) chain() [][]byte {
	signer, ok := s.key.(crypto.Signer)
	if !ok {
		return nil
	}
	public := signer.Public().(interface{ Equal(crypto.PublicKey) bool }) // all public keys of the standard library have this method
	next := func(c *x509.Certificate) bool { return public.Equal(c.PublicKey) }
	var chain [][]byte
	for left := slices.Clone(s.certs); slices.ContainsFunc(left, next); {
		cert := left[slices.IndexFunc(left, next)]
		chain, left = append(chain, cert.Raw), slices.DeleteFunc(left, cert.Equal)
		next = func(issuer *x509.Certificate) bool { return cert.CheckSignatureFrom(issuer) == nil }
	}
	return chain
}
