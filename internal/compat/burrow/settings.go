package burrow

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// ModuleKinds are the kinds of module that /v3/config lists.
var ModuleKinds = []string{"storage", "evaluator", "cluster", "consumer", "notifier"}

// Settings is the configuration as the API shows it. It holds no secret.
type Settings struct {
	AllowOrigin string
	Intervals   int                          // the length of a partition's list of commits
	Main        Object                       // general, logging, zookeeper and httpserver
	Modules     map[string]map[string]Object // by kind, and by name in lower case
}

func (a *API) mainConfig(*http.Request, []string) reply {
	return reply{code: http.StatusOK, message: "main config returned", payload: a.options.Settings().Main, requestFirst: true}
}

func (a *API) moduleList(kind string) reply {
	names := slices.AppendSeq([]string{}, maps.Keys(a.options.Settings().Modules[kind]))
	slices.Sort(names)
	return reply{code: http.StatusOK, message: "module list returned", payload: Object{{"coordinator", kind}, {"modules", names}}, requestFirst: true}
}

func (a *API) module(kind, name string) reply {
	module, ok := a.options.Settings().Modules[kind][strings.ToLower(name)]
	if !ok {
		return notFound(kind + " module")
	}
	return answer(kind+" module detail returned", "module", module)
}

func (a *API) clusterModule(_ *http.Request, name []string) reply {
	return a.module("cluster", name[0])
}

// LevelOf returns our name for one of Burrow's log levels.
func LevelOf(name string) (level string, ok bool) {
	level, ok = map[string]string{
		"trace": "debug", "debug": "debug", "info": "info", "warn": "warn", "warning": "warn",
		"error": "error", "panic": "error", "fatal": "error",
	}[strings.ToLower(name)]
	return level, ok
}

func (a *API) logLevel(*http.Request, []string) reply {
	return answer("log level returned", "level", a.options.Level.String())
}

func (a *API) setLogLevel(r *http.Request, _ []string) reply {
	var body struct{ Level string }
	if json.NewDecoder(io.LimitReader(r.Body, 4<<10)).Decode(&body) != nil {
		return failure(http.StatusBadRequest, "could not decode message body")
	}
	if level, ok := LevelOf(body.Level); !ok || a.options.Level.Set(level) != nil {
		return failure(http.StatusNotFound, "unknown log level")
	}
	return reply{code: http.StatusOK, message: "set log level"}
}
