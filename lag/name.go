package lag

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable returns a group id as non-empty, valid UTF-8, and never the same
// for two ids. An id that is empty or not UTF-8 becomes a Go string literal, and
// so does an id that spells such a literal. Any other is returned as it is.
func Printable(id string) string {
	if needsQuotes(id) {
		return strconv.Quote(id)
	}
	return id
}

// IDOf is the inverse of [Printable]. Any other text is returned as it is.
func IDOf(name string) string {
	if id, err := strconv.Unquote(name); err == nil && Printable(id) == name {
		return id
	}
	return name
}

func needsQuotes(id string) bool {
	if id == "" || !utf8.ValidString(id) {
		return true
	}
	if !strings.HasPrefix(id, `"`) {
		return false
	}
	inner, err := strconv.Unquote(id)
	return err == nil && strconv.Quote(inner) == id && needsQuotes(inner)
}
