package sparkcheckpoint_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/s3"
	"lag_exporter/sparkcheckpoint/stores"
)

// TestMain keeps the AWS SDK from the user's account and from any metadata address.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ENDPOINT_URL_STS":        "http://127.0.0.1:1",
		"AWS_ACCESS_KEY_ID":           "dummy",
		"AWS_SECRET_ACCESS_KEY":       "dummy",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

// files is content by path.
type files map[string]string

const commit, metadata = sparkcheckpoint.Commit, sparkcheckpoint.Metadata

var v1, v2, began, at, expectMessage = sparkcheckpoint.V1, sparkcheckpoint.V2, sparkcheckpoint.Began, sparkcheckpoint.At, sparkcheckpoint.ExpectMessage

// committed is a checkpoint in dir whose batch n ends at offset 10n.
func committed(dir string, first, last int) files {
	f := files{dir + "metadata": metadata}
	for n := first; n <= last; n++ {
		f[fmt.Sprint(dir, "offsets/", n)] = v1(at("t", 10*n))
		f[fmt.Sprint(dir, "commits/", n)] = commit
	}
	return f
}

// numbered is n small files, named by a format with one number in it.
func numbered(format string, n int) files {
	f := files{}
	for i := range n {
		f[fmt.Sprintf(format, i)] = "x"
	}
	return f
}

func join(all ...files) files {
	joined := files{}
	for _, f := range all {
		maps.Copy(joined, f)
	}
	return joined
}

// fixture is a location named "q" that a test can write to.
type fixture struct {
	location stores.Location
	write    func(name, content string)
	remove   func(name string)

	// intercept, for S3, sees each request first and reports whether it answered it.
	intercept   atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	lists, gets atomic.Int64
}

func folderFixture(tb testing.TB) *fixture {
	tb.Helper()
	root := tb.TempDir()
	clock := time.Now()
	return &fixture{
		location: stores.Location{Name: "q", URL: root},
		write: func(name, content string) {
			name = filepath.Join(root, name)
			clock = clock.Add(time.Second) // a file system's own clock may be too coarse
			must(tb, os.MkdirAll(filepath.Dir(name), 0o750))
			must(tb, os.WriteFile(name, []byte(content), 0o600))
			must(tb, os.Chtimes(name, clock, clock))
		},
		remove: func(name string) { must(tb, os.Remove(filepath.Join(root, name))) },
	}
}

func s3Fixture(tb testing.TB) *fixture {
	tb.Helper()
	backend := s3mem.New()
	must(tb, backend.CreateBucket("bucket"))
	f := &fixture{
		write: func(name, content string) {
			_, err := backend.PutObject("bucket", "top/"+name, map[string]string{}, bytes.NewReader([]byte(content)), int64(len(content)), nil)
			must(tb, err)
		},
		remove: func(name string) {
			_, err := backend.DeleteObject("bucket", "top/"+name)
			must(tb, err)
		},
	}
	fake := gofakes3.New(backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := f.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			fake.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(server.Close)
	f.location = stores.Location{Name: "q", URL: "s3a://bucket/top/", S3: s3.Settings{Endpoint: server.URL}}
	return f
}

func inEachStore(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Run("folder", func(t *testing.T) { test(t, folderFixture(t)) })
	t.Run("s3", func(t *testing.T) { test(t, s3Fixture(t)) })
}

func (f *fixture) put(all ...files) *fixture {
	for name, content := range join(all...) {
		f.write(name, content)
	}
	return f
}

func (f *fixture) delete(all files) {
	for name := range all {
		f.remove(name)
	}
}

func (f *fixture) on(intercept func(http.ResponseWriter, *http.Request) bool) {
	f.intercept.Store(&intercept)
}

// refuse answers the matching requests with an S3 error.
func (f *fixture) refuse(match func(*http.Request) bool, status int, code string) {
	var id atomic.Int64
	f.on(func(w http.ResponseWriter, r *http.Request) bool {
		if match(r) {
			w.Header().Set("X-Amz-Request-Id", fmt.Sprint(id.Add(1)))
			s3Error(w, status, code)
		}
		return match(r)
	})
}

func s3Error(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>as the\ntest says</Message></Error>", code)
}

func always(*http.Request) bool  { return true }
func isGet(r *http.Request) bool { return !r.URL.Query().Has("list-type") }

func inFolder(dir string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return strings.Contains(r.URL.Path+r.URL.Query().Get("prefix"), "top/"+dir)
	}
}

func (f *fixture) source(tb testing.TB) *sparkcheckpoint.Source {
	tb.Helper()
	return f.sourceWith(tb, sparkcheckpoint.Options{})
}

func (f *fixture) sourceWith(tb testing.TB, opts sparkcheckpoint.Options, others ...stores.Location) *sparkcheckpoint.Source {
	tb.Helper()
	count := func(operation string) {
		map[string]*atomic.Int64{"list": &f.lists, "get": &f.gets}[operation].Add(1)
	}
	s, err := stores.Open(append([]stores.Location{f.location}, others...), opts, count)
	must(tb, err)
	tb.Cleanup(s.Close)
	return s
}

// expectCost checks the requests of one Read.
func (f *fixture) expectCost(t *testing.T, s *sparkcheckpoint.Source, lists, gets int64) {
	t.Helper()
	f.lists.Store(0)
	f.gets.Store(0)
	s.Read(t.Context())
	if f.lists.Load() != lists || f.gets.Load() != gets {
		t.Errorf("a read took %d lists and %d gets, want %d and %d", f.lists.Load(), f.gets.Load(), lists, gets)
	}
}

// render shows each reader as its id and then its reason, or its positions as
// topic/partition=processed, with >planned where that differs.
func render(readers []lag.Reader) string {
	var lines []string
	for _, r := range readers {
		line := []string{r.ID}
		if r.Err != nil {
			line = append(line, "!"+string(lag.ReasonOf(r.Err)))
		}
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				offset := map[int64]string{lag.Unknown: "unknown", lag.LogStart: "start"}[p.Offset]
				if offset == "" {
					offset = fmt.Sprint(p.Offset)
				}
				if p.Planned != p.Offset {
					offset = fmt.Sprint(offset, ">", p.Planned)
				}
				line = append(line, fmt.Sprintf("%s/%d=%s", topic.Topic, p.Partition, offset))
			}
		}
		lines = append(lines, strings.Join(line, " "))
	}
	return strings.Join(lines, "; ")
}

func expect(t *testing.T, s *sparkcheckpoint.Source, want string) []lag.Reader {
	t.Helper()
	readers := s.Read(t.Context())
	if got := render(readers); got != want {
		for _, r := range readers {
			t.Log(r.ID, r.Err)
		}
		t.Fatalf("read %q, want %q", got, want)
	}
	return readers
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
