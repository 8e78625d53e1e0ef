package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// dialTimeout is the client's own default, here for TCP and TLS together.
const dialTimeout = 10 * time.Second

func dialTLS(current func() *tls.Config) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		plain, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		config := current().Clone()
		host, _, _ := net.SplitHostPort(addr) // the dial succeeded, so addr is valid
		config.ServerName = cmp.Or(config.ServerName, host)
		conn := tls.Client(plain, config)
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, &lag.Fault{Reason: handshakeReason(err), Err: &HandshakeError{err}}
		}
		return conn, nil
	}
}

// handshakeReason tells a refusal, which TLS always explains, from a connection
// that just ends, as it does at a load balancer without a broker behind it.
func handshakeReason(err error) lag.Reason {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return lag.Timeout
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return lag.Unreachable
	}
	return lag.Unauthenticated
}

// HandshakeError says that a broker was reached, and TLS failed.
type HandshakeError struct{ Err error }

func (e *HandshakeError) Error() string { return "TLS handshake: " + e.Err.Error() }

func (e *HandshakeError) Unwrap() error { return e.Err }

// config reads the files.
func (t TLS) config() (*tls.Config, error) {
	roots, rootsErr := readRoots(source{"tls.ca_file", t.CAFile, t.CA}, password{"tls.ca_password", t.CAPassword})
	identity, identityErr := t.identity()
	config := &tls.Config{
		RootCAs: roots, Certificates: identity, ServerName: t.ServerName,
		InsecureSkipVerify: t.InsecureSkipVerify || t.SkipHostnameVerify,
	}
	if t.SkipHostnameVerify && !t.InsecureSkipVerify {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	}
	return config, cmp.Or(rootsErr, identityErr)
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: poolOf(chain[1:])}); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func poolOf(certs []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool
}

// readRoots returns nil, which stands for the system's roots, if from is not set.
func readRoots(from source, p password) (*x509.CertPool, error) {
	if !from.isSet() {
		return nil, nil
	}
	store, err := from.open(p, nil)
	if err != nil {
		return nil, err
	}
	if len(store.certs) == 0 {
		return nil, setting.Errorf(from.key, "%s holds no certificate", from)
	}
	return poolOf(store.certs), nil
}

// identity returns the client's certificate, if it has one.
func (t TLS) identity() ([]tls.Certificate, error) {
	certFrom, keyFrom := source{"tls.cert_file", t.CertFile, t.Cert}, source{"tls.key_file", t.KeyFile, t.Key.Text}
	switch {
	case !certFrom.isSet() && !keyFrom.isSet():
		return nil, nil
	case !certFrom.isSet():
		return nil, setting.Errorf(certFrom.key, "a key needs its certificate")
	}
	storePassword, keyPassword := password{"tls.cert_password", t.CertPassword}, password{"tls.key_password", t.KeyPassword}
	if !keyPassword.IsSet() && storePassword.IsSet() {
		keyPassword = storePassword
	}
	store, err := certFrom.open(storePassword, &keyPassword)
	if err != nil {
		return nil, err
	}
	if keyFrom.isSet() {
		keys, err := keyFrom.open(storePassword, &keyPassword)
		if err != nil {
			return nil, err
		}
		store.key = keys.key
	}
	if store.key == nil {
		return nil, setting.Errorf(keyFrom.key, "%s holds no private key; give the file that does", cmp.Or(keyFrom.file, certFrom.String()))
	}
	chain := store.chain()
	if chain == nil {
		return nil, setting.WithKey(certFrom.key, errors.New(certFrom.String()+" holds no certificate that belongs to the key"))
	}
	return []tls.Certificate{{Certificate: chain, PrivateKey: store.key}}, nil
}
