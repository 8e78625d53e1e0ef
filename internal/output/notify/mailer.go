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
	"regexp"
	"strconv"
	"strings"
	"time"

	"lag_exporter/internal/setting"
)

// mailer delivers by SMTP.
type mailer struct {
	*Config
	from        *mail.Address
	to          []*mail.Address
	tlsConfig   *tls.Config
	implicitTLS bool
	texts       map[string]*form // by event
}

// The lines of a template that are headers, as Burrow has them.
var (
	subjectLine = regexp.MustCompile(`^\s*(?i:Subject):[ \t]*(.*)\n?`)
	typeLine    = regexp.MustCompile(`(?mi)^Content-Type:[ \t]*([\w.+-]+/[\w.+-]+).*\n?`)
	versionLine = regexp.MustCompile(`(?mi)^MIME-version:.*\n?`)
)

func newMailer(c *Config) (*mailer, error) {
	from, fromErr := mail.ParseAddress(c.From)
	to, toErr := mail.ParseAddressList(strings.Join(c.To, ","))
	tlsConfig, tlsErr := c.tls()
	texts, textErr := loadForms(c, "email", func(text string) (syntax, error) {
		if !strings.Contains(strings.ToLower(text), "subject:") {
			return inText, errNoSubject
		}
		return syntaxOf(typeLine.FindString(text), inText), nil
	})
	err := cmp.Or(
		setting.Require(!strings.ContainsAny(c.Server, "/@: ") || net.ParseIP(c.Server) != nil, "server", "give the host alone, such as smtp.example.com; the port has its own key"),
		setting.Require(c.Port > 0 && c.Port < 1<<16, "port", "give a port, such as 587"),
		setting.Require(fromErr == nil, "from", "give one address, such as kafka@example.com"),
		setting.Require(toErr == nil && len(to) > 0, "to", "give addresses, such as a@example.com, b@example.com"),
		setting.Require(c.AuthType == "none" || c.AuthType == "plain" || c.AuthType == "crammd5", "auth_type", "give plain, crammd5 or none"),
		tlsErr, textErr,
	)
	if err != nil {
		return nil, err
	}
	tlsConfig.ServerName = c.Server
	return &mailer{c, from, to, tlsConfig, c.Port == implicitTLSPort, texts}, nil
}

const implicitTLSPort = 465

var errNoSubject = &refusal{errors.New(`the template must begin with "Subject: "`)}

// compose finds the headers while ids are still masked, so that none can pose as one.
func (e *mailer) compose(m message) ([]byte, error) {
	f := e.texts[m.Event]
	text, err := f.execute(m)
	if err != nil {
		return nil, err
	}
	subject := subjectLine.FindStringSubmatch(text)
	if subject == nil {
		return nil, errNoSubject
	}
	text, contentType := text[len(subject[0]):], "text/plain"
	if line := typeLine.FindStringSubmatch(text); line != nil {
		contentType = line[1]
	}
	text = strings.TrimLeft(versionLine.ReplaceAllString(typeLine.ReplaceAllString(text, ""), ""), "\n")

	var to []string
	for _, a := range e.to {
		to = append(to, a.String())
	}
	var letter bytes.Buffer
	for _, line := range []string{
		"From: " + e.from.String(),
		"To: " + strings.Join(to, ",\r\n "),
		"Subject: " + encodeSubject(subject[1]),
		"Date: " + time.Now().Format(time.RFC1123Z),
		"Message-ID: <" + rand.Text() + e.from.Address[strings.LastIndex(e.from.Address, "@"):] + ">",
		"Auto-Submitted: auto-generated",
		"MIME-Version: 1.0",
		"Content-Type: " + contentType + "; charset=UTF-8",
		"Content-Transfer-Encoding: quoted-printable",
		"",
	} {
		letter.WriteString(line + "\r\n")
	}
	body := quotedprintable.NewWriter(&letter)
	_, err = io.WriteString(body, restore(text, f.syntax.escape))
	err = cmp.Or(err, body.Close())
	return letter.Bytes(), err
}

func encodeSubject(masked string) string {
	// A mail reader would decode what follows "=?".
	text := restore(masked, func(id string) string { return strings.ReplaceAll(oneLine(id), "=?", "= ?") })
	// Cut and folded, to stay within SMTP's longest line.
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
		// Asked beforehand, to tell the library's objection from a broken connection.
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
		if err := smtpError("recipient "+to.Address, client.Rcpt(to.Address)); is[*refusal](err) {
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

// smtpError leaves out the server's words, which may repeat what it was sent.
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
