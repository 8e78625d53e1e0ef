package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"lag_exporter/internal/setting"
)

func (f *Flags) addState() {
	c := &f.config
	f.add("state.dir", "state_dir", "DIR", &c.StateDir,
		"Where serve keeps what it has learned: by default systemd's state directory, or else the user's. An empty value turns it off.")
	// Kingpin takes an empty variable for none, but here it means off.
	if _, given := os.LookupEnv("LAG_EXPORTER_STATE_DIR"); !given {
		c.StateDir = defaultStateDir()
	}
	f.add("peer", "peers.addresses", "HOST:PORT", &c.Peers.Addresses,
		"The web port of other replicas, to share state with and to send each notification once. Repeatable; a name may have many addresses, and may include this one.")
	f.add("peer.username", "peers.username", "NAME", &c.Peers.Username, "A user of the peers' ports, if --web.config.file asks for one.")
	f.addSecret("peer.password", "peers.password", &c.Peers.Password, "that user's password")
	f.add("peer.ca-file", "peers.ca_file", "FILE", &c.Peers.CAFile, "PEM certificates to trust for peers whose certificate is not this exporter's own.")
}

// Peers is the other replicas.
type Peers struct {
	Addresses []string // host:port
	Username  string
	Password  setting.Secret
	CAFile    string
}

func (p *Peers) validate() error {
	return cmp.Or(
		setting.Each("addresses", p.Addresses, func(addr *string) error {
			return setting.Require(validateServer(addr) == nil, "", "write each as host:port, such as lag-exporter:11001, without a scheme or user")
		}),
		setting.Require(p.Username != "" || !p.Password.IsSet(), "username", "name the user whose password is given"),
		setting.Require(p.Username == "" || p.Password.IsSet(), "password", "give the user's password"),
	)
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
