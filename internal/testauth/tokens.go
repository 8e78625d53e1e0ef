package testauth

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// What a [TokenServer] asks of its clients, and puts in its tokens.
const (
	ClientSecret = "dummy-client-secret"
	Scope        = "kafka"
	Audience     = "brokers"
	Issuer       = "testauth"
)

// TokenServer gives signed tokens at /token for the client credentials grant,
// with the client id as their subject, and [Audience] unless another is asked for. Its key is at /jwks.
type TokenServer struct {
	*httptest.Server
	Issued   atomic.Int64
	Lifetime atomic.Int64 // in seconds; an hour at first
	Down     atomic.Bool

	key *rsa.PrivateKey
}

// NewTokenServer starts one on loopback, for as long as the test runs.
func NewTokenServer(t testing.TB) *TokenServer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	s, mux := &TokenServer{key: key}, http.NewServeMux()
	s.Lifetime.Store(3600)
	mux.HandleFunc("POST /token", s.token)
	mux.HandleFunc("GET /jwks", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"1","alg":"RS256","use":"sig","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
	})
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

var encode = base64.RawURLEncoding.EncodeToString

func (s *TokenServer) token(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	client, secret, _ := r.BasicAuth()
	if s.Down.Load() || secret != ClientSecret || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != Scope {
		// It echoes the request, as careless servers do.
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret+r.Form.Encode())
		return
	}
	now, lifetime := time.Now().Unix(), s.Lifetime.Load()
	signed := encode([]byte(`{"alg":"RS256","kid":"1","typ":"JWT"}`)) + "." + encode(fmt.Appendf(nil,
		`{"sub":%q,"scope":%q,"aud":%q,"iss":%q,"iat":%d,"exp":%d,"jti":"%d"}`, client, Scope, cmp.Or(r.FormValue("audience"), Audience), Issuer, now, now+lifetime+1, s.Issued.Add(1)))
	sum := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, s.key, crypto.SHA256, sum[:])
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%d}`, signed+"."+encode(signature), lifetime)
}
