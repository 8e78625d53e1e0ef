package cloudwatch

import (
	"errors"
	"strings"
	"testing"

	"lag_exporter/internal/setting"
)

func TestValidateBlamesTheSettingThatIsWrong(t *testing.T) {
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
		key, err := blamed(test.config)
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
			if key, err := blamed(totals); key != test.key {
				t.Errorf("on: got %q: %v, want %q blamed", key, err, test.key)
			}
			if err := (Config{}).Validate(); err != nil {
				t.Errorf("off: %v", err)
			}
		})
	}
}

func blamed(c Config) (key string, err error) {
	err = c.Validate()
	if fault, ok := errors.AsType[*setting.Error](err); ok {
		key = fault.Key
	}
	return key, err
}
