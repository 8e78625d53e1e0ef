package collector

import (
	"strings"

	"github.com/prometheus/common/expfmt"

	"lag_exporter/lag"
)

// Exposition returns /metrics for a snapshot.
func Exposition(s *lag.Snapshot, options Options) (string, error) {
	var text strings.Builder
	err := (&result{snapshots: []*lag.Snapshot{s}, options: options}).expose(&text, expfmt.NewFormat(expfmt.TypeTextPlain))
	return text.String(), err
}
