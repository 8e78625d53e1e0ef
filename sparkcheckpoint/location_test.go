package sparkcheckpoint

import (
	"os"
	"strings"
	"testing"
)

func TestParseLocation(t *testing.T) {
	here, err := os.Getwd()
	must(t, err)
	for _, test := range []struct {
		text, id string
		place    place
	}{
		{"s3://b/p/q", "s3://b/p/q", place{"b", "p/q/"}},
		{"S3A://b/p//q/", "S3A://b/p//q", place{"b", "p/q/"}},
		{"s3n://b", "s3n://b", place{"b", ""}},
		{" orders = s3://b/p ", "orders", place{"b", "p/"}},
		{"s3://b/env=prod/a b%20#?@", "s3://b/env=prod/a b%20#?@", place{"b", "env=prod/a b%20#?@/"}},
		{"n=/data/env=prod", "n", place{dir: "/data/env=prod/"}},
		{"file:/data/q", "file:/data/q", place{dir: "/data/q/"}},
		{"file:///data/q/", "file:///data/q", place{dir: "/data/q/"}},
		{"file://localhost/data", "file://localhost/data", place{dir: "/data/"}},
		{"./q/", "./q", place{dir: here + "/q/"}},
		{"/", "/", place{dir: "/"}},
	} {
		l, err := ParseLocation(test.text)
		if got, _ := l.place(); err != nil || l.id("") != test.id || got != test.place {
			t.Errorf("%q has the id %q and is at %+v, %v; want %q at %+v", test.text, l.id(""), got, err, test.id, test.place)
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
		{Name: "a/b", URL: "/q"}:                                          "use a plain name",
		{URL: "s3://b", S3: S3Options{Endpoint: "localhost:9000"}}:        "https://HOST[:PORT]",
		{URL: "s3://b", S3: S3Options{Endpoint: "http://u:hunter@[::1]"}}: "https://HOST[:PORT]",
		{URL: "s3://b", S3: S3Options{Region: "EU (Ireland)"}}:            "like eu-west-1",
		{URL: "s3://b", S3: S3Options{RoleARN: "reader"}}:                 "arn:aws:iam::",
	} {
		_, err := New([]Location{l}, Options{})
		check(err, want)
	}
}

func TestLocationsThatCouldShareAnIDAreRefused(t *testing.T) {
	for _, locations := range [][]Location{
		{{Name: "a", URL: "/x"}, {Name: "a", URL: "/y"}},
		{{URL: "a/b"}, {Name: "a", URL: "/x"}},
		{{URL: "s3://b/p", S3: S3Options{Endpoint: "http://127.0.0.1:1"}}, {URL: "s3://b/p/q", S3: S3Options{Endpoint: "http://127.0.0.1:2"}}},
	} {
		_, err := New(locations, Options{})
		expectMessage(t, err, "give each a name of its own")
	}
}
