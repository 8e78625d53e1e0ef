//go:build e2e

package stores

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
)

// azureHost is never looked up, since every test gives an endpoint.
const azureHost = rig.AzureAccount + ".dfs.example.test"

// proxy stands before a store. It counts requests, and can ask for short pages.
type proxy struct {
	endpoint                string
	shortPages              atomic.Bool
	lists, laterPages, gets atomic.Int64
}

func startProxy(t *testing.T, endpoint, sizeParameter, tokenParameter string) *proxy {
	target, err := url.Parse(endpoint)
	rig.Check(t, err)
	p := new(proxy)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		query := r.Out.URL.Query()
		if !query.Has(sizeParameter) {
			p.gets.Add(1)
			return
		}
		p.lists.Add(1)
		if query.Has(tokenParameter) {
			p.laterPages.Add(1)
		}
		if p.shortPages.Load() {
			query.Set(sizeParameter, "2")
			r.Out.URL.RawQuery = query.Encode()
		}
	}})
	t.Cleanup(server.Close)
	p.endpoint = server.URL
	return p
}

func sasFlag(t *testing.T, permissions string, life time.Duration) string {
	return "--azure.sas-token-file=" + rig.WriteFile(t, "sas", "?"+rig.SASToken(permissions, time.Now().Add(life))+"\r\n")
}

func sparksFilesGiveTheSameLag(t *testing.T, kafka *rig.Kafka, google *rig.GCS, microsoft *rig.Azurite) {
	const topic = "clouds"
	kafka.CreateTopic(t, topic, 2)
	kafka.Produce(t, topic, 30, 20)
	folder := t.TempDir()
	spark := rig.StartSpark(t, rig.SparkOptions{Kafka: kafka, Topic: topic, Checkpoint: folder})
	fromFolder := export(t, kafka, nil, "--spark.checkpoint=q="+folder)
	spark.Until(t, func() error { return isAt("q", 50, 0)(fromFolder.Scrape(t)) })
	kafka.Produce(t, topic, 1, 2)
	spark.Until(t, func() error { return isAt("q", 53, 0)(fromFolder.Scrape(t)) })
	spark.HoldBatch(t, func() { kafka.Produce(t, topic, 40) })
	spark.Kill()
	kafka.Produce(t, topic, 2, 9)
	fromFolder.Await(t, isAt("q", 53, 51))

	// Each copy has the placeholders that Hadoop's connector for the store makes.
	bucket, jobs := newName(), []string{"a", "b c", "eu/d", "eu/e", "f"}
	google.CreateBucket(t, bucket)
	microsoft.CreateContainer(t, bucket)
	for _, job := range jobs {
		rig.Check(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
			name := strings.TrimSuffix("jobs/"+job+"/"+path, "/.")
			if err != nil || entry.IsDir() {
				google.Put(t, bucket, name+"/", "")
				microsoft.PutFolder(t, bucket, name)
				return err
			}
			content, err := os.ReadFile(folder + "/" + path)
			google.Put(t, bucket, name, string(content))
			microsoft.Put(t, bucket, name, string(content))
			return err
		}))
	}

	toGoogle, toMicrosoft := startProxy(t, google.Endpoint, "maxResults", "pageToken"), startProxy(t, microsoft.Endpoint, "maxresults", "marker")
	flags := []string{"--gcs.endpoint=" + toGoogle.endpoint, "--azure.endpoint=" + toMicrosoft.endpoint, sasFlag(t, "rl", time.Hour)}
	for location, p := range map[string]*proxy{
		"gs://" + bucket + "/jobs":                                          toGoogle,
		"abfss://" + bucket + "@" + azureHost + "/jobs":                     toMicrosoft,
		"wasbs://" + bucket + "@" + rig.AzureAccount + ".blob.example.test": toMicrosoft,
	} {
		sameLag := func(s rig.Scrape) (err error) {
			for _, job := range jobs {
				query := strings.TrimSuffix(location, "/jobs") + "/jobs/" + job
				err = errors.Join(err, isAt(query, 53, 51)(s), s.Is(rig.Lag("OffsetLag", query).Partition(0), 42))
			}
			return err
		}

		p.shortPages.Store(true)
		p.laterPages.Store(0)
		exporter := export(t, kafka, nil, append(flags, "--spark.checkpoint="+location)...)
		exporter.Await(t, sameLag)
		if exporter.Kill(); p.laterPages.Load() == 0 {
			t.Errorf("%s: no listing had a second page", location)
		}

		p.shortPages.Store(false)
		exporter = export(t, kafka, nil, append(flags, "--spark.checkpoint="+location)...)
		exporter.Await(t, sameLag)
		p.lists.Store(0)
		p.gets.Store(0)
		rig.Check(t, sameLag(exporter.Scrape(t)))
		if exporter.Kill(); p.lists.Load() != int64(len(jobs)) || p.gets.Load() != 0 {
			t.Errorf("%s: %d unchanged checkpoints cost %d listings and %d downloads", location, len(jobs), p.lists.Load(), p.gets.Load())
		}
	}
}

func checkNamesTheFixForClouds(t *testing.T, kafka *rig.Kafka, google *rig.GCS, microsoft *rig.Azurite) {
	container := newName()
	microsoft.CreateContainer(t, container)
	microsoft.Put(t, container, "offsets/0", "v1\n{}\n{}")
	website := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html></html>")) }))
	defer website.Close()
	const otherKey = "b3RoZXIta2V5"
	keyFlag := func(key string) string { return "--azure.key-file=" + rig.WriteFile(t, "key", key+"\n") }
	in := func(container, credentials string) []string {
		return []string{"--azure.endpoint=" + microsoft.Endpoint, credentials, "--spark.checkpoint=abfss://" + container + "@" + azureHost}
	}
	expectFixes(t, kafka, map[string]mistake{
		"wrong bucket":        {"there is no such bucket", []string{"--gcs.endpoint=" + google.Endpoint, "--spark.checkpoint=gs://nothing"}},
		"not GCS":             {"check the GCS endpoint", []string{"--gcs.endpoint=" + website.URL, "--spark.checkpoint=gs://nothing"}},
		"not Azure":           {"check the Azure endpoint", []string{"--azure.endpoint=" + website.URL, keyFlag(rig.AzureKey), "--spark.checkpoint=abfss://c@" + azureHost}},
		"wrong container":     {"check the container's name", in("nothing", keyFlag(rig.AzureKey))},
		"wrong key":           {"check that the key is one of the account " + rig.AzureAccount, in(container, keyFlag(otherKey))},
		"a connection string": {"access key alone", in(container, keyFlag("AccountName=a;AccountKey="+rig.AzureKey))},
		"expired token":       {"has not expired", in(container, sasFlag(t, "rl", -time.Hour))},
		"token without List":  {"the permission List", in(container, sasFlag(t, "r", time.Hour))},
		"token without Read":  {"the permission Read", in(container, sasFlag(t, "l", time.Hour))},
	}, rig.AzureKey, otherKey, "sig=")
}
