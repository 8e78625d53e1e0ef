package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/output/notify"
	"lag_exporter/lag"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exporter is the memory and the file of one process.
type exporter struct {
	*Memory
	file *File
	log  strings.Builder
}

func start(t testing.TB, dir string) *exporter {
	e, registry := &exporter{}, prometheus.NewRegistry()
	logger := slog.New(slog.NewTextHandler(&e.log, nil))
	notifiers := notify.New(nil, 0, registry, logger)
	commit, err := notifiers.Prepare(&config.Config{Notifiers: []config.Notifier{{Class: config.NullNotifier}}})
	check(t, err)
	commit()
	e.Memory = NewMemory(notifiers, registry, logger)
	e.file = NewFile(dir, "127.0.0.1:11001", e.Memory, registry)
	e.file.Load()
	return e
}

// stop saves, and releases the file.
func (e *exporter) stop() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	e.file.Run(ended, time.Hour)
}

// collect judges a group that has this many members, and reports whether it is known to have had any.
func (e *exporter) collect(name, id string, members int) bool {
	s := &lag.Snapshot{Cluster: name, ClusterID: id, At: lag.MillisOf(time.Now()), Groups: []lag.Group{
		{ID: "g", Name: "g", Members: members, Settings: &lag.Settings{}},
	}}
	e.Judge(s)
	return s.Groups[0].HadMembers
}

func (e *exporter) discards(reason string) float64 {
	return testutil.ToFloat64(e.discarded.WithLabelValues(reason))
}

const firstFile = "state-127.0.0.1-11001.1.json.gz"

func zipped(t testing.TB, text string) []byte {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := w.Write([]byte(text))
	check(t, err)
	check(t, w.Close())
	return data.Bytes()
}

func TestMemoryFollowsTheKafkaClusterAndNoOther(t *testing.T) {
	dir := t.TempDir()
	e := start(t, dir)
	e.collect("shop", "a", 1)
	e.stop()
	start(t, dir).stop() // Kafka is down for the whole of this run

	for _, test := range []struct {
		name, id   string
		remembered bool
		foreign    float64
	}{{"shop", "", false, 0}, {"shop", "a", true, 0}, {"renamed", "a", true, 0}, {"shop", "b", false, 1}, {"shop", "a", true, 0}} {
		e = start(t, dir)
		if got := e.collect(test.name, test.id, 0); got != test.remembered || e.discards(foreign) != test.foreign {
			t.Errorf("%+v: remembered is %v: %s", test, got, &e.log)
		}
		e.stop()
	}
}

func TestAClusterIsForgottenAfterEightDays(t *testing.T) {
	for away, want := range map[time.Duration]int{7 * 24 * time.Hour: 1, 9 * 24 * time.Hour: 0} {
		e := start(t, t.TempDir())
		e.Restore(State{Clusters: []Cluster{{Cluster: output.Cluster{ID: "a"}, SeenAt: lag.MillisOf(time.Now().Add(-away))}}})
		if got := len(e.State().Clusters); got != want {
			t.Errorf("after %v: %d clusters", away, got)
		}
		e.stop()
	}
}

func TestAHiddenGroupStaysHiddenThoughItIsNotFoundAtOnce(t *testing.T) {
	dir, cluster, id := t.TempDir(), output.Cluster{ID: "a"}, "not \xff UTF-8"
	e := start(t, dir)
	e.collect("", "a", 0)
	g := &lag.Group{ID: id, Topics: []lag.Topic{{Name: "t", Partitions: []lag.Partition{{Offset: 5}}}}}
	e.Hidden(cluster).Hide(g, g.Topics)
	e.stop()

	e = start(t, dir)
	defer e.stop()
	at := func(offset int64) []lag.Reader {
		return []lag.Reader{{ID: id, Topics: []lag.Positions{{Topic: "t", Partitions: []lag.Position{{Offset: offset}}}}}}
	}
	h := e.Hidden(cluster)
	if got := fmt.Sprint(len(h.Filter(nil)), len(h.Filter(at(5))), len(h.Filter(at(6)))); got != "0 0 1" {
		t.Errorf("missing, unmoved and moved leave %s readers", got)
	}
}

