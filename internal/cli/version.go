package cli

import (
	"cmp"
	"runtime/debug"
	"strings"

	"github.com/prometheus/common/version"
)

// describeBuild completes the version that the build-info metric reads too, and
// returns the text of --version.
func describeBuild() string {
	info, _ := debug.ReadBuildInfo()
	if version.Version == "" {
		version.Version = recordedVersion(info)
	}
	return program + " " + version.Version + " (revision " + version.GetRevision() + ", " +
		version.GoVersion + ", " + version.GoOS + "/" + version.GoArch + ")"
}

// recordedVersion is for a plain go build, which links no version in. Go records
// the tag or the commit, or "(devel)" if it could not ask Git.
func recordedVersion(info *debug.BuildInfo) string {
	if info == nil {
		return "unknown"
	}
	return cmp.Or(strings.TrimPrefix(info.Main.Version, "v"), "unknown")
}
