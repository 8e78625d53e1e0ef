package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"

	"lag_exporter/internal/output"
	"lag_exporter/lag"
	"lag_exporter/lag/lagtest"
)

// sample returns a file of format 1. Users have such files, so it must never be rewritten.
// In it, the members of lagtest's shop have stopped reading after step 200, for 60 steps.
func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/format1.json")
	check(t, err)
	return string(text)
}

func TestEveryFieldOfFormat1IsStillReadAndWritten(t *testing.T) {
	s, err := Decode(bytes.NewReader(zipped(t, sample(t))))
	check(t, err)
	var encoded bytes.Buffer
	check(t, Encode(&encoded, s))
	text, err := decompress(&encoded)
	check(t, err)
	var got, want any
	check(t, json.Unmarshal(text, &got))
	check(t, json.Unmarshal([]byte(sample(t)), &want))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("it has become %s", text)
	}
}

// stoppedShop returns the shop of the sample, one step after it was saved.
func stoppedShop() *lag.Snapshot {
	shop := lagtest.NewShop()
	for step := range 260 {
		if step == 200 {
			shop.Consume = lagtest.All4(0)
		}
		shop.Step()
	}
	shop.Tracker = lag.NewTracker(lag.Policy{})
	s := shop.Step()
	s.Cluster, s.ClusterID, s.Groups[0].Verdict = "shop", "MkU3OEVBNTcwNTJENDM2Qg", lag.Verdict{}
	return s
}

func TestAPageSavedInFormat1StillStands(t *testing.T) {
	saved, err := Decode(bytes.NewReader(zipped(t, sample(t))))
	check(t, err)
	synctest.Test(t, func(t *testing.T) { // its clock is before the sample's, so nothing has expired
		for want, memory := range map[lag.Urgency]State{lag.Ticket: {}, lag.Page: saved} {
			e, s := start(t, t.TempDir()), stoppedShop()
			e.Restore(memory)
			if e.Judge(s); s.Groups[0].Urgency != want || len(e.Incidents().Incidents) != len(memory.Incidents) {
				t.Errorf("got %+v, want the urgency %v", s.Groups[0].Verdict, want)
			}
			e.stop()
		}
	})
}

// Whatever a file or a peer holds, it can be judged by and saved again.
func FuzzRestore(f *testing.F) {
	f.Add(sample(f))
	f.Add(`{"version":1,"incidents":[{"id":"a"},{"id":"a","sent":null}],"clusters":[{"cluster_name":"shop","cluster_id":"MkU3OEVBNTcwNTJENDM2Qg",
		"seen_at":9000000000000,"readers":{"x":null,"g":{"topics":[{"topic":"u"},{"topic":"t","wait":-3e38,"at":-1}]}},"hidden":{"g":null,"h":{}}}]}`)
	stopped := stoppedShop()
	f.Fuzz(func(t *testing.T, text string) {
		saved, err := Decode(bytes.NewReader(zipped(t, text)))
		if err != nil {
			return
		}
		e := start(t, t.TempDir())
		defer e.stop()
		e.Restore(saved)
		e.Judge(stopped)
		e.Hidden(output.ClusterOf(stopped)).Filter([]lag.Reader{{ID: "g"}, {ID: "h"}})
		check(t, Encode(io.Discard, e.State()))
	})
}

// withReaders returns an exporter that remembers this many readers of one topic. Each
// has every field, and numbers of its own.
func withReaders(t testing.TB, count int) *exporter {
	var doc struct {
		Clusters []struct{ Readers map[string]json.RawMessage }
	}
	check(t, json.Unmarshal([]byte(sample(t)), &doc))
	random, numbers := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`: \d{2,}`)
	readers := map[string]json.RawMessage{}
	for i := range count {
		readers[fmt.Sprint("group-", i)] = numbers.ReplaceAllFunc(doc.Clusters[0].Readers["with-every-field"], func([]byte) []byte {
			return fmt.Append(nil, ":", random.IntN(1e8))
		})
	}
	text, err := json.Marshal(readers)
	check(t, err)
	c := Cluster{Cluster: output.Cluster{ID: "a"}, SeenAt: lag.MillisOf(time.Now())}
	check(t, json.Unmarshal(text, &c.Readers))
	e := start(t, t.TempDir())
	e.Restore(State{Clusters: []Cluster{c}})
	return e
}

func TestTheFileHasUnderAKibibyteForEachReaderAndTopic(t *testing.T) {
	e := withReaders(t, 100)
	e.stop()
	info, err := os.Stat(e.file.path)
	check(t, err)
	if t.Logf("%d bytes each", info.Size()/100); info.Size() >= 100<<10 {
		t.Error("that is too much")
	}
}

func TestASaveDoesNotHoldTheWholeText(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector makes pools drop what they hold")
	}
	e := withReaders(t, 2000)
	defer e.stop()
	s, text := e.State(), 0
	for _, c := range s.Clusters {
		whole, err := json.Marshal(c.Readers)
		check(t, err)
		text += len(whole)
	}
	compressed := gzip.NewWriter(io.Discard)
	check(t, writeJSON(compressed, s)) // the compressor makes its tables
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	check(t, writeJSON(compressed, s))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(text)/4 {
		t.Errorf("writing %d bytes allocated %d", text, used)
	}
}

func BenchmarkSaveTenThousandReaders(b *testing.B) {
	e := withReaders(b, 10_000)
	defer e.stop()
	b.Run("the copy, for which a collection may wait", func(b *testing.B) {
		for b.Loop() {
			e.State()
		}
	})
	b.Run("all", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			// Between two real saves, collections empty every pool.
			b.StopTimer()
			runtime.GC()
			runtime.GC()
			b.StartTimer()
			check(b, e.file.save())
		}
	})
}

// BenchmarkHandOver is the work of both replicas, one after the other, when one takes the other's state.
func BenchmarkHandOver(b *testing.B) {
	for _, records := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			giver, taker := withReaders(b, records), start(b, b.TempDir())
			defer giver.stop()
			defer taker.stop()
			b.ReportAllocs()
			for b.Loop() {
				var wire bytes.Buffer
				check(b, Encode(&wire, giver.State()))
				s, err := Decode(&wire)
				check(b, err)
				taker.Restore(s)
			}
		})
	}
}
