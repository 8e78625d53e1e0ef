package collector

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/expfmt"
)

const longestTimeout = 2 * time.Minute

// negotiate gives OpenMetrics only to a client that does not list plain text.
// Prometheus lists both, and for gauges they say the same, at a quarter less CPU in text.
func negotiate(h http.Header) expfmt.Format {
	formats := []expfmt.Format{expfmt.NewFormat(expfmt.TypeProtoDelim), expfmt.NewFormat(expfmt.TypeTextPlain)}
	if !strings.Contains(h.Get("Accept"), "text/plain") {
		formats = append(formats, expfmt.NewFormat(expfmt.TypeOpenMetrics))
	}
	return expfmt.NegotiateAccept(h, formats...)
}

// ServeHTTP answers a scrape with a fresh collection, or with the one under way.
func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	format := negotiate(r.Header)
	compressed := acceptsGzip(r.Header.Get("Accept-Encoding"))
	w.Header().Set("Content-Type", string(format))
	w.Header().Set("Vary", "Accept, Accept-Encoding")

	run, leave := c.scrape(r.Context(), scrapeTimeout(r.Header))
	if !compressed {
		// An uncompressed body is twenty times larger, so it is streamed and not kept for other scrapes.
		leave()
		if err := run.expose(w, format); errors.Is(err, errEncoding) { // any other error is a client that has gone
			panic(http.ErrAbortHandler) // so that the client does not take a part of the body for all of it
		}
		return
	}
	body, err := run.bodies.compressed(format, &c.compressor, func(w io.Writer) error { return run.expose(w, format) })
	leave()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body)
}

// scrape returns a finished collection. Others may join it until leave is called.
// If it cannot wait that long, it returns the last snapshots that are recent.
func (c *Collector) scrape(ctx context.Context, timeout time.Duration) (run *collection, leave func()) {
	margin := min(timeout/5, time.Second) // for encoding and the way back
	c.mu.Lock()
	joined := c.join(timeout - margin)
	joined.scrapes++
	c.mu.Unlock()
	var once sync.Once
	leave = func() {
		once.Do(func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			joined.scrapes--
			// Once one scrape is answered, no more may join. Otherwise scrapes that
			// always overlap would get the same old collection for ever.
			if c.running == joined && joined.snapshots != nil {
				c.running = nil
			}
		})
	}
	select {
	case <-joined.done:
		return joined, leave
	case <-ctx.Done():
	case <-time.After(timeout - margin/2): // it was started with a later deadline
	}
	leave()
	run = &collection{clusters: joined.clusters, options: joined.options}
	if ctx.Err() == nil {
		run.snapshots = lastSnapshots(run.clusters)
	}
	return run, leave
}

func scrapeTimeout(h http.Header) time.Duration {
	timeout, err := time.ParseDuration(h.Get("X-Prometheus-Scrape-Timeout-Seconds") + "s")
	if err != nil || timeout <= 0 {
		return DefaultTimeout
	}
	return min(timeout, longestTimeout)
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
	err := errors.Join(encode(c.gzip), c.gzip.Close())
	c.lastSize = body.Len()
	return body.Bytes(), err
}
