//go:build e2e

package shipping

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// clone is a git clone of the working tree, as one commit without a tag.
type clone string

func newClone(t *testing.T) clone {
	t.Helper()
	origin, dir := t.TempDir(), t.TempDir()
	clone(origin).git(t, "init", "--quiet", "--bare")
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message=Test"}} {
		clone(rig.Root(t)).git(t, append([]string{"--git-dir=" + origin, "--work-tree=."}, args...)...)
	}
	clone(dir).git(t, "clone", "--quiet", "file://"+origin, ".")
	return clone(dir)
}

func (c clone) git(t *testing.T, args ...string) string {
	t.Helper()
	options := []string{"-C", string(c), "-c", "user.name=test", "-c", "user.email=test@example.invalid"}
	return strings.TrimSpace(rig.Command{Path: "git", Args: append(options, args...)}.Run(t))
}

func (c clone) make(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(tool("make", append([]string{"--silent", "-C", string(c)}, args...)...).Run(t))
}

func (c clone) path(name string) string { return filepath.Join(string(c), name) }

// build is what a binary should say of itself.
type build struct{ version, revision string }

// doesTheMainJob runs the binary against a cluster, and asks it what it is.
func (b build) doesTheMainJob(t *testing.T, binary string) {
	t.Helper()
	f, addr := laggingCluster(t, testcluster.Config{}), rig.FreeAddr(t)
	e := serve(t, rig.Command{Path: binary, Args: []string{"--kafka.server=" + f.Addrs()[0], "--web.listen-address=" + addr}}, addr)
	b.is(t, binary, awaitLag(t, e))
}

func (b build) is(t *testing.T, binary string, s rig.Scrape) {
	t.Helper()
	rig.Check(t, s.Is(rig.Metric("lag_exporter_build_info").With("version", b.version).With("revision", b.revision), 1))
	wantIn(t, rig.Command{Path: binary, Args: []string{"--version"}}.Run(t), "lag_exporter "+b.version+" (revision "+b.revision+",")
}

func TestFromAClone(t *testing.T) {
	t.Parallel()
	c := newClone(t)
	b := build{version: c.make(t, "version"), revision: c.git(t, "rev-parse", "HEAD")}

	t.Run("MakeInstall", func(t *testing.T) {
		bin := t.TempDir()
		wantIn(t, c.make(t, "install", "GOBIN="+bin), "Installed "+bin+"/lag_exporter")
		b.doesTheMainJob(t, bin+"/lag_exporter")
	})
	// Here Go finds the version by itself, and must agree with make.
	t.Run("GoBuild", func(t *testing.T) {
		binary := filepath.Join(t.TempDir(), "lag_exporter")
		tool("env", "CGO_ENABLED=0", "go", "build", "-C", string(c), "-trimpath", "-buildvcs=auto", "-o", binary, ".").Run(t)
		b.doesTheMainJob(t, binary)
	})

	// The other platforms differ only in taking minutes to compile.
	config := regexp.MustCompile(`targets: \[.*\]`).ReplaceAllString(read(t, c.path(".goreleaser.yaml")), "targets: [linux_"+runtime.GOARCH+"]")
	c.make(t, "dist", "helm-package", "GORELEASER_FLAGS=--config="+rig.WriteFile(t, "goreleaser.yaml", config))
	release := c.path("dist/release")

	t.Run("Checksums", func(t *testing.T) {
		checked := rig.Command{Path: "env", Args: []string{"-C", release, "sha256sum", "--check", "checksums.txt"}}.Run(t)
		wantIn(t, checked, ".tar.gz: OK", ".deb: OK", ".rpm: OK", b.version)
	})
	t.Run("Archive", func(t *testing.T) {
		dir := t.TempDir()
		rig.Command{Path: "tar", Args: []string{"-xf", only(t, release+"/*.tar.gz"), "-C", dir, "--strip-components=1"}}.Run(t)
		b.doesTheMainJob(t, dir+"/lag_exporter")
		wantIn(t, tool("go", "version", "-m", dir+"/lag_exporter").Run(t), "CGO_ENABLED=0")
		wantIn(t, read(t, dir+"/man/lag_exporter.1"), ".TH LAG_EXPORTER")
		holdsWhatItsManualNames(t, dir)
	})
	t.Run("Deb", func(t *testing.T) { debServes(t, only(t, release+"/*.deb"), b) })
	t.Run("Chart", func(t *testing.T) {
		for _, chart := range []string{c.path(chartDir), c.path("dist/lag-exporter-" + b.version + ".tgz")} {
			holdsTheRulesAndDashboards(t, render(t, chart, "sharded"))
		}
	})
	if changed := c.git(t, "status", "--porcelain"); changed != "" {
		t.Errorf("building changed the clone:\n%s", changed)
	}
}

func TestOnlyACleanTaggedCommitHasTheTagsVersion(t *testing.T) {
	t.Parallel()
	c := newClone(t)
	want := func(pattern string) {
		t.Helper()
		pattern = strings.ReplaceAll(pattern, "COMMIT", c.git(t, "rev-parse", "--short=12", "HEAD"))
		if got := c.make(t, "version"); !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
			t.Errorf("version = %q, want %s", got, pattern)
		}
	}
	c.git(t, "tag", "nightly")
	want(`0\.0\.0-\d{14}-COMMIT`)
	c.git(t, "tag", "v1.2.3")
	want(`1\.2\.3`)
	write(t, c.path("new.go"), "package main\n")
	want(`1\.2\.3\+\d{14}\.COMMIT\.dirty`)
	c.git(t, "add", "new.go")
	c.git(t, "commit", "--quiet", "--message=Test")
	want(`1\.2\.3\+\d{14}\.COMMIT`)
	rig.Check(t, os.RemoveAll(c.path(".git")))
	if got := c.make(t, "version"); got != "" {
		t.Errorf("version without Git = %q", got)
	}
}
