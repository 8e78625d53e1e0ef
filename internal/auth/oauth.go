package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"lag_exporter/internal/setting"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// tokens gets OAuth tokens, and keeps each for most of its life.
type tokens struct {
	settings *SASL
	secret   func() string
	roots    func() *x509.CertPool

	mu      sync.Mutex
	token   *oauth2.Token
	renewAt time.Time
}

func newOAuth(s *SASL, secret func() string, logger *slog.Logger) (sasl.Mechanism, error) {
	// The URL is not quoted, since it may hold a password.
	u, err := url.Parse(s.OAuth.TokenURL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return nil, setting.Errorf("sasl.oauth.token_url", "give a URL without a user or password, such as https://login.example.com/token")
	}
	roots, err := rotating(func() (*x509.CertPool, error) {
		return readRoots(source{key: "sasl.oauth.ca_file", file: s.OAuth.CAFile}, password{"sasl.oauth.ca_password", s.OAuth.CAPassword})
	}, logger)
	return oauth.Oauth((&tokens{settings: s, secret: secret, roots: roots}).get), err
}

func (t *tokens) get(ctx context.Context) (oauth.Auth, error) {
	// The lock is held during the request, so that all connections to a cluster share
	// one token. The time spent waiting for the lock counts towards the deadline.
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.After(t.renewAt) {
		token, err := t.request(ctx)
		switch {
		case err == nil:
			t.token, t.renewAt = token, now.Add(max(token.Expiry.Sub(now), 0)/4*3)
		case t.token == nil || time.Now().After(t.token.Expiry):
			return oauth.Auth{}, noCredentials("an OAuth token", err)
		}
	}
	return oauth.Auth{Token: t.token.AccessToken, Extensions: t.settings.OAuth.Extensions}, nil
}

func (t *tokens) request(ctx context.Context) (*oauth2.Token, error) {
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: t.roots()}},
		// A redirect would take the secret to a server that the user never named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s, secret := t.settings, t.secret()
	grant := clientcredentials.Config{ClientID: s.Username, ClientSecret: secret, TokenURL: s.OAuth.TokenURL, Scopes: s.OAuth.Scopes}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	// These errors hold the URL or the server's whole answer, which may echo the request.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		answer := strings.TrimSpace(refusal.Response.Status + " " + strings.ReplaceAll(refusal.ErrorCode, secret, ""))
		return nil, fmt.Errorf("the token server answered %.100q", answer)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	return token, err
}
