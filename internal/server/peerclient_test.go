package server

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/server/state"
	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
)

func TestAPeerIsReachedAsTheOwnPortIsAndMustProveWhoItIs(t *testing.T) {
	ca := testauth.NewCA(t)
	own, sibling, stranger := ca.Issue("own"), ca.Issue("sibling"), testauth.NewCA(t).Issue("sibling")
	certFile, keyFile, caFile := testauth.File(t, own.CertPEM), testauth.File(t, own.KeyPEM), testauth.File(t, ca.CertPEM)
	toolkit := config.Web{ConfigFile: testauth.File(t, fmt.Sprintf("tls_server_config: {cert_file: %q, key_file: %q, min_version: TLS13}", certFile, keyFile))}
	listener := config.Web{Listeners: []config.Listener{{CertFile: certFile, KeyFile: keyFile}}}

	for name, test := range map[string]struct {
		own                    config.Web
		shows                  *testauth.Identity
		host, caFile, password string
		want                   string // in the error
	}{
		"no TLS":                  {},
		"a wrong password":        {password: "x", want: "--peer.password-file"},
		"the same certificate":    {own: toolkit, shows: own},
		"the same, on a listener": {own: listener, shows: own},
		"a trusted one":           {own: toolkit, shows: sibling, host: "127.0.0.1", caFile: caFile},
		"one for another host":    {own: toolkit, shows: sibling, host: "other", caFile: caFile, want: "wanted to match other"},
		"an untrusted one":        {own: toolkit, shows: stranger, host: "127.0.0.1", caFile: caFile, want: "unknown authority"},
		"no TLS at the peer":      {own: toolkit, want: "tls: "},
	} {
		peer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "user" || password != "dummy" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_ = state.Encode(w, state.State{})
		}))
		peer.Config.ErrorLog = log.New(io.Discard, "", 0)
		if test.shows == nil {
			peer.Start()
		} else {
			pair, err := tls.X509KeyPair([]byte(test.shows.CertPEM), []byte(test.shows.KeyPEM))
			if err != nil {
				t.Fatal(err)
			}
			peer.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
			peer.StartTLS()
		}
		client := peerClient{config.Peers{Username: "user", Password: setting.Secret{Text: "dummy" + test.password}, CAFile: test.caFile}, test.own}
		_, err := client.Get(t.Context(), test.host, peer.Listener.Addr().String(), "/")
		if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
		peer.Close()
	}
}
