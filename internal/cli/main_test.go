package cli

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// asProgram, in the environment, makes the test binary be the program.
const asProgram = "RUN_AS_LAG_EXPORTER"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
	}
	stateDir, err := os.MkdirTemp("", "state")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(stateDir)
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "LAG_EXPORTER_STATE_DIR": stateDir,
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// process is the program, running on a free loopback port.
type process struct {
	*exec.Cmd
	t      *testing.T
	url    string
	stdout bytes.Buffer
}

func startProgram(t *testing.T, environment []string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), os.Args[0], append(args, "--web.listen-address=127.0.0.1:0")...), t: t}
	p.Env, p.Stdout = append(append(os.Environ(), asProgram+"=1", "LAG_EXPORTER_STATE_DIR="+t.TempDir()), environment...), &p.stdout
	log, err := p.StderrPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if _, addr, ok := strings.Cut(lines.Text(), `"Listening on" address=`); ok {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			p.url = "http://" + addr
			return p
		}
		t.Log(lines.Text())
	}
	t.Fatal("the program ended without listening")
	return nil
}

func (p *process) get(path string) string {
	p.t.Helper()
	resp, err := http.Get(p.url + path)
	if err != nil {
		p.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		p.t.Fatalf("%s: %s: %v", path, resp.Status, err)
	}
	return string(body)
}

// metricsWith scrapes until ready says so.
func (p *process) metricsWith(ready func(string) bool) string {
	p.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if body := p.get("/metrics"); ready(body) || time.Now().After(deadline) {
			return body
		}
	}
}

func (p *process) terminate() {
	p.t.Helper()
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		p.t.Fatal(err)
	}
	if err := p.Wait(); err != nil {
		p.t.Errorf("after SIGTERM: %v", err)
	}
}

func TestStartsWhileKafkaAndS3AreDown(t *testing.T) {
	p := startProgram(t, nil, "--kafka.server=127.0.0.1:1", "--spark.checkpoint=lake=s3://bucket/path", "--s3.endpoint=http://127.0.0.1:1")
	if got := p.get("/-/healthy") + p.get("/-/ready"); got != "OK\nOK\n" {
		t.Errorf("probes: %q", got)
	}
	body := p.get("/metrics")
	for _, want := range []string{"\nlag_exporter_cluster_up 0\n", "\nkafka_consumer_group_up{groupId=\"lake\"} 0\n"} {
		if !strings.Contains(body, want) {
			t.Errorf("no %q in %s", want, body)
		}
	}
	p.terminate()
}

func TestDemoSaysWhatItIsAndCleansUp(t *testing.T) {
	temp := t.TempDir()
	p := startProgram(t, []string{"TMPDIR=" + temp}, "demo")
	complete := func(body string) bool {
		return strings.Contains(body, `kind="spark"`) && strings.Contains(body, `name="EstimatedTimeLag"`)
	}
	if body := p.metricsWith(complete); !complete(body) {
		t.Errorf("no Spark query or time lag in %s", body)
	}
	p.terminate()
	if out := p.stdout.String(); !strings.Contains(out, "simulation") || !strings.Contains(out, p.url) {
		t.Errorf("printed: %s", out)
	}
	if left, _ := filepath.Glob(filepath.Join(temp, "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestBadInputGivesOneLineThatNamesTheSetting(t *testing.T) {
	for _, arg := range []string{
		"--no-such-flag", "--kafka.server=broker", "--kafka.server=http://127.0.0.1:9092", "--kafka.server=127.0.0.1:99999",
		"--group.filter=(?!x)", "--topic.exclude=[", "--spark.checkpoint=ftp://127.0.0.1/path", "--spark.checkpoint=s3://",
		"--s3.endpoint=127.0.0.1:9000", "--status.window=soon", "--time-lag.max-lookups=-1", "--web.listen-address=11001",
		"--web.config.file=no-such-file", "--log.level=loud",
	} {
		var stderr bytes.Buffer
		code := Run(ended(t), append(onLoopback(), arg), io.Discard, &stderr)
		if setting, _, _ := strings.Cut(arg, "="); code == 0 || strings.Count(stderr.String(), "\n") != 1 || !strings.Contains(stderr.String(), setting) {
			t.Errorf("%s: exit %d: %s", arg, code, &stderr)
		}
	}
	t.Setenv("LAG_EXPORTER_STATUS_WINDOW", "soon")
	var stderr bytes.Buffer
	if Run(ended(t), onLoopback(), io.Discard, &stderr); !strings.Contains(stderr.String(), "LAG_EXPORTER_STATUS_WINDOW") {
		t.Errorf("a bad variable: %s", &stderr)
	}
}
