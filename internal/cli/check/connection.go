package check

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/internal/auth"
	"lag_exporter/lag"
)

const (
	addSASL        = "the listener may want SASL: turn it on with --sasl.mechanism, and give credentials"
	addCertificate = "the listener may want a client certificate that it trusts: check --tls.cert-file"
)

// connectionFix says what to change when no broker answers. A broker that speaks
// another protocol just hangs up, so the settings tell which is likely.
func connectionFix(s *auth.Settings, err error) string {
	op, _ := errors.AsType[*net.OpError](err)
	hungUp := errors.As(err, new(*kgo.ErrFirstReadEOF)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	switch {
	case errors.As(err, new(*auth.CredentialsError)):
		return credentialsFix(s)
	case strings.Contains(err.Error(), "insecure algorithm"): // crypto/x509 keeps only the words of this cause
		return "the broker's certificate is signed with SHA-1 or MD5; issue it anew with SHA-256"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "give the CA of the brokers' certificates with --tls.ca-file"
	case errors.As(err, new(x509.HostnameError)):
		return "connect by a name that the certificate has, or give that name with --tls.server-name"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "renew the broker's certificate, or set this machine's clock"
	case op != nil && op.Op == "remote error":
		return addCertificate
	case errors.As(err, new(*auth.HandshakeError)) && (hungUp || errors.As(err, new(tls.RecordHeaderError))):
		return "the listener may not speak TLS: remove the TLS settings, or use the TLS listener's port"
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return refusedFix(s.SASL.Mechanism)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "the listener does not offer " + string(s.SASL.Mechanism) + ": change --sasl.mechanism, or the port"
	case errors.Is(err, kerr.IllegalSaslState):
		return "the listener does not use SASL: remove the SASL settings, or use the SASL listener's port"
	case !s.UsesTLS() && strings.Contains(strings.ToLower(err.Error()), "tls"): // the client tells it only in words
		return "the listener may want TLS: turn it on with --tls.enabled"
	case hungUp && s.SASL.Mechanism == "" && s.UsesTLS():
		return addSASL + "; or " + addCertificate
	case hungUp && s.SASL.Mechanism == "":
		return addSASL
	case hungUp && s.UsesTLS():
		return addCertificate
	case errors.As(err, new(*net.DNSError)):
		return "check the host's name, and that this machine's DNS knows it"
	case lag.ReasonOf(err) == lag.Timeout:
		return "check the firewall or security group, and that the port is a Kafka listener with these TLS settings"
	case lag.ReasonOf(err) == lag.Unreachable:
		return "check the address and port, and that the broker runs"
	}
	return "" // the error says it
}

func credentialsFix(s *auth.Settings) string {
	switch s.SASL.Mechanism {
	case auth.OAuthBearer:
		return "check the token URL, client id, secret and scopes"
	case auth.GSSAPI:
		return "check the principal, its keytab, the KDC's address, and that the KDC knows the service under the broker's host name"
	}
	if s.SASL.AWS.RoleARN != "" {
		return "the process needs AWS credentials that may call sts:AssumeRole on " + s.SASL.AWS.RoleARN
	}
	return "give the process AWS credentials: a role for its pod, task or instance, a profile, or AWS_ACCESS_KEY_ID"
}

func refusedFix(m auth.Mechanism) string {
	switch m {
	case auth.MSKIAM:
		return "allow kafka-cluster:Connect on the cluster, and check that the region is the cluster's"
	case auth.OAuthBearer:
		return "the broker refuses the token: check its scopes, audience and issuer, and the extensions"
	case auth.GSSAPI:
		return "the broker refuses the ticket: check the service name, and that the clocks agree"
	}
	return "check the user name and password, and that the user has credentials for " + string(m)
}
