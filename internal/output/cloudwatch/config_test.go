package cloudwatch

import (
	"errors"
	"strings"
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

func TestPrepareNamesTheSettingThatIsWrong(t *testing.T) {
	for _, test := range []struct {
		config    Config
		key, text string
	}{
		{Config{}, "", ""},
		{Config{Namespace: " Kafka/Lag ", Region: " EU-West-1", Endpoint: "http://127.0.0.1:1", RoleARN: "arn:aws:iam::1:role/lag"}, "", ""},
		{Config{Partitions: true}, "namespace", "no effect"},
		{Config{Namespace: " "}, "namespace", "no effect"},
		{Config{Namespace: "AWS/Kafka"}, "namespace", "AWS's own"},
		{Config{Namespace: ":Lag"}, "namespace", "colon"},
		{Config{Namespace: "Verzögerung"}, "namespace", "ASCII"},
		{Config{Namespace: strings.Repeat("n", 256)}, "namespace", "255"},
		{Config{Namespace: "Lag", ClusterName: "Zürich"}, "cluster_name", "ASCII"},
		{Config{Namespace: "Lag", Region: "eu west 1"}, "region", "eu-west-1"},
		{Config{Namespace: "Lag", Endpoint: "127.0.0.1:1"}, "endpoint", "https://"},
		{Config{Namespace: "Lag", Endpoint: "http://me:hunter2@127.0.0.1:1"}, "endpoint", "https://"},
		{Config{Namespace: "Lag", RoleARN: "lag"}, "role_arn", "not an ARN"},
	} {
		key, err := wrongKey(test.config)
		if key != test.key || (err == nil) != (key == "") ||
			err != nil && (!strings.Contains(err.Error(), test.text) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%+v: got %q: %v, want %q: …%s…", test.config, key, err, test.key, test.text)
		}
	}
}

func TestTheSDKsSettingsMatterOnlyWhileOn(t *testing.T) {
	for variable, test := range map[string]struct{ value, key string }{"AWS_REGION": {"", "region"}, "AWS_PROFILE": {"absent", "namespace"}} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, test.value)
			if key, err := wrongKey(totals); key != test.key {
				t.Errorf("on: got %q: %v, want %q", key, err, test.key)
			}
			if _, err := wrongKey(Config{}); err != nil {
				t.Errorf("off: %v", err)
			}
		})
	}
}

func wrongKey(c Config) (key string, err error) {
	_, err = new(Publisher).Prepare(whole(c))
	if fault, ok := errors.AsType[*setting.Error](err); ok {
		key = strings.TrimPrefix(fault.Key, "cloudwatch.")
	}
	return key, err
}

// whole returns a configuration of one cluster that has c.
func whole(c Config) *config.Config {
	return &config.Config{Clusters: make([]config.Cluster, 1), CloudWatch: config.CloudWatch(c)}
}

func TestCloudWatchTakesTheClustersNameFromItsARN(t *testing.T) {
	const arn = "arn:aws:kafka:eu-west-1:123456789012:cluster/shop/0a1b-2"
	for _, test := range []struct {
		arn         string
		given, want Config
	}{
		{arn, Config{Namespace: "Lag"}, Config{Namespace: "Lag", ClusterName: "shop"}},
		{arn, Config{Namespace: "Lag", ClusterName: "mine"}, Config{Namespace: "Lag", ClusterName: "mine"}},
		{"", Config{Namespace: "Lag"}, Config{Namespace: "Lag"}},
		{arn, Config{}, Config{}},
	} {
		c := whole(test.given)
		c.Clusters[0].MSKClusterARN = test.arn
		if got := configOf(c); got != test.want {
			t.Errorf("%+v with ARN %q: got %+v, want %+v", test.given, test.arn, got, test.want)
		}
	}
}
