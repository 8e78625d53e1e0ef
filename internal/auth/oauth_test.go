package auth

import (
	"context"
	"io"
	"log/slog"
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

func newTokens(url string) *Tokens {
	return must(NewTokens(OAuth{TokenURL: url, Scopes: []string{testauth.Scope}}, "lag", quiet))
}

func TestATokenIsSharedRenewedEarlyAndKeptWhileItsServerIsDown(t *testing.T) {
	server := testauth.NewTokenServer(t)
	source := newTokens(server.URL + "/token")
	var connections sync.WaitGroup
	for range 20 {
		connections.Go(func() { must(source.Get(t.Context(), testauth.ClientSecret)) })
	}
	connections.Wait()
	if n, early := server.Issued.Load(), source.token.Expiry.Sub(source.renewAt).Round(time.Minute); n != 1 || early != 15*time.Minute {
		t.Errorf("%d tokens, renewed %v early; want 1 and 15m", n, early)
	}

	first := source.token.AccessToken
	source.renewAt = time.Now().Add(-time.Second)
	server.Down.Store(true)
	if must(source.Get(t.Context(), testauth.ClientSecret)) != first {
		t.Error("a token that is still good was not used")
	}
	source.token.Expiry = source.renewAt
	if _, err := source.Get(t.Context(), testauth.ClientSecret); err == nil {
		t.Error("an expired token was used")
	}
	server.Down.Store(false)
	if must(source.Get(t.Context(), testauth.ClientSecret)) == first {
		t.Error("the token was not renewed")
	}
}

func TestTheClientSecretReachesNoErrorAndNoOtherServer(t *testing.T) {
	server := testauth.NewTokenServer(t)
	redirect := httptest.NewServer(http.RedirectHandler(server.URL+"/token", http.StatusTemporaryRedirect))
	defer redirect.Close()
	for url, secret := range map[string]string{server.URL + "/token": "hunter2", "http://127.0.0.1:1/?key=hunter2": "dummy", redirect.URL: testauth.ClientSecret} {
		if _, err := newTokens(url).Get(t.Context(), secret); err == nil || strings.Contains(err.Error(), "hunter2") {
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

func TestTheTokenServersCertificateIsVerified(t *testing.T) {
	ca := testauth.NewCA(t)
	server := httptest.NewUnstartedServer(testauth.NewTokenServer(t).Config.Handler)
	server.TLS, server.Config.ErrorLog = ca.Server(nil), slog.NewLogLogger(quiet.Handler(), slog.LevelDebug)
	server.StartTLS()
	defer server.Close()
	for trusted, want := range map[string]bool{ca.CertPEM: true, testauth.NewCA(t).CertPEM: false, "": false} {
		tokens := must(NewTokens(OAuth{TokenURL: server.URL + "/token", Scopes: []string{testauth.Scope}, CA: trusted}, "lag", quiet))
		if _, err := tokens.Get(t.Context(), testauth.ClientSecret); (err == nil) != want {
			t.Errorf("trusting %q: %v", trusted, err)
		}
	}
}

func TestAGivenTokenIsReadForEachConnection(t *testing.T) {
	f, file := testcluster.New(t, testcluster.Config{}), testauth.File(t, "old\n")
	acceptTokens(f, func(token string) error { return setting.Require(token == "new", "", "it has expired") })
	access := must(New(Settings{SASL: SASL{Mechanism: OAuthBearer, OAuth: OAuth{Token: setting.Secret{File: file}}}}, nil, quiet))
	wantRefusal(t, "old", reach(t, access, f.Addrs()))
	testauth.Rewrite(t, file, "new \r\n")
	wantAccess(t, "new", reach(t, access, f.Addrs()))
}
