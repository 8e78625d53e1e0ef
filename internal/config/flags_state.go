package config

import (
	"os"
	"path/filepath"
	"strings"
)

func (f *Flags) addState() {
	c := &f.config
	f.add("state.dir", "state_dir", "DIR", &c.StateDir,
		"Where serve keeps what it has learned: by default systemd's state directory, or else the user's. An empty value turns it off.")
	// Kingpin takes an empty variable for none, but here it means off.
	if _, given := os.LookupEnv("LAG_EXPORTER_STATE_DIR"); !given {
		c.StateDir = defaultStateDir()
	}
}

// defaultStateDir returns "" for a process that has no home.
func defaultStateDir() string {
	if first, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":"); first != "" {
		return first
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "lag_exporter")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "lag_exporter")
}
