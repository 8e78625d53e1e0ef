package peers

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/output/notify"
	"lag_exporter/internal/server/state"
	"lag_exporter/lag"
)

// world is replicas on a simulated clock and network. One name resolves to them all.
// They watch one group, whose urgency the test sets.
type world struct {
	t       *testing.T
	paging  atomic.Bool
	split   atomic.Bool // no replica reaches another
	noNames atomic.Bool

	mu       sync.Mutex
	hosts    map[string]http.Handler // nil refuses
	replicas []*replica              // all that ever ran
}

func simulate(t *testing.T, story func(*world)) {
	synctest.Test(t, func(t *testing.T) { story(&world{t: t, hosts: map[string]http.Handler{}}) })
}

func (w *world) listen(host string, h http.Handler) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hosts[host] = h
}

var errDown = errors.New("down")

func (w *world) Resolve(context.Context, string) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.noNames.Load() {
		return nil, errDown
	}
	return slices.Sorted(maps.Keys(w.hosts)), nil
}

func (w *world) Get(ctx context.Context, _, address, path string) (state.State, error) {
	host, _, _ := net.SplitHostPort(address)
	reach := func() http.Handler {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.hosts[host]
	}
	h, answer := reach(), httptest.NewRecorder()
	if h == nil || w.split.Load() {
		return state.State{}, errDown
	}
	h.ServeHTTP(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
	if reach() == nil || ctx.Err() != nil {
		return state.State{}, errDown
	}
	return state.Decode(answer.Body)
}

// replica is wired as the server wires it, with a notifier that only counts.
type replica struct {
	*Group
	world     *world
	host      string
	notifiers *notify.Dispatcher
	registry  *prometheus.Registry
	kafkaDown atomic.Bool

	stopOutputs, stopAll func()
}

func (w *world) start(host, shard string) *replica {
	time.Sleep(time.Millisecond) // so that it is the youngest
	r := &replica{world: w, host: host, registry: prometheus.NewRegistry()}
	logger := slog.New(slog.DiscardHandler)
	r.notifiers = notify.New(func(context.Context) ([]*lag.Snapshot, error) { return r.Own(r.collect()), nil }, NoticeTime, r.registry, logger)
	r.Group = New(Options{
		Names: []string{"all:1"}, Shard: shard, Client: w, Memory: state.NewMemory(r.notifiers, r.registry, logger),
		TakeOver: r.notifiers.Wake, Withdraw: r.notifiers.Withdraw, Registerer: r.registry, Logger: logger,
	})
	commit, err := r.notifiers.Prepare(&config.Config{Notifiers: []config.Notifier{{Class: config.NullNotifier, Interval: time.Second}}})
	if err != nil {
		w.t.Fatal(err)
	}
	commit()
	r.Offer([]string{""})
	mux := http.NewServeMux()
	mux.HandleFunc(PeerPath, r.ServePeer)
	mux.HandleFunc(StatePath, r.ServeState)
	w.listen(host, mux)
	w.replicas = append(w.replicas, r)

	recalled := make(chan struct{})
	r.stopAll = w.run(func(ctx context.Context) { r.Run(ctx, func() { close(recalled) }) })
	select {
	case <-recalled:
	case <-time.After(4 * time.Second):
	}
	r.stopOutputs = w.run(r.notifiers.Run)
	return r
}

// run starts f, and returns a function that ends it.
func (w *world) run(f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	w.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *replica) collect() []*lag.Snapshot {
	s := &lag.Snapshot{ClusterID: "id", At: lag.MillisOf(time.Now()), Groups: []lag.Group{{ID: "g", Name: "g", Settings: &lag.Settings{}}}}
	if r.kafkaDown.Load() {
		s.Err = errDown
	}
	r.Memory.Judge(s)
	if s.Groups[0].Verdict = (lag.Verdict{Status: lag.OK}); r.world.paging.Load() {
		s.Groups[0].Verdict = lag.Verdict{Status: lag.Error, Urgency: lag.Page}
	}
	r.Observe(s)
	return []*lag.Snapshot{s}
}

func (r *replica) terminate() {
	r.stopOutputs()
	r.Leave()
	r.world.listen(r.host, nil)
	r.stopAll()
}

func (r *replica) kill() {
	r.world.listen(r.host, nil)
	r.notifiers.Withdraw(output.Cluster{ID: "id"}) // its queue dies with it
	r.stopOutputs()
	r.stopAll()
}

// metric returns the sum of the series of a metric that have a label with this value, or of all.
func (r *replica) metric(name, value string) (sum float64) {
	families, err := r.registry.Gather()
	if err != nil {
		r.world.t.Fatal(err)
	}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			matches := value == ""
			for _, label := range m.GetLabel() {
				matches = matches || label.GetValue() == value
			}
			if family.GetName() == "lag_exporter_"+name && matches {
				sum += m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
	}
	return sum
}

// wantSenders lets d pass, and checks which of the replicas that still listen then send.
func (w *world) wantSenders(d time.Duration, want string) {
	w.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	var got []string
	for _, r := range w.replicas {
		if w.hosts[r.host] != nil && r.metric("sending", "") == 1 {
			got = append(got, r.host)
		}
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("%q send, want %q", got, want)
	}
}

// wantSent lets d pass, and checks how many messages have ever been sent, and about how many incidents.
func (w *world) wantSent(d time.Duration, messages, incidents int) {
	w.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	sent, ids := 0, map[string]bool{}
	for _, r := range w.replicas {
		sent += int(r.metric("notifications_total", "sent"))
		for _, i := range r.notifiers.Incidents() {
			if len(i.Sent) > 0 {
				ids[i.ID] = true
			}
		}
	}
	if sent != messages || len(ids) != incidents {
		w.t.Fatalf("%d messages about %d incidents, want %d about %d", sent, len(ids), messages, incidents)
	}
}
