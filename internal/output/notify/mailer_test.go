package notify

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"lag_exporter/internal/config"
	"lag_exporter/internal/testauth"
	"lag_exporter/lag"
)

type letter struct {
	*mail.Message
	subject, text string
}

func readLetter(t *testing.T, raw io.Reader) letter {
	t.Helper()
	m, err := mail.ReadMessage(raw)
	check(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	check(t, err)
	text, err := io.ReadAll(quotedprintable.NewReader(m.Body))
	check(t, err)
	return letter{m, subject, strings.ReplaceAll(string(text), "\r\n", "\n")}
}

// session is one visit to a mail server that knows the password "dummy", and
// answers a recipient such as 550@example.com with that code.
type session struct {
	conn      *smtp.Conn
	delivered chan<- session
	offered   []string // the mechanisms

	encrypted bool
	greeting  string
	login     string
	to        []string
	data      []byte
}

func (s *session) Reset()                               {}
func (s *session) Logout() error                        { return nil }
func (s *session) Mail(string, *smtp.MailOptions) error { return nil }
func (s *session) AuthMechanisms() []string             { return s.offered }

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	s.login = mechanism
	return s, nil
}

func (s *session) Next(response []byte) (challenge []byte, done bool, err error) {
	if response == nil {
		return []byte("challenge"), false, nil
	}
	switch got := string(response); {
	case s.login == "LOGIN" && got == "user":
		return []byte("Password:"), false, nil
	case s.login == "LOGIN" && got == "dummy", s.login == "XOAUTH2" && strings.HasPrefix(got, "user=user\x01auth=Bearer ey"):
		return nil, true, nil
	}
	digest := hmac.New(md5.New, []byte("dummy"))
	digest.Write([]byte("challenge"))
	if got := string(response); got != "\x00user\x00dummy" && got != fmt.Sprintf("user %x", digest.Sum(nil)) {
		err = &smtp.SMTPError{Code: 535, Message: fmt.Sprintf("%q is wrong", got)}
	}
	return nil, true, err
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	var code int
	if _, err := fmt.Sscanf(to, "%d@", &code); err == nil {
		return &smtp.SMTPError{Code: code}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) (err error) {
	_, s.encrypted = s.conn.TLSConnectionState()
	s.greeting = s.conn.Hostname()
	s.data, err = io.ReadAll(r)
	s.delivered <- *s
	return err
}

func listenForMail(t *testing.T) (net.Listener, config.Notifier) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l, config.Notifier{Server: "127.0.0.1", Port: l.Addr().(*net.TCPAddr).Port, From: "Kafka <kafka@example.com>", To: []string{"a@example.com"}}
}

// mailServer starts a server with the encryption "none", "starttls" or "implicit".
func mailServer(t *testing.T, encryption string, offered ...string) (config.Notifier, chan session) {
	if offered == nil {
		offered = []string{"CRAM-MD5", "LOGIN", "PLAIN"}
	}
	l, c := listenForMail(t)
	delivered := make(chan session, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &session{conn: conn, delivered: delivered, offered: offered}, nil
	}))
	server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0)
	if encryption != "none" {
		https, ca := tlsServer(t, nil)
		c.ExtraCA, server.TLSConfig = ca, &tls.Config{Certificates: https.TLS.Certificates}
	}
	if encryption == "implicit" {
		l = tls.NewListener(l, server.TLSConfig)
	}
	go func() { _ = server.Serve(l) }()
	return c, delivered
}

func TestTheBuiltInMailReachesEveryRecipient(t *testing.T) {
	c, delivered := mailServer(t, "none")
	c.To = []string{"a@example.com, Ops <b@example.com>", "c@example.com"}
	check(t, mustNotifier(t, c).attempt(t.Context(), stopped))
	s := next(t, delivered)
	got := readLetter(t, bytes.NewReader(s.data))
	equal(t, strings.Join(s.to, " "), "a@example.com b@example.com c@example.com")
	equal(t, got.subject, "[ERR] billing on prod")
	equal(t, got.text, `Group:    billing (consumer)
Cluster:  prod
Status:   ERR
Urgency:  page
Lag:      40
Since:    2027-01-02 03:04:05 UTC
Incident: id-1

STOP    orders partition 0, lag 40, read by client at /127.0.0.1
`)
}

func TestAMailTemplateSetsItsContentType(t *testing.T) {
	c, delivered := mailServer(t, "none")
	c.TemplateOpen = file(t, "\uFEFFSubject: Über {{.Group}}\r\nMIME-version: 1.0;\r\nContent-Type: text/html; charset=\"UTF-8\";\r\n\r\n<b>{{.Group}}</b>\r\n")
	check(t, mustNotifier(t, c).attempt(t.Context(), about(opening, group("<i>", lag.Stop))))
	got := readLetter(t, bytes.NewReader(next(t, delivered).data))
	equal(t, got.subject+"|"+got.Header.Get("Content-Type")+"|"+got.text, "Über <i>|text/html; charset=UTF-8|<b>&lt;i&gt;</b>\n")
}

