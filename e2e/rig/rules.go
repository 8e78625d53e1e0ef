//go:build e2e

package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/prometheus/common/model"
)

// SpedUp returns a shipped file of Prometheus or Alertmanager, by its path in the
// module, with each duration divided by 30. That suits a window of 10 s.
func SpedUp(t testing.TB, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(t), file))
	Check(t, err)
	return regexp.MustCompile(`\b\d+[smhd]\b`).ReplaceAllStringFunc(string(text), func(given string) string {
		duration, err := model.ParseDuration(given)
		Check(t, err)
		return (duration / 30).String()
	})
}
