// Package cloudwatch publishes lag to Amazon CloudWatch, under the metric and
// dimension names of MSK.
//
// A [Publisher] sends one point a minute for each series that its [Config]
// chooses. Nothing is queued: a point that cannot be sent in time is counted and
// dropped, and the cause is logged once.
package cloudwatch

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/setting"
)

const (
	// roundTimeout is short enough for no minute to go without its round.
	roundTimeout = 50 * time.Second
	// refusedFor is how long a series that CloudWatch has refused is left out.
	refusedFor = time.Hour
	// toldFor is how long a logged name is remembered once it is seen no more.
	toldFor = 2 * refusedFor
)

// Publisher sends snapshots to CloudWatch.
type Publisher struct {
	snapshots  output.Snapshots
	registerer prometheus.Registerer
	logger     *slog.Logger
	metrics    *metrics
	target     atomic.Pointer[target] // nil while off
	replaced   chan struct{}          // holds a token if Run has yet to notice a new target

	// Only Run uses these.
	refused map[series]time.Time // when
	told    map[reader]time.Time // when it last had a point left out
	failure *string              // the code of the failure that was logged, while it lasts

	searchedInVain time.Time
}

// New returns a publisher that is off.
func New(snapshots output.Snapshots, registerer prometheus.Registerer, logger *slog.Logger) *Publisher {
	return &Publisher{
		snapshots: snapshots, registerer: registerer, logger: logger, metrics: newMetrics(),
		replaced: make(chan struct{}, 1), refused: map[series]time.Time{}, told: map[reader]time.Time{},
	}
}

// Prepare builds the client for c. After commit, it is used from the next round on.
func (p *Publisher) Prepare(c *config.Config) (commit func(), err error) {
	next, err := newTarget(configOf(c))
	if err != nil {
		return nil, setting.WithKey("cloudwatch", err)
	}
	return func() { p.replace(next) }, nil
}

func (p *Publisher) replace(next *target) {
	switch last := p.target.Swap(next); {
	case last == nil && next != nil:
		p.registerer.MustRegister(p.metrics)
	case last != nil && next == nil:
		p.registerer.Unregister(p.metrics)
	}
	select {
	case p.replaced <- struct{}{}:
	default:
	}
}

// Run publishes at once and then as each minute begins, until ctx ends. While
// the publisher is off it sets no timer and asks for no snapshot.
//
// A namespace gets no second round in one minute, whatever is reloaded: that
// would double what an alarm on the statistic Sum sees.
func (p *Publisher) Run(ctx context.Context) {
	var lastMinute time.Time
	var lastNamespace string
	for ctx.Err() == nil {
		var tick <-chan time.Time
		if t := p.target.Load(); t != nil {
			minute := time.Now().Truncate(time.Minute)
			if !minute.Equal(lastMinute) || t.Namespace != lastNamespace {
				lastMinute, lastNamespace = minute, t.Namespace
				p.round(ctx, t, minute)
			}
			tick = time.After(time.Until(minute.Add(time.Minute)))
		}
		select {
		case <-tick:
		case <-p.replaced:
		case <-ctx.Done():
		}
	}
}

// round publishes the points of one minute. They are stamped with its start, so
// that a slow collection cannot move them into the next.
func (p *Publisher) round(life context.Context, t *target, minute time.Time) {
	ctx, cancel := context.WithTimeout(life, roundTimeout)
	defer cancel()
	var o outcome
	if snapshots, err := p.snapshots(ctx); err != nil {
		o.err = fmt.Errorf("wait for a collection: %w", err)
	} else {
		points := p.sendable(t.points(snapshots), minute)
		p.metrics.series.Set(float64(len(points)))
		// If all points are refused, the cause is one that they share, such as a
		// wrong clock. Requests cost money, so a full search for it is not repeated soon.
		brief := minute.Sub(p.searchedInVain) < refusedFor
		if o = t.send(ctx, points, minute, brief); !brief && o.splits > 0 && o.sent == 0 {
			p.searchedInVain = minute
		}
	}
	if life.Err() != nil {
		return
	}
	for s, err := range o.refused {
		p.refused[s] = minute
		p.leaveOut(s, minute, err)
	}
	p.metrics.count(&o)
	p.report(&o)
}

// sendable takes out the points that would fail their requests.
func (p *Publisher) sendable(points []point, now time.Time) []point {
	maps.DeleteFunc(p.refused, func(_ series, at time.Time) bool { return now.Sub(at) >= refusedFor })
	maps.DeleteFunc(p.told, func(_ reader, at time.Time) bool { return now.Sub(at) >= toldFor })
	return slices.DeleteFunc(points, func(point point) bool {
		_, refused := p.refused[point.series]
		bad := refused || !point.acceptable()
		if bad {
			p.leaveOut(point.series, now, errName)
		}
		return bad
	})
}

// leaveOut counts a point, and logs the first of its group.
func (p *Publisher) leaveOut(s series, now time.Time, why error) {
	p.metrics.leftOut.Inc()
	if _, told := p.told[s.reader]; !told {
		p.logger.Warn("Left out of CloudWatch", "cluster", s.cluster, "group", s.group, "topic", s.topic, "err", why)
	}
	p.told[s.reader] = now
}

// report logs when a failure begins, changes its cause, or ends.
func (p *Publisher) report(o *outcome) {
	switch code := errorCode(o.err); {
	case o.err != nil && (p.failure == nil || *p.failure != code):
		p.failure = &code
		p.logger.Error("Publishing to CloudWatch fails", "points", o.failed, "err", o.err)
	case o.err == nil && o.sent > 0 && p.failure != nil:
		p.failure = nil
		p.logger.Info("Publishing to CloudWatch works again")
	}
}
