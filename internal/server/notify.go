package server

import (
	"context"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output/notify"
	"lag_exporter/internal/setting"
)

// startNotifiers runs the notifiers of c until ctx ends. follow moves them to a
// reloaded configuration.
func (s *service) startNotifiers(ctx context.Context, c *config.Config) (follow func(*config.Config)) {
	dispatcher := notify.New(ctx, s.collector.Snapshots, s.registry, s.Logger)
	follow = func(c *config.Config) {
		// They have been validated, so this fails only if a file has changed since.
		if err := dispatcher.Replace(c.Notifiers); err != nil {
			s.Logger.Error("The notifiers were not loaded", "err", setting.Spell(err, func(key string) string { return "notifiers" + key }))
		}
	}
	follow(c)
	go dispatcher.Run()
	return follow
}
