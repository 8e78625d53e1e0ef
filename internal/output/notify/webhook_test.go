package notify

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

var stopped = about(opening, group("billing", lag.Stop))

func TestOpenAndCloseHaveTheirOwnMethodURLAndTemplate(t *testing.T) {
	url, requests := receive(t)
	n := mustNotifier(t, config.Notifier{
		URL: secret(url + "/alerts"), Method: "put", TemplateOpen: file(t, "\uFEFF{\"key\":\"{{.Extras.key}}\",\r\n\"g\":\"{{.Group}}\"}"),
		URLClose: secret(url + "/alerts/{{.ID}}"), MethodClose: "DELETE", TemplateClose: file(t, "{{.Result.Status}}"),
		Username: "user", Password: secret("dummy"), Extras: map[string]setting.Secret{"key": secret("k")},
	})
	check(t, n.attempt(t.Context(), stopped))
	r := next(t, requests)
	equal(t, r.Method+" "+r.RequestURI+" "+r.body, "PUT /alerts {\"key\":\"k\",\n\"g\":\"billing\"}")
	user, password, _ := r.BasicAuth()
	equal(t, r.Header.Get("Content-Type")+" "+user+" "+password, "application/json user dummy")

	check(t, n.attempt(t.Context(), about(closing, group("billing", lag.OK))))
	r = next(t, requests)
	equal(t, r.Method+" "+r.RequestURI+" "+r.body, "DELETE /alerts/id-1 OK")
}

func TestTheContentTypeChoosesTheEscaping(t *testing.T) {
	url, requests := receive(t)
	n := mustNotifier(t, config.Notifier{URL: secret(url), TemplateOpen: file(t, "g={{.Group}}"),
		Headers: map[string]setting.Secret{"content-type": secret("application/x-www-form-urlencoded")}})
	check(t, n.attempt(t.Context(), about(opening, group("a&b", lag.Stop))))
	equal(t, next(t, requests).body, "g=a%26b")
}

func TestASlackURLAloneChoosesSlacksFormat(t *testing.T) {
	w := mustNotifier(t, config.Notifier{URL: secret("https://hooks.slack.com/services/dummy")}).sender.(*webhook)
	body, err := w.body(stopped, "") // rendered, never sent
	check(t, err)
	equal(t, strings.HasPrefix(body, `{"text":`), true)
}

func TestRotatedSecretsAreUsedAtOnce(t *testing.T) {
	url, requests := receive(t)
	urlFile, tokenFile := file(t, url+"/old\r\n"), file(t, "old\n")
	n := mustNotifier(t, config.Notifier{URL: setting.Secret{File: urlFile}, Headers: map[string]setting.Secret{"Authorization": {File: tokenFile}}})
	check(t, errors.Join(os.WriteFile(urlFile, []byte(url+"/new\r\n"), 0o600), os.WriteFile(tokenFile, []byte("new\n"), 0o600)))
	check(t, n.attempt(t.Context(), stopped))
	r := next(t, requests)
	equal(t, r.RequestURI+" "+r.Header.Get("Authorization"), "/new new")
}

func TestOnlyAPassingFailureIsRetried(t *testing.T) {
	for code, retry := range map[int]bool{302: false, 307: false, 400: false, 404: false, 408: true, 429: true, 500: true, 503: true} {
		url, requests := receive(t, code)
		err := mustNotifier(t, config.Notifier{URL: secret(url + "/hunter2")}).attempt(t.Context(), stopped)
		asked, _ := errors.AsType[*retryAfter](err)
		if err == nil || errors.As(err, new(*refusal)) == retry || retry && asked.wait != 7*time.Second || len(requests) != 1 || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%d: got %v after %d requests", code, err, len(requests))
		}
	}
}

// tlsServer returns an HTTPS server, and a file with its certificate.
func tlsServer(t *testing.T, handler http.HandlerFunc) (*httptest.Server, string) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, file(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

func TestACertificateIsVerifiedUnlessThatIsTurnedOff(t *testing.T) {
	server, ca := tlsServer(t, func(http.ResponseWriter, *http.Request) {})
	attempt := func(c config.Notifier) error {
		c.URL = secret(server.URL)
		return mustNotifier(t, c).attempt(t.Context(), stopped)
	}
	check(t, attempt(config.Notifier{ExtraCA: ca}))
	check(t, attempt(config.Notifier{NoVerify: true}))
	equal(t, attempt(config.Notifier{}).Error(), "the certificate has expired or is not trusted; give its authority as extra_ca")
}

func TestAConnectionErrorNamesItsCauseButNotTheURL(t *testing.T) {
	server, ca := tlsServer(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		<-r.Context().Done()
	})
	c := config.Notifier{URL: secret(server.URL + "/hunter2"), ExtraCA: ca, Timeout: 50 * time.Millisecond}
	equal(t, mustNotifier(t, c).attempt(t.Context(), stopped).Error(), "no answer within the timeout")
	server.Close()
	c.Timeout = time.Minute
	equal(t, mustNotifier(t, c).attempt(t.Context(), stopped).Error(), "connect: connection refused")
}
