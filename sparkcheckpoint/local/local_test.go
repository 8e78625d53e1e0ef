package local

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"lag_exporter/sparkcheckpoint/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T, onRequest func(string)) storetest.Fixture {
		dir, clock := t.TempDir()+"/", time.Now()
		return storetest.Fixture{Store: Settings{}.Opener(onRequest)(dir), Dir: dir, Write: func(name, content string) {
			clock = clock.Add(time.Second) // a file system's own clock may be too coarse
			name = dir + name
			if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(content), 0o600), os.Chtimes(name, clock, clock)); err != nil {
				t.Fatal(err)
			}
		}}
	})
}
