package cli

import (
	"cmp"
	"runtime/debug"
	"strings"
	"text/template"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"
)

// manPage is what --help-man prints. Kingpin's own template escapes nothing and
// leaves out the environment. This one prints no flag's value, which may be a secret.
const manPage = `{{define "flags"}}{{range .Flags}}{{if not .Hidden -}}
.TP
\fB{{if .Short}}\-{{Char .Short}}, {{end}}\-\-{{roff .Name}}\fR{{if not .IsBoolFlag}}=\fI{{roff .FormatPlaceHolder}}\fR{{end}}
\&{{roff .Help}}
{{with .Envar}}.br
Environment: {{.}}
{{end}}{{end}}{{end}}{{end -}}

.TH LAG_EXPORTER 1 "" "{{roff .App.Name}}"
.nh
.ad l
.SH NAME
{{.App.Name}} \- {{roff .App.Help}}
.SH SYNOPSIS
\fB{{.App.Name}}\fR [\fIcommand\fR] [\fIflags\fR]
.SH COMMANDS
{{range .App.FlattenedCommands}}{{if not .Hidden -}}
.SS {{roff .FullCommand}}{{range .Args}} {{if .Required}}<{{roff .Name}}>{{else}}[<{{roff .Name}}>]{{end}}{{end}}
\&{{roff .Help}}{{if .Default}} This is the default command.{{end}}
{{template "flags" .}}{{end}}{{end -}}
.SH OPTIONS
{{template "flags" .App -}}
.SH ENVIRONMENT
A repeatable flag takes one value from each line of its variable.
These have no flag, which would show in the process list:
{{range .App.Flags}}{{if and .Hidden .Envar}}.IP
{{.Envar}}
{{end}}{{end -}}
.SH SIGNALS
SIGHUP reloads the configuration files. SIGTERM and SIGINT stop the exporter.
`

var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`, "\n", "\n\\&")

// addManual declares --version, and prepares --help-man.
func addManual(app *kingpin.Application) {
	kingpin.ManPageTemplate = manPage
	app.UsageFuncs(template.FuncMap{"roff": roff.Replace}).Version(describeBuild())
	// These only work when typed, and a deployment may well set LAG_EXPORTER_VERSION for itself.
	for _, name := range []string{"version", "help", "help-long", "help-man", "completion-bash", "completion-script-bash", "completion-script-zsh"} {
		app.GetFlag(name).NoEnvar()
	}
}

// describeBuild returns the text of --version. It also sets the version that the
// build-info metric reads, if none was linked in.
func describeBuild() string {
	info, _ := debug.ReadBuildInfo()
	if version.Version == "" {
		version.Version = recordedVersion(info)
	}
	return program + " " + version.Version + " (revision " + version.GetRevision() + ", " +
		version.GoVersion + ", " + version.GoOS + "/" + version.GoArch + ")"
}

// recordedVersion is for a plain go build, which links no version in. Go records
// the tag or the commit, or "(devel)" if it could not ask Git.
func recordedVersion(info *debug.BuildInfo) string {
	if info == nil {
		return "unknown"
	}
	return cmp.Or(strings.TrimPrefix(info.Main.Version, "v"), "unknown")
}
