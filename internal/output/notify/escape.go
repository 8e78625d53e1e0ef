package notify

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// Whoever can reach Kafka chooses group ids, topics and client ids, and Burrow's
// templates print them bare or through any function. So a template never sees
// them. It sees one stand-in for each byte, which no syntax gives a meaning to,
// and the stand-ins in its output are then turned back and escaped, once.
//
// The stand-ins are the 256 Braille patterns: they are printable, so printf and
// the JSON encoder pass them through.
const firstStandIn = '\u2800'

var standIns = regexp.MustCompile(`[\x{2800}-\x{28FF}]+`)

// mask returns the stand-ins of text.
func mask(text string) string {
	masked := make([]rune, len(text))
	for i := range len(text) {
		masked[i] = firstStandIn + rune(text[i])
	}
	return string(masked)
}

// trusted lets the operator's own text pass: only real Braille in it is masked.
func trusted(text string) string { return standIns.ReplaceAllStringFunc(text, mask) }

// restore turns each run of stand-ins back into text, and escapes that.
func restore(masked string, escape func(string) string) string {
	return standIns.ReplaceAllStringFunc(masked, func(run string) string {
		var text []byte
		for _, r := range run {
			text = append(text, byte(r-firstStandIn))
		}
		return escape(strings.ToValidUTF8(string(text), "\uFFFD"))
	})
}

func unmask(masked string) string { return restore(masked, func(text string) string { return text }) }

// syntax is the language that a template writes.
type syntax uint8

const (
	inText syntax = iota
	inJSON
	inURL
	inMarkup
)

// syntaxOf returns the syntax of a content type, or else fallback.
func syntaxOf(contentType string, fallback syntax) syntax {
	switch contentType = strings.ToLower(contentType); {
	case strings.Contains(contentType, "urlencoded"):
		return inURL
	case strings.Contains(contentType, "html"), strings.Contains(contentType, "xml"):
		return inMarkup
	}
	return fallback
}

func (s syntax) escape(text string) string {
	switch s {
	case inJSON:
		quoted, _ := json.Marshal(text) // never fails for a string
		return string(quoted[1 : len(quoted)-1])
	case inURL:
		// Unlike +, %20 is a space in a path as well.
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	case inMarkup:
		return html.EscapeString(oneLine(text))
	}
	return oneLine(text)
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// slackText leaves no way to write a mention or a link, or to end a code span.
// Slack needs <…> for a mention; its imitators take a bare @.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "`", "'")
