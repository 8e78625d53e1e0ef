package objectstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

const (
	pingTimeout = 10 * time.Second
	maxAttempts = 3
	firstPause  = 200 * time.Millisecond // at most; it doubles with each attempt
)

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
	var result error
	err = WithBody(answer, func(body []byte) {
		switch {
		case answer.StatusCode != http.StatusOK:
			reason, cause := s.Service.Explain(operation, answer, body)
			result = sparkcheckpoint.Faultf(reason, "%.700s", cause)
		case len(body) > sparkcheckpoint.MaxFileSize:
			result = sparkcheckpoint.Faultf(lag.Invalid, "the answer is larger than the limit of %d MiB", sparkcheckpoint.MaxFileSize>>20)
		default:
			result = read(body)
		}
	})
	if err != nil {
		return networkFault(err)
	}
	return result
}

func networkFault(err error) error {
	reason, cause := ExplainNoAnswer(err, "SSL_CERT_FILE")
	if errors.As(err, new(*net.DNSError)) && reason == lag.Unreachable {
		cause += ": check that name in the location or the endpoint"
	}
	return sparkcheckpoint.Faultf(reason, "%s", cause)
}
