package collector

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// A registry would sort and check every series of every scrape, at many times the
// cost of all else. Snapshots are sorted and their names unique, so their series
// are written as the families yield them.

// familyWriter writes one family after another, and nothing for one that has no series.
type familyWriter interface {
	seriesWriter
	end() error
}

var errEncoding = errors.New("cannot encode")

// expose writes the collection's snapshots, and then the exporter's own metrics.
func (run *result) expose(w io.Writer, format expfmt.Format) error {
	err := writeFamilies(w, format, run.options.families(), run.views())
	if err == nil {
		err = run.writeOwn(w, format)
	}
	if errors.Is(err, errEncoding) {
		run.report("metrics", err)
	}
	return err
}

func (run *result) views() []View {
	views := make([]View, len(run.snapshots))
	for i, s := range run.snapshots {
		views[i] = newView(s, run.options.MaxPositions)
		views[i].age = max(run.at.Sub(s.At.Time()), 0)
	}
	return views
}

// report counts and logs an error that belongs to no one cluster with those of the first.
func (run *result) report(subject string, err error) {
	if len(run.clusters) > 0 {
		run.clusters[0].errors.add(fromMetrics, subject, err)
	}
}

func (run *result) writeOwn(w io.Writer, format expfmt.Format) error {
	var gatherers prometheus.Gatherers
	if run.options.Gatherer != nil {
		gatherers = append(gatherers, run.options.Gatherer)
	}
	for _, c := range run.clusters {
		gatherers = append(gatherers, c.metrics.registry)
	}
	own, err := gatherers.Gather()
	if err != nil { // what could be gathered is still written
		run.report("metrics of the process", err)
	}
	var buffer bytes.Buffer
	encoder := expfmt.NewEncoder(&buffer, format)
	for _, family := range own {
		if err := encoder.Encode(family); err != nil {
			return fmt.Errorf("%w %s: %w", errEncoding, family.GetName(), err)
		}
	}
	if err := encoder.(expfmt.Closer).Close(); err != nil {
		return err
	}
	_, err = buffer.WriteTo(w)
	return err
}

func writeFamilies(w io.Writer, format expfmt.Format, families []Family, views []View) error {
	var writer familyWriter = &textWriter{out: w, openMetrics: format.FormatType() == expfmt.TypeOpenMetrics}
	if format.FormatType() == expfmt.TypeProtoDelim {
		writer = &protobufWriter{out: w}
	}
	series := Series{to: writer}
	for i := range families {
		series.collect(&families[i], views)
		if err := writer.end(); err != nil {
			return err
		}
	}
	return nil
}
