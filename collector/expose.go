package collector

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"lag_exporter/lag"
)

// A registry would sort and check every series of every scrape, at several
// times the cost of all else. Snapshots are sorted and their names unique, so
// their families go to the encoder directly: cut into parts, encoded on several
// cores, and written in order.

const (
	partPositions = 512 // about how many positions or groups one part covers
	mostEncoders  = 4   // more would only wait for the compressor
)

// part is the series of one family for some groups, or for a cluster as a whole.
type part struct {
	family  *Family
	cluster *View
	groups  []lag.Group
}

var errEncoding = errors.New("cannot encode")

// expose writes the collection's snapshots, and then the exporter's own metrics.
func (run *result) expose(w io.Writer, format expfmt.Format) error {
	err := writeParts(w, format, partsOf(run.options.families(), run.views()))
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

func partsOf(families []Family, views []View) []part {
	var parts []part
	for i := range families {
		f := &families[i]
		for j := range views {
			v := &views[j]
			if f.Cluster != nil {
				parts = append(parts, part{family: f, cluster: v})
				continue
			}
			from, size := 0, 0
			for k := range v.Groups {
				if size += 1 + len(v.Groups[k].Topics); f.PerPartition {
					size += positions(&v.Groups[k])
				}
				if size >= partPositions || k == len(v.Groups)-1 {
					parts, from, size = append(parts, part{f, v, v.Groups[from : k+1]}), k+1, 0
				}
			}
		}
	}
	return parts
}

func positions(g *lag.Group) int {
	n := 0
	for i := range g.Topics {
		n += len(g.Topics[i].Partitions)
	}
	return n
}

func writeParts(w io.Writer, format expfmt.Format, parts []part) error {
	// Each writer encodes every nth part, and waits for its turn to be written.
	type lane struct{ encoded, written chan *partEncoder }
	lanes := make([]lane, min(runtime.GOMAXPROCS(0), mostEncoders)+1)
	stop := make(chan struct{})
	defer close(stop)
	for i := range lanes {
		l := lane{make(chan *partEncoder, 1), make(chan *partEncoder, 1)}
		lanes[i] = l
		go func() {
			s := newPartEncoder(format)
			for j := i; j < len(parts); j += len(lanes) {
				s.encode(&parts[j])
				l.encoded <- s
				select {
				case <-l.written:
				case <-stop:
					return
				}
			}
			s.free()
		}()
	}

	out := familyWriter{w: w, delimited: format.FormatType() == expfmt.TypeProtoDelim}
	for j := range parts {
		l := lanes[j%len(lanes)]
		s := <-l.encoded
		if err := out.write(parts[j].family, s); err != nil {
			return err
		}
		l.written <- s
	}
	return out.flush()
}

// familyWriter joins the parts of each family under one header.
type familyWriter struct {
	w         io.Writer
	delimited bool // the header is the length of all parts, so they are held until that is known
	family    *Family
	held      net.Buffers
}

func (o *familyWriter) write(family *Family, s *partEncoder) error {
	if s.err != nil {
		return fmt.Errorf("%w %s: %w", errEncoding, family.Name, s.err)
	}
	if s.body.Len() == 0 {
		return nil
	}
	if o.family != family {
		o.family = family
		if err := o.flush(); err != nil {
			return err
		}
		if _, err := o.w.Write(s.header); err != nil {
			return err
		}
	}
	if o.delimited {
		o.held = append(o.held, bytes.Clone(s.body.Bytes()))
		return nil
	}
	_, err := o.w.Write(s.body.Bytes())
	return err
}

func (o *familyWriter) flush() error {
	if len(o.held) == 0 {
		return nil
	}
	var size uint64
	for _, b := range o.held {
		size += uint64(len(b))
	}
	message := append(net.Buffers{binary.AppendUvarint(nil, size)}, o.held...)
	o.held = nil
	_, err := message.WriteTo(o.w)
	return err
}
