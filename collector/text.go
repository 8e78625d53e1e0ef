package collector

import (
	"bufio"
	"strconv"
	"strings"
)

// textWriter writes gauges in Prometheus's text format, which OpenMetrics shares.
// A series mostly differs from the one before only in its last label, so the writer
// keeps the start of the line, and escapes only the labels that have changed.
type textWriter struct {
	out         *bufio.Writer
	openMetrics bool

	family  *Family
	started bool    // the family's header is written
	line    []byte  // the family's name and the last series' labels
	labels  []Label // those labels
	ends    []int   // where in line the name and each label ends
}

var (
	escapeValue = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
	escapeHelp  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
)

func (w *textWriter) begin(f *Family) {
	w.family, w.started = f, false
	w.line, w.labels, w.ends = append(w.line[:0], f.Name...), w.labels[:0], append(w.ends[:0], len(f.Name))
}

func (w *textWriter) add(value float64, labels []Label) {
	if !w.started {
		w.writeHeader()
	}
	same := 0
	for same < min(len(labels), len(w.labels)) && labels[same] == w.labels[same] {
		same++
	}
	line := w.line[:w.ends[same]]
	w.labels, w.ends = append(w.labels[:same], labels[same:]...), w.ends[:same+1]
	for i := same; i < len(labels); i++ {
		line = append(line, "{,"[min(i, 1)])
		line = append(append(line, labels[i].Name...), `="`...)
		line = append(append(line, escapeValue.Replace(labels[i].Value)...), '"')
		w.ends = append(w.ends, len(line))
	}
	if len(labels) > 0 {
		line = append(line, '}')
	}
	w.line = append(appendNumber(append(line, ' '), value), '\n')
	_, _ = w.out.Write(w.line) // Flush reports the error
}

func (w *textWriter) writeHeader() {
	escape := escapeHelp
	if w.started = true; w.openMetrics {
		escape = escapeValue
	}
	name := w.family.Name
	_, _ = w.out.WriteString("# HELP " + name + " " + escape.Replace(w.family.Help) + "\n# TYPE " + name + " gauge\n")
}

func (*textWriter) end() error { return nil }

// appendNumber writes a whole number as one, which is much the quicker.
func appendNumber(line []byte, value float64) []byte {
	if whole := int64(value); value < 1<<53 && float64(whole) == value {
		return strconv.AppendInt(line, whole, 10)
	}
	return strconv.AppendFloat(line, value, 'g', -1, 64)
}