func TestExportersThatShareAFolderHaveAFileEach(t *testing.T) {
	dir := t.TempDir()
	first, second := start(t, dir), start(t, dir)
	first.collect("", "a", 1)
	second.collect("", "b", 1)
	first.stop()
	second.stop()
	first, second = start(t, dir), start(t, dir)
	defer first.stop()
	defer second.stop()
	if !first.collect("", "a", 0) || !second.collect("", "b", 0) {
		t.Errorf("one has forgotten:\n%s%s", &first.log, &second.log)
	}
}

func TestAFileThatCannotBeUsedIsSetAsideAndReported(t *testing.T) {
	good := zipped(t, `{"version": 1}`)
	flipped := bytes.Clone(good)
	flipped[len(good)/2] ^= 1
	for name, test := range map[string]struct {
		data   []byte
		reason string
	}{
		"empty":           {nil, damaged},
		"cut":             {good[:len(good)-1], damaged},
		"corrupt":         {flipped, damaged},
		"not gzip":        {[]byte(`{"version": 1}`), damaged},
		"other JSON":      {zipped(t, `{"name": "x"}`), damaged},
		"wrong types":     {zipped(t, `{"version": 1, "clusters": 5}`), damaged},
		"a later version": {zipped(t, `{"version": 2, "clusters": 5}`), tooNew},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, firstFile), test.data, 0o600))
		e := start(t, dir)
		e.stop()
		aside, _ := filepath.Glob(filepath.Join(dir, firstFile+"."+test.reason+"-*"))
		if len(aside) != 1 || e.discards(test.reason) != 1 || !strings.Contains(e.log.String(), "set aside") || testutil.ToFloat64(e.file.saved) != 1 {
			t.Fatalf("%s: %v set aside: %s", name, aside, &e.log)
		}
		if kept, _ := os.ReadFile(aside[0]); !bytes.Equal(kept, test.data) {
			t.Errorf("%s: the file has changed", name)
		}
	}
}

func TestABombIsRefusedWithoutMakingRoomForIt(t *testing.T) {
	bomb := bytes.Repeat(zipped(t, strings.Repeat(" ", 1<<20)), 4*maxUncompressed>>20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Decode(bytes.NewReader(bomb))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "larger than") || used > 16<<20 {
		t.Errorf("%d bytes were allocated: %v", used, err)
	}
}

func TestAFailingDiskCostsNoFileAndIsReportedOnce(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no device that is always full")
	}
	dir := t.TempDir()
	e := start(t, dir)
	e.collect("", "a", 1)
	e.file.report(e.file.save())
	for range 2 {
		check(t, os.Symlink("/dev/full", e.file.path+".new"))
		e.file.report(e.file.save())
	}
	data, err := os.ReadFile(e.file.path)
	check(t, err)
	s, err := Decode(bytes.NewReader(data))
	if len(s.Clusters) != 1 || testutil.ToFloat64(e.file.saved) != 0 || strings.Count(e.log.String(), "no space left") != 1 {
		t.Errorf("the last file: %v: %s", err, &e.log)
	}
	if e.stop(); testutil.ToFloat64(e.file.saved) != 1 {
		t.Errorf("with room again: %s", &e.log)
	}
}

func TestAFolderThatCannotBeMadeIsTriedAgain(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(obstacle, nil, 0o600))
	e := start(t, filepath.Join(obstacle, "state"))
	if testutil.ToFloat64(e.file.saved) != 0 || !strings.Contains(e.log.String(), "--state.dir") {
		t.Errorf("not reported: %s", &e.log)
	}
	check(t, os.Remove(obstacle))
	e.stop()
	_, err := os.Stat(filepath.Join(obstacle, "state", firstFile))
	check(t, err)
}
