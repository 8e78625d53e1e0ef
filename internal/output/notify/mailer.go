package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/smtp"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output/notify/burrowtemplate"
	"lag_exporter/internal/setting"
)

// mailer delivers by SMTP.
type mailer struct {
	*config.Notifier
	from        *mail.Address
	to          []*mail.Address
	tlsConfig   *tls.Config
	implicitTLS bool
	templates   map[string]*burrowtemplate.Template // by event
}

func newMailer(c *config.Notifier) (*mailer, error) {
	from, fromErr := mail.ParseAddress(c.From)
	to, toErr := mail.ParseAddressList(strings.Join(c.To, ","))
	tlsConfig, tlsErr := newTLSConfig(c)
	templates, templateErr := loadTemplates(c)
	err := cmp.Or(
		setting.Require(!strings.ContainsAny(c.Server, "/@: ") || net.ParseIP(c.Server) != nil, "server", "give the host alone, such as smtp.example.com; the port has its own key"),
		setting.Require(c.Port > 0 && c.Port < 1<<16, "port", "give a port, such as 587"),
		setting.Require(fromErr == nil, "from", "give one address, such as kafka@example.com"),
		setting.Require(toErr == nil && len(to) > 0, "to", "give addresses, such as a@example.com, b@example.com"),
		setting.Require(c.AuthType == "none" || c.AuthType == "plain" || c.AuthType == "crammd5", "auth_type", "give plain, crammd5 or none"),
		tlsErr, templateErr,
	)
	if err != nil {
		return nil, err
	}
	tlsConfig.ServerName = c.Server
	return &mailer{c, from, to, tlsConfig, c.Port == implicitTLSPort, templates}, nil
}

const implicitTLSPort = 465

// compose returns the mail for m, with its headers, as it is sent.
func (e *mailer) compose(m message) ([]byte, error) {
	render := plainMail
	if t := e.templates[m.Event]; t != nil {
		render = t.Mail
	}
	content, err := render(m)
	if err != nil {
		return nil, &refusal{err}
	}
	var to []string
	for _, a := range e.to {
		to = append(to, a.String())
	}
	var letter bytes.Buffer
	for _, line := range []string{
		"From: " + e.from.String(),
		"To: " + strings.Join(to, ",\r\n "),
		"Subject: " + encodeSubject(content.Subject),
		"Date: " + time.Now().Format(time.RFC1123Z),
		"Message-ID: <" + rand.Text() + e.from.Address[strings.LastIndex(e.from.Address, "@"):] + ">",
		"Auto-Submitted: auto-generated",
		"MIME-Version: 1.0",
		"Content-Type: " + content.ContentType + "; charset=UTF-8",
		"Content-Transfer-Encoding: quoted-printable",
		"",
	} {
		letter.WriteString(line + "\r\n")
	}
	body := quotedprintable.NewWriter(&letter)
	_, err = io.WriteString(body, content.Body)
	err = cmp.Or(err, body.Close())
	return letter.Bytes(), err
}

// encodeSubject cuts and folds a subject, to stay within SMTP's longest line.
func encodeSubject(text string) string {
	return strings.ReplaceAll(mime.QEncoding.Encode("UTF-8", fmt.Sprintf("%.500s", text)), "?= =?", "?=\r\n =?")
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
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(e.Server, strconv.Itoa(e.Port)))
	if err != nil {
		return withoutAddress(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	client, err := e.greet(conn)
	if err != nil {
		return smtpError("greeting", err)
	}
	if err := e.logIn(client, password); err != nil {
		return err
	}
	return e.submit(client, letter)
}

func (e *mailer) greet(conn net.Conn) (*smtp.Client, error) {
	if e.implicitTLS {
		conn = tls.Client(conn, e.tlsConfig)
	}
	client, err := smtp.NewClient(conn, e.Server)
	if err != nil {
		return nil, err
	}
	if offered, _ := client.Extension("STARTTLS"); offered && !e.implicitTLS {
		err = client.StartTLS(e.tlsConfig)
	}
	return client, err
}

func (e *mailer) logIn(client *smtp.Client, password string) error {
	switch e.AuthType {
	case "crammd5":
		return smtpError("login", client.Auth(smtp.CRAMMD5Auth(e.Username, password)))
	case "plain":
		plain := smtp.PlainAuth("", e.Username, password, e.Server)
		_, encrypted := client.TLSConnectionState()
		// net/smtp refuses to send a password in the clear, with an error that has no type.
		// Provoking that error here tells it apart from a broken connection.
		if _, _, err := plain.Start(&smtp.ServerInfo{Name: e.Server, TLS: encrypted}); err != nil {
			return errors.New("the mail server offers no TLS, so the password was not sent")
		}
		return smtpError("login", client.Auth(plain))
	}
	return nil
}

// submit still sends to the other recipients if one is refused for good.
func (e *mailer) submit(client *smtp.Client, letter []byte) error {
	if err := client.Mail(e.from.Address); err != nil {
		return smtpError("sender", err)
	}
	var refused []error
	for _, to := range e.to {
		if err := smtpError("recipient "+to.Address, client.Rcpt(to.Address)); errors.As(err, new(*refusal)) {
			refused = append(refused, err)
		} else if err != nil {
			return err
		}
	}
	if len(refused) < len(e.to) {
		data, err := client.Data()
		if err == nil {
			_, err = data.Write(letter)
			err = cmp.Or(err, data.Close())
		}
		if err != nil {
			return smtpError("message", err)
		}
	}
	_ = client.Quit() // the server has taken the message
	return errors.Join(refused...)
}

// smtpError keeps only the code of a server's reply, whose text may repeat a password.
func smtpError(step string, err error) error {
	reply, ok := errors.AsType[*textproto.Error](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return fmt.Errorf("%s: %w", step, withoutAddress(err))
	}
	err = fmt.Errorf("%s: the mail server answered %d", step, reply.Code)
	if reply.Code >= 500 {
		return &refusal{err}
	}
	return err
}
