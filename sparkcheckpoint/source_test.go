package sparkcheckpoint_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/stores"
)

func TestFiltersApplyBeforeAnythingIsFetched(t *testing.T) {
	f := s3Fixture(t).put(queriesIn("a", "b"), files{"b/offsets/1": v1(at("t", 1), at("u", 2))})
	s := f.sourceWith(t, sparkcheckpoint.Options{
		KeepQuery: func(id string) bool { return id == "q/b" },
		KeepTopic: func(topic string) bool { return topic == "u" },
	})
	f.expectCost(t, s, 4, 2)
	expect(t, s, "q/b u/0=2")
	expect(t, f.sourceWith(t, sparkcheckpoint.Options{KeepQuery: func(string) bool { return false }}), "")
}

func TestOverlappingLocationsGiveEachIDOnce(t *testing.T) {
	f := s3Fixture(t).put(queriesIn("a"))
	f.location.Name = ""
	inner := stores.Location{URL: "s3a://bucket/top/a/", S3: f.location.S3}
	expect(t, f.sourceWith(t, sparkcheckpoint.Options{}, inner, f.location), "s3a://bucket/top/a t/0=10")
}

// readWithin reads with a deadline and reports whether Read waited for it.
func readWithin(t *testing.T, s *sparkcheckpoint.Source, timeout time.Duration) (got string, waited bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	return render(s.Read(ctx)), !time.Now().Before(deadline)
}

func TestHungStoreCostsOnlyItselfAndOneFullWait(t *testing.T) {
	for name, searched := range map[string]bool{"before the first search": false, "after it": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, other := s3Fixture(t).put(committed("", 1, 1)), s3Fixture(t).put(committed("", 2, 2))
			other.location.Name = "other"
			s := f.sourceWith(t, sparkcheckpoint.Options{}, other.location)
			if searched {
				expect(t, s, "q t/0=10; other t/0=20")
			}
			heal := f.hang(always)
			defer heal()
			if got, waited := readWithin(t, s, 100*time.Millisecond); !strings.HasPrefix(got, "q !timeout") || !waited {
				t.Errorf("read %q, waited %t", got, waited)
			}
			expectEventually(t, s, "q !timeout; other t/0=20")
			start := time.Now()
			if expect(t, s, "q !timeout; other t/0=20"); time.Since(start) > 5*time.Second {
				t.Error("a store known to hang was waited for")
			}
			heal()
			expectEventually(t, s, "q t/0=10; other t/0=20")
		})
	}
}

func TestSlowStoreIsWaitedForAgainOnceItHasAnswered(t *testing.T) {
	t.Parallel()
	f := s3Fixture(t).put(committed("", 1, 1))
	s := f.source(t)
	expect(t, s, "q t/0=10")
	heal := f.hang(always)
	if got, _ := readWithin(t, s, 50*time.Millisecond); got != "q !timeout" {
		t.Errorf("read %q, want a timeout", got)
	}
	f.on(func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(2 * sparkcheckpoint.BriefWait)
		return false
	})
	heal()
	s.Read(t.Context())
	s.WaitForFirstQuery(t.Context())
	expectEventually(t, s, "q t/0=10")
}

func TestManyHungCheckpointsDoNotStarveTheirBucket(t *testing.T) {
	f := s3Fixture(t).put(queriesIn("well"))
	for i := range 2 * s3Parallelism {
		f.put(queriesIn(fmt.Sprint("hung/", i)))
	}
	s := f.source(t)
	s.Read(t.Context())
	defer f.hang(inFolder("hung/"))()
	f.put(committed("well/", 2, 2))
	for start := time.Now(); time.Since(start) < time.Minute; {
		if got, _ := readWithin(t, s, 250*time.Millisecond); strings.HasSuffix(got, "!timeout; q/well t/0=20") {
			return
		}
	}
	t.Error("the checkpoint that answers was never read")
}

func TestRequestsToABucketAreBounded(t *testing.T) {
	f := s3Fixture(t)
	for i := range 3 * s3Parallelism {
		f.put(queriesIn(fmt.Sprint(i)))
	}
	s := f.source(t)
	s.Read(t.Context())

	var arrived atomic.Int64
	heal := f.hang(func(*http.Request) bool { return arrived.Add(1) > 0 })
	defer heal()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for arrived.Load() < s3Parallelism && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	s.Read(ctx)
	if n := s.ReadsUnderWay(); n != s3Parallelism || arrived.Load() != s3Parallelism {
		t.Errorf("%d checkpoints are being read with %d requests, want %d", n, arrived.Load(), s3Parallelism)
	}
}
