package describe

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/output/report"
	"lag_exporter/internal/output/view"
	"lag_exporter/internal/output/view/viewtest"
	"lag_exporter/internal/output/web"
	"lag_exporter/lag"
)

func TestAnExporterGivesWhatItsSnapshotWould(t *testing.T) {
	shop := viewtest.Shop()
	shop.Name = "east"
	shop.Groups = append(shop.Groups, viewtest.Group{ID: "a&b=\xff", Partitions: 1, Query: &lag.Query{Location: "s3://lake", PlannedAt: viewtest.Start}})
	s := shop.After(20 * time.Minute)
	mux := http.NewServeMux()
	web.Register(mux, viewtest.Source(s))
	server := httptest.NewServer(http.StripPrefix("/lag", mux))
	defer server.Close()

	filtered := func(f view.Filter) report.Request { return report.Request{Filter: f} }
	for name, test := range map[string]struct {
		Options
		state State
		want  string
	}{
		"all":             {Options{}, Unknown, "OK none east healthy Stable 2 0 0s 5m 0s 20/s 20/s"},
		"JSON":            {Options{JSON: true, Request: named("slow")}, OK, `"incidents": [ { "start": "2030-01-01T00:10:10Z", "urgency": "ticket"`},
		"groups":          {Options{Request: named("slow", "a&b=\xff")}, OK, "9m 50s so far ticket topic-1 too_few_consumers"},
		"no such group":   {Options{Request: named("nobody")}, Unknown, `named "nobody"`},
		"no such cluster": {Options{Request: filtered(view.Filter{Cluster: "west"})}, Unknown, `No cluster is named "west"`},
		"a team":          {Options{Request: filtered(view.Filter{Labels: []string{"team=risk"}}), Warning: threshold(t, "5m")}, Warning, "slow on east is 10m behind"},
		"pages":           {Options{Request: filtered(view.Filter{Urgencies: []string{"page"}})}, Unknown, "denied on east cannot be read: no access No group matches."},
	} {
		var got, want strings.Builder
		o := test.Options
		o.Out = &got
		state, err := RunExporter(t.Context(), Exporter{URL: " " + server.Listener.Addr().String() + "/lag/"}, o)
		if err != nil || state != test.state || !strings.Contains(strings.Join(strings.Fields(got.String()), " "), test.want) {
			t.Errorf("%s: %s, %v, and no %q in\n%s", name, state, err, test.want, &got)
		}
		o.Out, o.remote = &want, true
		if _, err := Run(t.Context(), viewtest.Source(s), o); err != nil || got.String() != want.String() {
			t.Errorf("%s: from the exporter:\n%s\nfrom its snapshot (%v):\n%s", name, &got, err, &want)
		}
	}
}

func TestWhatIsNoReportIsAnError(t *testing.T) {
	mux := http.NewServeMux()
	for prefix, body := range map[string]string{"/html": "<p>Sign in", "/other": `{"status": "success"}`} {
		mux.HandleFunc(prefix+"/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	}
	mux.Handle("/moved/", http.RedirectHandler("/other/", http.StatusFound))
	server := httptest.NewServer(mux)
	defer server.Close()
	host := server.Listener.Addr().String()
	for address, want := range map[string]string{
		host + "/html": "gives no report", host + "/other": "gives no report", host + "/moved": "answers 302 Found",
		host: "answers 404 Not Found; check the address", "ftp://" + host: "give the address", "": "give the address",
		"http://admin:dummy@" + host: "leave the user and password out", "admin:dummy/%@" + host: "leave the user and password out",
	} {
		state, err := RunExporter(t.Context(), Exporter{URL: address}, Options{Out: io.Discard})
		if state != Unknown || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "dummy") {
			t.Errorf("%s: %s, %v", address, state, err)
		}
	}
}
