//go:build e2e

// Package verdict tests the verdict on real Kafka and Spark, with a short window.
// Each case acts as a reader would, and then asserts on every scrape of its run.
package verdict

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/lag"
)

var stretch = flag.Int("stretch", 1, "multiplies the window, for a machine that is too busy to keep a reader fresh")

// scene is one case. Its reader and its topic have the same name.
type scene struct {
	*testing.T
	kafka  *rig.Kafka
	name   string
	window time.Duration

	mu    sync.Mutex
	looks []look
}

// play runs the cases at once on one broker. They mostly wait, so they do not
// use t.Parallel, which would run only as many as there are CPUs.
func play(t *testing.T, window time.Duration, cases map[string]func(*scene)) {
	kafka := rig.StartKafka(t, rig.KafkaOptions{})
	rig.Binary(t)
	var running sync.WaitGroup
	for name, test := range cases {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				kafka.CreateTopic(t, name, partitions)
				test(&scene{T: t, kafka: kafka, name: name, window: window * time.Duration(*stretch)})
			})
		})
	}
	running.Wait()
}

const partitions = 2

// windows returns the length of so many windows.
func (s *scene) windows(n float64) time.Duration { return time.Duration(n * float64(s.window)) }

// produce writes so many records to each partition in each window.
func (s *scene) produce(perWindow int) (stop func()) {
	return s.kafka.ProduceEvery(s, s.window/time.Duration(perWindow), s.name, partitions)
}

// look is what one scrape says of the reader. A number that has no series is absent.
type look struct {
	at time.Time
	verdict
	lag, timeLag float64
}

type verdict struct {
	urgency, status float64
	cause           lag.Cause
	learned         bool // it has a limit
}

const absent = -1

func (l look) paged() bool  { return l.urgency == float64(lag.Page) }
func (l look) ticket() bool { return l.urgency == float64(lag.Ticket) }
func (l look) quiet() bool  { return l.urgency == float64(lag.NoAction) }

func (l look) is(statuses ...lag.Status) bool {
	return slices.ContainsFunc(statuses, func(s lag.Status) bool { return l.status == float64(s) })
}

func (l look) healthy() bool { return l.quiet() && l.is(lag.OK) && l.cause == "" }
func (l look) settled() bool { return l.healthy() && l.learned }

// watch starts an exporter, and scrapes it 20 times a window until the case ends.
func (s *scene) watch(flags ...string) *rig.Exporter { return s.watchWith(s.window, flags...) }

// watchWith gives the exporter a window other than the case's.
func (s *scene) watchWith(window time.Duration, flags ...string) *rig.Exporter {
	exporter := rig.StartExporter(s, append([]string{
		s.kafka.Flag(), "--status.window=" + window.String(), "--topic.filter=^" + regexp.QuoteMeta(s.name) + "$",
	}, flags...)...)
	s.Cleanup(func() { s.Log(s.history()) })
	rig.Every(s, s.window/20, func(ctx context.Context) {
		scrape, err := exporter.TryScrape(s)
		if err != nil && ctx.Err() == nil {
			s.Error(err)
		}
		if len(scrape.Select(rig.Group("offsets", s.name))) > 0 {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.looks = append(s.looks, lookAt(scrape, s.name))
		}
	})
	return exporter
}

func lookAt(scrape rig.Scrape, reader string) look {
	value := func(selector rig.Selector) float64 {
		if v, err := scrape.Value(selector); err == nil {
			return v
		}
		return absent
	}
	l := look{at: scrape.Began, lag: value(rig.Lag("SumOffsetLag", reader)), timeLag: value(rig.Lag("EstimatedMaxTimeLag", reader))}
	l.urgency, l.status = value(rig.Group("urgency", reader)), value(rig.Group("status", reader))
	l.learned = value(rig.Group("time_lag_limit_seconds", reader)) != absent
	for _, series := range scrape.Select(rig.Group("cause", reader)) {
		l.cause = lag.Cause(series.Metric["cause"])
	}
	return l
}

// since returns the looks from a time on.
func (s *scene) since(from time.Time) []look {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.looks), func(l look) bool { return l.at.Before(from) })
}

// await returns the first look from now on that passes. It must come within so many windows.
func (s *scene) await(what string, windows float64, passes func(look) bool) look {
	s.Helper()
	from := time.Now()
	for deadline := from.Add(s.windows(windows)); ; time.Sleep(s.window / 20) {
		looks := s.since(from)
		if i := slices.IndexFunc(looks, passes); i >= 0 && !looks[i].at.After(deadline) {
			return looks[i]
		}
		if time.Since(deadline) > s.window/2 {
			s.Fatalf("not %s within %v windows", what, windows)
		}
	}
}

// awaitReader waits until the reader has a position, however long it takes to start.
func (s *scene) awaitReader() {
	s.Helper()
	rig.Eventually(s, func() error {
		if len(s.since(always)) == 0 {
			return errors.New("the reader has no position")
		}
		return nil
	})
}

// always is a time before every look.
var always time.Time

// want checks that there are looks from a time on, and that all of them pass.
func (s *scene) want(from time.Time, what string, passes func(look) bool) {
	s.Helper()
	looks := s.since(from)
	if len(looks) == 0 {
		s.Errorf("no scrape shows whether it is %s", what)
	}
	if i := slices.IndexFunc(looks, func(l look) bool { return !passes(l) }); i >= 0 {
		s.Errorf("not %s at %s", what, s.describe(looks[i]))
	}
}

// wantOnce checks that a case did what it is about.
func (s *scene) wantOnce(what string, passes func(look) bool) {
	s.Helper()
	if !slices.ContainsFunc(s.since(always), passes) {
		s.Errorf("it was never %s", what)
	}
}

func (s *scene) wantNoPage() {
	s.Helper()
	s.want(always, "free of a page", func(l look) bool { return !l.paged() })
}

func (s *scene) describe(l look) string {
	return fmt.Sprintf("window %.2f: %+v, lag %v, time lag %v", float64(l.at.Sub(s.since(always)[0].at))/float64(s.window), l.verdict, l.lag, l.timeLag)
}

// history lists each change of the verdict.
func (s *scene) history() string {
	lines := []string{"the verdicts:"}
	for _, l := range slices.CompactFunc(s.since(always), func(a, b look) bool { return a.verdict == b.verdict }) {
		lines = append(lines, s.describe(l))
	}
	return strings.Join(lines, "\n")
}
