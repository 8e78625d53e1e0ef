package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// File keeps a [Memory] on disk. A failure costs only the memory: it is logged and
// shown in a metric, and the next save tries again.
type File struct {
	memory *Memory
	base   string // the path without its number and extension
	logger *slog.Logger
	saved  prometheus.Gauge

	lock    *flock.Flock // nil until the file is locked and read
	path    string
	failing bool
}

var notInFileName = regexp.MustCompile(`[^A-Za-z0-9.]+`)

// NewFile returns the file in dir that has this name, which may be any text. It touches nothing yet.
func NewFile(dir, name string, m *Memory, registerer prometheus.Registerer) *File {
	name = strings.Trim(notInFileName.ReplaceAllString(name, "-"), "-")
	f := &File{memory: m, base: filepath.Join(dir, "state-"+name), logger: m.logger}
	f.saved = promauto.With(registerer).NewGauge(prometheus.GaugeOpts{
		Name: "lag_exporter_state_last_save_successful",
		Help: "0 if the state file could not be written, so that a restart would forget what has been learned.",
	})
	return f
}

// Load restores the memory from the file, if there is one.
func (f *File) Load() { f.report(f.open()) }

// Run saves at once, then at each interval and whenever an incident changes, and a last time
// when ctx ends. It is called after [File.Load], and releases the file when it returns.
func (f *File) Run(ctx context.Context, interval time.Duration) {
	f.report(f.save())
	for ctx.Err() == nil {
		select {
		case <-time.After(interval):
		case <-f.memory.notifiers.Changed():
		case <-ctx.Done():
		}
		f.report(f.save())
	}
	if f.lock != nil {
		_ = f.lock.Unlock() // the end of the process releases it too
	}
}

func (f *File) report(err error) {
	switch {
	case err != nil && !f.failing:
		f.logger.Error("The state cannot be saved, so a restart will forget it; set --state.dir to a folder that can be written, or to nothing", "err", err)
	case err == nil && f.failing:
		f.logger.Info("The state can be saved again", "file", f.path)
	}
	if f.failing = err != nil; f.failing {
		f.saved.Set(0)
	} else {
		f.saved.Set(1)
	}
}

// open takes the first file of this name that no other exporter has locked, and reads it.
func (f *File) open() error {
	if err := os.MkdirAll(filepath.Dir(f.base), 0o700); err != nil {
		return err
	}
	for number := 1; f.lock == nil; number++ {
		stem := fmt.Sprintf("%s.%d", f.base, number)
		lock := flock.New(stem + ".lock")
		locked, err := lock.TryLock()
		if err != nil {
			return err
		}
		if !locked {
			continue
		}
		f.path = stem + ".json.gz"
		if err := f.read(); err != nil {
			return errors.Join(err, lock.Unlock())
		}
		f.lock = lock
	}
	return nil
}

// read fails only if the file may not be overwritten.
func (f *File) read() error {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		f.logger.Info("There is no saved state yet", "file", f.path)
		return nil
	} else if err != nil {
		return f.setAside(err)
	}
	s, err := Decode(file)
	_ = file.Close()
	if err != nil {
		return f.setAside(err)
	}
	f.memory.Restore(s)
	f.logger.Info("Restored the saved state", "file", f.path, "clusters", len(s.Clusters), "incidents", len(s.Incidents))
	return nil
}

func (f *File) setAside(why error) error {
	reason := damaged
	if errors.Is(why, errTooNew) {
		reason = tooNew
	}
	aside := fmt.Sprintf("%s.%s-%d", f.path, reason, time.Now().UnixMilli())
	if err := os.Rename(f.path, aside); err != nil {
		return fmt.Errorf("%s cannot be used (%w) or set aside: %w", f.path, why, err)
	}
	f.memory.CountDiscarded(reason)
	f.logger.Error("The saved state cannot be used, and has been set aside", "file", aside, "err", why)
	return nil
}

// save replaces the file in one step, so that a crash or a full disk leaves the last one whole.
func (f *File) save() error {
	if err := f.open(); err != nil {
		return err
	}
	temp, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(Encode(temp, f.memory.State()), temp.Sync(), temp.Close()); err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	return os.Rename(temp.Name(), f.path)
}
