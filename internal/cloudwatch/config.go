package cloudwatch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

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
	Namespace   string `yaml:"namespace"`    // turns the output on
	ClusterName string `yaml:"cluster_name"` // for a cluster that has no name: "default"
	Groups      Groups `yaml:"groups"`
	Partitions  bool   `yaml:"partitions"`

	// Where one of these is empty, the AWS SDK's own settings apply.
	Region   string `yaml:"region"`
	Endpoint string `yaml:"endpoint"`
	RoleARN  string `yaml:"role_arn"`
}

// Groups chooses groups by id. A nil pattern has no effect.
type Groups struct {
	Include *regexp.Regexp `yaml:"filter"`
	Exclude *regexp.Regexp `yaml:"exclude"`
}

func (g Groups) keep(id string) bool {
	return (g.Include == nil || g.Include.MatchString(id)) && (g.Exclude == nil || !g.Exclude.MatchString(id))
}

// Validate returns the first thing that is wrong, and the YAML key to blame. It
// reads the AWS SDK's settings, and contacts nobody.
func (c Config) Validate() (key string, err error) {
	_, key, err = newTarget(c)
	return key, err
}

// target is a valid configuration that is on, with its client.
type target struct {
	Config
	client *cloudwatch.Client
}

// newTarget returns nil if c is off.
func newTarget(c Config) (_ *target, key string, err error) {
	if c == (Config{}) {
		return nil, "", nil
	}
	for _, text := range []*string{&c.Namespace, &c.ClusterName, &c.Region, &c.Endpoint, &c.RoleARN} {
		*text = strings.TrimSpace(*text)
	}
	c.Region = strings.ToLower(c.Region)
	if key, err := c.check(); err != nil {
		return nil, key, err
	}
	cfg, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(c.Region), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(attemptTimeout)))
	switch {
	case err != nil:
		return nil, "namespace", fmt.Errorf("load the AWS settings: %w", err)
	case cfg.Region == "":
		return nil, "region", errors.New("give the region to publish in, such as eu-west-1, or set AWS_REGION")
	case c.RoleARN != "":
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), c.RoleARN,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "lag_exporter" }),
			func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return &target{c, cloudwatch.NewFromConfig(cfg, func(o *cloudwatch.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
	})}, "", nil
}

func (c *Config) check() (key string, err error) {
	switch {
	case c.Namespace == "":
		return "namespace", errors.New("the other CloudWatch settings have no effect without it; give one, such as Kafka/Lag")
	case !acceptable(c.Namespace) || len(c.Namespace) > maxNamespace || c.Namespace[0] == ':':
		return "namespace", fmt.Errorf("CloudWatch takes up to %d printable ASCII characters, the first not a colon", maxNamespace)
	case strings.HasPrefix(strings.ToUpper(c.Namespace), "AWS/"):
		return "namespace", errors.New("AWS/ is for AWS's own services; give another, such as Kafka/Lag")
	case c.ClusterName != "" && !acceptable(c.ClusterName):
		return "cluster_name", errName
	case strings.Trim(c.Region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
		return "region", fmt.Errorf("%q is not a region's code; write it like eu-west-1", c.Region)
	case c.Endpoint != "" && !isPlainURL(c.Endpoint): // not quoted, since it may hold a password
		return "endpoint", errors.New("write it as https://HOST[:PORT]")
	case c.RoleARN != "" && !arn.IsARN(c.RoleARN):
		return "role_arn", fmt.Errorf("%q is not an ARN; write it as arn:aws:iam::ACCOUNT:role/NAME", c.RoleARN)
	}
	return "", nil
}

func isPlainURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
}
