package auth

import (
	"crypto/tls"
	"log/slog"
)

// ClientConfig returns the configuration for connections to a host that is not a broker.
func (t TLS) ClientConfig(host string) (*tls.Config, error) {
	configFor, err := t.configs(slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return configFor(host), nil
}
