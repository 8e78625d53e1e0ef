// Package web serves the web page: all groups at /, and one at /group?id=….
// It serves the same groups as JSON at /api/v1/groups.
//
// Each page is one document with its style and script inside, and its links are
// relative, so it works below any prefix of a proxy. The script keeps the page
// current, shows local times and reads values off the charts; all else works without it.
package web

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"time"

	"lag_exporter/internal/output/report"
	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
)

var (
	//go:embed assets/layout.html
	layoutHTML string
	//go:embed assets/overview.html
	overviewHTML string
	//go:embed assets/group.html
	groupHTML string
	//go:embed assets/charts.html
	chartsHTML string
	//go:embed assets/style.css
	style string
	//go:embed assets/refresh.js
	refreshJS string
	//go:embed assets/charts.js
	chartsJS string
)

var (
	script    = refreshJS + chartsJS
	templates = template.Must(template.New("").Funcs(functions).Parse(layoutHTML + overviewHTML + groupHTML + chartsHTML))

	policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'", digest(style), digest(script))
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Register adds the pages and the JSON to mux, and takes no other path.
func Register(mux *http.ServeMux, source view.Source) {
	mux.Handle("GET /{$}", handler{source, page(overviewPage).serve})
	mux.Handle("GET /group", handler{source, page(groupPage).serve})
	mux.Handle("GET "+report.Path, handler{source, serveReport})
}

type handler struct {
	source view.Source
	serve  func(http.ResponseWriter, url.Values, []*lag.Snapshot)
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	snapshots, err := h.source(r.Context())
	if err != nil {
		http.Error(w, "No collection has finished: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	h.serve(w, r.URL.Query(), snapshots)
}

func serveReport(w http.ResponseWriter, query url.Values, snapshots []*lag.Snapshot) {
	request, err := report.ParseRequest(query)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(report.New(snapshots, request).JSON())
}

// frame is what every page has.
type frame struct {
	Title    string
	Filter   view.Filter // of the list that is shown, or that the visitor came from
	Problems []string
	At       time.Time // of the oldest snapshot that is shown
}

func newFrame(title string, filter view.Filter, snapshots []*lag.Snapshot) frame {
	return frame{title, filter, view.Problems(snapshots), view.Oldest(snapshots)}
}

// AgeMillis returns the age of the data. The script counts on from it, so the two clocks need not agree.
func (f frame) AgeMillis() int64 { return max(time.Since(f.At), 0).Milliseconds() }

// List returns the link to the list of groups, with its filter.
func (f frame) List() string { return link("./", f.Filter.Query()) }

// page chooses a template and its data, which embeds a frame.
type page func(url.Values, []*lag.Snapshot) (status int, template string, data any)

// message is a page with nothing to show but the reason for that.
type message struct {
	frame
	Text string
}

func (p page) serve(w http.ResponseWriter, query url.Values, snapshots []*lag.Snapshot) {
	status, name, data := p(query, snapshots)
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes())
}
