package auth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"slices"
	"sync"

	"lag_exporter/internal/setting"
)

// trust says which servers' certificates are accepted: those of brokers, or of a token server.
type trust struct {
	roots        func() *x509.CertPool // nil stands for the system's
	skipHostname bool
}

// newTrust reads the trusted certificates, and reads them again for each connection.
func newTrust(from source, p password, skipHostname bool, logger *slog.Logger) (trust, error) {
	var warn sync.Once
	roots, err := rotating(func() (*x509.CertPool, error) {
		if !from.isSet() {
			return nil, nil
		}
		store, err := from.openTrusted(p)
		switch {
		case err != nil:
			return nil, err
		case len(store.certs) == 0 && store.unusable != nil:
			return nil, setting.Errorf(from.key, "%s: %w", from, store.unusable)
		case len(store.certs) == 0:
			return nil, setting.Errorf(from.key, "%s holds no certificate", from)
		case store.unusable != nil: // bundles of public roots hold a few that Go cannot use
			warn.Do(func() {
				logger.Warn("Some trusted certificates are left out", "file", from.String(), "err", store.unusable)
			})
		}
		return poolOf(store.certs), nil
	}, logger)
	return trust{roots, skipHostname}, err
}

// client returns the configuration for one connection to host. It verifies the certificate
// itself, because crypto/tls can neither skip the host name alone nor take a common name.
func (t trust) client(host string) *tls.Config {
	roots := t.roots()
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		sent := state.PeerCertificates
		chains, err := sent[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: poolOf(sent[1:])})
		if err == nil && !t.skipHostname {
			err = verifyHostname(chains[0], cmp.Or(state.ServerName, host)) // an IP address is not in the state
		}
		if err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: sent, Err: err}
		}
		return nil
	}}
}

// verifyHostname compares the common name if the certificate has no DNS names, as Java and librdkafka
// do. It does not if an issuer is limited to some names, since that limit is not checked on a common name.
func verifyHostname(chain []*x509.Certificate, host string) error {
	leaf := *chain[0]
	limited := slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return len(c.PermittedDNSDomains)+len(c.ExcludedDNSDomains) > 0 })
	if len(leaf.DNSNames) == 0 && net.ParseIP(host) == nil && !limited {
		leaf.DNSNames = []string{leaf.Subject.CommonName}
	}
	return leaf.VerifyHostname(host)
}

func poolOf(certs []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool
}
