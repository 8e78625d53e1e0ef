package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/mail"
	"net/textproto"
	"strings"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output/notify/burrowtemplate"
	"lag_exporter/internal/setting"
)

const (
	implicitTLSPort = 465
	xoauth2         = "xoauth2" // the auth_type that logs in with a token
	maxReceived     = 1 << 20   // from a mail server, in one attempt
)

// logins has the mechanisms for each auth_type, the preferred one first. Microsoft 365 has LOGIN and no PLAIN.
var logins = map[string][]gomail.SMTPAuthType{
	"none":    nil,
	"plain":   {gomail.SMTPAuthPlain, gomail.SMTPAuthLogin},
	"login":   {gomail.SMTPAuthLogin},
	"crammd5": {gomail.SMTPAuthCramMD5},
}

// mailer delivers by SMTP.
type mailer struct {
	*config.Notifier
	from        *mail.Address
	to          []*mail.Address
	tlsConfig   *tls.Config
	implicitTLS bool
	templates   map[string]*burrowtemplate.Template // by event
	tokens      *auth.Tokens                        // for xoauth2 alone
}

func newMailer(c *config.Notifier, logger *slog.Logger) (*mailer, error) {
	from, fromErr := mail.ParseAddress(c.From)
	to, toErr := mail.ParseAddressList(strings.Join(c.To, ","))
	tlsConfig, tlsErr := newTLSConfig(c)
	templates, templateErr := loadTemplates(c)
	_, knownLogin := logins[c.AuthType]
	err := cmp.Or(
		setting.Require(!strings.ContainsAny(c.Server, "/@: ") || net.ParseIP(c.Server) != nil, "server", "give the host alone, such as smtp.example.com; the port has its own key"),
		setting.Require(c.Port > 0 && c.Port < 1<<16, "port", "give a port, such as 587"),
		setting.Require(fromErr == nil, "from", "give one address, such as kafka@example.com"),
		setting.Require(toErr == nil && len(to) > 0, "to", "give addresses, such as a@example.com, b@example.com"),
		setting.Require(knownLogin || c.AuthType == xoauth2, "auth_type", "give plain, login, crammd5, xoauth2 or none"),
		setting.Require(c.TokenURL == "" || c.AuthType == xoauth2, "token_url", "it needs the auth_type xoauth2"),
		setting.Require(c.AuthType != xoauth2 || c.ClientID != "" && c.Username != "" && c.Password.IsSet(),
			"client_id", "xoauth2 needs the application's client_id, its secret as password, and the mailbox as username"),
		tlsErr, templateErr,
	)
	if err != nil {
		return nil, err
	}
	tlsConfig.ServerName = c.Server
	e := &mailer{Notifier: c, from: from, to: to, tlsConfig: tlsConfig, implicitTLS: c.Port == implicitTLSPort, templates: templates}
	if c.AuthType == xoauth2 {
		e.tokens, err = auth.NewTokens(auth.OAuth{TokenURL: c.TokenURL, Scopes: c.Scopes}, c.ClientID, logger)
	}
	return e, err
}

// compose returns the mail for m.
func (e *mailer) compose(m message) (*gomail.Msg, error) {
	render := plainMail
	if t := e.templates[m.Event]; t != nil {
		render = t.Mail
	}
	content, err := render(m)
	if err != nil {
		return nil, &refusal{err}
	}
	letter := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	letter.FromMailAddress(e.from)
	letter.ToMailAddress(e.to...)
	letter.Subject(fmt.Sprintf("%.500s", content.Subject)) // within SMTP's longest line, even if it cannot be folded
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(gomail.ContentType(content.ContentType), content.Body)
	return letter, nil
}

func (e *mailer) send(ctx context.Context, m message) error {
	letter, err := e.compose(m)
	if err != nil {
		return err
	}
	password, err := e.Password.Read()
	if err != nil {
		return err
	}
	if e.tokens != nil {
		if password, err = e.tokens.Get(ctx, password); err != nil {
			return fmt.Errorf("get an OAuth token: %w", err)
		}
	}
	ctx, closeConnection := context.WithCancel(ctx)
	defer closeConnection()
	client, err := e.connect(ctx, password)
	if err != nil {
		return err
	}
	return e.submit(client, letter)
}

