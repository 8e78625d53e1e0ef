// Package describe prints groups and Spark queries for a person, a script or a
// monitoring system. [Run] looks once, twice or until it is stopped; what it
// could not read is in its output and in the [State] that it returns.
// [RunExporter] does the same with the report of a running exporter.
package describe

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"lag_exporter/internal/output/report"
	"lag_exporter/internal/output/view"
	"lag_exporter/lag/words"
)

const (
	// How long the first look may be repeated while old records are being dated.
	datingTime = 4 * time.Second
	// A look that takes this long has left searches running, so another is worth it.
	slowLook      = 900 * time.Millisecond
	watchInterval = 2 * time.Second
)

// Options says what to print, and where.
type Options struct {
	report.Request
	Sample            time.Duration
	Watch             bool
	JSON              bool
	Warning, Critical Threshold

	Out      io.Writer
	Colour   bool
	Screen   func() (width, height int) // nil unless Out is a terminal
	Progress io.Writer                  // a terminal, or nil

	remote bool // reports come from a running exporter
}

// measuring reports whether the groups have been watched for long enough to give rates.
func (o *Options) measuring() bool { return o.remote || o.Sample > 0 || o.Watch }

// look returns a new report at each call.
type look func(context.Context) (*report.Report, error)

// Run prints the groups of source. Each call of source must look anew.
func Run(ctx context.Context, source view.Source, o Options) (State, error) {
	return o.run(ctx, func(ctx context.Context) (*report.Report, error) {
		snapshots, err := source(ctx)
		if err != nil {
			return nil, err
		}
		r := report.New(snapshots, o.Request)
		// Looks that only date records follow each other too closely for rates.
		for i := 0; i < len(r.Groups) && !o.measuring(); i++ {
			g := &r.Groups[i]
			g.Produced, g.Consumed, g.CatchUp = nil, nil, nil
		}
		return r, nil
	})
}

func (o *Options) run(ctx context.Context, look look) (State, error) {
	o.progress("Reading…")
	defer o.progress("")
	r, err := o.firstLook(ctx, look)
	if err == nil && o.Watch {
		return OK, o.watch(ctx, look, r)
	}
	if err == nil && o.Sample > 0 && !o.remote && (len(r.Groups) > 0 || len(o.Urgencies) > 0) {
		o.wait(ctx)
		r, err = look(ctx)
	}
	if err != nil {
		return Unknown, err
	}
	o.progress("")
	state, _ := o.judge(r)
	_, err = o.Out.Write(o.render(r))
	return state, err
}

// firstLook looks again for as long as that dates more records.
func (o *Options) firstLook(ctx context.Context, look look) (*report.Report, error) {
	deadline, before := time.Now().Add(datingTime), -1
	for {
		began := time.Now()
		r, err := look(ctx)
		if err != nil {
			return nil, err
		}
		if r.Undated == 0 || r.Undated == before && time.Since(began) < slowLook || time.Now().After(deadline) {
			return r, nil
		}
		o.progress("Finding the time lag of " + words.Plural(r.Undated, "partition") + "…")
		before = r.Undated
	}
}

// wait lets the sample's time pass.
func (o *Options) wait(ctx context.Context) {
	for end := time.Now().Add(o.Sample); time.Now().Before(end) && ctx.Err() == nil; {
		o.progress("Sampling: " + words.Brief(time.Until(end)) + " left")
		pause(ctx, min(time.Until(end), time.Second))
	}
}

func (o *Options) watch(ctx context.Context, look look, r *report.Report) (err error) {
	o.progress("")
	for err == nil {
		if _, err := o.Out.Write(o.frame(r)); err != nil {
			return err
		}
		if o.Sample > 0 {
			pause(ctx, o.Sample)
		} else {
			pause(ctx, watchInterval)
		}
		r, err = look(ctx)
	}
	if ctx.Err() != nil { // the usual way to end
		return nil
	}
	return err
}

// frame is one report of a watch. On a terminal it replaces the last.
func (o *Options) frame(r *report.Report) []byte {
	if o.JSON {
		return o.render(r)
	}
	text := append([]byte(r.Time.Local().Format(time.TimeOnly)+"\n"), o.render(r)...)
	width, height := o.screen()
	if width == 0 {
		return append(text, '\n')
	}
	// Lines are cut off: wrapped or too many, they would push the worst groups off the top.
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	if height > 2 && len(lines) >= height {
		lines = append(lines[:height-2], fmt.Sprintf("… %d more lines", len(lines)-height+2))
	}
	frame := []byte(ansi.CursorHomePosition + ansi.EraseScreenBelow)
	for _, line := range lines {
		frame = append(frame, ansi.Truncate(line, width, "…")+"\n"...)
	}
	return frame
}

// screen returns zeros unless the output is a terminal of a known size.
func (o *Options) screen() (width, height int) {
	if o.Screen == nil {
		return 0, 0
	}
	return o.Screen()
}

func (o *Options) render(r *report.Report) []byte {
	if !o.JSON {
		return o.text(r)
	}
	judged := *r
	if state, reason := o.judge(r); state != OK {
		judged.State, judged.Reason = state.String(), reason
	}
	if o.Watch {
		return judged.JSON()
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, judged.JSON(), "", "  ") // It is valid JSON.
	return indented.Bytes()
}

func (o *Options) progress(line string) {
	if o.Progress != nil {
		_, _ = io.WriteString(o.Progress, "\r"+ansi.EraseLineRight+line)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
