package cloudwatch

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"lag_exporter/lag"
)

// wantRounds takes the namespace and the time of each request that was taken.
func (f *fixture) wantRounds(want ...string) {
	f.t.Helper()
	var got []string
	for _, r := range f.taken {
		got = append(got, r.namespace+" "+r.at.UTC().Format("04:05"))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("got rounds %q, want %q", got, want)
	}
}

func TestOffTakesNoSnapshotAndHasNoMetrics(t *testing.T) {
	simulate(t, groups("billing"), func(f *fixture) {
		for _, step := range []struct {
			config         Config
			looks, metrics int
		}{{Config{}, 0, 0}, {totals, 11, 6}, {Config{}, 11, 0}, {totals, 22, 6}} {
			f.use(step.config)
			f.pass(10 * time.Minute)
			if metrics, err := testutil.GatherAndCount(f.registry); err != nil || metrics != step.metrics || f.looks != step.looks {
				t.Errorf("%d snapshots and %d metrics (%v), want %+v", f.looks, metrics, err, step)
			}
		}
	})
}

func TestEachMinuteGetsOnePointWhateverIsReloaded(t *testing.T) {
	simulate(t, groups("billing"), func(f *fixture) {
		for _, c := range []Config{totals, totals, {}, detailed} {
			f.use(c)
		}
		f.pass(2 * time.Minute)
		f.use(Config{Namespace: "New"})
		if _, err := f.Prepare(whole(Config{Namespace: "NeverCommitted"})); err != nil {
			t.Error(err)
		}
		f.pass(time.Minute)
		f.wantRounds("Lag 00:00", "Lag 01:00", "Lag 02:00", "New 02:00", "New 03:00")
		f.wantPoints(3+5+5+3+3, 0, 0)
	})
}

func TestASlowRoundDoesNotCostTheNextMinuteItsPoint(t *testing.T) {
	simulate(t, groups("billing"), func(f *fixture) {
		f.answer = func(context.Context, *request) string {
			time.Sleep(10 * time.Second)
			return ""
		}
		f.pass(35 * time.Second)
		f.use(totals)
		f.pass(80 * time.Second)
		f.wantRounds("Lag 00:00", "Lag 01:00", "Lag 02:00")
	})
}

func TestAFailureIsCountedAndLoggedOncePerCause(t *testing.T) {
	simulate(t, groups("billing"), func(f *fixture) {
		f.answer = refusing("", "AccessDenied")
		f.use(totals)
		f.pass(4 * time.Minute)
		f.answer = refusing("", "InvalidClientTokenId")
		f.pass(5 * time.Minute)
		if got := testutil.ToFloat64(f.metrics.lastSuccess); got != 0 || len(f.requests) != 10 {
			t.Errorf("last success %v after %d requests", got, len(f.requests))
		}
		f.answer = nil
		f.pass(2 * time.Minute)
		f.wantPoints(6, 30, 0)
		f.wantLog("AccessDenied", "InvalidClientTokenId", "works again")
		if got, want := testutil.ToFloat64(f.metrics.lastSuccess), f.taken[1].at.Unix(); got != float64(want) {
			t.Errorf("last success %v, want %v", got, want)
		}
	})
}

func TestAHangingEndpointBuildsNoBacklog(t *testing.T) {
	simulate(t, []lag.Group{group("billing", 1000)}, func(f *fixture) {
		f.answer = func(ctx context.Context, _ *request) string {
			<-ctx.Done()
			return ""
		}
		f.use(detailed)
		f.pass(4*time.Minute + 35*time.Second)
		f.answer = nil
		f.pass(time.Minute)
		f.wantRounds("Lag 05:00", "Lag 05:00", "Lag 05:00")
		f.wantPoints(2003, 5*2003, 0)
		f.wantLog("fails", "works again")
	})
}
