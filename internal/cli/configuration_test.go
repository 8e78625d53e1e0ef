package cli

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualHasEveryFlagAndNoOther(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	reference := read("configuration.md")
	app, _ := newApp(&env{stdout: io.Discard})
	model, exists := app.Model(), map[string]bool{}
	for _, flag := range append(model.Flags, app.GetCommand("check").Model().Flags...) {
		if exists[flag.Name] = true; !flag.Hidden && !strings.Contains(reference, "| `--"+flag.Name+"`") {
			t.Errorf("docs/configuration.md has no row for --%s", flag.Name)
		}
	}
	for _, command := range model.Commands {
		for _, flag := range command.Flags {
			exists[flag.Name] = true
		}
	}
	// Commands of other programs are in blocks of kind "console".
	ours := regexp.MustCompile("(?s)```console.*?```").ReplaceAllString(reference+read("connecting.md"), "")
	for _, match := range regexp.MustCompile(`[^-]--([a-z][a-z0-9.-]*[a-z])`).FindAllStringSubmatch(ours, -1) {
		if !exists[match[1]] {
			t.Errorf("the manual has --%s, and the program has not", match[1])
		}
	}
}
