package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/setting"
)

// webhook delivers by HTTP.
type webhook struct {
	*Config
	client *http.Client
	bodies map[string]*form // by event
}

// busy is a receiver's request to wait before the next attempt.
type busy struct {
	error
	wait time.Duration
}

func newWebhook(c *Config, extras map[string]string) (*webhook, error) {
	w := &webhook{Config: c}
	sample := message{Cluster: "default", Group: "group", ID: "id", Result: burrow.GroupStatus{Status: burrow.Error}}.masked(extras)
	open, openErr := address(c.URL, sample)
	_, closeErr := address(c.URLClose, sample)
	header, headerErr := w.header()
	tlsConfig, tlsErr := c.tls()
	err := cmp.Or(
		setting.Blame("url", whateverTheData(openErr)), setting.Blame("url_close", whateverTheData(closeErr)), headerErr, tlsErr,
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
		// Following one would hand the headers to another host, or drop the body and report success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	format := "json"
	if strings.HasPrefix(open, "https://hooks.slack.com/services/") {
		format = "slack"
	}
	w.bodies, err = loadForms(c, cmp.Or(c.Format, format), func(string) (syntax, error) {
		return syntaxOf(header.Get("Content-Type"), inJSON), nil
	})
	return w, err
}

var errURLData = &refusal{errors.New("the URL's template fails on this group")}

// whateverTheData leaves out a failure that only the sample may cause.
func whateverTheData(err error) error {
	if errors.Is(err, errURLData) {
		return nil
	}
	return err
}

var (
	origin     = regexp.MustCompile(`^[^/]*//[^/?#]*`)
	dotSegment = regexp.MustCompile(`(^|/)\.\.?(/|$)`)
)

// address renders a URL. Its errors quote no part of it.
func address(secret setting.Secret, m message) (string, error) {
	text, err := secret.Read()
	if err != nil {
		return "", err
	}
	f, err := parseForm("url", strings.TrimSpace(text), inURL)
	if err != nil {
		return "", errors.New("the URL is not a valid template; check what stands between {{ and }}")
	}
	masked, err := f.execute(m)
	if err != nil {
		return "", errURLData
	}
	text = restore(masked, inURL.escape)
	u, err := url.Parse(text)
	switch {
	case standIns.MatchString(origin.FindString(masked)):
		return "", &refusal{errors.New("a group, topic or client id may not be part of the URL's host")}
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return "", &refusal{errors.New("give a URL that starts with https:// or http://")}
	case dotSegment.MatchString(u.Path) && standIns.MatchString(masked):
		// Servers resolve these however they are escaped.
		return "", &refusal{errors.New("an id would put . or .. into the URL's path")}
	}
	return text, nil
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
			return nil, setting.Blame("password", err)
		}
		r.SetBasicAuth(w.Username, password)
	}
	for name, value := range values {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, setting.Blamef("headers", "each header needs a name without spaces or colons, and a value on one line")
		}
		r.Header.Set(name, value)
	}
	return r.Header, nil
}

func (w *webhook) request(ctx context.Context, m message) (*http.Request, error) {
	method, secret, f := w.Method, w.URL, w.bodies[m.Event]
	if m.Event == closing {
		method, secret = w.MethodClose, w.URLClose
	}
	target, err := address(secret, m)
	if err != nil {
		return nil, err
	}
	body, err := f.execute(m)
	if err != nil {
		return nil, err
	}
	r, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(restore(body, f.syntax.escape)))
	if err != nil {
		return nil, withoutAddress(err)
	}
	r.Header, err = w.header()
	return r, err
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
	case code/100 == 5, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
		return &busy{err, time.Duration(seconds) * time.Second}
	}
	return &refusal{err}
}
