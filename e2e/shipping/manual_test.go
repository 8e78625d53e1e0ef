//go:build e2e

package shipping

import (
	"os"
	"path/filepath"
	"testing"
)

// holdsWhatItsManualNames checks the links of the manual in dir, and the shipped files that it mentions.
func holdsWhatItsManualNames(t *testing.T, dir string) {
	pages, _ := filepath.Glob(dir + "/docs/*.md")
	if len(pages) == 0 {
		t.Fatalf("%s has no manual", dir)
	}
	for _, page := range append(pages, dir+"/README.md") {
		text := read(t, page)
		for base, paths := range map[string][]string{
			filepath.Dir(page) + "/": submatches(`\]\(([^:#)]+)[#)]`, text),
			dir + "/./":              submatches("`((?:deploy|grafana)/[\\w./-]*(?:/|\\.ya?ml|\\.json))`", text),
		} {
			for _, path := range paths {
				if _, err := os.Stat(base + path); err != nil {
					t.Errorf("%s points to %s: %v", filepath.Base(page), path, err)
				}
			}
		}
	}
}
