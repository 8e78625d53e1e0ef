package server

import (
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output/cloudwatch"
)

func TestCloudWatchTakesTheClustersNameFromItsARN(t *testing.T) {
	const arn = "arn:aws:kafka:eu-west-1:123456789012:cluster/shop/0a1b-2"
	for _, test := range []struct {
		arn         string
		given, want cloudwatch.Config
	}{
		{arn, cloudwatch.Config{Namespace: "Lag"}, cloudwatch.Config{Namespace: "Lag", ClusterName: "shop"}},
		{arn, cloudwatch.Config{Namespace: "Lag", ClusterName: "mine"}, cloudwatch.Config{Namespace: "Lag", ClusterName: "mine"}},
		{"", cloudwatch.Config{Namespace: "Lag"}, cloudwatch.Config{Namespace: "Lag"}},
		{arn, cloudwatch.Config{}, cloudwatch.Config{}},
	} {
		c := &config.Config{Clusters: make([]config.Cluster, 1), CloudWatch: test.given}
		c.Clusters[0].MSKClusterARN = test.arn
		if got := cloudWatchConfig(c); got != test.want {
			t.Errorf("%+v with ARN %q: got %+v, want %+v", test.given, test.arn, got, test.want)
		}
	}
}
