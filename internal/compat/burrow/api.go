package burrow

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"lag_exporter/lag"
)

// Cluster is how the API reaches one cluster.
type Cluster struct {
	Name       string // may be empty
	Snapshot   func(context.Context) (*lag.Snapshot, error)
	TopicNames func(context.Context) ([]string, error)
	Topics     func(ctx context.Context, names ...string) ([]lag.Log, error)
	Forget     func(*lag.Group, []lag.Topic)
}

// Level is the log level, by its name.
type Level interface {
	String() string
	Set(string) error
}

// Options is what the API shows. The funcs are called for each request, so what
// they return may change.
type Options struct {
	Clusters func() []Cluster
	Settings func() *Settings
	Level    Level

	AllowChanges bool
	ChangesFlag  string // the flag that sets AllowChanges, for error messages
}

// API serves /burrow/admin and /v3.
type API struct {
	options  Options
	hostname string
	routes   []route
	batchers sync.Map // of *batcher, by cluster name
}

// route is a path, in which * is one segment and ** is all that remain.
type route struct {
	method  string
	pattern []string
	serve   func(r *http.Request, wildcards []string) reply
}

// NewAPI returns the API.
func NewAPI(options Options) *API {
	a := &API{options: options}
	a.hostname, _ = os.Hostname() // an answer is still useful without it
	add := func(method, pattern string, serve func(*http.Request, []string) reply) {
		a.routes = append(a.routes, route{method, strings.Split(pattern, "/"), serve})
	}
	say := func(word string) func(*http.Request, []string) reply {
		return func(*http.Request, []string) reply { return reply{plain: true, message: word} }
	}
	add(http.MethodGet, "burrow/admin", say("GOOD"))
	add(http.MethodGet, "burrow/admin/ready", say("READY"))
	add(http.MethodGet, "v3/kafka", a.clusterList)
	add(http.MethodGet, "v3/kafka/*", a.clusterModule)
	add(http.MethodGet, "v3/kafka/*/topic", a.topicList)
	add(http.MethodGet, "v3/kafka/*/topic/*", a.topicOffsets)
	add(http.MethodGet, "v3/kafka/*/topic/*/consumers", a.consumerList)
	add(http.MethodGet, "v3/kafka/*/consumer", a.consumerList)
	add(http.MethodGet, "v3/kafka/*/consumer/**", a.consumer)
	add(http.MethodDelete, "v3/kafka/*/consumer/**", a.deleteConsumer)
	add(http.MethodGet, "v3/config", a.mainConfig)
	for _, kind := range ModuleKinds {
		add(http.MethodGet, "v3/config/"+kind, func(*http.Request, []string) reply { return a.moduleList(kind) })
		add(http.MethodGet, "v3/config/"+kind+"/*", func(_ *http.Request, name []string) reply { return a.module(kind, name[0]) })
	}
	add(http.MethodGet, "v3/admin/loglevel", a.logLevel)
	add(http.MethodPost, "v3/admin/loglevel", a.setLogLevel)
	return a
}

// Before serves the API's paths, and leaves all others to next. The API cannot
// sit in a ServeMux, which would redirect the id s3://bucket to s3:/bucket.
func (a *API) Before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if strings.EqualFold(first, "v3") || strings.EqualFold(first, "burrow") {
			a.serve(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (a *API) serve(w http.ResponseWriter, r *http.Request) {
	path := segments(r.URL)
	var allowed []string
	for _, route := range a.routes {
		wildcards, ok := route.match(path)
		switch {
		case !ok:
			continue
		case route.method != r.Method:
			allowed = append(allowed, route.method)
			continue
		case r.Method != http.MethodGet && !a.options.AllowChanges:
			a.write(w, r, failure(http.StatusForbidden, "this route changes state; start the exporter with "+a.options.ChangesFlag+" to allow it"))
		default:
			a.write(w, r, route.serve(r, wildcards))
		}
		return
	}
	if allowed == nil {
		refuse(w, http.StatusNotFound, "invalid request type")
		return
	}
	w.Header().Set("Allow", strings.Join(slices.Sorted(slices.Values(append(allowed, http.MethodOptions))), ", "))
	if r.Method != http.MethodOptions {
		http.Error(w, http.StatusText(http.StatusMethodNotAllowed), http.StatusMethodNotAllowed)
	}
}

// segments splits a path before it unescapes it, so that %2F stays inside its segment.
func segments(u *url.URL) []string {
	path := strings.Split(strings.TrimSuffix(strings.TrimPrefix(u.EscapedPath(), "/"), "/"), "/")
	for i := range path {
		path[i], _ = url.PathUnescape(path[i]) // EscapedPath is always well formed
	}
	return path
}

func (r *route) match(path []string) (wildcards []string, ok bool) {
	for i, want := range r.pattern {
		switch {
		case i == len(path):
			return nil, false
		case want == "**":
			return append(wildcards, path[i:]...), true
		case want == "*":
			wildcards = append(wildcards, path[i])
		case !strings.EqualFold(want, path[i]):
			return nil, false
		}
	}
	return wildcards, len(path) == len(r.pattern)
}

func (a *API) cluster(name string) *Cluster {
	for _, c := range a.options.Clusters() {
		if strings.EqualFold(ClusterName(c.Name), name) {
			return &c
		}
	}
	return nil
}

func (a *API) clusterList(*http.Request, []string) reply {
	names := []string{}
	for _, c := range a.options.Clusters() {
		names = append(names, ClusterName(c.Name))
	}
	return answer("cluster list returned", "clusters", names)
}
