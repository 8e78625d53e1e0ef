//go:build e2e

package shipping

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// debServes installs the package below a temporary root, and runs the commands
// of its unit as its user. No systemd runs, so the sandbox is only analysed.
func debServes(t *testing.T, deb string, b build) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files to the package's user")
	}
	root := t.TempDir()
	rig.Check(t, os.Chmod(filepath.Dir(root), 0o755))
	write(t, root+"/var/lib/dpkg/status", "")
	dpkg := func(args ...string) {
		options := []string{"--root=" + root, "--log=/dev/null", "--force-script-chrootless"}
		rig.Command{Path: "dpkg", Args: append(options, args...), Env: []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin"}}.Run(t)
	}
	dpkg("--install", deb)

	holdsWhatItsManualNames(t, root+"/usr/share/doc/lag-exporter")

	binary, etc := root+"/usr/bin/lag_exporter", root+"/etc/lag_exporter"
	unit := strings.ReplaceAll(read(t, root+"/usr/lib/systemd/system/lag_exporter.service"), "=/usr/bin/", "="+root+"/usr/bin/")
	unitFile := rig.WriteFile(t, "lag_exporter.service", unit)
	if said := (rig.Command{Path: "systemd-analyze", Args: []string{"verify", "--man=no", unitFile}}).Run(t); said != "" {
		t.Errorf("systemd-analyze verify: %s", said)
	}
	rig.Command{Path: "systemd-analyze", Args: []string{"security", "--offline=true", "--threshold=20", unitFile}}.Run(t)
	settings := func(key string) []string { return submatches(`(?m)^`+key+`=(.*)$`, unit) }

	manual := rig.Command{Path: "gzip", Args: []string{"-dc", root + "/usr/share/man/man1/lag_exporter.1.gz"}}.Run(t)
	wantIn(t, manual, submatches(`(LAG_EXPORTER_\w+)=`, read(t, root+settings("EnvironmentFile")[0]))...)
	completion := `source "$0" && COMP_WORDS=("$1" --kafka.ser) COMP_CWORD=1 && _lag_exporter_bash_autocomplete && echo "${COMPREPLY[@]}"`
	wantIn(t, rig.Command{Path: "bash", Args: []string{"-c", completion, root + "/usr/share/bash-completion/completions/lag_exporter", binary}}.Run(t), "--kafka.server")

	// Root writes the file, and the folder gives it a group that the service is in.
	f, addr := laggingCluster(t, testcluster.Config{}), rig.FreeAddr(t)
	configure := func(text string) {
		write(t, etc+"/config.yml", fmt.Sprintf("clusters: [{servers: %q, %s}]\n", f.Addrs()[0], text))
	}
	configure("")
	ids := submatches(`(?m)^`+settings("User")[0]+`:x:(\d+:\d+):`, read(t, root+"/etc/passwd"))
	uid, gid, _ := strings.Cut(ids[0], ":")
	asService := func(line string, env ...string) rig.Command {
		return rig.Command{
			Path: "setpriv", Args: []string{"--reuid=" + uid, "--regid=" + gid, "--clear-groups", "--pdeathsig=keep", "sh", "-c", "exec " + line},
			Env: append(env, "LAG_EXPORTER_CONFIG_FILE="+etc+"/config.yml", "LAG_EXPORTER_WEB_LISTEN_ADDRESS="+addr),
		}
	}
	e := serve(t, asService(settings("ExecStart")[0]), addr)
	b.is(t, binary, awaitLag(t, e))

	reloads := func() bool {
		for _, line := range settings("ExecReload") {
			if asService(line, fmt.Sprint("MAINPID=", e.PID())).Start(t).Wait(t) != 0 {
				return false
			}
		}
		return true
	}
	if configure("label: shop"); reloads() {
		t.Error("the reload of a wrong file succeeds")
	}
	if configure("name: shop"); !reloads() {
		t.Fatal("the reload fails")
	}
	e.Await(t, func(s rig.Scrape) error {
		return s.Is(rig.Metric("lag_exporter_cluster_up").With("cluster_name", "shop"), 1)
	})
	if code := e.Stop(t); code != 0 {
		t.Errorf("exit code %d after SIGTERM, which systemd takes for a failure", code)
	}

	write(t, etc+"/lag_exporter.env", "edited")
	dpkg("--install", deb)
	wantIn(t, read(t, etc+"/lag_exporter.env"), "edited")
	dpkg("--purge", "lag-exporter")
	if left, _ := filepath.Glob(root + "/usr/*"); len(left) > 0 {
		t.Errorf("purging leaves %v", left)
	}
}

// submatches returns the first group of each match.
func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
