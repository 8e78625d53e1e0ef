package objectstore

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// The store for S3 sends its requests with the AWS SDK, and shares only what is in this file.

// bodies are reused, since each checkpoint is listed at every scrape.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// WithBody closes an answer's body, and passes its content to use, which must not keep it.
// It stops one byte past [sparkcheckpoint.MaxFileSize].
func WithBody(answer *http.Response, use func(body []byte)) error {
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	_, err := body.ReadFrom(io.LimitReader(answer.Body, sparkcheckpoint.MaxFileSize+1))
	if _ = answer.Body.Close(); err == nil {
		use(body.Bytes())
	}
	return err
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

// ExplainNoAnswer says why a request got no answer. It leaves out the URL, which may hold a token, and the
// local port, which would make one fault look like many. caVariable is how a user adds a certificate authority.
func ExplainNoAnswer(err error, caVariable string) (lag.Reason, string) {
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() || errors.Is(err, context.Canceled) {
		return lag.Timeout, "no answer in time"
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return lag.Unauthenticated, certificate.Error() + ": for a private authority, set " + caVariable
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return lag.Unreachable, "cannot look up " + dns.Name
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return lag.Unreachable, err.Error()
}
