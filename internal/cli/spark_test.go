package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/simcluster"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

// writeCheckpoint writes one batch of these sources, committed that long ago.
func writeCheckpoint(t *testing.T, dir string, age time.Duration, sources ...string) string {
	t.Helper()
	for name, text := range map[string]string{"offsets/0": "v1\n{}\n" + strings.Join(sources, "\n"), "commits/0": "v1\n{}"} {
		path, at := filepath.Join(dir, name), time.Now().Add(-age)
		for _, err := range []error{os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, at, at)} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

// lakeFlag names a copy of testdata/checkpoint whose files are that old. Its query
// cannot have read records that are much younger.
func lakeFlag(t *testing.T, age time.Duration) string {
	t.Helper()
	dir, at := t.TempDir(), time.Now().Add(-age)
	err := errors.Join(os.CopyFS(dir, os.DirFS("testdata/checkpoint")), filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, at, at))
	}))
	if err != nil {
		t.Fatal(err)
	}
	return "--spark.checkpoint=lake=" + dir
}

// expectText checks that text matches each pattern, or does not if that begins with "!".
func expectText(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		pattern, unwanted := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile(pattern).MatchString(text) == unwanted {
			t.Errorf("matching %s must be %t:\n%s", pattern, !unwanted, text)
		}
	}
}

func expectCommand(t *testing.T, code int, args []string, patterns ...string) {
	t.Helper()
	var output bytes.Buffer
	if got := Run(t.Context(), args, &output, &output); got != code {
		t.Errorf("%v: exit code %d, want %d:\n%s", args, got, code, &output)
	}
	expectText(t, output.String(), patterns...)
}

// clusterWith has the topic t, with that many records in each partition.
func clusterWith(t *testing.T, counts ...int) *testcluster.Fixture {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", int32(len(counts)))
	for i, n := range counts {
		f.Produce("t", int32(i), n)
	}
	return f
}

func TestCheckpointOfAnotherClusterHasNoLagAndFailsTheCheck(t *testing.T) {
	server := "--kafka.server=" + clusterWith(t, 100).Addrs()[0]
	for evidence, dir := range map[string]string{
		"the log here ended at 100": writeCheckpoint(t, t.TempDir(), 0, `{"t":{"0":500}}`),
		"which this cluster lacks":  writeCheckpoint(t, t.TempDir(), 0, `{"t":{"0":5,"1":5}}`),
		"well after its last batch": writeCheckpoint(t, t.TempDir(), time.Hour, `{"t":{"0":5}}`),
	} {
		flags := []string{server, "--spark.checkpoint=q=" + dir}
		explained := "(?s)another cluster, or the topic was recreated.*" + strings.ReplaceAll(evidence, " ", `\s+`)
		expectCommand(t, 2, append([]string{"check"}, flags...), `FAIL  query "q"`, explained, "!reset")
		expectCommand(t, 2, append([]string{"check", "--group=q"}, flags...), explained, "!is in the metrics")
		expectCommand(t, 3, append([]string{"describe", "--group=q", "--critical=1"}, flags...), explained, "!reset")
		p := startProgram(t, nil, flags...)
		expectText(t, p.get("/metrics"), `condition="other_cluster"`, `cause="other_cluster"`, "!OffsetLag\"", "!group_status{")
		p.terminate()
	}
}

func TestEachSourceCountsOnItsOwnCluster(t *testing.T) {
	a, b := clusterWith(t, 100).Addrs()[0], clusterWith(t, 900).Addrs()[0]
	dir := writeCheckpoint(t, t.TempDir(), 0, `{"t":{"0":90}}`, `{"t":{"0":700}}`)
	config := func(forA, forB string) string {
		const cluster = "{name: %s, servers: %q, checkpoints: [{name: q, url: %q, sources: [%s]}]}"
		return "--config.file=" + testauth.File(t, fmt.Sprintf("clusters: ["+cluster+", "+cluster+"]", "a", a, dir, forA, "b", b, dir, forB))
	}

	// Source 0 fits both clusters.
	expectCommand(t, 2, []string{"check", config("", "")}, `FAIL  a: query "q": .*source 0`, `FAIL  b: query "q": .*source 0`, "!source 1")
	p := startProgram(t, nil, config("", ""))
	expectText(t, p.get("/metrics"), `cluster_name="a".*condition="ambiguous_cluster"`, `cluster_name="b".*condition="ambiguous_cluster"`, "!OffsetLag\"")
	p.terminate()

	expectCommand(t, 0, []string{"check", config("", "1")})
	p = startProgram(t, nil, config("", "1"))
	expectText(t, p.get("/metrics"), `cluster_name="a".*"SumOffsetLag".* 10\n`, `cluster_name="b".*"SumOffsetLag".* 200\n`, "!_cluster\"")
	p.terminate()

	expectCommand(t, 0, []string{"check", "--kafka.server=" + b, "--spark.checkpoint=q=" + dir}, "warn .*the lower counts")
}

func TestSubscribePatternCountsANewTopic(t *testing.T) {
	f := clusterWith(t, 10)
	p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0], "--spark.subscribe-pattern=t|t-new",
		"--spark.checkpoint=q="+writeCheckpoint(t, t.TempDir(), 0, `{"t":{"0":10}}`))
	defer p.terminate()
	p.get("/metrics")
	for _, topic := range []string{"t-new", "t-newer"} {
		f.CreateTopic(topic, 2)
		f.Produce(topic, 1, 7)
	}
	expectText(t, p.get("/metrics"), `"SumOffsetLag",groupId="q",topic="t-new"} 7\n`, "!t-newer")
}

func TestAbandonedCheckpointIsRetired(t *testing.T) {
	const day = 24 * time.Hour
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", 1)
	f.ProduceAt("t", 0, simcluster.Times(10, time.Now().Add(-41*day), time.Second)...)
	f.ProduceAt("t", 0, simcluster.Times(10, time.Now().Add(-39*day), time.Second)...)
	top := t.TempDir()
	abandoned := writeCheckpoint(t, filepath.Join(top, "abandoned"), 40*day, `{"t":{"0":10}}`)
	writeCheckpoint(t, filepath.Join(top, "idle"), 35*day, `{"t":{"0":20}}`)
	p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0], "--spark.checkpoint=q="+top, "--spark.checkpoint=named="+abandoned)
	defer p.terminate()
	p.metricsWith(func(text string) bool { return strings.Contains(text, "Retired") })
	for range 2 {
		expectText(t, p.get("/metrics"),
			`info{groupId="q/abandoned",kind="spark",state="Retired"}`, `group_up{groupId="q/abandoned"} 1`, `!groupId="q/abandoned".*topic=`,
			`"SumOffsetLag",groupId="q/idle",topic="t"} 0`, `"SumOffsetLag",groupId="named",topic="t"} 10`)
	}
	expectCommand(t, 0, []string{"describe", "--critical=1", "--kafka.server=" + f.Addrs()[0], "--spark.checkpoint=q=" + top}, "Retired")
}

func TestCheckPrintsTheBill(t *testing.T) {
	expectCommand(t, 0, []string{"check", "--kafka.server=" + clusterWith(t, 1).Addrs()[0], "--spark.search-interval=1h",
		"--spark.checkpoint=" + writeCheckpoint(t, t.TempDir(), 0, `{"t":{"0":1}}`)},
		"a month takes 720 requests to search every 1h, and about 259,200 requests to read every 30s")
}
