package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"lag_exporter/internal/setting"
)

func newOAuth(s *SASL, secret func() string, logger *slog.Logger) (sasl.Mechanism, error) {
	tokens, err := NewTokens(s.OAuth, s.Username, logger)
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := tokens.Get(ctx, secret())
		if err != nil {
			return oauth.Auth{}, noCredentials("an OAuth token", err)
		}
		return oauth.Auth{Token: token, Extensions: s.OAuth.Extensions}, nil
	}), setting.WithKey("sasl.oauth", err)
}

// newGivenToken sends a token that something else keeps fresh.
func newGivenToken(s *SASL, logger *slog.Logger) (sasl.Mechanism, error) {
	if s.OAuth.TokenURL != "" || s.Password.IsSet() {
		return nil, setting.Errorf("sasl.oauth.token", "give a token, or a token URL and a client secret, not both")
	}
	token, err := rotating(password{"sasl.oauth.token", s.OAuth.Token}.read, logger)
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		return oauth.Auth{Token: strings.TrimSpace(token()), Extensions: s.OAuth.Extensions}, nil
	}), err
}

// Tokens gets OAuth tokens by the client credentials grant, and keeps each for most of its life.
type Tokens struct {
	grant clientcredentials.Config // without the secret
	host  string
	trust trust

	mu      sync.Mutex
	token   *oauth2.Token
	renewAt time.Time
}

// NewTokens contacts nobody. It fails with a [*setting.Error] whose key is one of o's.
func NewTokens(o OAuth, clientID string, logger *slog.Logger) (*Tokens, error) {
	// The URL is not quoted, since it may hold a password.
	u, err := url.Parse(o.TokenURL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return nil, setting.Errorf("token_url", "give a URL without a user or password, such as https://login.example.com/token")
	}
	t := &Tokens{host: u.Hostname(), grant: clientcredentials.Config{ClientID: clientID, TokenURL: o.TokenURL, Scopes: o.Scopes}}
	if o.Audience != "" {
		t.grant.EndpointParams = url.Values{"audience": {o.Audience}}
	}
	t.trust, err = newTrust(source{"ca_file", o.CAFile, o.CA}, password{"ca_password", o.CAPassword}, o.SkipHostnameVerify, logger)
	return t, err
}

// Get returns a token that has not expired. Its error holds no secret.
func (t *Tokens) Get(ctx context.Context, clientSecret string) (string, error) {
	// The lock is held during the request, so that all connections to a cluster share
	// one token. The time spent waiting for the lock counts towards the deadline.
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.After(t.renewAt) {
		token, err := t.request(ctx, clientSecret)
		switch {
		case err == nil:
			t.token, t.renewAt = token, now.Add(max(token.Expiry.Sub(now), 0)/4*3)
		case t.token == nil || time.Now().After(t.token.Expiry):
			return "", err
		}
	}
	return t.token.AccessToken, nil
}

func (t *Tokens) request(ctx context.Context, secret string) (*oauth2.Token, error) {
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: t.trust.client(t.host)},
		// A redirect would take the secret to a server that the user never named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	grant := t.grant
	grant.ClientSecret = secret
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
