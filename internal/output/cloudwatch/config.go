package cloudwatch

import (
	"context"
	"net/url"
	"strings"
	"time"

	"lag_exporter/internal/setting"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
)

const (
	maxNamespace = 255
	// attemptTimeout leaves the SDK time to try again on a new connection.
	attemptTimeout = 15 * time.Second
)

// Config says what is published, and where. The zero value publishes nothing.
type Config struct {
	Namespace   string         `yaml:"namespace"`    // turns the output on
	ClusterName string         `yaml:"cluster_name"` // for a cluster that has no name: "default"
	Groups      setting.Filter `yaml:"groups"`
	Partitions  bool           `yaml:"partitions"`

	// Where one of these is empty, the AWS SDK's own settings apply.
	Region   string `yaml:"region"`
	Endpoint string `yaml:"endpoint"`
	RoleARN  string `yaml:"role_arn"`
}

// Validate returns the first thing that is wrong, as a [*setting.Error]. It
// reads the AWS SDK's settings, and contacts nobody.
func (c Config) Validate() error {
	_, err := newTarget(c)
	return err
}

// target is a valid configuration that is on, with its client.
type target struct {
	Config
	client *cloudwatch.Client
}

// newTarget returns nil if c is off.
func newTarget(c Config) (*target, error) {
	if c == (Config{}) {
		return nil, nil
	}
	for _, text := range []*string{&c.Namespace, &c.ClusterName, &c.Region, &c.Endpoint, &c.RoleARN} {
		*text = strings.TrimSpace(*text)
	}
	c.Region = strings.ToLower(c.Region)
	if err := c.check(); err != nil {
		return nil, err
	}
	cfg, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(c.Region), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(attemptTimeout)))
	switch {
	case err != nil:
		return nil, setting.Blamef("namespace", "load the AWS settings: %w", err)
	case cfg.Region == "":
		return nil, setting.Blamef("region", "give the region to publish in, such as eu-west-1, or set AWS_REGION")
	case c.RoleARN != "":
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), c.RoleARN,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "lag_exporter" }),
			func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return &target{c, cloudwatch.NewFromConfig(cfg, func(o *cloudwatch.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
	})}, nil
}

func (c *Config) check() error {
	switch {
	case c.Namespace == "":
		return setting.Blamef("namespace", "the other CloudWatch settings have no effect without it; give one, such as Kafka/Lag")
	case !acceptable(c.Namespace) || len(c.Namespace) > maxNamespace || c.Namespace[0] == ':':
		return setting.Blamef("namespace", "CloudWatch takes up to %d printable ASCII characters, the first not a colon", maxNamespace)
	case strings.HasPrefix(strings.ToUpper(c.Namespace), "AWS/"):
		return setting.Blamef("namespace", "AWS/ is for AWS's own services; give another, such as Kafka/Lag")
	case c.ClusterName != "" && !acceptable(c.ClusterName):
		return setting.Blame("cluster_name", errName)
	case strings.Trim(c.Region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
		return setting.Blamef("region", "%q is not a region's code; write it like eu-west-1", c.Region)
	case c.Endpoint != "" && !isPlainURL(c.Endpoint): // not quoted, since it may hold a password
		return setting.Blamef("endpoint", "write it as https://HOST[:PORT]")
	case c.RoleARN != "" && !arn.IsARN(c.RoleARN):
		return setting.Blamef("role_arn", "%q is not an ARN; write it as arn:aws:iam::ACCOUNT:role/NAME", c.RoleARN)
	}
	return nil
}

func isPlainURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
}
