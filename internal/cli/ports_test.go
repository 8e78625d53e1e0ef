package cli

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"lag_exporter/internal/testauth"
)

func TestTLSAndBasicAuthCoverEveryRoute(t *testing.T) {
	ca := testauth.NewCA(t)
	id := ca.Issue("exporter")
	hash, _ := bcrypt.GenerateFromPassword([]byte("dummy"), bcrypt.MinCost)
	p := startProgram(t, nil, "--kafka.server=127.0.0.1:1", "--web.config.file="+testauth.File(t, fmt.Sprintf(
		"tls_server_config: {cert_file: %s, key_file: %s}\nbasic_auth_users: {admin: %q}", testauth.File(t, id.CertPEM), testauth.File(t, id.KeyPEM), hash)))
	addr := strings.TrimPrefix(p.url, "http://")
	for _, path := range []string{"/", "/metrics", "/-/healthy", "/-/ready", "/v3/kafka", "/burrow/admin", "/no-such-page"} {
		plain, stranger, wrong := testauth.StatusOf(ca, p.url+path), testauth.StatusOf(ca, "https://"+addr+path), testauth.StatusOf(ca, "https://admin:wrong@"+addr+path)
		if plain == http.StatusOK || stranger != http.StatusUnauthorized || wrong != http.StatusUnauthorized {
			t.Errorf("%s: without TLS %d, without a password %d, with a wrong one %d", path, plain, stranger, wrong)
		}
	}
	if got := testauth.StatusOf(ca, "https://admin:dummy@"+addr+"/metrics"); got != http.StatusOK {
		t.Errorf("with the password: %d", got)
	}
	p.terminate()
}
