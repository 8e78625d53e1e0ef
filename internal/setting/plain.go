package setting

import (
	"errors"
	"regexp"
)

const notifierSecret = `(url|url.open|url.close|headers|extras)`

// startOfSecret matches the text that introduces a secret, in any of the formats that are read.
var startOfSecret = regexp.MustCompile(`(?i)` +
	`password["']?\s*[:=]` +
	`|\s` + notifierSecret + `["']?\s*[:=]|^` + notifierSecret + `:\s` +
	`|([._]secret|clientsecret|access_key|jaas\.config|\.key|\.pem|\.token|user\.info)\s*(=|:\D)` + // properties and variables
	`|\s[\w-]+(\.[\w-]+)+\s*=|\.(password|secret|key|pem|jaas\.config)\s+\S` + // any property; one without its equals sign
	`|PRIVATE KEY-`)

// CheckPlain refuses a text that is not meant to be a secret, and seems to hold one.
// That happens when lines run together, or a quote or an indent takes in the next line.
// Every text from a user's settings passes here first, so later errors, pages and
// metrics may repeat it.
func CheckPlain(text string) error {
	if startOfSecret.MatchString(text) {
		return errors.New("another setting or a secret has run into this one; give each a line of its own, and check the quotes, indents and line ends")
	}
	return nil
}
