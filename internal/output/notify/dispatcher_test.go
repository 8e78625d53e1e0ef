package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// world runs a dispatcher on a simulated clock, and takes the place of its receivers.
type world struct {
	*Dispatcher
	t         *testing.T
	log       strings.Builder
	terminate func()

	mu      sync.Mutex
	current []*lag.Snapshot
	asked   int
	answer  func(ctx context.Context, notifier string, m message) error // nil accepts
	got     []string
	ids     []string
}

func simulate(t *testing.T, configs []config.Notifier, story func(*world)) {
	synctest.Test(t, func(t *testing.T) { story(newWorld(t, 0, configs...)) })
}

func newWorld(t *testing.T, headStart time.Duration, configs ...config.Notifier) *world {
	w := &world{t: t}
	w.Dispatcher = New(func(context.Context) ([]*lag.Snapshot, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.asked++
		return w.current, nil
	}, headStart, prometheus.NewRegistry(), slog.New(slog.NewTextHandler(&w.log, nil)))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	w.terminate = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(w.terminate)
	w.configure(configs...)
	return w
}

type inbox struct {
	*world
	name string
}

func (b inbox) send(ctx context.Context, m message) error {
	if b.answer != nil {
		if err := b.answer(ctx, b.name, m); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.got, b.ids = append(b.got, fmt.Sprint(b.name, " ", m.Event, " ", m.Group, " ", m.Result.Status)), append(b.ids, m.ID)
	return nil
}

func (w *world) configure(configs ...config.Notifier) {
	for i := range configs {
		configs[i].Class = config.NullNotifier
	}
	notifiers, err := newNotifiers(configs, w.logger)
	check(w.t, err)
	for _, n := range notifiers {
		n.sender = inbox{w, n.Name}
	}
	w.replace(notifiers)
	synctest.Wait()
}

// show lets a snapshot stand for some minutes, and returns what arrived meanwhile.
func (w *world) show(minutes time.Duration, s *lag.Snapshot) []string {
	w.mu.Lock()
	w.current, w.got = []*lag.Snapshot{s}, nil
	w.mu.Unlock()
	time.Sleep(minutes * time.Minute)
	synctest.Wait()
	return w.got
}

// expect is show for messages whose order does not matter.
func (w *world) expect(minutes time.Duration, s *lag.Snapshot, want ...string) {
	w.t.Helper()
	equal(w.t, strings.Join(slices.Sorted(slices.Values(w.show(minutes, s))), ", "), strings.Join(want, ", "))
}

func (w *world) count(notifier, result string) int {
	return int(testutil.ToFloat64(w.results.WithLabelValues(notifier, result)))
}

func only(status lag.Status) *lag.Snapshot { return snapshot(group("g", status)) }

var errDown = errors.New("down")

func TestAnIncidentOpensRemindsEscalatesAndCloses(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		w.expect(5, only(lag.OK))
		w.expect(60, only(lag.Warn), "n open g WARN")
		w.expect(1, only(lag.Warn), "n open g WARN")
		w.expect(5, only(lag.Stop), "n open g ERR")
		w.expect(5, only(lag.Warn))
		w.expect(5, only(lag.Stop))
		w.expect(5, only(lag.OK), "n close g OK")
		w.expect(1, only(lag.Stop), "n open g ERR")
		equal(t, len(slices.Compact(w.ids[:4])), 1)
		equal(t, len(w.ids[4]) == 36 && w.ids[4] != w.ids[0], true)
		equal(t, w.count("n", sent), 5)
	})
}

func TestEachNotifierFollowsItsOwnSettings(t *testing.T) {
	simulate(t, []config.Notifier{
		{Name: "err", Threshold: 3},
		{Name: "often", SendInterval: 2 * time.Minute, SendClose: new(false)},
		{Name: "once", SendOnce: true, SendInterval: time.Minute},
		{Name: "other", Groups: setting.Filter{Include: regexp.MustCompile("^x")}},
		{Name: "unless", Groups: setting.Filter{Exclude: regexp.MustCompile("g")}},
	}, func(w *world) {
		w.expect(3, only(lag.Warn), "often open g WARN", "often open g WARN", "once open g WARN")
		w.expect(1, only(lag.OK), "once close g OK")
		w.expect(1, only(lag.Warn), "often open g WARN", "once open g WARN")
		w.expect(1, only(lag.Stall), "err open g ERR", "often open g ERR")
		w.expect(1, only(lag.OK), "err close g OK", "once close g OK")
		equal(t, len(slices.Compact(w.ids)), 2)
	})
}

