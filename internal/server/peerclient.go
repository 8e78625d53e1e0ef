package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"lag_exporter/internal/config"
	"lag_exporter/internal/server/state"
	"lag_exporter/internal/setting"
)

// peerClient reaches ports that are set up as this exporter's own. It reads its
// files for each request, so that rotated ones need no restart.
type peerClient struct {
	config.Peers
	own config.Web
}

func (c peerClient) validate() error {
	_, err := c.Password.Read()
	if err != nil {
		return setting.WithKey("peers.password", err)
	}
	_, err = c.roots()
	return setting.WithKey("peers.ca_file", err)
}

func (peerClient) Resolve(ctx context.Context, host string) ([]string, error) {
	return net.DefaultResolver.LookupHost(ctx, host)
}

// Get uses no proxy and follows no redirect, so the request reaches only this address.
func (c peerClient) Get(ctx context.Context, host, address, path string) (state.State, error) {
	password, passwordErr := c.Password.Read()
	secure, tlsErr := c.tls(host)
	target := url.URL{Scheme: "http", Host: address}
	if secure != nil {
		target.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String()+path, nil)
	if err = cmp.Or(passwordErr, tlsErr, err); err != nil {
		return state.State{}, err
	}
	if c.Username != "" {
		request.SetBasicAuth(c.Username, password)
	}
	transport := &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true, DisableCompression: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return state.State{}, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return state.Decode(response.Body)
	case http.StatusUnauthorized:
		return state.State{}, fmt.Errorf("HTTP %d; give a user of its port as --peer.username and --peer.password-file", response.StatusCode)
	}
	return state.State{}, fmt.Errorf("HTTP %d", response.StatusCode)
}

// tls returns nil if the exporter's own port has no TLS. A peer must show the same
// certificate as that port, or a trusted one for its host. It is shown ours if it asks.
func (c peerClient) tls(host string) (*tls.Config, error) {
	own, err := ownCertificate(c.own)
	if own == nil {
		return nil, err
	}
	roots, err := c.roots()
	return &tls.Config{
		Certificates:       []tls.Certificate{*own},
		InsecureSkipVerify: true, // VerifyConnection does it
		VerifyConnection: func(s tls.ConnectionState) error {
			if slices.Equal(s.PeerCertificates[0].Raw, own.Certificate[0]) {
				return nil
			}
			options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: x509.NewCertPool()}
			for _, intermediate := range s.PeerCertificates[1:] {
				options.Intermediates.AddCert(intermediate)
			}
			_, err := s.PeerCertificates[0].Verify(options)
			return err
		},
	}, err
}

// roots returns nil for those of the system.
func (c peerClient) roots() (*x509.CertPool, error) {
	if c.CAFile == "" {
		return nil, nil
	}
	return readCertPool(c.CAFile)
}

// ownCertificate returns that of the first listener, or nil if it has no TLS.
func ownCertificate(c config.Web) (*tls.Certificate, error) {
	var file struct {
		TLS web.TLSConfig `yaml:"tls_server_config"`
	}
	if c.ConfigFile != "" {
		text, err := setting.ReadFile(c.ConfigFile)
		if err != nil || yaml.Unmarshal(text, &file) != nil { // YAML's error might quote a secret
			return nil, cmp.Or(err, fmt.Errorf("%s is not valid", c.ConfigFile))
		}
		file.TLS.SetDirectory(filepath.Dir(c.ConfigFile))
	} else if len(c.Listeners) > 0 {
		file.TLS.TLSCertPath, file.TLS.TLSKeyPath = c.Listeners[0].CertFile, c.Listeners[0].KeyFile
	}
	if !file.TLS.IsEnabled() {
		return nil, nil
	}
	server, err := web.ConfigToTLSConfig(&file.TLS)
	if err != nil {
		return nil, err
	}
	return server.GetCertificate(nil)
}