// connect greets the server, by default with this host's name, starts TLS if it is offered, and logs in.
// The connection lasts until ctx ends.
func (e *mailer) connect(ctx context.Context, password string) (*smtp.Client, error) {
	options := []gomail.Option{
		gomail.WithPort(e.Port), gomail.WithTimeout(e.Timeout), gomail.WithTLSConfig(e.tlsConfig), gomail.WithTLSPolicy(gomail.TLSOpportunistic),
		gomail.WithUsername(e.Username), gomail.WithPassword(password),
		gomail.WithDialContextFunc(func(_ context.Context, _, address string) (net.Conn, error) { return e.dial(ctx, address) }),
	}
	if e.implicitTLS {
		options = append(options, gomail.WithSSL())
	}
	if e.Hello != "" {
		options = append(options, gomail.WithHELO(e.Hello))
	}
	if e.tokens != nil { // the library would send a token without TLS
		options = append(options, gomail.WithSMTPAuth(gomail.SMTPAuthXOAUTH2), gomail.WithTLSPolicy(gomail.TLSMandatory))
	}
	if mechanisms := logins[e.AuthType]; mechanisms != nil {
		options = append(options, gomail.WithOpportunisticSMTPAuth(mechanisms...))
	}
	dialer, err := gomail.NewClient(e.Server, options...)
	if err != nil {
		return nil, err
	}
	client, err := dialer.DialToSMTPClientWithContext(ctx)
	switch {
	case errors.Is(err, smtp.ErrUnencrypted) || strings.Contains(fmt.Sprint(err), "not support STARTTLS"):
		return nil, errors.New("the mail server offers no TLS, so the password was not sent")
	case errors.Is(err, gomail.ErrNoSupportedAuthDiscovered) || errors.Is(err, gomail.ErrXOauth2AuthNotSupported) || strings.Contains(fmt.Sprint(err), "not support SMTP AUTH"):
		return nil, errors.New("the mail server offers no login that fits auth_type; it may want TLS, or another port")
	case strings.HasPrefix(fmt.Sprint(err), "SMTP AUTH failed"): // the library names the step only in words
		return nil, smtpError("login", err)
	}
	return client, smtpError("greeting", err)
}

func (e *mailer) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	limited := &limitedConn{conn, maxReceived}
	if e.implicitTLS {
		return tls.Client(limited, e.tlsConfig), nil
	}
	return limited, nil
}

// limitedConn fails once it has received too much. The library keeps a reply of any length in memory.
type limitedConn struct {
	net.Conn
	left int
}

var errTooMuch = fmt.Errorf("the mail server sent more than %d MiB", maxReceived>>20)

func (c *limitedConn) Read(p []byte) (int, error) {
	if c.left <= 0 {
		return 0, errTooMuch
	}
	n, err := c.Conn.Read(p)
	c.left -= n
	return n, err
}

// submit still sends to the other recipients if one is refused for good.
func (e *mailer) submit(client *smtp.Client, letter *gomail.Msg) error {
	if err := client.Mail(envelope(e.from)); err != nil {
		return smtpError("sender", err)
	}
	var refused []error
	for _, to := range e.to {
		if err := smtpError("recipient "+to.Address, client.Rcpt(envelope(to))); errors.As(err, new(*refusal)) {
			refused = append(refused, err)
		} else if err != nil {
			return err
		}
	}
	if len(refused) < len(e.to) {
		data, err := client.Data()
		if err == nil {
			_, err = letter.WriteTo(data)
			err = cmp.Or(err, data.Close())
		}
		if err != nil {
			return smtpError("message", err)
		}
	}
	_ = client.Quit() // the server has taken the message
	return errors.Join(refused...)
}

// envelope returns an address as SMTP takes it: in angle brackets, and without a name.
func envelope(a *mail.Address) string { return (&mail.Address{Address: a.Address}).String() }

// smtpError keeps only the code of a server's reply, whose text may repeat a password.
func smtpError(step string, err error) error {
	reply, ok := errors.AsType[*textproto.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errTooMuch):
		return errTooMuch
	case !ok:
		return fmt.Errorf("%s: %w", step, withoutAddress(err))
	}
	err = fmt.Errorf("%s: the mail server answered %d", step, reply.Code)
	if reply.Code >= 500 {
		return &refusal{err}
	}
	return err
}