func TestThresholdOneReportsHealthyGroupsWithoutAnIncident(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n", Threshold: 1}}, func(w *world) {
		w.expect(61, only(lag.OK), "n open g OK", "n open g OK")
		w.expect(1, only(lag.Stop), "n open g ERR")
		w.expect(2, only(lag.OK), "n close g OK", "n open g OK")
		w.expect(2, snapshot())
		equal(t, w.ids[0]+w.ids[1]+w.ids[4], "")
		w.expect(61, snapshot())
		equal(t, len(w.incidents), 0)
	})
}

func TestAnIncidentOutlastsNotKnowing(t *testing.T) {
	with := func(d lag.Doubt) *lag.Snapshot {
		s := only(lag.Unjudged)
		s.Groups[0].Verdict = lag.Verdict{Doubt: d}
		return s
	}
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		w.expect(1, only(lag.Stop), "n open g ERR")
		w.expect(90, snapshot(lag.Group{ID: "g", Name: "g", Err: errDown, Verdict: lag.Verdict{Doubt: lag.Unreadable, Unconfirmed: true}}))
		w.expect(90, only(lag.Unjudged))
		w.expect(90, with(lag.Stale))
		w.expect(90, with(lag.TooEarly))
		w.expect(90, &lag.Snapshot{Cluster: "prod", Err: errDown})
		w.expect(1, snapshot(), "n close g NOTFOUND")
		equal(t, w.ids[1], w.ids[0])
	})
}

func TestADoubtThatMayLastForEverDoesNotHoldAnIncidentOpen(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		for _, doubt := range []lag.Doubt{lag.TopicGone, lag.Undecidable, lag.Unreadable} {
			s := only(lag.OK)
			s.Groups[0].Verdict = lag.Verdict{Doubt: doubt}
			w.expect(1, only(lag.Stop), "n open g ERR")
			w.expect(1, s, "n close g UNKNOWN")
		}
	})
}

func TestAReloadKeepsIncidents(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "kept"}, {Name: "removed"}}, func(w *world) {
		w.expect(1, only(lag.Stop), "kept open g ERR", "removed open g ERR")
		_, err := w.Prepare(&config.Config{Notifiers: []config.Notifier{{Class: config.NullNotifier}}}) // never committed
		equal(t, err, nil)
		w.configure(config.Notifier{Name: "kept", Threshold: 3}, config.Notifier{Name: "added"})
		equal(t, strings.Join(w.got[2:], ", "), "added open g ERR")
		w.expect(1, only(lag.OK), "added close g OK", "kept close g OK")
		equal(t, len(slices.Compact(w.ids)), 1)
	})
}

func TestAfterAReloadAGroupIsGoneOnlyOnceItCouldHaveBeenFound(t *testing.T) {
	query := group("s3://b/q", lag.Stop)
	query.Kind = lag.Spark
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		w.expect(1, snapshot(query), "n open s3://b/q ERR")
		w.expect(1, &lag.Snapshot{Cluster: "prod", Err: errDown})
		w.configure(config.Notifier{Name: "n"})
		w.expect(3, snapshot())
		w.expect(30, &lag.Snapshot{Cluster: "prod", Brokers: []lag.Broker{{Err: errDown}}})
		w.expect(30, snapshot(lag.Group{Name: "s3://b", Kind: lag.Spark, Err: errDown}))
		w.expect(6, snapshot(), "n close s3://b/q NOTFOUND")
	})
}

func TestRemovingAClusterClosesItsIncidents(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		w.expect(1, only(lag.Stop), "n open g ERR")
		w.expect(1, &lag.Snapshot{Cluster: "other"}, "n close g NOTFOUND")
	})
}

func TestSnapshotsAreAskedForOnlyAsNotifiersNeedThem(t *testing.T) {
	simulate(t, nil, func(w *world) {
		w.expect(60, snapshot())
		equal(t, w.asked, 0)
		w.configure(config.Notifier{Interval: 24 * time.Hour})
		w.expect(60, snapshot())
		equal(t, w.asked, 7)
	})
}
