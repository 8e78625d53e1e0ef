package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	msk "github.com/aws/aws-sdk-go-v2/service/kafka"
	"github.com/aws/smithy-go"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"lag_exporter/internal/awsconfig"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

var regionOfBroker = regexp.MustCompile(`\.([a-z]{2,}(?:-[a-z]+)+-\d+)\.amazonaws\.com(?:\.cn)?\.?:`)

// account is an AWS identity in the cluster's region.
type account struct{ aws.Config }

func newAccount(s *Settings, servers []string) (*account, error) {
	settings := s.SASL.AWS
	cluster, err := arn.Parse(s.MSKClusterARN)
	settings.Region = cmp.Or(strings.ToLower(settings.Region), cluster.Region)
	if match := regionOfBroker.FindStringSubmatch(strings.ToLower(strings.Join(servers, ","))); match != nil {
		settings.Region = cmp.Or(settings.Region, match[1])
	}
	if s.MSKClusterARN != "" && (err != nil || cluster.Service != "kafka") {
		return nil, setting.Errorf("msk_cluster_arn", "%q is not a cluster's ARN; write it as arn:aws:kafka:REGION:ACCOUNT:cluster/NAME/UUID", s.MSKClusterARN)
	}
	if err := settings.Validate(); err != nil {
		return nil, setting.WithKey("sasl.aws", err)
	}
	cfg, err := awsconfig.Load(context.Background(), settings)
	if err != nil {
		return nil, setting.WithKey("sasl.aws.profile", err)
	}
	if cfg.Region == "" {
		return nil, setting.Errorf("sasl.aws.region", "the brokers' names do not tell the region; give it, or set AWS_REGION")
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
