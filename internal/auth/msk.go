package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	msk "github.com/aws/aws-sdk-go-v2/service/kafka"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// expiryWindow is how long before their end credentials are replaced. MSK refuses
// a session that would be too short.
const expiryWindow = 5 * time.Minute

var (
	regionOfBroker = regexp.MustCompile(`\.([a-z]{2,}(?:-[a-z]+)+-\d+)\.amazonaws\.com(?:\.cn)?\.?:`)
	regionCode     = regexp.MustCompile(`^[a-z0-9-]*$`)
)

// account is an AWS identity in the cluster's region.
type account struct{ aws.Config }

func newAccount(s *Settings, servers []string) (*account, error) {
	settings := s.SASL.AWS
	cluster, err := arn.Parse(s.MSKClusterARN)
	region := cmp.Or(strings.ToLower(settings.Region), cluster.Region)
	if match := regionOfBroker.FindStringSubmatch(strings.ToLower(strings.Join(servers, ","))); match != nil {
		region = cmp.Or(region, match[1])
	}
	switch {
	case s.MSKClusterARN != "" && (err != nil || cluster.Service != "kafka"):
		return nil, setting.Blamef("msk_cluster_arn", "%q is not a cluster's ARN; write it as arn:aws:kafka:REGION:ACCOUNT:cluster/NAME/UUID", s.MSKClusterARN)
	case settings.RoleARN != "" && !arn.IsARN(settings.RoleARN):
		return nil, setting.Blamef("sasl.aws.role_arn", "%q is not an ARN; write it as arn:aws:iam::ACCOUNT:role/NAME", settings.RoleARN)
	case settings.RoleARN == "" && settings.ExternalID != "":
		return nil, setting.Blamef("sasl.aws.external_id", "it has no effect without a role to assume")
	case !regionCode.MatchString(region):
		return nil, setting.Blamef("sasl.aws.region", "%q is not a region's code; write it like eu-west-1", region)
	}

	// The session name is part of the principal, which MSK lets no connection
	// change. The SDK would make up a new one with each refresh.
	session := cmp.Or(settings.SessionName, "lag_exporter")
	early := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = expiryWindow }
	cfg, err := config.LoadDefaultConfig(context.Background(),
		config.WithRegion(region), config.WithSharedConfigProfile(settings.Profile),
		config.WithLogger(logging.Nop{}), config.WithCredentialsCacheOptions(early),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, session) }),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, session) }),
	)
	switch {
	case err != nil:
		return nil, setting.Blamef("sasl.aws.profile", "load the AWS settings: %w", err)
	case cfg.Region == "":
		return nil, setting.Blamef("sasl.aws.region", "the brokers' names do not tell the region; give it, or set AWS_REGION")
	case settings.RoleARN != "":
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), settings.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = session, time.Hour
			if settings.ExternalID != "" {
				o.ExternalID = &settings.ExternalID
			}
		}), early)
	}
	return &account{cfg}, nil
}

func (a *account) token(ctx context.Context) (oauth.Auth, error) {
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, a.Region, a.Credentials)
	if err != nil {
		return oauth.Auth{}, noCredentials("AWS credentials", err)
	}
	return oauth.Auth{Token: token}, nil
}

// resolver returns a func that asks MSK for the brokers of the listener that s is for.
func (a *account) resolver(s *Settings) func(context.Context) ([]string, error) {
	client := msk.NewFromConfig(a.Config)
	return func(ctx context.Context) ([]string, error) {
		if _, err := a.Credentials.Retrieve(ctx); err != nil {
			return nil, noCredentials("AWS credentials", err)
		}
		all, err := client.GetBootstrapBrokers(ctx, &msk.GetBootstrapBrokersInput{ClusterArn: &s.MSKClusterARN})
		if err != nil {
			return nil, mskFault(err)
		}
		kind, brokers := listener(s, all)
		if aws.ToString(brokers) == "" {
			return nil, &lag.Fault{Reason: lag.Unsupported, Err: fmt.Errorf("the MSK cluster has no %s listener; give the SASL and TLS settings of one that it has", kind)}
		}
		return strings.Split(*brokers, ","), nil
	}
}

// listener chooses the brokers in the cluster's own network. For another way in,
// the user gives their addresses.
func listener(s *Settings, all *msk.GetBootstrapBrokersOutput) (kind string, brokers *string) {
	switch {
	case s.SASL.Mechanism == MSKIAM:
		return "IAM", all.BootstrapBrokerStringSaslIam
	case s.SASL.Mechanism != "":
		return "SCRAM", all.BootstrapBrokerStringSaslScram
	case s.UsesTLS():
		return "TLS", all.BootstrapBrokerStringTls
	}
	return "plaintext", all.BootstrapBrokerString
}

func mskFault(err error) error {
	reason, fix := lag.Unreachable, ""
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		switch refusal.ErrorCode() {
		case "AccessDeniedException", "ForbiddenException", "UnauthorizedException":
			reason, fix = lag.Denied, "; allow kafka:GetBootstrapBrokers on the cluster"
		case "NotFoundException", "BadRequestException":
			reason, fix = lag.NotFound, "; check the cluster's ARN"
		default:
			reason = lag.Unavailable
		}
	}
	return &lag.Fault{Reason: reason, Err: fmt.Errorf("ask MSK for the brokers: %w%s", err, fix)}
}
