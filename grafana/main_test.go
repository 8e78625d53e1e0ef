package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestDashboardsAreCurrent(t *testing.T) {
	fresh := t.TempDir()
	if err := write(fresh); err != nil {
		t.Fatal(err)
	}
	for _, pair := range [][2]string{{fresh, "dashboards"}, {"dashboards", fresh}} {
		files, err := os.ReadDir(pair[0])
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			if !bytes.Equal(read(t, pair[0], file.Name()), read(t, pair[1], file.Name())) {
				t.Fatalf("%s is out of date; run go -C grafana generate", file.Name())
			}
		}
	}
}

// read undoes the line ends that git may add on Windows.
func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}
