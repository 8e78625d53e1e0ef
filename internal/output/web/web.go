// Package web serves the web page: all groups at /, and one at /group?id=….
//
// Each answer is one document with its style and script inside, and its links
// are relative, so it works below any prefix of a proxy. The script only
// refreshes the page; nothing needs it.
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
	"strings"
	"time"

	"lag_exporter/internal/output/view"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

var (
	//go:embed assets/layout.html
	layoutHTML string
	//go:embed assets/overview.html
	overviewHTML string
	//go:embed assets/group.html
	groupHTML string
	//go:embed assets/style.css
	style string
	//go:embed assets/refresh.js
	script string
)

var (
	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"style":    func() template.CSS { return template.CSS(style) },
		"script":   func() template.JS { return template.JS(script) },
		"text":     view.Text,
		"count":    view.Count,
		"duration": view.Duration,
		"rate":     view.Rate,
		"plural":   words.Plural,
		"badge":    badgeOf,
		"status":   statusBadge,
		"link":     groupLink,
		"spark":    sparkline,
		"host":     func(host string) string { return view.Text(strings.TrimPrefix(host, "/")) },
	}).Parse(layoutHTML + overviewHTML + groupHTML))

	policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'", digest(style), digest(script))
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Register adds the pages to mux, and takes no other path.
func Register(mux *http.ServeMux, source view.Source) {
	mux.Handle("GET /{$}", handler{source, overviewPage})
	mux.Handle("GET /group", handler{source, groupPage})
}

// frame is what every page has.
type frame struct {
	Title    string
	Search   string
	Problems []string
	At       time.Time
}

// answer is a template with its data, which embeds a frame.
type answer struct {
	status   int
	template string
	data     any
}

type handler struct {
	source view.Source
	page   func(frame, url.Values, []*lag.Snapshot) answer
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	snapshots, err := h.source(r.Context())
	if err != nil {
		http.Error(w, "No collection has finished: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	f := frame{Problems: view.Problems(snapshots)}
	for _, s := range snapshots {
		f.At = s.At.Time().UTC()
	}
	a := h.page(f, r.URL.Query(), snapshots)
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, a.template, a.data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(a.status)
	_, _ = w.Write(body.Bytes())
}

// badge is how a verdict or a status is shown.
type badge struct{ Class, Label string }

var badges = [...]badge{
	view.OK: {"ok", "OK"}, view.Unjudged: {"unjudged", "Not judged"}, view.Warn: {"warn", "Warning"},
	view.Unreadable: {"unreadable", "Unreadable"}, view.Error: {"error", "Error"},
}

func badgeOf(v view.Verdict) badge { return badges[v] }

func statusBadge(s lag.Status) badge {
	b := badges[view.VerdictOf(lag.Verdict{Status: s})]
	if s > lag.Error {
		b.Label = s.String()
	}
	return b
}
