package stores

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint/azure"
	"lag_exporter/sparkcheckpoint/gcs"
	"lag_exporter/sparkcheckpoint/hdfs"
	"lag_exporter/sparkcheckpoint/s3"
)

func TestParseLocation(t *testing.T) {
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		text, id, bucket, dir string
	}{
		{"s3://b/p/q", "s3://b/p/q", "b", "p/q/"},
		{"S3A://b/p//q/", "S3A://b/p//q", "b", "p/q/"},
		{"s3n://b", "s3n://b", "b", ""},
		{" orders = s3://b/p ", "orders", "b", "p/"},
		{"s3://b/env=prod/a b%20#?@", "s3://b/env=prod/a b%20#?@", "b", "env=prod/a b%20#?@/"},
		{"gs://b_1.x/p//q", "gs://b_1.x/p//q", "b_1.x", "p/q/"},
		{"abfss://c@Acct.dfs.core.windows.net/p", "abfss://c@Acct.dfs.core.windows.net/p", "c@acct.blob.core.windows.net", "p/"},
		{"abfs://c@acct.z7.dfs.storage.azure.net", "abfs://c@acct.z7.dfs.storage.azure.net", "c@acct.z7.blob.storage.azure.net", ""},
		{"wasbs://c@dfs.blob.core.chinacloudapi.cn/p", "wasbs://c@dfs.blob.core.chinacloudapi.cn/p", "c@dfs.blob.core.chinacloudapi.cn", "p/"},
		{"hdfs://nn:8020/p", "hdfs://nn:8020/p", "nn:8020", "/p/"},
		{"hdfs://lake_1", "hdfs://lake_1", "lake_1", "/"},
		{"hdfs:///p", "hdfs:///p", "", "/p/"},
		{"n=/data/env=prod", "n", "", "/data/env=prod/"},
		{"file:/data/q", "file:/data/q", "", "/data/q/"},
		{"file:///data/q/", "file:///data/q", "", "/data/q/"},
		{"file://localhost/data", "file://localhost/data", "", "/data/"},
		{"./q/", "./q", "", here + "/q/"},
		{"/", "/", "", "/"},
	} {
		l, err := ParseLocation(test.text)
		got, _ := l.resolve()
		if err != nil || got.ID("") != test.id || got.address.Dir != test.dir || test.bucket != "" && got.address.Volume != test.bucket {
			t.Errorf("got the id %q at %+v, %v; want %+v", got.ID(""), got.address, err, test)
		}
	}
}

func TestBadLocationSaysTheFixAndNoSecret(t *testing.T) {
	check := func(err error, want string) {
		t.Helper()
		if expectMessage(t, err, want); err != nil && strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q shows a secret", err)
		}
	}
	for text, want := range map[string]string{
		"":                                      "give s3://BUCKET/PREFIX or a folder",
		"n=":                                    "give s3://BUCKET/PREFIX or a folder",
		"/a\nb":                                 "control character",
		"=/data":                                "write NAME=LOCATION",
		"s3:/bucket/p":                          "names no bucket",
		"s3://localhost:9000/b":                 "give a host as the S3 endpoint",
		"s3a://key:hunter/2@b/p":                "cannot hold credentials",
		"gs:/bucket/p":                          "write gs://BUCKET/PREFIX",
		"gs://key:hunter@b/p":                   "write gs://BUCKET/PREFIX",
		"abfss://acct.dfs.core.windows.net/c/p": "write abfss://CONTAINER@ACCOUNT.",
		"abfss://c@acct/p":                      "write abfss://CONTAINER@ACCOUNT.",
		"abfss://c:hunter@acct.dfs.example.test/p":        "write abfss://CONTAINER@ACCOUNT.",
		"wasbs://c@a.blob.example.test?sig=hunter":        "cannot hold a SAS token",
		"wasbs://c@a.blob.example.test/p?sv=1&sig=hunter": "cannot hold a SAS token",
		"hdfs://u:hunter@nn/p":                            "write hdfs://HOST:PORT/PATH",
		"hdfs://nn1:8020,nn2:8020/p":                      "hdfs://NAMESERVICE/PATH",
		"file://data/q":                                   "three slashes",
		"dbfs:/mnt/q":                                     "dbfs: locations are not supported",
		"https://u:hunter@localhost/b":                    "https: locations are not supported",
	} {
		_, err := ParseLocation(text)
		check(err, want)
	}
	secret := setting.Secret{Text: "hunter"}
	for l, want := range map[*Location]string{
		{URL: "/q/**/chk"}:                                                                "end it before that",
		{URL: "s3://arn:aws:s3:::lake/q"}:                                                 "names no access point",
		{URL: "/q", SearchInterval: -1}:                                                   "give more than 0",
		{URL: "s3://b", S3: s3.Settings{ExternalID: "x"}}:                                 "without a role",
		{Name: "a/b", URL: "/q"}:                                                          "use a plain name",
		{URL: "s3://b", S3: s3.Settings{Endpoint: "localhost:9000"}}:                      "https://HOST[:PORT]",
		{URL: "s3://b", S3: s3.Settings{Endpoint: "http://u:hunter@[::1]"}}:               "https://HOST[:PORT]",
		{URL: "gs://b", GCS: gcs.Settings{Endpoint: "http://[::1]", Credentials: secret}}: "never sent over plain HTTP",
		{URL: "/q", Azure: azure.Settings{Endpoint: "https://[::1]/a?sig=hunter"}}:        "with no credentials in it",
		{URL: "/q", Azure: azure.Settings{Endpoint: "http://[::1]/a"}}:                    "never sent over plain HTTP",
		{URL: "/q", Azure: azure.Settings{Key: secret, SASToken: secret}}:                 "not both",
		{URL: "/q", HDFS: hdfs.Settings{Kerberos: hdfs.Kerberos{KeytabFile: "k"}}}:        "needs a principal",
		{URL: "s3://b", S3: s3.Settings{Region: "EU (Ireland)"}}:                          "like eu-west-1",
		{URL: "s3://b", S3: s3.Settings{RoleARN: "reader"}}:                               "arn:aws:iam::",
	} {
		err := Validate([]Location{*l})
		check(err, want)
	}
}

func TestLocationsThatCouldShareAnIDAreRefused(t *testing.T) {
	for _, locations := range [][]Location{
		{{Name: "a", URL: "/x"}, {Name: "a", URL: "/y"}},
		{{URL: "a/b"}, {Name: "a", URL: "/x"}},
		{{URL: "s3://b/p", S3: s3.Settings{Endpoint: "http://127.0.0.1:1"}}, {URL: "s3://b/p/q", S3: s3.Settings{Endpoint: "http://127.0.0.1:2"}}},
	} {
		err := Validate(locations)
		expectMessage(t, err, "give each a name of its own")
		if wrong, ok := errors.AsType[*setting.Error](err); !ok || wrong.Key != "[1]" {
			t.Errorf("%v: want the later location named, got %+v", locations, wrong)
		}
	}
}

func TestRepeatsAreDroppedFromALongList(t *testing.T) {
	const n = 20_000 // comparing each pair would take minutes
	locations := []Location{{URL: "s3://b"}}
	for i := range 2 * n {
		locations = append(locations, Location{URL: fmt.Sprint("s3://b/jobs/", i%n)})
	}
	if kept, err := resolveAll(locations); err != nil || len(kept) != n+1 {
		t.Errorf("kept %d locations, want %d: %v", len(kept), n+1, err)
	}
}

func expectMessage(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("the error is %q, want one line with %q", err, want)
	}
}
