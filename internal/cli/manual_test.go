package cli

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
)

// printed is the output of a flag with which kingpin ends the process.
func printed(t *testing.T, environment []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append([]string{asProgram + "=1", "AWS_EC2_METADATA_DISABLED=true"}, environment...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v: %s", args, err, out)
	}
	return string(out)
}

func declaredFlags(t *testing.T) []*kingpin.FlagModel {
	t.Helper()
	app, _ := newApp(&env{})
	if _, err := app.ParseContext(nil); err != nil { // this names the variables
		t.Fatal(err)
	}
	flags := app.Model().Flags
	for _, command := range app.Model().FlattenedCommands() {
		flags = append(flags, command.Flags...)
	}
	return flags
}

func TestManPageHasEveryFlagAndVariable(t *testing.T) {
	page := printed(t, nil, "--help-man")
	if !strings.HasPrefix(page, ".TH LAG_EXPORTER 1 ") {
		t.Errorf("the page starts with %.40q", page)
	}
	for _, flag := range declaredFlags(t) {
		if shown := strings.Contains(page, roff.Replace("--"+flag.Name)+`\fR`); shown == flag.Hidden {
			t.Errorf("--%s: shown %t, hidden %t", flag.Name, shown, flag.Hidden)
		}
		if !strings.Contains(page, flag.Envar+"\n") {
			t.Errorf("%s is missing", flag.Envar)
		}
	}
}

func TestManualsAndCompletionAreTheSameInAnyEnvironment(t *testing.T) {
	environment := []string{"LAG_EXPORTER_VERSION=1.2.3", "LAG_EXPORTER_KAFKA_SERVER=127.0.0.1:1", "LAG_EXPORTER_LOG_LEVEL=debug"}
	for _, flag := range declaredFlags(t) {
		if flag.Hidden && flag.Envar != "" || flag.PlaceHolder == "NAME" && flag.Name != "sasl.mechanism" && flag.Envar != "" {
			environment = append(environment, flag.Envar+"=private")
		}
	}
	for args, want := range map[string]string{
		"--help-man":                 "LAG_EXPORTER_SASL_PASSWORD\n",
		"--help":                     "--sasl.password-file",
		"--version":                  "lag_exporter ",
		"--completion-script-bash":   "complete -F",
		"--completion-script-zsh":    "#compdef lag_exporter",
		"--completion-bash --sasl.p": "--sasl.password-file",
	} {
		clean := printed(t, nil, strings.Fields(args)...)
		if !strings.Contains(clean, want) {
			t.Errorf("%s lacks %q:\n%s", args, want, clean)
		}
		if got := printed(t, environment, strings.Fields(args)...); got != clean {
			t.Errorf("%s depends on the environment:\n%s", args, got)
		}
	}
}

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
