//go:build e2e

package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

const window = 10 * time.Second

// scene is one case: a topic, the consumer that reads it, and the exporters that watch
// only that one. The topic, the group and the exporters' cluster all have its name.
type scene struct {
	*stack
	t    *testing.T
	name string

	stuck atomic.Bool // the consumer stays a member, and reads nothing
	leave func()
}

func (s *stack) newScene(t *testing.T, name string) *scene {
	c := &scene{stack: s, t: t, name: name}
	s.kafka.CreateTopic(t, name, 1)
	s.kafka.ProduceEvery(t, 200*time.Millisecond, name, 1)
	c.join()
	return c
}

func (s *scene) join() {
	member := s.kafka.Member(s.t, s.name, s.name, kgo.FetchMaxWait(200*time.Millisecond))
	halt := rig.Every(s.t, 300*time.Millisecond, func(ctx context.Context) {
		if !s.stuck.Load() {
			member.PollFetches(ctx)
			_ = member.CommitUncommittedOffsets(ctx) // a later commit makes up for it
		}
	})
	s.leave = func() {
		halt()
		member.Close()
	}
}

// command returns an exporter with a notifier for pages. If flags name no state directory, it has a new one.
func (s *scene) command(addr, broker string, flags ...string) rig.Command {
	config := rig.WriteFile(s.t, "config.yml", fmt.Sprintf(`
status_window: %s
collect_interval: 1s
clusters: [{name: %s, servers: %q, groups: {filter: ^%[2]s$}}]
notifiers: [{url: "%[4]s/notifier", threshold: 3, interval: 500ms}]
`, window, s.name, broker, s.webhook.URL))
	return rig.Command{
		Path: rig.Binary(s.t), Args: append([]string{"--web.listen-address=" + addr, "--config.file=" + config}, flags...),
		Env: []string{"LAG_EXPORTER_STATE_DIR=" + s.t.TempDir()},
	}
}

// run starts an exporter, and waits until it is ready.
func (s *scene) run(addr string, command rig.Command) *rig.Exporter {
	e := &rig.Exporter{Process: command.Start(s.t), Addr: addr, Timeout: 10 * time.Second}
	e.Until(s.t, func() error {
		_, err := rig.Get(s.t, "http://"+addr+"/-/ready")
		return err
	})
	return e
}

func (s *scene) start(addr string, flags ...string) *rig.Exporter {
	return s.run(addr, s.command(addr, s.kafka.Bootstrap(rig.Plaintext), flags...))
}

func (s *scene) terminate(e *rig.Exporter) {
	s.t.Helper()
	if code := e.Stop(s.t); code != 0 {
		s.t.Errorf("exit code %d after SIGTERM", code)
	}
}

func peerFlags(addrs ...string) (flags []string) {
	for _, addr := range addrs {
		flags = append(flags, "--peer="+addr)
	}
	return flags
}

// awaitRhythm waits until the exporters would page for the consumer.
func (s *scene) awaitRhythm(exporters ...*rig.Exporter) {
	s.t.Helper()
	for _, e := range exporters {
		e.Await(s.t, func(scrape rig.Scrape) error {
			_, err := scrape.Value(rig.Group("time_lag_limit_seconds", s.name))
			return err
		})
	}
}

func (s *scene) await(e *rig.Exporter, selector rig.Selector, want float64) {
	s.t.Helper()
	e.Await(s.t, func(scrape rig.Scrape) error { return scrape.Is(selector, want) })
}

var sending = rig.Metric("lag_exporter_sending")

// wantPaging checks that an exporter's very first answers show the incident.
func (s *scene) wantPaging(e *rig.Exporter) {
	s.t.Helper()
	scrape := e.Scrape(s.t)
	rig.Check(s.t, errors.Join(scrape.Is(rig.Group("urgency", s.name), 2), scrape.Between(rig.Group("status", s.name), 3, 5)))
	if status, err := rig.Get(s.t, fmt.Sprintf("http://%s/v3/kafka/%s/consumer/%[2]s/status", e.Addr, s.name)); !strings.Contains(status, `"status":"ERR"`) {
		s.t.Errorf("Burrow's API says %s (%v)", status, err)
	}
}

// want waits for as many messages as it is given events, and checks them and the number of their ids.
func (s *scene) want(from map[string][]message, ids int, events ...string) {
	s.t.Helper()
	var got []message
	rig.Eventually(s.t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if got = slices.Clone(from[s.name]); len(got) < len(events) {
			return fmt.Errorf("got %v, want %v", got, events)
		}
		return nil
	})
	distinct := map[string]bool{}
	for _, m := range got {
		distinct[m.ID] = true
	}
	if len(distinct) != ids || !slices.EqualFunc(got, events, func(m message, event string) bool { return m.Event == event }) {
		s.t.Fatalf("got %v, want %v under %d ids", got, events, ids)
	}
}

// settle gives a wrong message the time to arrive.
func settle() { time.Sleep(5 * time.Second) }
