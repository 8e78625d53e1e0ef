//go:build e2e

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
)

// format is what a request asks for.
type format struct {
	name, mediaType, parameters, encoding string
}

const protobuf = "application/vnd.google.protobuf"

var (
	gzipText     = format{"text, gzip", "text/plain", ";version=0.0.4", "gzip"}
	otherFormats = []format{
		{"text, uncompressed", "text/plain", ";version=0.0.4", "identity"},
		{"OpenMetrics, gzip", "application/openmetrics-text", ";version=1.0.0", "gzip"},
		{"protobuf, gzip", protobuf, ";proto=io.prometheus.client.MetricFamily;encoding=delimited", "gzip"},
	}
	page = format{mediaType: "*/*", encoding: "gzip"}
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}

// answer is a response as it came over the wire.
type answer struct {
	header http.Header
	body   []byte
}

func (p *contender) get(ctx context.Context, path string, f format) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.addr+path, nil)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Accept", f.mediaType+f.parameters)
	request.Header.Set("Accept-Encoding", f.encoding)
	// A slow scrape is to show as slow, not as a partial answer.
	request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", "120")
	response, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s with %s", p.name, path, response.Status)
	}
	return answer{response.Header, body}, err
}

// text returns the body without compression.
func (a answer) text(t *testing.T) string {
	if a.header.Get("Content-Encoding") != "gzip" {
		return string(a.body)
	}
	reader, err := gzip.NewReader(bytes.NewReader(a.body))
	rig.Check(t, err)
	var text strings.Builder
	_, err = io.Copy(&text, reader)
	rig.Check(t, err)
	return text.String()
}

// selector picks the series of a metric whose line holds some text. A parser
// would need gigabytes, and many seconds, for each scrape of the largest shape.
type selector struct{ metric, holding string }

// sum adds up the matching series of a scrape in either text format.
func (s selector) sum(scrape string) (sum float64, series int) {
	for line := range strings.Lines(scrape) {
		rest, ok := strings.CutPrefix(line, s.metric)
		if !ok || strings.IndexAny(rest, "{ ") != 0 || !strings.Contains(rest, s.holding) {
			continue
		}
		if value, err := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndexByte(rest, ' '):]), 64); err == nil {
			sum += value
			series++
		}
	}
	return sum, series
}
