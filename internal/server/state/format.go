// Package state is what the exporter remembers across restarts: its format, which
// serves both the state file and peers, the memory of each cluster, and the file.
// docs/state.md describes the format.
package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/output"
	"lag_exporter/internal/output/notify"
	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

// version changes only if an earlier release would misread the format. Adding a field does not change it.
const version = 1

// The most that is read: about 300,000 pairs of a group and a topic.
const maxCompressed, maxUncompressed = 64 << 20, 256 << 20

// State is a copy of all that is remembered.
type State struct {
	Clusters  []Cluster         `json:"clusters,omitempty"`
	Incidents []notify.Incident `json:"incidents,omitempty"`
	Replica   Replica           `json:"replica,omitzero"` // only for peers
}

// Cluster is what is remembered of one cluster.
type Cluster struct {
	output.Cluster
	SeenAt  lag.Millis          `json:"seen_at"` // when a broker last answered
	Readers verdict.Memory      `json:"readers,omitzero"`
	Hidden  burrow.HiddenGroups `json:"hidden,omitempty"`
}

// Replica is how a running exporter describes itself to its peers.
type Replica struct {
	ID        string     `json:"id"` // new at each start
	StartedAt lag.Millis `json:"started_at"`
	Shard     string     `json:"shard"`
	Offers    []Offer    `json:"offers,omitempty"`
}

// Offer says that a replica sees a cluster, and is ready to notify and publish for it.
type Offer struct {
	output.Cluster
	Sending bool `json:"sending"`
}

type document struct {
	Version int `json:"version"`
	State
}

var errTooNew = errors.New("a later release wrote it")

// compressors are large, and a replica answers each peer every few seconds.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return w
}}

// Encode writes s as gzipped JSON.
func Encode(w io.Writer, s State) error {
	compressed := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressed)
	compressed.Reset(w)
	if err := writeJSON(compressed, s); err != nil {
		return err
	}
	return compressed.Close()
}

// writeJSON writes the readers one at a time. They are nearly all of the text, and encoding/json
// would hold all of it in memory. w keeps its first error for Close to return.
func writeJSON(w *gzip.Writer, s State) error {
	write := func(text string) { _, _ = io.WriteString(w, text) }
	// begin writes an object, and in place of its closing brace the name of a further field.
	begin := func(object any, field string) error {
		text, err := json.Marshal(object)
		write(strings.TrimSuffix(string(text), "}") + `,"` + field + `":`)
		return err
	}
	clusters := s.Clusters
	s.Clusters = nil
	err := begin(document{version, s}, "clusters")
	write("[")
	for i, c := range clusters {
		if i > 0 {
			write(",")
		}
		readers := c.Readers
		c.Readers = verdict.Memory{}
		err = errors.Join(err, begin(c, "readers"), writeReaders(w, readers))
		write("}")
	}
	write("]}\n")
	return err
}

func writeReaders(w *gzip.Writer, readers verdict.Memory) error {
	encoder, comma := json.NewEncoder(w), ""
	_, _ = io.WriteString(w, "{")
	for name, reader := range readers.All() {
		_, _ = io.WriteString(w, comma)
		_ = encoder.Encode(name) // a string always encodes
		_, _ = io.WriteString(w, ":")
		if err := encoder.Encode(reader); err != nil {
			return err
		}
		comma = ","
	}
	_, err := io.WriteString(w, "}")
	return err
}

// Decode reads what [Encode] wrote. It returns all of it or an error.
func Decode(r io.Reader) (State, error) {
	text, err := decompress(r)
	if err != nil {
		return State{}, err
	}
	var d document
	if err = json.Unmarshal(text, &d); err != nil {
		// A later format may not fit our types, so its version is read by itself.
		var head struct{ Version int }
		_ = json.Unmarshal(text, &head) // without one it is 0
		d.Version = head.Version
	}
	switch {
	case d.Version < 1:
		return State{}, errors.New("it is not this program's state")
	case d.Version > version:
		return State{}, fmt.Errorf("%w, in format %d", errTooNew, d.Version)
	case err != nil:
		return State{}, err
	}
	return d.State, nil
}

// decompress measures the text and tests its checksum before it makes room for it.
func decompress(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxCompressed))
	if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not gzip: %w", err)
	}
	size, err := io.Copy(io.Discard, io.LimitReader(unzipped, maxUncompressed+1))
	switch {
	case size > maxUncompressed || len(data) == maxCompressed:
		return nil, fmt.Errorf("it is larger than %d MiB, or %d MiB uncompressed", maxCompressed>>20, maxUncompressed>>20)
	case err != nil:
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	text := make([]byte, size)
	if err = unzipped.Reset(bytes.NewReader(data)); err == nil {
		_, err = io.ReadFull(unzipped, text)
	}
	return text, err
}
