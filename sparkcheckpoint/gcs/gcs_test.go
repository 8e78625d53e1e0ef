package gcs

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

// The contract is tested on fake-gcs-server, in e2e/stores. Every test here gives
// credentials or a plain HTTP endpoint, since the default ones ask a metadata address.

func TestGivenCredentialsBecomeABearerToken(t *testing.T) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/revoked" {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token":"for-%s","token_type":"Bearer","expires_in":3600}`, r.URL.Path[1:])
	}))
	defer tokens.Close()
	storage := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(r.Header.Get("Authorization")))
	}))
	defer storage.Close()
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	key := func(pem, tokenURL string) string {
		return fmt.Sprintf(`{"type":"service_account","client_email":"lag@example.test","private_key":%q,"token_uri":%q}`, pem, tokenURL)
	}
	pem := testauth.PEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(private))
	federation := fmt.Sprintf(`{"type":"external_account","audience":"pool","subject_token_type":"urn:ietf:params:oauth:token-type:jwt",`+
		`"token_url":%q,"credential_source":{"file":%q}}`, tokens.URL+"/federation", testauth.File(t, "hunter"))

	for name, test := range map[string]struct{ file, want string }{
		"a key":                  {key(pem, tokens.URL+"/key"), "Bearer for-key"},
		"as saved on Windows":    {"\ufeff" + key(pem, tokens.URL+"/key") + "\r\n", "Bearer for-key"},
		"a federation":           {federation, "Bearer for-federation"},
		"a revoked key":          {key(pem, tokens.URL+"/revoked"), "invalid_grant"},
		"a damaged key":          {key("hunter", tokens.URL+"/key"), "private key should be"},
		"no token server":        {key(pem, "http://127.0.0.1:1"), "connection refused"},
		"something else as file": {"hunter", "not a JSON key file"},
	} {
		settings := Settings{Endpoint: storage.URL, Credentials: setting.Secret{File: testauth.File(t, test.file)}}
		store := settings.Opener(func(string) {})("b").(*objectstore.Store)
		store.Client.Transport.TLSClientConfig = storage.Client().Transport.(*http.Transport).TLSClientConfig
		data, err := store.Get(t.Context(), "0")
		got := fmt.Sprintf("%s %v", data, err)
		if !strings.Contains(got, test.want) || strings.Contains(got, "hunter") || err != nil && lag.ReasonOf(err) != lag.Unauthenticated {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestARefusalNamesTheFix(t *testing.T) {
	const denial = `{"error":{"code":403,"message":"lag@example.test does not have access."}}`
	for _, test := range []struct {
		operation string
		status    int
		body      string
		reason    lag.Reason
		want      string
	}{
		{sparkcheckpoint.OpList, 403, denial, lag.Denied, "grant storage.objects.list on the bucket, as roles/storage.objectViewer does: lag@example.test"},
		{sparkcheckpoint.OpGet, 403, "no access to offsets/7", lag.Denied, "grant storage.objects.get"},
		{sparkcheckpoint.OpList, 401, "", lag.Unauthenticated, "check the exporter's Google credentials"},
		{sparkcheckpoint.OpList, 404, "", lag.NotFound, "no such bucket"},
		{sparkcheckpoint.OpList, 400, `{"error":{"message":"Bucket is a requester pays bucket"}}`, lag.Unsupported, "requester pays"},
		{sparkcheckpoint.OpGet, 429, "", lag.Throttled, ""},
	} {
		reason, got := bucket{}.Explain(test.operation, &http.Response{StatusCode: test.status}, []byte(test.body))
		if reason != test.reason || !strings.Contains(got, test.want) || strings.Contains(got, "offsets/7") {
			t.Errorf("got %s: %s; want %+v", reason, got, test)
		}
	}
}
