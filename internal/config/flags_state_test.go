package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheStateDirectory(t *testing.T) {
	const ours = "LAG_EXPORTER_STATE_DIR"
	for _, test := range []struct{ environment, flag, want string }{
		{"", "", ""},
		{"HOME=/h", "", "/h/.local/state/lag_exporter"},
		{"HOME=/h XDG_STATE_HOME=relative", "", "/h/.local/state/lag_exporter"},
		{"HOME=/h XDG_STATE_HOME=/x", "", "/x/lag_exporter"},
		{"XDG_STATE_HOME=/x STATE_DIRECTORY=/s:/t", "", "/s"},
		{"STATE_DIRECTORY=/s " + ours + "=/e", "", "/e"},
		{"HOME=/h " + ours + "=", "", ""},
		{"HOME=/h " + ours + "=/e", "--state.dir=/f", "/f"},
		{"HOME=/h " + ours + "=/e", "--state.dir=", ""},
	} {
		for _, name := range []string{"HOME", "XDG_STATE_HOME", "STATE_DIRECTORY", ours} {
			t.Setenv(name, "") // so that it is put back
			_ = os.Unsetenv(name)
		}
		for pair := range strings.FieldsSeq(test.environment) {
			name, value, _ := strings.Cut(pair, "=")
			t.Setenv(name, value)
		}
		if c, err := load(strings.Fields(test.flag)...); err != nil || filepath.ToSlash(c.StateDir) != test.want {
			t.Errorf("%+v: got %+v, %v", test, c, err)
		}
	}
}

func TestPeersAreAListOfAddressesAndAMistakeNamesItsFlag(t *testing.T) {
	for args, want := range map[string]string{
		"--peer=127.0.0.1:1,127.0.0.1:2, --peer=[::1]:3": "[127.0.0.1:1 127.0.0.1:2 [::1]:3]",
		"--peer=127.0.0.1":              "--peer: write each as host:port",
		"--peer=http://127.0.0.1:1":     "--peer: write each as host:port",
		"--peer.username=lag":           "--peer.password-file: give",
		"--peer.password-file=password": "--peer.username: name",
	} {
		c, err := load(strings.Fields(args)...)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(c.Peers.Addresses)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}
