package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/lag"
)

// TopicError is what [Config.OnFault] gets for a topic whose log could not be read.
type TopicError struct {
	Topic string
	Err   error
}

func (e *TopicError) Error() string { return e.Err.Error() }

func (e *TopicError) Unwrap() error { return e.Err }

// transportFault explains a request that got no response.
func transportFault(addr string, key kmsg.Key, err error) error {
	api := key.Name()
	switch {
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
		return &lag.Fault{Reason: lag.Timeout, Err: fmt.Errorf("%s did not answer %s in time", addr, api)}
	case strings.HasPrefix(err.Error(), "broker is too old"): // kgo does not export this error
		return &lag.Fault{Reason: lag.Unsupported, Err: fmt.Errorf("%s does not offer %s", addr, api)}
	case refusedHandshake(err):
		return &lag.Fault{Reason: lag.Unauthenticated, Err: fmt.Errorf("%s: %w", addr, err)}
	}
	reason := lag.Unreachable
	if fault, ok := errors.AsType[*lag.Fault](err); ok { // from a source of credentials
		reason = fault.Reason
	}
	return &lag.Fault{Reason: reason, Err: fmt.Errorf("%s: %w", addr, err)}
}

// refusedHandshake reports whether a broker was reached, and TLS or SASL failed.
func refusedHandshake(err error) bool {
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	op, _ := errors.AsType[*net.OpError](err)
	alert := op != nil && op.Op == "remote error"
	return certificate || notTLS || hungUp || alert ||
		errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState)
}

// A permission, as a Kafka ACL and as an MSK IAM action.
const (
	describeGroup = "Describe on the group (IAM: kafka-cluster:DescribeGroup)"
	describeTopic = "Describe on the topic (IAM: kafka-cluster:DescribeTopic)"
)

// codeFault explains an error code in a response. It returns nil for code 0.
func codeFault(code int16) error {
	if code == 0 {
		return nil
	}
	err := kerr.TypedErrorForCode(code)
	switch code {
	case kerr.GroupAuthorizationFailed.Code:
		return &lag.Fault{Reason: lag.Denied, Err: errors.New("access denied: grant " + describeGroup)}
	case kerr.TopicAuthorizationFailed.Code:
		return &lag.Fault{Reason: lag.Denied, Err: errors.New("access denied: grant " + describeTopic)}
	case kerr.ClusterAuthorizationFailed.Code:
		return &lag.Fault{Reason: lag.Denied, Err: err}
	case kerr.UnsupportedVersion.Code:
		return &lag.Fault{Reason: lag.Unsupported, Err: err}
	case kerr.ThrottlingQuotaExceeded.Code:
		return &lag.Fault{Reason: lag.Throttled, Err: err}
	}
	return &lag.Fault{Reason: lag.Unavailable, Err: err}
}
