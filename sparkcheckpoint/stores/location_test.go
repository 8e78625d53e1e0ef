package stores

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"lag_exporter/internal/setting"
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
		"":                             "give s3://BUCKET/PREFIX or a folder",
		"n=":                           "give s3://BUCKET/PREFIX or a folder",
		"/a\nb":                        "control character",
		"=/data":                       "write NAME=LOCATION",
		"s3:/bucket/p":                 "names no bucket",
		"s3://localhost:9000/b":        "give a host as the S3 endpoint",
		"s3a://key:hunter/2@b/p":       "cannot hold credentials",
		"file://data/q":                "three slashes",
		"dbfs:/mnt/q":                  "dbfs: locations are not supported",
		"https://u:hunter@localhost/b": "https: locations are not supported",
	} {
		_, err := ParseLocation(text)
		check(err, want)
	}
	for l, want := range map[Location]string{
		{Name: "a/b", URL: "/q"}:                                            "use a plain name",
		{URL: "s3://b", S3: s3.Settings{Endpoint: "localhost:9000"}}:        "https://HOST[:PORT]",
		{URL: "s3://b", S3: s3.Settings{Endpoint: "http://u:hunter@[::1]"}}: "https://HOST[:PORT]",
		{URL: "s3://b", S3: s3.Settings{Region: "EU (Ireland)"}}:            "like eu-west-1",
		{URL: "s3://b", S3: s3.Settings{RoleARN: "reader"}}:                 "arn:aws:iam::",
	} {
		err := Validate([]Location{l})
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
