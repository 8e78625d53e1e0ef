//go:build e2e

package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The credentials that every child finds in its environment, and [S3] accepts.
const (
	AccessKey = "dummy-access-key"
	SecretKey = "dummy-secret-key"
	Region    = "us-east-1"
)

// Command is a program to run.
type Command struct {
	Name string // for messages; the program's file name if empty
	Path string
	Args []string
	Env  []string // NAME=value, on top of a bare environment with dummy AWS settings
}

// Process is a child that is killed when its test ends, or the test binary dies.
type Process struct {
	name string
	log  string
	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs the command in the background, in an empty folder that is also its
// home. Nothing of the user's environment but PATH reaches it, so it can find
// no real credentials.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	cmd := exec.Command(c.Path, c.Args...) // A server must outlive t.Context, for its clients' cleanups.
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + cmd.Dir,
		"LANG=C.UTF-8",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL_STS=http://127.0.0.1:1",
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_REGION=" + Region,
	}, c.Env...)
	if c.Name == "" {
		c.Name = filepath.Base(c.Path)
	}
	return start(t, c.Name, cmd)
}

// Run runs the command to its end and returns its output. Failure fails the test.
func (c Command) Run(t testing.TB) string {
	t.Helper()
	return c.Start(t).Succeed(t)
}

// Java returns the command for a JVM that starts quickly on two cores. The
// arguments are JVM options, then a main class and its own arguments.
func Java(name, classpath string, args ...string) Command {
	return Command{Name: name, Path: "java", Args: slices.Concat([]string{
		"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=.",
	}, args), Env: []string{"CLASSPATH=" + classpath}}
}

func start(t testing.TB, name string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{name: name, log: filepath.Join(t.TempDir(), "log"), cmd: cmd, done: make(chan struct{})}
	log, err := os.Create(p.log)
	Check(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}

	started := make(chan error)
	go func() {
		// The kernel sends Pdeathsig when the starting thread ends, so that thread
		// is kept for as long as the child runs.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		started <- errors.Join(cmd.Start(), log.Close())
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
	}()
	if err := <-started; err != nil {
		t.Fatalf("start %s: %v", name, err)
	}
	t.Cleanup(func() {
		uneventful := p.exited() && cmd.ProcessState.Success()
		p.Kill()
		if t.Failed() && !uneventful {
			lines := strings.Split(p.Log(t), "\n")
			t.Logf("end of the log of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-40):], "\n"))
		}
	})
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that the process has written to standard output and error.
func (p *Process) Log(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(p.log)
	Check(t, err)
	return string(text)
}

// Freeze hangs the process, as kill -STOP does, until thaw is called. It returns
// once every thread has stopped; until then the process could still answer.
func (p *Process) Freeze(t testing.TB) (thaw func()) {
	t.Helper()
	p.Signal(t, syscall.SIGSTOP)
	p.Until(t, func() error {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.PID()))
		for _, thread := range threads {
			if status, _ := os.ReadFile(thread); !strings.Contains(string(status), "State:\tT") {
				err = errors.New(p.name + " still runs")
			}
		}
		return err
	})
	return func() { p.Signal(t, syscall.SIGCONT) }
}

// Signal sends a signal, such as SIGHUP.
func (p *Process) Signal(t testing.TB, signal syscall.Signal) {
	t.Helper()
	Check(t, p.cmd.Process.Signal(signal))
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.done
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop(t testing.TB) int {
	t.Helper()
	p.Signal(t, syscall.SIGTERM)
	return p.Wait(t)
}

// Wait returns the exit code, or -1 if a signal ended the process.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	const limit = 5 * Patience // Downloads are waited for here too.
	select {
	case <-p.done:
	case <-time.After(limit):
		t.Fatalf("%s still runs after %v", p.name, limit)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Succeed waits for exit code 0 and returns the output.
func (p *Process) Succeed(t testing.TB) string {
	t.Helper()
	if code := p.Wait(t); code != 0 {
		t.Fatalf("%s ended with exit code %d", p.name, code)
	}
	return p.Log(t)
}

// Until is [Eventually], but fails at once if the process ends.
func (p *Process) Until(t testing.TB, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		if p.exited() {
			t.Fatalf("%s ended early: %v", p.name, p.cmd.ProcessState)
		}
		return check()
	})
}

// AwaitLog waits until the process has written text.
func (p *Process) AwaitLog(t testing.TB, text string) {
	t.Helper()
	p.Until(t, func() error {
		if !strings.Contains(p.Log(t), text) {
			return errors.New(p.name + " has not logged " + text)
		}
		return nil
	})
}

func (p *Process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}
