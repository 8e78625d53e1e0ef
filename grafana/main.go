// Command grafana writes the dashboards in the folder dashboards. It is a tool
// for developers, in a module of its own so that the exporter does not depend
// on the Grafana SDK.
package main

//go:generate go run .

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if err := write("dashboards"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func write(dir string) error {
	for name, builder := range map[string]*board{"overview": overview(), "group": group(), "spark": spark()} {
		built, err := builder.Build()
		if err != nil {
			return fmt.Errorf("build %s: %w", name, err)
		}
		finish(&built)
		text, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return fmt.Errorf("encode %s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, name+".json"), append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// finish does what the builders cannot.
func finish(d *builtBoard) {
	// Links to a panel need an id that lasts.
	for i, p := range d.Panels {
		if id := uint32(i + 1); p.Panel != nil {
			p.Panel.Id = &id
		} else {
			p.RowPanel.Id = id
		}
	}
	// The builder would hide the other dashboards in a menu.
	for i := range d.Links {
		d.Links[i].Placement = nil
	}
}
