package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"time"

	"github.com/prometheus/exporter-toolkit/web"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

// Ports is the exporter's open listeners.
type Ports struct {
	name       string // the first address, as it was given
	listeners  []net.Listener
	configFile string
}

// validateWeb reads the files that the ports will need for each connection.
func validateWeb(c *config.Config) error {
	return c.NameSetting(cmp.Or(
		setting.WithKey("web.config_file", validateToolkitFile(c.Web.ConfigFile)),
		setting.Each("web.listeners", c.Web.Listeners, func(l *config.Listener) (err error) {
			if l.CertFile != "" {
				_, err = readTLS(*l)
			}
			return err
		}),
		peerClient{c.Peers, c.Web}.validate(),
	))
}

// quotedSecret matches what an error of exporter-toolkit may repeat from its file: the
// start of a value, a password's hash or a key.
var quotedSecret = regexp.MustCompile("`[^`]*`|\\$2\\w?\\$\\S+|-----BEGIN.*")

func validateToolkitFile(path string) error {
	err := web.Validate(path)
	if err != nil {
		return errors.New(quotedSecret.ReplaceAllString(err.Error(), "<secret>"))
	}
	return nil
}

// Listen opens the configured addresses, or else fallback.
func Listen(c config.Web, fallback string) (*Ports, error) {
	if len(c.Listeners) == 0 {
		c.Listeners = []config.Listener{{Address: fallback}}
	}
	p := &Ports{name: c.Listeners[0].Address, configFile: c.ConfigFile}
	for _, spec := range c.Listeners {
		l, err := net.Listen("tcp", spec.Address)
		if err != nil {
			p.Close()
			return nil, fmt.Errorf("--web.listen-address: %w; choose another address", err)
		}
		if spec.CertFile != "" {
			l = tls.NewListener(l, serverTLS(spec))
		}
		p.listeners = append(p.listeners, l)
	}
	return p, nil
}

// serverTLS reads the files for each connection, as exporter-toolkit does, so
// that rotated ones need no restart.
func serverTLS(l config.Listener) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return readTLS(l) }}
}

func readTLS(l config.Listener) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
	if err != nil {
		return nil, setting.WithKey("cert_file", err)
	}
	c := &tls.Config{Certificates: []tls.Certificate{pair}}
	if l.ClientCAFile == "" {
		return c, nil
	}
	c.ClientAuth = tls.RequireAndVerifyClientCert
	c.ClientCAs, err = readCertPool(l.ClientCAFile)
	return c, setting.WithKey("client_ca_file", err)
}

func readCertPool(path string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	trusted, err := setting.ReadText(path)
	if err == nil && !pool.AppendCertsFromPEM([]byte(trusted)) {
		err = fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, err
}

// Addr returns the address of the first listener.
func (p *Ports) Addr() net.Addr { return p.listeners[0].Addr() }

// Close closes the listeners.
func (p *Ports) Close() {
	for _, l := range p.listeners {
		_ = l.Close()
	}
}

// serve answers requests until ctx ends, and then gives those under way a moment to finish.
func (p *Ports) serve(ctx context.Context, handler http.Handler, logger *slog.Logger) error {
	failed := make(chan error, len(p.listeners))
	var servers []*http.Server
	limit := limitConnections(ctx)
	for _, l := range p.listeners {
		// exporter-toolkit wraps a server's handler for each listener, so each has its own.
		server := &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       30 * time.Second,
			WriteTimeout:      3 * time.Minute, // beyond the longest scrape
			IdleTimeout:       5 * time.Minute,
			MaxHeaderBytes:    256 << 10, // a path may hold the longest group id, escaped
			ConnState:         limit,
			ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		}
		servers = append(servers, server)
		go func() { failed <- web.Serve(l, server, &web.FlagConfig{WebConfigFile: &p.configFile}, logger) }()
	}
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		logger.Info("Stopping")
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 500*time.Millisecond)
	defer cancel()
	for _, server := range servers {
		if server.Shutdown(grace) != nil {
			_ = server.Close()
		}
	}
	return err
}
