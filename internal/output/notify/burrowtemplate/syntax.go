package burrowtemplate

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"unicode"
)

// Syntax is the language that a template writes.
type Syntax uint8

// The syntaxes.
const (
	Text    Syntax = iota // control characters become spaces
	Subject               // of a mail
	JSON                  // the inside of a JSON string
	URL
	Markup // HTML or XML
)

// SyntaxOf returns the syntax of a content type, or else fallback.
func SyntaxOf(contentType string, fallback Syntax) Syntax {
	switch contentType = strings.ToLower(contentType); {
	case strings.Contains(contentType, "urlencoded"):
		return URL
	case strings.Contains(contentType, "html"), strings.Contains(contentType, "xml"):
		return Markup
	}
	return fallback
}

// Escape returns text in a form that has no special meaning in the syntax, on one line.
func (s Syntax) Escape(text string) string {
	switch s {
	case Subject:
		// A mail reader would decode what follows "=?".
		return strings.ReplaceAll(Text.Escape(text), "=?", "= ?")
	case JSON:
		quoted, _ := json.Marshal(text) // never fails for a string
		return string(quoted[1 : len(quoted)-1])
	case URL:
		// Unlike +, %20 is a space in a path as well.
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	case Markup:
		return html.EscapeString(Text.Escape(text))
	}
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// Slack needs <…> for a mention or a link. Services that imitate it take a bare @.
var slackReplacer = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "`", "'")

// SlackText returns text that cannot mention anyone, form a link or end a code span.
func SlackText(text string) string { return slackReplacer.Replace(Text.Escape(text)) }
