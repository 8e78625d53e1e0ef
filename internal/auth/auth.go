package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// credentialsTimeout bounds a call to a token server or to AWS. The client's own
// context for authentication has no deadline.
const credentialsTimeout = 10 * time.Second

// Access is what a client needs to reach one cluster. All clients that are given
// its options share one cache of tokens and credentials.
type Access struct {
	Options []kgo.Opt
	// Resolve asks MSK for the bootstrap brokers. It is nil without a cluster ARN.
	Resolve func(context.Context) ([]string, error)
}

// New returns the access that s describes, or a [*setting.Error]. The names of
// the bootstrap servers may supply the AWS region. If a file is later replaced by
// one that cannot be used, that is logged.
func New(s Settings, servers []string, logger *slog.Logger) (*Access, error) {
	if err := s.checkUnused(); err != nil {
		return nil, err
	}
	access := &Access{}
	if s.ClientID != "" {
		access.Options = append(access.Options, kgo.ClientID(s.ClientID))
	}
	if s.UsesTLS() {
		config, err := s.TLS.configs(logger)
		if err != nil {
			return nil, err
		}
		access.Options = append(access.Options, kgo.Dialer(dialTLS(config)))
	}
	var account *account
	if s.SASL.Mechanism == MSKIAM || s.MSKClusterARN != "" {
		var err error
		if account, err = newAccount(&s, servers); err != nil {
			return nil, err
		}
	}
	if s.MSKClusterARN != "" {
		access.Resolve = account.resolver(&s)
	}
	if s.SASL.Mechanism != "" {
		mechanism, err := s.SASL.mechanism(account, logger)
		if err != nil {
			return nil, err
		}
		access.Options = append(access.Options, kgo.SASL(mechanism))
	}
	return access, nil
}

// checkUnused refuses a setting that the chosen mechanism would silently ignore.
func (s *Settings) checkUnused() error {
	m, oauth := s.SASL.Mechanism, &s.SASL.OAuth
	hasUser := s.SASL.Username != "" || s.SASL.Password.IsSet()
	switch {
	case hasUser && m == "":
		return setting.Errorf("sasl.mechanism", "a user name or password needs one, such as PLAIN or SCRAM-SHA-512")
	case hasUser && m == MSKIAM:
		return setting.Errorf("sasl.mechanism", "%s uses AWS credentials; remove the user name and password", m)
	case (oauth.TokenURL != "" || oauth.CAFile != "" || oauth.Audience != "" || oauth.Token.IsSet() || len(oauth.Scopes)+len(oauth.Extensions) > 0) && m != OAuthBearer:
		return setting.Errorf("sasl.mechanism", "the OAuth settings need %s", OAuthBearer)
	case s.SASL.Kerberos != Kerberos{} && m != GSSAPI:
		return setting.Errorf("sasl.mechanism", "the Kerberos settings need %s", GSSAPI)
	case s.SASL.AWS != AWS{} && m != MSKIAM && s.MSKClusterARN == "":
		return setting.Errorf("sasl.mechanism", "the AWS settings need %s, or the ARN of an MSK cluster", MSKIAM)
	}
	return nil
}

// rotating calls load once, and returns its error and a function that calls load
// again each time. If that fails, the function returns the last good value, since
// a file may be read while it is half written.
func rotating[T any](load func() (T, error), logger *slog.Logger) (func() T, error) {
	last, err := load()
	var mu sync.Mutex
	var logged string
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		fresh, err := load()
		if err == nil {
			last, logged = fresh, ""
		} else if err.Error() != logged {
			logged = err.Error()
			logger.Warn("Cannot read the changed credentials, so the last good ones stay in use", "err", err)
		}
		return last
	}, err
}

// CredentialsError says that getting credentials failed, before any were sent to a broker.
type CredentialsError struct {
	What string // such as "an OAuth token"
	Err  error
}

func (e *CredentialsError) Error() string { return fmt.Sprintf("get %s: %v", e.What, e.Err) }

// noCredentials keeps only the text of err. If it wrapped err, a token server's
// time-out or closed connection would be mistaken for the broker's.
func noCredentials(what string, err error) error {
	return &lag.Fault{Reason: lag.Unauthenticated, Err: &CredentialsError{what, errors.New(err.Error())}}
}
