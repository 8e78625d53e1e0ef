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

// Fault is something that could not be read, other than a broker's answer as a
// whole or a group's positions.
type Fault struct {
	What string // such as [OfTopic]
	Name string // of the topic or group, or the broker's id
	Err  error
}

// What a [Fault] can be about.
const (
	OfTopic   = "topic"
	OfMembers = "members of group"
	OfListing = "groups of broker"
	OfLogs    = "logs on broker"
)

// transportFault explains a request that got no response.
func transportFault(addr string, key kmsg.Key, err error) error {
	api := key.Name()
	switch {
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
		return &lag.Fault{Reason: lag.Timeout, Err: fmt.Errorf("%s did not answer %s in time", addr, api)}
	case errors.Is(err, context.Canceled):
		return &lag.Fault{Reason: lag.Timeout, Err: fmt.Errorf("%s was not waited for", addr)}
	case strings.HasPrefix(err.Error(), "broker is too old"): // kgo does not export this error
		return &lag.Fault{Reason: lag.Unsupported, Err: fmt.Errorf("%s does not offer %s", addr, api)}
	}
	reason := lag.Unreachable
	if fault, ok := errors.AsType[*lag.Fault](err); ok { // from the dialer, or a source of credentials
		reason = fault.Reason
	} else if refusedHandshake(err) {
		reason = lag.Unauthenticated
	}
	return &lag.Fault{Reason: reason, Err: fmt.Errorf("%s: %w", addr, err)}
}

// brokerFailed reports whether err is the broker's failure, and not that of one request.
func brokerFailed(err error) bool { return err != nil && lag.ReasonOf(err) != lag.Unsupported }

// tooLarge reports whether the answer was larger than the client takes, which is 100 MiB.
func tooLarge(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "response exceeds BrokerMaxReadBytes") // kgo does not export this error
}

// refusedHandshake reports whether a broker was reached, and TLS or SASL failed.
func refusedHandshake(err error) bool {
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	// A listener that wants SASL answers ApiVersions and then hangs up. To hang up
	// before that is what a load balancer without a broker behind it does.
	hungUp, _ := errors.AsType[*kgo.ErrFirstReadEOF](err)
	wantsSASL := hungUp != nil && strings.Contains(hungUp.Error(), "SASL")
	op, _ := errors.AsType[*net.OpError](err)
	alert := op != nil && op.Op == "remote error"
	return certificate || notTLS || wantsSASL || alert ||
		errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState)
}

// A permission, as a Kafka ACL and as an MSK IAM action.
const (
	describeGroup = "Describe on the group (IAM: kafka-cluster:DescribeGroup)"
	describeTopic = "Describe on the topic (IAM: kafka-cluster:DescribeTopic)"
)

var errTopicDenied error = &lag.Fault{Reason: lag.Denied, Err: errors.New("access denied: grant " + describeTopic)}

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
		return errTopicDenied
	case kerr.ClusterAuthorizationFailed.Code:
		return &lag.Fault{Reason: lag.Denied, Err: err}
	case kerr.UnsupportedVersion.Code:
		return &lag.Fault{Reason: lag.Unsupported, Err: err}
	case kerr.ThrottlingQuotaExceeded.Code:
		return &lag.Fault{Reason: lag.Throttled, Err: err}
	}
	return &lag.Fault{Reason: lag.Unavailable, Err: err}
}
