package auth

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"lag_exporter/internal/setting"
)

func (s *SASL) mechanism(account *account, logger *slog.Logger) (sasl.Mechanism, error) {
	switch s.Mechanism {
	case MSKIAM:
		// MSK takes the same credentials by OAUTHBEARER, which unlike the client's
		// AWS_MSK_IAM can sign for a region that is not part of the broker's name.
		return oauth.Oauth(account.token), nil
	case GSSAPI:
		return newKerberos(s, logger)
	}
	switch {
	case s.OAuth.Token.IsSet():
		return newGivenToken(s, logger)
	case s.Username == "":
		return nil, setting.Errorf("sasl.username", "%s needs a user name or client id", s.Mechanism)
	case !s.Password.IsSet():
		return nil, setting.Errorf("sasl.password", "%s needs a password or client secret", s.Mechanism)
	}
	secret, err := rotating(password{"sasl.password", s.Password}.read, logger)
	if err != nil {
		return nil, err
	}
	scramAuth := func(context.Context) (scram.Auth, error) { return scram.Auth{User: s.Username, Pass: secret()}, nil }
	switch s.Mechanism {
	case Plain:
		return plain.Plain(func(context.Context) (plain.Auth, error) { return plain.Auth{User: s.Username, Pass: secret()}, nil }), nil
	case ScramSHA256:
		return scram.Sha256(scramAuth), nil
	case ScramSHA512:
		return scram.Sha512(scramAuth), nil
	case OAuthBearer:
		return newOAuth(s, secret, logger)
	}
	return nil, setting.WithKey("sasl.mechanism", unknownMechanism(string(s.Mechanism)))
}
