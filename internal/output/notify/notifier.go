package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output/notify/burrowtemplate"
	"lag_exporter/internal/setting"
)

// The events that a message reports.
const (
	opening = "open"
	closing = "close"
)

// message is one notification.
type message = burrowtemplate.Data

// notifier is valid settings with their defaults filled in, and the sender that they describe.
type notifier struct {
	config.Notifier
	sender sender        // nil for the class null
	gap    time.Duration // the least time between two attempts
	trial  error         // how a template failed on a made-up message; a real one may still work
}

type sender interface {
	// send makes one attempt to deliver a message. Its error holds no secret.
	send(context.Context, message) error
}

// refusal is a failure that is not worth a retry.
type refusal struct{ error }

func (r *refusal) Unwrap() error { return r.error }

func newNotifiers(configs []config.Notifier, logger *slog.Logger) ([]*notifier, error) {
	var notifiers []*notifier
	for i, c := range configs {
		n, err := newNotifier(c, logger)
		if err == nil && slices.ContainsFunc(notifiers, func(other *notifier) bool { return other.Name == n.Name }) {
			err = setting.WithKey("name", fmt.Errorf("two notifiers are named %q; give each a name of its own", n.Name))
		}
		if err != nil {
			return nil, setting.WithKey(setting.Index("", i), err)
		}
		notifiers = append(notifiers, n)
	}
	return notifiers, nil
}

// newNotifier fails with an [*setting.Error].
func newNotifier(c config.Notifier, logger *slog.Logger) (*notifier, error) {
	n := &notifier{Notifier: c.WithDefaults()}
	extras, err := readAll("extras", n.Extras)
	if err != nil {
		return nil, err
	}
	if _, err = n.Password.Read(); err != nil {
		return nil, setting.WithKey("password", err)
	}
	if url, _ := n.URL.Read(); n.Format == "" && strings.HasPrefix(strings.TrimSpace(url), "https://hooks.slack.com/services/") {
		n.Format = "slack"
	}
	if n.Format == "slack" {
		n.gap = time.Second // what Slack allows a webhook
	}
	switch n.Class {
	case config.HTTPNotifier:
		w, err := newWebhook(&n.Notifier, extras)
		if err != nil {
			return nil, err
		}
		n.sender, n.trial = w, tryOut(&n.Notifier, extras, func(m message) error { _, err := w.request(context.Background(), m); return err })
	case config.EmailNotifier:
		e, err := newMailer(&n.Notifier, logger)
		if err != nil {
			return nil, err
		}
		n.sender, n.trial = e, tryOut(&n.Notifier, extras, func(m message) error { _, err := e.compose(m); return err })
	}
	return n, nil
}

// covers reports whether n is told of this group.
func (n *notifier) covers(cluster, id string) bool {
	return (n.Cluster == "" || strings.EqualFold(n.Cluster, cluster)) && n.Groups.Keep(id)
}

// attempt tries once to deliver m. It reads the secrets each time, so
// that a rotated one needs no restart.
func (n *notifier) attempt(ctx context.Context, m message) error {
	extras, err := readAll("extras", n.Extras)
	if err != nil || n.sender == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, n.Timeout)
	defer cancel()
	m.Extras = extras
	return n.sender.send(ctx, m)
}

// loadTemplates returns the user's templates by event. An event without one uses
// the built-in format.
func loadTemplates(c *config.Notifier) (map[string]*burrowtemplate.Template, error) {
	templates := map[string]*burrowtemplate.Template{}
	load := func(event, path string) error {
		if path == "" || event == closing && !*c.SendClose {
			return nil
		}
		text, err := setting.ReadText(path)
		if err == nil && c.Class == config.EmailNotifier && !strings.Contains(strings.ToLower(text), "subject:") {
			err = burrowtemplate.ErrNoSubject
		}
		if err == nil {
			templates[event], err = burrowtemplate.Parse(path, strings.ReplaceAll(text, "\r\n", "\n"))
		}
		return setting.WithKey("template_"+event, err)
	}
	return templates, cmp.Or(load(opening, c.TemplateOpen), load(closing, c.TemplateClose))
}

func readAll(key string, secrets map[string]setting.Secret) (map[string]string, error) {
	values := make(map[string]string, len(secrets))
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		value, err := secrets[name].Read()
		if err != nil {
			return nil, setting.WithKey(key+"."+name, err)
		}
		values[name] = value
	}
	return values, nil
}

func newTLSConfig(c *config.Notifier) (*tls.Config, error) {
	result := &tls.Config{InsecureSkipVerify: c.NoVerify}
	if c.ExtraCA == "" {
		return result, nil
	}
	pem, err := setting.ReadText(c.ExtraCA)
	if err == nil {
		result.RootCAs, err = x509.SystemCertPool()
	}
	if err == nil && !result.RootCAs.AppendCertsFromPEM([]byte(pem)) {
		err = fmt.Errorf("%s holds no PEM certificate", c.ExtraCA)
	}
	return result, setting.WithKey("extra_ca", err)
}

// withoutAddress says what went wrong with a connection in our own words. The
// libraries' errors quote the address or the answer, and either may hold a secret.
func withoutAddress(err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, net.ErrClosed):
		return errors.New("no answer within the timeout")
	case errors.As(err, new(*net.DNSError)):
		return errors.New("the host name could not be resolved")
	case errors.As(err, new(x509.HostnameError)):
		return errors.New("the certificate is for another host")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("the certificate has expired or is not trusted; give its authority as extra_ca")
	case errors.Is(err, io.EOF):
		return errors.New("the receiver closed the connection")
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call
	}
	return errors.New("the exchange broke off; check the port, the proxy, and whether the receiver expects TLS")
}
