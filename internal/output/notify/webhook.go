package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output/notify/burrowtemplate"
	"lag_exporter/internal/setting"
)

// webhook delivers by HTTP.
type webhook struct {
	*config.Notifier
	client    *http.Client
	templates map[string]*burrowtemplate.Template // by event
	builtIn   func(message) (string, error)       // for an event without a template
}

// retryAfter is a receiver's request to be sent nothing for a while.
type retryAfter struct {
	error
	wait time.Duration
}

func newWebhook(c *config.Notifier, extras map[string]string) (*webhook, error) {
	w := &webhook{Notifier: c}
	_, openErr := address(c.URL, sample(burrow.Error, extras))
	_, closeErr := address(c.URLClose, sample(burrow.OK, extras))
	_, headerErr := w.header()
	tlsConfig, tlsErr := newTLSConfig(c)
	err := cmp.Or(
		setting.WithKey("url", unlessCausedByData(openErr)), setting.WithKey("url_close", unlessCausedByData(closeErr)), headerErr, tlsErr,
		setting.Require(httpguts.ValidHeaderFieldName(c.Method), "method", "give one word, such as POST"),
		setting.Require(httpguts.ValidHeaderFieldName(c.MethodClose), "method_close", "give one word, such as DELETE"),
	)
	if err != nil {
		return nil, err
	}
	w.client = &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{KeepAlive: c.KeepAlive}).DialContext,
			TLSClientConfig:     tlsConfig,
			TLSHandshakeTimeout: c.Timeout,
			DisableKeepAlives:   c.DisableKeepAlive,
			MaxIdleConnsPerHost: parallelism,
			IdleConnTimeout:     90 * time.Second,
		},
		// Following a redirect would hand the headers to another host, or drop the body and report success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	w.builtIn = jsonBody
	if c.Format == "slack" {
		w.builtIn = slackBody
	}
	w.templates, err = loadTemplates(c)
	return w, err
}

// unlessCausedByData drops an error that the made-up message may have caused.
func unlessCausedByData(err error) error {
	if errors.Is(err, burrowtemplate.ErrURLFailed) {
		return nil
	}
	return err
}

// address renders a URL. Its errors quote no part of it.
func address(secret setting.Secret, m message) (string, error) {
	text, err := secret.Read()
	if err != nil {
		return "", err
	}
	t, err := burrowtemplate.Parse("url", strings.TrimSpace(text))
	if err != nil {
		return "", errors.New("the URL is not a valid template; check what stands between {{ and }}")
	}
	if text, err = t.URL(m); err != nil {
		return "", &refusal{err}
	}
	return text, nil
}

func (w *webhook) body(m message, contentType string) (string, error) {
	if t := w.templates[m.Event]; t != nil {
		return t.Execute(m, burrowtemplate.SyntaxOf(contentType, burrowtemplate.JSON))
	}
	return w.builtIn(m)
}

func (w *webhook) header() (http.Header, error) {
	values, err := readAll("headers", w.Headers)
	if err != nil {
		return nil, err
	}
	r := http.Request{Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"lag_exporter"}}}
	if w.Username != "" {
		password, err := w.Password.Read()
		if err != nil {
			return nil, setting.WithKey("password", err)
		}
		r.SetBasicAuth(w.Username, password)
	}
	for name, value := range values {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, setting.Errorf("headers", "each header needs a name without spaces or colons, and a value on one line")
		}
		r.Header.Set(name, value)
	}
	return r.Header, nil
}

func (w *webhook) request(ctx context.Context, m message) (*http.Request, error) {
	method, secret := w.Method, w.URL
	if m.Event == closing {
		method, secret = w.MethodClose, w.URLClose
	}
	target, err := address(secret, m)
	if err != nil {
		return nil, err
	}
	header, err := w.header()
	if err != nil {
		return nil, err
	}
	body, err := w.body(m, header.Get("Content-Type"))
	if err != nil {
		return nil, &refusal{err}
	}
	r, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
	if err != nil {
		return nil, withoutAddress(err)
	}
	r.Header = header
	return r, nil
}

func (w *webhook) send(ctx context.Context, m message) error {
	r, err := w.request(ctx, m)
	if err != nil {
		return err
	}
	resp, err := w.client.Do(r)
	if err != nil {
		return withoutAddress(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // lets the connection be used again
	code := resp.StatusCode
	err = fmt.Errorf("the receiver answered %d %s", code, http.StatusText(code))
	switch {
	case code/100 == 2:
		return nil
	case code == http.StatusTooManyRequests:
		return &retryAfter{err, max(waitAskedFor(resp.Header), firstWait)}
	case code/100 == 5, code == http.StatusRequestTimeout:
		return &retryAfter{err, waitAskedFor(resp.Header)}
	}
	return &refusal{err}
}

// waitAskedFor reads Retry-After, which holds seconds or a date.
func waitAskedFor(header http.Header) time.Duration {
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16)
	return time.Duration(seconds) * time.Second
}
