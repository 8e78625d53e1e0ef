//go:build e2e

package cloudwatch

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"lag_exporter/e2e/rig"
)

const requirements = "testdata/requirements.txt"

// motoPython returns the interpreter of a cached virtual environment that holds moto.
func motoPython(t *testing.T) string {
	t.Helper()
	base := rig.Conda(t, "python=3.12", "python")
	pins, err := os.ReadFile(requirements)
	rig.Check(t, err)
	cache, err := os.UserCacheDir()
	rig.Check(t, err)
	dir := filepath.Join(cache, "lag_exporter", fmt.Sprintf("venv-%.6x", sha256.Sum256(append(pins, base...))))
	python := filepath.Join(dir, "bin", "python")
	if _, err := os.Stat(python); err == nil {
		return python
	}

	// It is filled under another name, so that an interrupted run leaves no half.
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "scratch-") //nolint:usetesting // A rename cannot leave its file system.
	rig.Check(t, err)
	defer os.RemoveAll(scratch)
	for _, args := range [][]string{
		{base, "-m", "venv", scratch},
		{filepath.Join(scratch, "bin", "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", requirements},
	} {
		if output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	if err := os.Rename(scratch, dir); !os.IsExist(err) { // else another run was quicker
		rig.Check(t, err)
	}
	return python
}

// startMoto returns the URL of a server for CloudWatch and STS.
func startMoto(t *testing.T) string {
	t.Helper()
	addr := rig.FreeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	rig.Check(t, err)
	server := rig.Command{Name: "moto", Path: motoPython(t), Args: []string{"-m", "moto.server", "--host", host, "--port", port}}.Start(t)
	server.Until(t, func() error {
		_, err := rig.Get(t, "http://"+addr+"/moto-api/")
		return err
	})
	return "http://" + addr
}

// account is one region of one AWS account in moto.
type account struct{ *cloudwatch.Client }

// openAccount takes the account of role, or the default one if that is empty.
func openAccount(endpoint, region, role string) account {
	cfg := aws.Config{BaseEndpoint: &endpoint, Region: region, Credentials: credentials.NewStaticCredentialsProvider(rig.AccessKey, rig.SecretKey, "")}
	if role != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role))
	}
	return account{cloudwatch.NewFromConfig(cfg)}
}

func (a account) list(t *testing.T, namespace string) []types.Metric {
	t.Helper()
	var metrics []types.Metric
	for pages := cloudwatch.NewListMetricsPaginator(a, &cloudwatch.ListMetricsInput{Namespace: &namespace}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		rig.Check(t, err)
		metrics = append(metrics, page.Metrics...)
	}
	return metrics
}

// values returns the Maximum of each metric's minutes, which must all have one
// sample, by "Metric, Dimension=value, …".
func (a account) values(t *testing.T, namespace string) map[string]float64 {
	t.Helper()
	values, now := map[string]float64{}, time.Now().Truncate(time.Minute)
	for _, metric := range a.list(t, namespace) {
		parts := []string{*metric.MetricName}
		for _, d := range metric.Dimensions {
			parts = append(parts, *d.Name+"="+*d.Value)
		}
		name := strings.Join(parts, ", ")
		statistics, err := a.GetMetricStatistics(t.Context(), &cloudwatch.GetMetricStatisticsInput{
			Namespace: &namespace, MetricName: metric.MetricName, Dimensions: metric.Dimensions,
			StartTime: new(now.Add(-10 * time.Minute)), EndTime: new(now.Add(2 * time.Minute)), Period: new(int32(60)),
			Statistics: []types.Statistic{types.StatisticMaximum, types.StatisticSampleCount},
		})
		rig.Check(t, err)
		for _, point := range statistics.Datapoints {
			if values[name] = max(values[name], *point.Maximum); *point.SampleCount != 1 {
				t.Errorf("%s has %v samples at %v", name, *point.SampleCount, point.Timestamp)
			}
		}
	}
	return values
}