func TestTheLongestGroupIDFitsInAMail(t *testing.T) {
	c, delivered := mailServer(t, "none")
	for _, piece := range []string{"g", "世"} {
		check(t, mustNotifier(t, c).attempt(t.Context(), about(opening, group(strings.Repeat(piece, 32767/len(piece)), lag.Stop))))
		for line := range bytes.Lines(next(t, delivered).data) {
			equal(t, len(line) <= 1000, true)
		}
	}
}

func TestMailLogsInOverTLS(t *testing.T) {
	for _, encryption := range []string{"starttls", "implicit"} {
		for authType, mechanism := range map[string]string{"": "PLAIN", "login": "LOGIN", "CramMD5": "CRAM-MD5", "none": ""} {
			c, delivered := mailServer(t, encryption)
			c.AuthType, c.Username, c.Password = authType, "user", secret("dummy")
			n := mustNotifier(t, c)
			n.sender.(*mailer).implicitTLS = encryption == "implicit" // a test cannot listen on 465
			check(t, n.attempt(t.Context(), stopped))
			s := next(t, delivered)
			equal(t, s.login, mechanism)
			equal(t, s.encrypted, true)
		}
	}
}

func TestAMailFailureNamesItsStep(t *testing.T) {
	for _, test := range []struct {
		change    func(*config.Notifier)
		want      string
		final     bool
		delivered int
	}{
		{func(c *config.Notifier) { c.Username, c.Password = "user", secret("hunter2") }, "login: the mail server answered 535", true, 0},
		{func(c *config.Notifier) { c.To = append(c.To, "550@example.com") }, "recipient 550@example.com: the mail server answered 550", true, 1},
		{func(c *config.Notifier) { c.To = append(c.To, "451@example.com") }, "recipient 451@example.com: the mail server answered 451", false, 0},
		{func(c *config.Notifier) { c.ExtraCA = "" }, "greeting: the certificate has expired or is not trusted; give its authority as extra_ca", false, 0},
	} {
		c, delivered := mailServer(t, "starttls")
		test.change(&c)
		err := mustNotifier(t, c).attempt(t.Context(), stopped)
		equal(t, fmt.Sprint(err), test.want)
		equal(t, errors.As(err, new(*refusal)), test.final)
		equal(t, len(delivered), test.delivered)
	}
}

func TestASilentMailServerTimesOut(t *testing.T) {
	_, c := listenForMail(t)
	c.Timeout = 50 * time.Millisecond
	equal(t, strings.HasSuffix(fmt.Sprint(mustNotifier(t, c).attempt(t.Context(), stopped)), "no answer within the timeout"), true)
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	for _, piece := range []string{"220 and more ", "220-and more\r\n"} {
		l, c := listenForMail(t)
		go func() {
			conn, err := l.Accept()
			for err == nil {
				_, err = io.WriteString(conn, strings.Repeat(piece, 1000))
			}
		}()
		equal(t, fmt.Sprint(mustNotifier(t, c).attempt(t.Context(), stopped)), errTooMuch.Error())
	}
}

func TestTheGreetingNamesThisHost(t *testing.T) {
	host, err := os.Hostname()
	check(t, err)
	for hello, want := range map[string]string{"": host, "lag.example.com": "lag.example.com"} {
		c, delivered := mailServer(t, "starttls")
		c.Hello = hello
		check(t, mustNotifier(t, c).attempt(t.Context(), stopped))
		equal(t, next(t, delivered).greeting, want)
	}
}

func TestAServerWithTheLoginsOfMicrosoft365TakesAPasswordOrAToken(t *testing.T) {
	c, delivered := mailServer(t, "starttls", "LOGIN", "XOAUTH2")
	c.Username, c.Password = "user", secret("dummy")
	check(t, mustNotifier(t, c).attempt(t.Context(), stopped))
	equal(t, next(t, delivered).login, "LOGIN")

	tokens := testauth.NewTokenServer(t)
	c.TokenURL, c.ClientID, c.Scopes, c.Password = tokens.URL+"/token", "application", []string{testauth.Scope}, secret(testauth.ClientSecret)
	n := mustNotifier(t, c)
	for range 2 {
		check(t, n.attempt(t.Context(), stopped))
		equal(t, next(t, delivered).login, "XOAUTH2")
	}
	equal(t, tokens.Issued.Load(), 1)

	unencrypted, _ := mailServer(t, "none", "XOAUTH2")
	c.Port = unencrypted.Port
	equal(t, fmt.Sprint(mustNotifier(t, c).attempt(t.Context(), stopped)), "the mail server offers no TLS, so the password was not sent")
}
