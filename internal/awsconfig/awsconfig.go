// Package awsconfig loads the AWS region and credentials for S3, MSK and CloudWatch.
package awsconfig

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"lag_exporter/internal/setting"
)

// ExpiryWindow is how long before they expire credentials are renewed. MSK
// refuses a session that would be too short.
const ExpiryWindow = 5 * time.Minute

var regionPattern = regexp.MustCompile(`^[A-Za-z0-9-]*$`)

// Settings override the AWS SDK's own, which apply wherever a field is empty.
type Settings struct {
	Region      string `yaml:"region"`
	Profile     string `yaml:"profile"`
	RoleARN     string `yaml:"role_arn"` // assumed with the SDK's credentials
	ExternalID  string `yaml:"external_id"`
	SessionName string `yaml:"session_name"` // "lag_exporter" if empty
}

// Validate returns the first thing that is wrong, as a [*setting.Error].
func (s Settings) Validate() error {
	return cmp.Or(
		setting.Require(regionPattern.MatchString(s.Region), "region", "%q is not a region's code; write it like eu-west-1", s.Region),
		setting.Require(s.RoleARN == "" || arn.IsARN(s.RoleARN), "role_arn", "%q is not an ARN; write it as arn:aws:iam::ACCOUNT:role/NAME", s.RoleARN),
		setting.Require(s.RoleARN != "" || s.ExternalID == "", "external_id", "it has no effect without a role to assume"),
	)
}

// Load reads the SDK's environment variables and files. It contacts nobody:
// credentials are fetched when they are first used.
func Load(ctx context.Context, s Settings, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	// The SDK would make up a new session name with each renewal. The name is
	// part of the principal, which MSK lets no connection change.
	session := cmp.Or(s.SessionName, "lag_exporter")
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = ExpiryWindow }
	cfg, err := config.LoadDefaultConfig(ctx, append(options,
		config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile),
		config.WithLogger(logging.Nop{}), config.WithCredentialsCacheOptions(renewEarly),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, session) }),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, session) }),
	)...)
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS settings: %w", err)
	}
	if s.RoleARN != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), s.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = session, time.Hour
			if s.ExternalID != "" {
				o.ExternalID = &s.ExternalID
			}
		}), renewEarly)
	}
	return cfg, nil
}
