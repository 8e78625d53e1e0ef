//go:build e2e

package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Conda returns the path of a program from a conda-forge package, given as
// name=version.
func Conda(t testing.TB, spec, program string) string {
	t.Helper()
	dir := cached(t, "conda-"+strings.ReplaceAll(spec, "=", "-"), func(dir string) {
		fetch(t, dir, "micromamba", "create", "--quiet", "--yes",
			"--prefix", filepath.Join(dir, "env"), "--channel", "conda-forge", spec)
	})
	return filepath.Join(dir, "env", "bin", program)
}

// Debian returns the path of a file, such as usr/bin/promtool, from a Debian
// package. The package is unpacked without its dependencies and not installed,
// which needs no root and starts no service. The release of Debian decides the
// version.
func Debian(t testing.TB, pkg, file string) string {
	t.Helper()
	dir := cached(t, "debian-"+pkg, func(dir string) {
		fetch(t, dir, "apt-get", "download", pkg)
		archives, err := filepath.Glob(filepath.Join(dir, "*.deb"))
		if err != nil || len(archives) != 1 {
			t.Fatalf("apt-get download %s left %v (%v)", pkg, archives, err)
		}
		fetch(t, dir, "dpkg-deb", "--extract", archives[0], "root")
	})
	return filepath.Join(dir, "root", file)
}

// Maven returns the Java class path of the artifacts, given as
// group:artifact:version, and of all that they need. Earlier ones win a conflict.
func Maven(t testing.TB, artifacts ...string) string {
	t.Helper()
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		fmt.Fprintf(&dependencies,
			"<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			parts[0], parts[1], parts[2])
	}
	pom := `<project><modelVersion>4.0.0</modelVersion>
<groupId>lag_exporter</groupId><artifactId>rig</artifactId><version>0</version>
<dependencies>` + dependencies.String() + `</dependencies></project>`

	dir := cached(t, "maven-"+digest(pom), func(dir string) {
		Check(t, os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o600))
		fetch(t, dir, "mvn", "--batch-mode", "--quiet",
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
			"-Dmaven.repo.local="+filepath.Join(cacheRoot(t), "jars"),
			"-DincludeScope=runtime", "-Dmdep.outputFile=classpath")
	})
	classpath, err := os.ReadFile(filepath.Join(dir, "classpath"))
	Check(t, err)
	return string(classpath)
}

// NPM returns the command that runs a program from an npm package, given as
// name@version. Node comes from conda-forge, since Debian's is too old.
func NPM(t testing.TB, spec, program string, args ...string) Command {
	t.Helper()
	const nodejs = "nodejs=22"
	node, npm := Conda(t, nodejs, "node"), Conda(t, nodejs, "npm")
	dir := cached(t, "npm-"+spec, func(dir string) {
		fetch(t, dir, node, npm, "install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", "--omit=dev", spec)
	})
	return Command{Name: program, Path: node, Args: append([]string{filepath.Join(dir, "node_modules", ".bin", program)}, args...)}
}

// GoProgram returns the path of a Go program, given as package@version.
func GoProgram(t testing.TB, spec string) string {
	t.Helper()
	dir := cached(t, "go-"+filepath.Base(spec), func(dir string) {
		fetch(t, dir, "env", "GOBIN="+dir, "go", "install", spec)
	})
	program, _, _ := strings.Cut(filepath.Base(spec), "@")
	return filepath.Join(dir, program)
}

// cached returns a folder of the cache, which fill has filled at some time.
// An interrupted fill is done again from the start.
func cached(t testing.TB, name string, fill func(dir string)) string {
	t.Helper()
	dir := filepath.Join(cacheRoot(t), name)
	marker := filepath.Join(dir, ".complete")
	complete := func() bool {
		_, err := os.Stat(marker)
		return err == nil
	}
	if complete() {
		return dir
	}
	// One lock for all fills: Maven's folder of jars is shared, and is not safe
	// for two writers.
	defer lock(t, "fetch")()
	if !complete() {
		Check(t, os.RemoveAll(dir))
		Check(t, os.Mkdir(dir, 0o750))
		fill(dir)
		Check(t, os.WriteFile(marker, nil, 0o600))
	}
	return dir
}

// lock waits until no other test, in any process, holds the named lock.
func lock(t testing.TB, name string) (unlock func()) {
	t.Helper()
	file, err := os.Create(filepath.Join(cacheRoot(t), name+".lock"))
	Check(t, err)
	Check(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return func() { _ = file.Close() }
}

func cacheRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.UserCacheDir()
	Check(t, err)
	dir = filepath.Join(dir, "lag_exporter")
	Check(t, os.MkdirAll(dir, 0o750))
	return dir
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}

// fetch runs a package manager or compiler. Unlike a server, it gets the user's
// environment, which says where packages come from.
func fetch(t testing.TB, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	start(t, program, cmd).Succeed(t)
}
