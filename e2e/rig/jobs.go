//go:build e2e

package rig

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"
)

//go:embed Jobs.java
var jobsSource string

// Job is a Spark query that reads what is available, and ends.
type Job struct {
	Checkpoint string // a folder, whose name is the job's
	Sources    []JobSource
}

// JobSource is one Kafka source. Option is subscribe, subscribePattern or assign.
type JobSource struct {
	Kafka         *Kafka
	Option, Value string
}

// RunJobs runs the jobs in one Spark application, and returns how many records each read, by name.
func RunJobs(t testing.TB, jobs ...Job) map[string]int {
	t.Helper()
	args := []string{
		"-Xmx1g", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/java.nio=ALL-UNNAMED",
		"-Dspark.master=local[1]", "-Dspark.app.name=rig", "-Dspark.ui.enabled=false", "-Dspark.log.level=WARN",
		"-Dspark.driver.host=127.0.0.1", "-Dspark.driver.bindAddress=127.0.0.1", "Jobs",
	}
	for _, job := range jobs {
		words := []string{job.Checkpoint}
		for _, s := range job.Sources {
			words = append(words, s.Kafka.Bootstrap(Plaintext), s.Option, s.Value)
		}
		args = append(args, strings.Join(words, " "))
	}
	classpath := sparkClasspath(t, SparkRelease)
	classes := cached(t, "spark-jobs-"+digest(SparkRelease+jobsSource), func(dir string) {
		fetch(t, dir, "javac", "-proc:none", "--release", "17", "-cp", classpath, "-d", ".", WriteFile(t, "Jobs.java", jobsSource))
	})
	command := Java("Spark", classes+":"+classpath, args...)
	command.Env = append(command.Env, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost")

	read := map[string]int{}
	for line := range strings.Lines(command.Run(t)) {
		var name string
		var records int
		if _, err := fmt.Sscanf(line, "read %s %d\n", &name, &records); err == nil {
			read[name] += records
		}
	}
	return read
}
