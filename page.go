package main

import (
	"context"
	"time"

	"lag_exporter/internal/output/web"
)

// servePage adds the web page. History is kept only while someone looks, so for
// the demo, which must have verdicts ready, it stands in for a visitor.
func (s *service) servePage(ctx context.Context) {
	web.Register(s.mux, s.collector.Snapshots)
	if !s.demo {
		return
	}
	go func() {
		for ctx.Err() == nil {
			_, _ = s.collector.Snapshots(ctx)
			select {
			case <-time.After(time.Minute):
			case <-ctx.Done():
			}
		}
	}()
}
