package cloudwatch

import (
	"cmp"
	"context"
	"strings"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdkconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"

	"lag_exporter/internal/awsconfig"
	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

const (
	maxNamespace = 255
	// attemptTimeout leaves the SDK time to try again on a new connection.
	attemptTimeout = 15 * time.Second
)

// Config says what is published, and where.
type Config config.CloudWatch

// configOf gives a cluster without a name the one that MSK's own metrics have,
// which its ARN holds as …:cluster/NAME/UUID. Such a cluster is the only one.
func configOf(all *config.Config) Config {
	c := Config(all.CloudWatch)
	if parts := strings.Split(all.Clusters[0].MSKClusterARN, "/"); c.Namespace != "" && c.ClusterName == "" && len(parts) > 1 {
		c.ClusterName = parts[1]
	}
	return c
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
	cfg, err := awsconfig.Load(context.Background(), c.aws(), sdkconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(attemptTimeout)))
	if err != nil {
		return nil, setting.WithKey("namespace", err)
	}
	if cfg.Region == "" {
		return nil, setting.Errorf("region", "give the region to publish in, such as eu-west-1, or set AWS_REGION")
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
		return setting.Errorf("namespace", "the other CloudWatch settings have no effect without it; give one, such as Kafka/Lag")
	case !acceptable(c.Namespace) || len(c.Namespace) > maxNamespace || c.Namespace[0] == ':':
		return setting.Errorf("namespace", "CloudWatch takes up to %d printable ASCII characters, the first not a colon", maxNamespace)
	case strings.HasPrefix(strings.ToUpper(c.Namespace), "AWS/"):
		return setting.Errorf("namespace", "AWS/ is for AWS's own services; give another, such as Kafka/Lag")
	case c.ClusterName != "" && !acceptable(c.ClusterName):
		return setting.WithKey("cluster_name", errName)
	}
	return cmp.Or(setting.ValidateEndpoint(c.Endpoint), c.aws().Validate())
}

func (c *Config) aws() awsconfig.Settings {
	return awsconfig.Settings{Region: c.Region, RoleARN: c.RoleARN}
}
