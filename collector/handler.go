package collector

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/expfmt"
)

const (
	// longestTimeout is the most time that a collection gets.
	longestTimeout = 2 * time.Minute
	// How many uncompressed scrapes may be encoded as they are sent. Each holds its
	// snapshots for as long as its client takes.
	mostStreaming = 2
)

// negotiate gives plain text to any client that lists it, as Prometheus always does.
// For gauges all formats say the same, and text is the quickest to write.
func negotiate(h http.Header) expfmt.Format {
	text := expfmt.NewFormat(expfmt.TypeTextPlain)
	if strings.Contains(h.Get("Accept"), "text/plain") {
		return expfmt.NegotiateAccept(h, text)
	}
	return expfmt.NegotiateAccept(h, expfmt.NewFormat(expfmt.TypeProtoDelim), text, expfmt.NewFormat(expfmt.TypeOpenMetrics))
}

// ServeHTTP answers a scrape with a fresh collection, or with the one under way.
func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	format := negotiate(r.Header)
	compressed := acceptsGzip(r.Header.Get("Accept-Encoding"))
	w.Header().Set("Content-Type", string(format))
	w.Header().Set("Vary", "Accept, Accept-Encoding")

	run, leave := c.scrape(r.Context(), announcedTimeout(r.Header))
	if !compressed {
		select {
		case c.streaming <- struct{}{}:
			defer func() { <-c.streaming }()
			leave()
			if err := run.expose(w, format); errors.Is(err, errEncoding) { // any other error is a client that has gone
				panic(http.ErrAbortHandler) // so that the client does not take a part of the body for all of it
			}
			return
		default: // it holds only the compressed body, which is twenty times smaller
		}
	}
	body, err := run.bodies.compressed(format, &c.compressor, func(w io.Writer) error { return run.expose(w, format) })
	leave()
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case compressed:
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	default:
		plain, _ := gzip.NewReader(bytes.NewReader(body)) // we wrote it
		_, _ = io.Copy(w, plain)
	}
}

// scrape returns a finished result within timeout, which is 0 if the client named
// none. Others may join the result until leave is called.
func (c *Collector) scrape(ctx context.Context, timeout time.Duration) (run *result, leave func()) {
	c.mu.Lock()
	c.announce(timeout)
	timeout = cmp.Or(timeout, c.options.Timeout, DefaultTimeout)
	joined := c.join(timeout)
	joined.scrapes++
	c.mu.Unlock()
	leave = sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		joined.scrapes--
		// Once one scrape is answered, no more may join. Otherwise scrapes that
		// always overlap would get the same old snapshots for ever.
		if c.running[timeout] == joined && joined.snapshots != nil {
			delete(c.running, timeout)
		}
	})
	select {
	case <-joined.done:
		return joined, leave
	case <-ctx.Done():
	case <-time.After(timeout - margin(timeout)/2): // the machine is too busy to keep the deadline
	}
	leave()
	run = &result{clusters: joined.clusters, options: joined.options, at: time.Now()}
	if ctx.Err() == nil {
		run.snapshots, _ = lastSnapshots(run.clusters)
	}
	return run, leave
}

// announcedTimeout returns the time-out of a scrape, or 0.
func announcedTimeout(h http.Header) time.Duration {
	timeout, _ := time.ParseDuration(h.Get("X-Prometheus-Scrape-Timeout-Seconds") + "s")
	return min(max(timeout, 0), longestTimeout)
}

func acceptsGzip(header string) bool {
	for coding := range strings.SplitSeq(header, ",") {
		if name, params, _ := mime.ParseMediaType(coding); name == "gzip" {
			return params["q"] == "" || strings.Trim(params["q"], "0.") != ""
		}
	}
	return false
}

// bodies is the compressed encodings of one collection, each made once.
type bodies struct {
	mu       sync.Mutex
	byFormat map[expfmt.FormatType][]byte
}

func (b *bodies) compressed(format expfmt.Format, with *compressor, encode func(io.Writer) error) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if body, ok := b.byFormat[format.FormatType()]; ok {
		return body, nil
	}
	body, err := with.compress(encode)
	if err != nil {
		return nil, err
	}
	if b.byFormat == nil {
		b.byFormat = map[expfmt.FormatType][]byte{}
	}
	b.byFormat[format.FormatType()] = body
	return body, nil
}

// compressor keeps its tables, and the size to expect, from scrape to scrape.
type compressor struct {
	mu       sync.Mutex
	gzip     *gzip.Writer
	lastSize int
	took     atomic.Int64 // how long the last body took; a time.Duration
}

func (c *compressor) compress(encode func(io.Writer) error) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gzip == nil {
		// The fastest level takes an eighth of the time of the default, for a quarter more bytes.
		c.gzip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	body := bytes.NewBuffer(make([]byte, 0, c.lastSize+c.lastSize/16))
	c.gzip.Reset(body)
	defer c.gzip.Reset(nil)
	began := time.Now()
	err := errors.Join(encode(c.gzip), c.gzip.Close())
	c.lastSize = body.Len()
	c.took.Store(int64(time.Since(began)))
	return body.Bytes(), err
}
