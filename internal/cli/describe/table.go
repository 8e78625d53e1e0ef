package describe

import (
	"bytes"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lag_exporter/internal/output/view"
)

// style is the parameter of an ANSI escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "1;33"
	violet style = "1;35"
)

// printer builds the text output. All that it is given passes through paint.
type printer struct {
	bytes.Buffer
	colour bool
	width  int // of the terminal; 0 is no limit
}

// paint makes text harmless to a terminal, and then colours it.
func (p *printer) paint(s style, text string) string {
	if text = view.Text(text); !p.colour || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *printer) line(s style, text string) { p.WriteString(p.paint(s, text) + "\n") }

// gap leaves one empty line, except at the top.
func (p *printer) gap() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

type column struct {
	name     string
	number   bool // aligned to the right
	optional bool // left out if no row has a value
	spare    bool // left out if the terminal is too narrow, from the right
}

type cell struct {
	text  string
	style style
}

// widestColumn keeps one very long name from padding every other row.
const widestColumn = 100

func (p *printer) table(columns []column, rows [][]cell) {
	header := make([]cell, len(columns))
	var shown []int
	for i, c := range columns {
		header[i] = cell{c.name, bold}
		if !c.optional || slices.ContainsFunc(rows, func(row []cell) bool { return row[i].text != "" && row[i].text != view.None }) {
			shown = append(shown, i)
		}
	}
	rows = append([][]cell{header}, rows...)
	width := func(c cell) int { return ansi.StringWidth(view.Text(c.text)) }
	widths := make([]int, len(columns))
	for _, row := range rows {
		for _, i := range shown {
			if w := width(row[i]); w <= widestColumn {
				widths[i] = max(widths[i], w)
			}
		}
	}
	shown = p.fitting(columns, shown, widths)
	for _, row := range rows {
		var line strings.Builder
		for _, i := range shown {
			text, padding := p.paint(row[i].style, row[i].text), strings.Repeat(" ", max(widths[i]-width(row[i]), 0))
			if columns[i].number {
				text, padding = padding, text
			}
			line.WriteString(text + padding + "  ")
		}
		p.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// fitting leaves out spare columns until the rest fit the terminal.
func (p *printer) fitting(columns []column, shown, widths []int) []int {
	total := -2
	for _, i := range shown {
		total += widths[i] + 2
	}
	for at := len(shown) - 1; at >= 0 && p.width > 0 && total > p.width; at-- {
		if i := shown[at]; columns[i].spare {
			total, shown = total-widths[i]-2, slices.Delete(shown, at, at+1)
		}
	}
	return shown
}
