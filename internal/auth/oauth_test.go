package auth

import (
	"context"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
)

func newTokens(url, secret string) *tokens {
	return &tokens{
		settings: &SASL{Username: "lag", OAuth: OAuth{TokenURL: url, Scopes: []string{testauth.Scope}}},
		secret:   func() string { return secret }, roots: func() *x509.CertPool { return nil },
	}
}

func TestATokenIsSharedRenewedEarlyAndKeptWhileItsServerIsDown(t *testing.T) {
	server := testauth.NewTokenServer(t)
	source := newTokens(server.URL+"/token", testauth.ClientSecret)
	var connections sync.WaitGroup
	for range 20 {
		connections.Go(func() { must(source.get(t.Context())) })
	}
	connections.Wait()
	if n, early := server.Issued.Load(), source.token.Expiry.Sub(source.renewAt).Round(time.Minute); n != 1 || early != 15*time.Minute {
		t.Errorf("%d tokens, renewed %v early; want 1 and 15m", n, early)
	}

	first := source.token.AccessToken
	source.renewAt = time.Now().Add(-time.Second)
	server.Down.Store(true)
	if must(source.get(t.Context())).Token != first {
		t.Error("a token that is still good was not used")
	}
	source.token.Expiry = source.renewAt
	_, err := source.get(t.Context())
	wantRefusal(t, "expired", err)
	server.Down.Store(false)
	if must(source.get(t.Context())).Token == first {
		t.Error("the token was not renewed")
	}
}

func TestTheClientSecretReachesNoErrorAndNoOtherServer(t *testing.T) {
	server := testauth.NewTokenServer(t)
	redirect := httptest.NewServer(http.RedirectHandler(server.URL+"/token", http.StatusTemporaryRedirect))
	defer redirect.Close()
	for url, secret := range map[string]string{server.URL + "/token": "hunter2", "http://127.0.0.1:1/?key=hunter2": "dummy", redirect.URL: testauth.ClientSecret} {
		if _, err := newTokens(url, secret).get(t.Context()); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestATokenServerThatHangsCostsNoMoreThanTheDeadline(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	f := testcluster.New(t, testcluster.Config{})
	acceptTokens(f, func(string) error { return nil })
	access := must(New(Settings{SASL: SASL{Mechanism: OAuthBearer, Username: "lag", Password: setting.Secret{Text: "dummy"}, OAuth: OAuth{TokenURL: server.URL}}}, nil, quiet))
	c := kafka.New(kafka.Config{Servers: f.Addrs(), Options: access.Options})
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	began := time.Now()
	reading := c.Read(false)
	reading.Groups(ctx)
	if err := reading.Err(); err == nil || time.Since(began) >= credentialsTimeout {
		t.Errorf("after %v: %v", time.Since(began), err)
	}
}
