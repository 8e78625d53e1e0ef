package cli

import (
	"runtime/debug"
	"testing"
)

func TestVersionIsWhatGoRecordedAndNeverEmpty(t *testing.T) {
	for recorded, want := range map[string]string{
		"v1.2.3": "1.2.3",
		"v0.0.0-20260102030405-0123456789ab+dirty": "0.0.0-20260102030405-0123456789ab+dirty",
		"(devel)": "(devel)",
		"":        "unknown",
	} {
		if got := recordedVersion(&debug.BuildInfo{Main: debug.Module{Version: recorded}}); got != want {
			t.Errorf("version for %q = %q, want %q", recorded, got, want)
		}
	}
	if got := recordedVersion(nil); got != "unknown" {
		t.Errorf("version without build information = %q", got)
	}
}
