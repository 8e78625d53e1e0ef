package collector

import (
	"io"
	"strconv"
	"strings"
)

// textWriter writes gauges in Prometheus's text format, which OpenMetrics shares.
type textWriter struct {
	out         io.Writer
	openMetrics bool

	family  *Family
	started bool // the family's header is written

	lines []byte // not yet written
	err   error  // of the first write that failed
}

// chunkSize is how much text is written at once.
const chunkSize = 64 << 10

var (
	escapeValue = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
	escapeHelp  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
)

func (w *textWriter) begin(f *Family) { w.family, w.started = f, false }

// appendLabel puts a comma before every label. In a line, the first becomes the opening brace.
func (*textWriter) appendLabel(labels []byte, l Label) []byte {
	labels = append(append(append(labels, ','), l.Name...), '=', '"')
	return append(append(labels, escaped(l.Value)...), '"')
}

func (w *textWriter) add(value float64, labels []byte) {
	if !w.started {
		w.writeHeader()
	}
	lines := append(w.lines, w.family.Name...)
	if len(labels) > 0 {
		lines = append(append(append(lines, '{'), labels[1:]...), '}')
	}
	if w.lines = append(appendNumber(append(lines, ' '), value), '\n'); len(w.lines) >= chunkSize {
		_ = w.end() // the error is kept
	}
}

// escaped looks for itself whether there is anything to do, which is several times quicker than the replacer.
func escaped(value string) string {
	for i := range len(value) {
		if c := value[i]; c == '\\' || c == '\n' || c == '"' {
			return escapeValue.Replace(value)
		}
	}
	return value
}

func (w *textWriter) writeHeader() {
	escape := escapeHelp
	if w.started = true; w.openMetrics {
		escape = escapeValue
	}
	name := w.family.Name
	w.lines = append(w.lines, "# HELP "+name+" "+escape.Replace(w.family.Help)+"\n# TYPE "+name+" gauge\n"...)
}

func (w *textWriter) end() error {
	if w.err == nil && len(w.lines) > 0 {
		_, w.err = w.out.Write(w.lines)
	}
	w.lines = w.lines[:0]
	return w.err
}

// appendNumber writes a whole number as one, which is much the quicker.
func appendNumber(line []byte, value float64) []byte {
	if whole := int64(value); value < 1<<53 && float64(whole) == value {
		return strconv.AppendInt(line, whole, 10)
	}
	return strconv.AppendFloat(line, value, 'g', -1, 64)
}
