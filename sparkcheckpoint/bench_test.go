//go:build unix

package sparkcheckpoint_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkRead500 reads 500 checkpoints of 101 batches and 24 partitions from a
// store that takes 20 ms to answer. A tenth change between reads. The store's
// answers are prepared, and its CPU time is counted too.
func BenchmarkRead500(b *testing.B) {
	const checkpoints = 500
	f := s3Fixture(b)
	listings := map[string][2][]byte{}
	for i := range checkpoints {
		f.put(queriesIn(fmt.Sprint(i)))
		dir, changed := fmt.Sprint("top/", i, "/"), 0
		if i%10 == 0 {
			changed = 1
		}
		listings[dir] = [2][]byte{[]byte(checkpointListing(dir, 0)), []byte(checkpointListing(dir, changed))}
	}
	offsets := []byte(v1(at("t", make([]int, 24)...)))
	var round atomic.Int64
	f.on(func(w http.ResponseWriter, r *http.Request) bool {
		time.Sleep(20 * time.Millisecond)
		switch query := r.URL.Query(); {
		case query.Has("delimiter"):
			return false
		case isGet(r):
			_, _ = w.Write(offsets)
		default:
			_, _ = w.Write(listings[query.Get("prefix")][round.Load()%2])
		}
		return true
	})
	s := f.source(b)
	if got := render(s.Read(b.Context())); strings.Count(got, "t/23=0") != checkpoints {
		b.Fatalf("read %.200s", got)
	}

	f.lists.Store(0)
	f.gets.Store(0)
	start := cpuTime(b)
	b.ReportAllocs()
	for b.Loop() {
		round.Add(1)
		for _, r := range s.Read(b.Context()) {
			must(b, r.Err)
		}
	}
	b.ReportMetric(float64((cpuTime(b)-start).Milliseconds())/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(f.lists.Load())/float64(b.N), "lists/op")
	b.ReportMetric(float64(f.gets.Load())/float64(b.N), "gets/op")
}

// checkpointListing is what a scan of a checkpoint at Spark's default retention gets.
func checkpointListing(dir string, version int) string {
	var b strings.Builder
	for _, log := range []string{"commits/", "offsets/"} {
		for id := 1000; id <= 1100; id++ {
			fmt.Fprintf(&b, `<Contents><Key>%s%s%d</Key><LastModified>2024-05-06T07:08:09.120Z</LastModified><ETag>&quot;%032x&quot;</ETag>`+
				`<ChecksumAlgorithm>CRC64NVME</ChecksumAlgorithm><ChecksumType>FULL_OBJECT</ChecksumType><Size>700</Size>`+
				`<StorageClass>STANDARD</StorageClass></Contents>`, dir, log, id, version)
		}
	}
	return "<ListBucketResult>" + b.String() + "</ListBucketResult>"
}
