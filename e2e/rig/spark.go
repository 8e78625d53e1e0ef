//go:build e2e

package rig

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// SparkRelease is the release that tests run unless they, or E2E_SPARK, name another.
const SparkRelease = "4.3.0"

// hadoopOf gives the Hadoop release that each Spark release is built with;
// hadoop-aws works with no other.
var hadoopOf = map[string]string{"4.3.0": "3.5.0", "3.5.10": "3.3.4"}

//go:embed Query.java
var querySource string

// SparkOptions describes a Structured Streaming query that reads a topic from
// its oldest record.
type SparkOptions struct {
	Release    string
	Kafka      *Kafka
	Topic      string
	Checkpoint string            // a folder, or an s3a:// or hdfs:// URL
	S3         *S3               // needed for s3a://
	HDFS       *HDFS             // needed for hdfs://
	Conf       map[string]string // Spark settings, which override the rig's
	Source     map[string]string // options of the Kafka source

	// RunEvery makes it a scheduled job, which reads what is available at this interval.
	RunEvery time.Duration
	// RecordEvery turns on asynchronous progress tracking, at this interval. Spark
	// allows that for few sinks, so the records then go nowhere.
	RecordEvery time.Duration
}

// Spark is one run of a query, in local mode.
type Spark struct {
	*Process
	Release string

	hold string
}

// StartSpark starts the query and returns at once; [Process.Until] waits for
// what it should achieve. Starting it again resumes from the checkpoint.
func StartSpark(t testing.TB, options SparkOptions) *Spark {
	t.Helper()
	release := cmp.Or(options.Release, os.Getenv("E2E_SPARK"), SparkRelease)
	conf := map[string]string{
		"spark.master":                     "local[1]",
		"spark.app.name":                   "rig",
		"spark.ui.enabled":                 "false",
		"spark.driver.host":                "127.0.0.1",
		"spark.driver.bindAddress":         "127.0.0.1",
		"spark.sql.shuffle.partitions":     "1",
		"spark.sql.streaming.pollingDelay": "200ms",
		"spark.log.level":                  "WARN",
	}
	if options.S3 != nil {
		for key, value := range map[string]string{
			"endpoint":                 options.S3.Endpoint,
			"endpoint.region":          Region,
			"path.style.access":        "true",
			"aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
			"access.key":               AccessKey,
			"secret.key":               SecretKey,
			"fast.upload.buffer":       "array",
		} {
			conf["spark.hadoop.fs.s3a."+key] = value
		}
	}
	env := []string{"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost"}
	classpath := sparkClasspath(t, release)
	if options.HDFS != nil {
		classpath += ":" + options.HDFS.ConfDir
		if kdc := options.HDFS.KDC; kdc != nil {
			env = append(env, "KRB5CCNAME="+kdc.UserCache)
			conf["java.security.krb5.conf"] = kdc.Config
			conf["spark.security.credentials.hadoopfs.enabled"] = "false" // only executors on other hosts need tokens
		}
	}
	maps.Copy(conf, options.Conf)
	for key, value := range options.Source {
		conf["source."+key] = value
	}
	conf["runEveryMs"] = strconv.FormatInt(options.RunEvery.Milliseconds(), 10)
	conf["recordEveryMs"] = strconv.FormatInt(options.RecordEvery.Milliseconds(), 10)

	args := []string{"-Xmx1g"}
	for _, pkg := range []string{"java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch", "sun.util.calendar"} {
		args = append(args, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED")
	}
	for key, value := range conf {
		args = append(args, "-D"+key+"="+value)
	}
	spark := &Spark{
		Release: release,
		hold:    filepath.Join(t.TempDir(), "hold"),
	}
	args = append(args, "Query", options.Kafka.Bootstrap(Plaintext), options.Topic, options.Checkpoint, spark.hold)

	command := Java("Spark", classpath, args...)
	command.Env = append(command.Env, env...)
	spark.Process = command.Start(t)
	return spark
}

func sparkClasspath(t testing.TB, release string) string {
	t.Helper()
	hadoop, ok := hadoopOf[release]
	if !ok {
		t.Fatalf("Spark %s is not one of %v", release, slices.Sorted(maps.Keys(hadoopOf)))
	}
	classpath := Maven(t,
		"org.apache.spark:spark-sql_2.13:"+release,
		"org.apache.spark:spark-sql-kafka-0-10_2.13:"+release,
		"org.apache.hadoop:hadoop-aws:"+hadoop)
	classes := cached(t, "spark-query-"+digest(release+querySource), func(dir string) {
		fetch(t, dir, "javac", "-proc:none", "--release", "17", "-cp", classpath, "-d", ".", WriteFile(t, "Query.java", querySource))
	})
	return classes + ":" + classpath
}

// HoldBatch makes the query stop in the middle of the batch that trigger causes:
// planned and read, but not committed. It stays there until release is called.
func (s *Spark) HoldBatch(t testing.TB, trigger func()) (release func()) {
	t.Helper()
	before := strings.Count(s.Log(t), "holding batch")
	Check(t, os.WriteFile(s.hold, nil, 0o600))
	trigger()
	s.Until(t, func() error {
		if strings.Count(s.Log(t), "holding batch") == before {
			return fmt.Errorf("no batch has begun since %s was written", s.hold)
		}
		return nil
	})
	return func() { Check(t, os.Remove(s.hold)) }
}

// Read returns the offsets that this run has passed to its sink, by partition.
func (s *Spark) Read(t testing.TB) map[int][]int64 {
	t.Helper()
	read := map[int][]int64{}
	for line := range strings.Lines(s.Log(t)) {
		var partition int
		var offset int64
		if _, err := fmt.Sscanf(line, "read %d %d\n", &partition, &offset); err == nil {
			read[partition] = append(read[partition], offset)
		}
	}
	return read
}
