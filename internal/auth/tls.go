package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"syscall"
	"time"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// dialTimeout is the client's own default, here for TCP and TLS together.
const dialTimeout = 10 * time.Second

func dialTLS(configFor func(host string) *tls.Config) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		plain, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		host, _, _ := net.SplitHostPort(addr) // the dial succeeded, so addr is valid
		conn := tls.Client(plain, configFor(host))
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

// ClientConfig returns the configuration for connections to a host that is not a broker.
func (t TLS) ClientConfig(host string) (*tls.Config, error) {
	configFor, err := t.configs(slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return configFor(host), nil
}

// configs reads the files, and returns a function that reads them again for each connection.
func (t TLS) configs(logger *slog.Logger) (func(host string) *tls.Config, error) {
	trusted, trustErr := newTrust(source{"tls.ca_file", t.CAFile, t.CA}, password{"tls.ca_password", t.CAPassword}, t.SkipHostnameVerify, logger)
	identity, identityErr := rotating(t.identity, logger)
	return func(host string) *tls.Config {
		name := cmp.Or(t.ServerName, host)
		config := trusted.client(name)
		config.ServerName, config.Certificates = name, identity()
		if t.InsecureSkipVerify {
			config.VerifyConnection = nil
		}
		return config
	}, cmp.Or(trustErr, identityErr)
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
	switch {
	case chain == nil && store.unusable != nil:
		return nil, setting.Errorf(certFrom.key, "%s: %w", certFrom, store.unusable)
	case chain == nil:
		return nil, setting.Errorf(certFrom.key, "%s holds no certificate that belongs to the key", certFrom)
	}
	return []tls.Certificate{{Certificate: chain, PrivateKey: store.key}}, nil
}
