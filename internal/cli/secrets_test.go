package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"lag_exporter/internal/compat/burrow/burrowconfig"
	"lag_exporter/internal/testauth"
)

// marker stands in every secret of the files in testdata/secrets.
const marker = "hunter2"

// damages are what people and their tools do to a line and the one after it.
var damages = []func(line, next string) string{
	func(line, next string) string { return line + next },
	func(line, next string) string { return line + " " + next },
	func(line, next string) string { return line + "," + next },
	func(line, next string) string { return line + `\n` + next },
	func(line, next string) string { return line + "\\\n" + next },
	func(line, next string) string { return line + " \\\n" + next },
	func(line, next string) string { return strings.TrimSuffix(line, `\`) + "\n" + next },
	func(line, next string) string { return line + "\n  " + next },
	func(line, next string) string { return line + "\n\t" + next },
	func(line, next string) string { return line + "\n" + strings.TrimPrefix(next, "  ") },
	func(line, next string) string { return line + "\n  " + strings.Replace(next, ": ", ":", 1) },
	func(line, next string) string { return strings.Replace(line, ": ", ":", 1) + "\n" + next },
	func(line, next string) string {
		return strings.Replace(line, ": ", ": >\n           ", 1) + "\n           " + next
	},
	func(line, next string) string { return strings.Replace(line, ": ", `: "`, 1) + "\n" + next + `"` },
	func(line, next string) string { return strings.Replace(line, `="`, `="""`, 1) + "\n" + next + `""` },
	func(line, next string) string { return strings.Replace(line, `"`, "", 1) + "\n" + next },
	func(line, next string) string { return strings.TrimRight(line, `"',;\ `) + "\n" + next },
	func(line, next string) string { return strings.ReplaceAll(line, `"`, "") + "\n" + next },
	func(line, next string) string { return strings.ReplaceAll(line, `"`, "”") + "\n" + next },
	func(line, next string) string { return next + "\n" + line },
	func(line, next string) string { return line + "\n" + line + "\n" + next },
	func(_, next string) string { return next },
}

// damaged returns copies of text: with all lines run together, with one damage to each
// line that is or precedes a secret, and with several damages at random.
func damaged(text string) []string {
	apply := func(text string, at, damage int) string {
		lines := strings.Split(text, "\n")
		at %= len(lines) - 1
		return strings.Join(slices.Replace(lines, at, at+2, damages[damage](lines[at], lines[at+1])), "\n")
	}
	copies := []string{strings.ReplaceAll(text, "\n", " "), strings.ReplaceAll(text, "\n", ""), strings.ReplaceAll(text, "\n", `\n`)}
	lines := strings.Split(text, "\n")
	for at := range len(lines) - 1 {
		for damage := range damages {
			if strings.Contains(lines[at]+lines[at+1], marker) {
				copies = append(copies, apply(text, at, damage))
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		copied := text
		for range 2 + random.IntN(3) {
			copied = apply(copied, random.IntN(len(lines)), random.IntN(len(damages)))
		}
		copies = append(copies, copied)
	}
	return copies
}

func TestNoDamageToAFileShowsASecret(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads thousands of files")
	}
	testauth.IsolateAWS(t, "http://127.0.0.1:1")
	samples, _ := filepath.Glob("testdata/secrets/*")
	if len(samples) == 0 {
		t.Fatal("no samples")
	}
	for _, sample := range samples {
		text, err := os.ReadFile(sample)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(sample)
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			args := []string{"--config.file=" + path}
			switch {
			case strings.HasPrefix(name, "burrow."):
				args = []string{"--config-dir=" + filepath.Dir(path)}
			case strings.HasSuffix(name, ".properties"):
				args = []string{"--kafka.client-config=" + path}
			case name == "web.yml":
				args = []string{"--web.config.file=" + path, "--kafka.server=127.0.0.1:1"}
			}
			testauth.Rewrite(t, path, string(text))
			if output, valid := outputOf(t, args, commands...); !valid || strings.Contains(output, marker) {
				t.Fatal(output)
			}
			for i, copied := range damaged(string(text)) {
				testauth.Rewrite(t, path, copied)
				// All commands load files in one way, so they take turns.
				if output, _ := outputOf(t, args, commands[i%len(commands)]); strings.Contains(strings.ToLower(output), marker) {
					t.Fatalf("%s\nshows\n%s", copied, regexp.MustCompile(`(?i).{0,200}`+marker).FindString(output))
				}
			}
		})
	}
}

var commands = []string{"serve", "check", "describe"}

// outputOf returns what check --offline and the commands print, and the settings that a running exporter could show.
func outputOf(t *testing.T, args []string, commands ...string) (output string, valid bool) {
	var out lockedBuffer
	args = append(args, "--web.listen-address=127.0.0.1:0", "--log.level=debug")
	valid = Run(ended(t), append(args, "check", "--offline"), &out, &out) == 0
	e := &env{}
	app, _ := newApp(e)
	if _, err := app.Parse(args); err != nil {
		t.Fatal(err)
	}
	if c, err := e.load(); err == nil {
		shown, _ := json.Marshal(burrowconfig.Show(c))
		_, _ = fmt.Fprintf(&out, "%s %+v %+v", shown, c.Rules, c.Clusters)
		for _, cluster := range c.Clusters {
			if !slices.Equal(cluster.Servers, []string{"127.0.0.1:1"}) || len(cluster.Checkpoints) > 0 {
				commands = nil // a damaged file may name any broker or store, which a test must not contact
			}
		}
	}
	for _, command := range commands {
		Run(ended(t), append(args, command), &out, &out)
	}
	return out.String(), valid
}

// lockedBuffer takes the output of a command's several goroutines.
type lockedBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	return len(p), nil
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}

func TestASecretInPlaceOfItsFileOrVariableIsNotShown(t *testing.T) {
	for _, secret := range []string{"{file: hunter2}", "{env: hunter2}"} {
		file := testauth.File(t, "clusters: {servers: '127.0.0.1:1', sasl: {mechanism: PLAIN, username: u, password: "+secret+"}}")
		if output, valid := outputOf(t, []string{"--config.file=" + file}, commands...); valid || strings.Contains(output, marker) {
			t.Errorf("%s: %s", secret, output)
		}
	}
}

func TestVariablesThatHaveRunTogetherShowNoSecret(t *testing.T) {
	t.Setenv("LAG_EXPORTER_KAFKA_SERVER", "127.0.0.1:1 LAG_EXPORTER_SASL_PASSWORD=hunter2")
	var out bytes.Buffer
	if code := Run(ended(t), []string{"check", "--offline"}, &out, &out); code == 0 || strings.Contains(out.String(), marker) {
		t.Errorf("exit %d: %s", code, &out)
	}
}
