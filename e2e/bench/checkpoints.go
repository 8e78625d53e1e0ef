//go:build e2e

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"lag_exporter/e2e/rig"
)

const (
	changeEvery  = 10  // every tenth checkpoint commits a batch between scrapes
	lastBatch    = 100 // at the start; Spark keeps that many before it
	parallelJobs = 16  // written at a time
	bucket       = "bench"
)

var storeRequests = selector{metric: "lag_exporter_checkpoint_requests_total"}

// checkpointStore is a running store, with its checkpoints below jobs/.
type checkpointStore struct {
	flags  []string
	put    func(name, content string)
	replay *replay // nil if the exporter reads the server itself
	short  bool    // a checkpoint that does not change needs only its last batch, since its logs are listed only once
}

func startStore(t *testing.T, kind string) checkpointStore {
	switch kind {
	case "local":
		dir := t.TempDir()
		return checkpointStore{flags: []string{"--spark.checkpoint=" + dir}, put: func(name, content string) {
			path := filepath.Join(dir, name)
			rig.Check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600)))
		}}
	case "s3":
		server := rig.StartS3(t, bucket)
		policy := `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:*","Resource":"arn:aws:s3:::` + bucket + `*"}]}`
		_, err := server.Client.PutBucketPolicy(t.Context(), &s3.PutBucketPolicyInput{Bucket: new(bucket), Policy: &policy})
		rig.Check(t, err)
		r := startReplay(t, server.Endpoint, nil)
		return checkpointStore{[]string{"--s3.endpoint=" + r.url, "--spark.checkpoint=s3://" + bucket + "/jobs"}, func(name, content string) {
			_, err := server.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(bucket), Key: &name, Body: strings.NewReader(content)})
			rig.Check(t, err)
		}, r, false}
	case "gcs":
		server := rig.StartGCS(t)
		server.CreateBucket(t, bucket)
		r := startReplay(t, server.Endpoint, keepAskedFields)
		return checkpointStore{[]string{"--gcs.endpoint=" + r.url, "--spark.checkpoint=gs://" + bucket + "/jobs"},
			func(name, content string) { server.Put(t, bucket, name, content) }, r, false}
	case "azure":
		server := rig.StartAzurite(t)
		server.CreateContainer(t, bucket)
		r := startReplay(t, server.Endpoint, nil)
		token := rig.WriteFile(t, "sas", rig.SASToken("rl", time.Now().Add(24*time.Hour)))
		return checkpointStore{[]string{"--azure.endpoint=" + r.url, "--azure.sas-token-file=" + token, "--spark.checkpoint=abfss://" + bucket + "@account.dfs.example.test/jobs"},
			func(name, content string) { server.Put(t, bucket, name, content) }, r, false}
	}
	server := rig.StartHDFS(t, false)
	return checkpointStore{[]string{"--hdfs.conf-dir=" + server.ConfDir, "--hdfs.user=lag", "--spark.checkpoint=hdfs:///jobs"},
		func(name, content string) { server.Put(t, "/"+name, content) }, nil, true}
}

// holds reports whether the server has a job's batches, or a replay stands in for them.
func (s checkpointStore) holds(job int) bool { return s.replay == nil || job == modelOf(job) }

// commit writes a batch that ends as many records into each partition as it is past lastBatch.
func (s checkpointStore) commit(job, batch, partitions int) {
	var offsets string
	if batch >= lastBatch { // earlier files are only listed
		ends := make([]string, partitions)
		for partition := range ends {
			ends[partition] = fmt.Sprintf(`"%d":%d`, partition, batch-lastBatch)
		}
		offsets = fmt.Sprintf("v1\n{}\n{%q:{%s}}", topicName(0), strings.Join(ends, ","))
	}
	s.put(fmt.Sprintf("jobs/%s/offsets/%d", jobName(job), batch), offsets)
	s.put(fmt.Sprintf("jobs/%s/commits/%d", jobName(job), batch), "")
}

func (s checkpointStore) fill(checkpoints, partitions int) {
	var all errgroup.Group
	all.SetLimit(parallelJobs)
	for job := range checkpoints {
		all.Go(func() error {
			s.put("jobs/"+jobName(job)+"/metadata", `{"id":"00000000-0000-0000-0000-000000000000"}`)
			first := 0
			if s.short && job%changeEvery != 0 {
				first = lastBatch
			}
			for batch := first; batch <= lastBatch && s.holds(job); batch++ {
				s.commit(job, batch, partitions)
			}
			return nil
		})
	}
	_ = all.Wait() // A failed put has failed the test.
}

// timeCheckpoints measures scrapes of an exporter that reads many checkpoints.
func (o *options) timeCheckpoints(t *testing.T, c *cluster) {
	store := startStore(t, c.store)
	store.fill(o.checkpoints, c.partitions)
	for _, end := range c.ends[0] {
		c.lag += int64(o.checkpoints) * end
	}
	ours := startOurs(t, c, slices.Concat(store.flags, []string{"--state.dir=" + t.TempDir()}, o.exporterFlags))
	ours.process.Until(t, func() error {
		answer, err := ours.get(t.Context(), "/metrics", gzipText)
		if err != nil {
			return err
		}
		return ours.agrees(answer.text(t), c)
	})

	var walls, cpus []time.Duration
	before, _ := storeRequests.sum(ours.scrape(t, c, gzipText, 1).text)
	after := before
	for round := 1; round <= o.scrapes; round++ {
		for job := 0; job < o.checkpoints; job += changeEvery {
			if c.lag -= int64(c.partitions); store.holds(job) {
				store.commit(job, lastBatch+round, c.partitions)
			}
		}
		if store.replay != nil {
			store.replay.refresh()
		}
		cpu := cpuTime(t, ours.process)
		s := ours.scrape(t, c, gzipText, 1)
		walls, cpus = append(walls, s.wall), append(cpus, cpuTime(t, ours.process)-cpu)
		after, _ = storeRequests.sum(s.text)
	}
	fmt.Printf("%d checkpoints: median %s ms (%s-%s), %s ms of CPU, peak %.1f MiB, %.0f requests a scrape\n", o.checkpoints,
		ms(median(walls)), ms(slices.Min(walls)), ms(slices.Max(walls)), ms(median(cpus)), peakMiB(t, ours.process), (after-before)/float64(o.scrapes))
}
