package objectstore

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

const (
	pingTimeout = 10 * time.Second
	maxAttempts = 3
	firstPause  = 200 * time.Millisecond // at most; it doubles with each attempt
)

// bodies are reused, since each checkpoint is listed at every scrape.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Client holds the connections and credentials that stores with equal settings share.
type Client struct {
	Transport   *http.Transport
	credentials credentials
}

// NewClient returns a client that calls login on first use, and again before the
// credential expires.
func NewClient(login Login) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 2*parallelism
	// With HTTP/2 all requests share one connection, so a dead one must be noticed.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingTimeout, PingTimeout: pingTimeout}
	return &Client{Transport: transport, credentials: credentials{login: login}}
}

// ValidateEndpoint checks the setting that replaces a service's usual address.
func ValidateEndpoint(text string) error {
	return setting.Require(text == "" || setting.IsEndpoint(text), "endpoint", "write it as https://HOST[:PORT], with no credentials in it")
}

// fetch gets a URL and passes the body to read, which must not keep it.
func (s *Store) fetch(ctx context.Context, operation, dir, address string, read func(body []byte) error) error {
	credential, err := s.Client.credentials.get(ctx)
	if err == nil {
		err = retry(ctx, func() error { return s.attempt(ctx, operation, address, credential, read) })
	}
	if err != nil {
		return sparkcheckpoint.Faultf(lag.ReasonOf(err), "%s %s/%s: %v", operation, s.Service, dir, err)
	}
	return nil
}

func retry(ctx context.Context, attempt func() error) error {
	for i := 0; ; i++ {
		err := attempt()
		reason := lag.ReasonOf(err)
		if err == nil || i+1 == maxAttempts || reason != lag.Throttled && reason != lag.Unavailable && reason != lag.Unreachable {
			return err
		}
		select {
		case <-time.After(rand.N(firstPause << i)):
		case <-ctx.Done():
			return err
		}
	}
}

func (s *Store) attempt(ctx context.Context, operation, address, credential string, read func(body []byte) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return networkFault(err)
	}
	s.Service.Authorize(request, credential)
	s.OnRequest(operation)
	// A transport follows no redirect, so the credential goes to no other host.
	answer, err := s.Client.Transport.RoundTrip(request)
	if err != nil {
		return networkFault(err)
	}
	defer func() { _ = answer.Body.Close() }()

	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	_, err = body.ReadFrom(io.LimitReader(answer.Body, sparkcheckpoint.MaxFileSize+1))
	switch {
	case err != nil:
		return networkFault(err)
	case answer.StatusCode != http.StatusOK:
		reason, cause := s.Service.Explain(operation, answer, body.Bytes())
		return sparkcheckpoint.Faultf(reason, "%.700s", cause)
	case body.Len() > sparkcheckpoint.MaxFileSize:
		return sparkcheckpoint.Faultf(lag.Invalid, "the answer is larger than the limit of %d MiB", sparkcheckpoint.MaxFileSize>>20)
	}
	return read(body.Bytes())
}

// ReasonOfStatus is the usual meaning of an HTTP status other than 200.
func ReasonOfStatus(status int) lag.Reason {
	switch {
	case status == http.StatusUnauthorized:
		return lag.Unauthenticated
	case status == http.StatusForbidden:
		return lag.Denied
	case status == http.StatusNotFound:
		return lag.NotFound
	case status == http.StatusTooManyRequests:
		return lag.Throttled
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return lag.Unavailable
	}
	return lag.Unsupported
}

// networkFault explains a request that got no answer. It leaves out the URL, which
// may hold a token, and the local port, which would make one fault look like many.
func networkFault(err error) error {
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() || errors.Is(err, context.Canceled) {
		return sparkcheckpoint.Faultf(lag.Timeout, "no answer in time")
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return sparkcheckpoint.Faultf(lag.Unauthenticated, "%v: for a private authority, set SSL_CERT_FILE", certificate)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return sparkcheckpoint.Faultf(lag.Unreachable, "cannot look up %s: check that name in the location or the endpoint", dns.Name)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return sparkcheckpoint.Faultf(lag.Unreachable, "%v", err)
}
