package cloudwatch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/lag"
)

func refusing(text, code string) func(context.Context, *request) string {
	return func(_ context.Context, r *request) string {
		if r.mentions(text) {
			return code
		}
		return ""
	}
}

func TestRequestsKeepToTheLimitsAndAreFew(t *testing.T) {
	for name, test := range map[string]struct{ nameLength, requests int }{"count": {10, 3}, "size": {maxName, 9}} {
		t.Run(name, func(t *testing.T) {
			long := strings.Repeat("n", test.nameLength)
			g := group(long, 1249)
			g.Topics[0].Name = long
			simulate(t, []lag.Group{g}, func(f *fixture) {
				f.use(Config{Namespace: strings.Repeat("n", maxNamespace), ClusterName: long, Partitions: true})
				f.wantPoints(2501, 0, 0)
				for _, r := range f.requests {
					if len(r.data) > 1000 || r.bytes > 1_000_000 {
						t.Errorf("a request has %d points and %d bytes", len(r.data), r.bytes)
					}
				}
				if len(f.requests) != test.requests {
					t.Errorf("%d requests, want %d", len(f.requests), test.requests)
				}
			})
		})
	}
}

func TestOneRefusedPointCostsOnlyItselfAndIsTriedHourly(t *testing.T) {
	simulate(t, []lag.Group{group("billing", 100)}, func(f *fixture) {
		f.answer = refusing("Partition=37 5", "InvalidParameterValueException")
		f.use(detailed)
		f.wantPoints(202, 0, 1)
		searching := len(f.requests)
		if searching > 17 {
			t.Errorf("%d requests to find one point among 203", searching)
		}

		f.answer = nil
		f.pass(59 * time.Minute)
		f.wantPoints(60*202, 0, 60)
		if got := len(f.requests) - searching; got != 59 {
			t.Errorf("%d requests in the next 59 minutes", got)
		}
		f.pass(time.Minute)
		f.wantPoints(60*202+203, 0, 60)
		f.wantLog("InvalidParameterValue")
	})
}

func TestARefusedGroupOfAnySizeCostsOnlyItself(t *testing.T) {
	simulate(t, slices.Concat(groups("a"), []lag.Group{group("bad", 100)}, groups("c", "d")), func(f *fixture) {
		f.answer = refusing("=bad", "ValidationError")
		f.use(detailed)
		f.wantPoints(15, 0, 203)
		f.wantLog("group=bad")
	})
}

func TestWhenAllIsRefusedNoSeriesIsBlamed(t *testing.T) {
	for _, partitions := range []int{1, 100} {
		t.Run(fmt.Sprint(partitions), func(t *testing.T) {
			simulate(t, []lag.Group{group("billing", partitions)}, func(f *fixture) {
				f.answer = refusing("", "InvalidParameterValueException")
				f.use(detailed)
				searching := len(f.requests)
				f.pass(10 * time.Minute)
				if got := len(f.requests) - searching; got > 10*(1+2*maxBlindSplits) {
					t.Errorf("%d requests in the 10 minutes after the first search", got)
				}
				f.answer = nil
				f.pass(time.Minute)
				f.wantPoints(3+2*partitions, 11*(3+2*partitions), 0)
				f.wantLog("fails", "works again")
			})
		})
	}
}

func TestAFailedRequestDoesNotCostTheNext(t *testing.T) {
	simulate(t, []lag.Group{group("billing", 500)}, func(f *fixture) {
		f.answer = refusing("SumOffsetLag", "Throttling")
		f.use(detailed)
		f.pass(30 * time.Second)
		f.wantPoints(3, 1000, 0)
	})
}

func TestARefusedRoleIsNotBlamedOnThePoints(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, "<ErrorResponse><Error><Code>ValidationError</Code><Message>no such role</Message></Error></ErrorResponse>")
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL", sts.URL)
	target, err := newTarget(Config{Namespace: "Lag", RoleARN: "arn:aws:iam::1:role/lag"})
	if err != nil {
		t.Fatal(err)
	}
	o := target.send(t.Context(), target.points([]*lag.Snapshot{{Groups: groups("a")}}), time.Now(), false)
	if o.requests != 1 || o.failed != 3 || !strings.Contains(fmt.Sprint(o.err), "no such role") {
		t.Errorf("got %+v", o)
	}
}
